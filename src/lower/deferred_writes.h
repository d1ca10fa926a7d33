// Replaces `accumulate` and `append` with integer atomics on further buffers, and gives the kernels that then
// bring the results to their targets. `planes.lk` and `append.lk` describe those buffers, and
// `runtime/deferred_launch.h` provides them. The pass runs before a back end sees the program.
#pragma once

#include "ir/program_data.h"

namespace lockstep::lower {

/// How the accumulations of a launch avoid waiting for each other.
enum class Spreading : u8 {
  Copies,    ///< Each of a CPU's threads may have its own planes.
  Queues,    ///< The same, and the back end takes sums of `f32` as `is_sum_queue` describes.
  Replicas,  ///< Each word may have replicas, among which the invocations choose.
};

/// The accumulations of one type into one buffer.
struct Channel {
  /// The elements that share a row of marks. It is also the workgroup of `landing_kernel`.
  static constexpr u32 block = 256;
  /// Starts a plane at 2^-20, for both widths, so that the magnitudes up to 2^12 share one.
  static constexpr u32 exponent_offset = 21;

  bool is_float_sum() const { return op == Op::Accumulate && is_float(type); }
  /// Of a mask of planes.
  Type mask_type() const;
  /// Of a row of marks.
  u32 mark_bytes() const;
  u64 all_planes() const;
  /// Those of the magnitudes that most data has.
  u64 usual_planes() const;
  u32 plane_count(u64 mask) const;

  SymbolId target;
  Type word;  ///< Of the target's elements.
  Op op;
  Type type;
  double adds_of_an_invocation = 0;  ///< A guess.
  bool is_queued = false;
};

struct PlaneFormat {
  static constexpr u32 special_planes = 4;

  u32 fraction_bits;
  u32 value_planes;
  u32 group;
  u32 plane_of_one;

  u32 carry_bit() const { return (value_planes + special_planes) / group; }
};

PlaneFormat format_of(const Channel& channel);

/// Such a parameter has no memory, and is as long as its channel's target. An `atomic_add` on it stands for
/// the accumulation of the `f32` with those bits. The channel's other parameters come just before it.
inline bool is_sum_queue(const Symbol& parameter) {
  return parameter.may_have_copies && parameter.type == Type::U32;
}

/// The appends to one buffer.
struct List {
  static constexpr u32 header_words = 3;
  static constexpr u32 counter_stride = 16;  ///< Puts each counter into a cache line of its own.
  static constexpr u32 block = 256;          ///< The units of one workgroup of `scan_units`.

  SymbolId target;
  Type word;
  std::optional<u64> most_words_of_a_unit = 0;  ///< With headers. Nothing if an `append` is in a loop.
};

struct DeferredWrites {
  /// After the source's parameters it has, for each channel, the planes, the marks, the resident mask, the
  /// replica bits, and perhaps the target's number and a queue. Then it has, for each list, the words, the
  /// units, the counters, the shard bits and the words of a shard.
  Program main;
  std::vector<Channel> channels;
  std::vector<List> lists;
  u32 units_of_a_workgroup;
  /// The `inout` buffers that must be put back if the launch has to run again, with more memory.
  std::vector<SymbolId> changed_inputs;
};

bool has_deferred_writes(const Program& program);

/// The program is valid.
DeferredWrites lower_deferred_writes(const Program& program, Spreading spreading);

/// `lanes` invocations share an element: 1, or a whole subgroup.
Program landing_kernel(const Channel& channel, u32 lanes);

/// A kernel of `append.lk`.
Program list_kernel(const std::string& name);

}  // namespace lockstep::lower
