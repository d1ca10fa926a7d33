// Parallel building blocks, written in Lockstep: the same bytes on every device. docs/parallel.md is their
// manual.
#pragma once

#include <lockstep/kit.h>

namespace lockstep::parallel {

/// `And`, `Or` and `Xor` take integers only.
enum class Reduction : u8 { Sum, Min, Max, And, Or, Xor };
enum class Prefix : u8 { Inclusive, Exclusive };
enum class SetOperation : u8 { And, Or, Xor, AndNot };

/// How the work is laid out. Either schedule runs on any device and gives the same bytes.
using Schedule = kit::Schedule;

/// The most elements of any argument.
inline constexpr u64 max_length = (u64{1} << 32) - (u64{1} << 20);
/// The most words of a bitset whose members are counted or listed.
inline constexpr u64 max_set_words = max_length / 32;
/// What `argmin` and `argmax` give for no elements.
inline constexpr u32 no_index = ~u32{0};
/// The length of the total that `add_exactly` keeps.
inline constexpr u32 exact_total_words = 70;
/// `matmul` adds its terms in blocks of this many.
inline constexpr u32 product_block = 512;

/// Resident elements: all of a buffer, or as many of its first ones as `count` says when the commands run.
struct Input {
  Input(AnyBuffer all) : elements(std::move(all)) {}
  template <Element T>
  Input(const Buffer<T>& all) : elements(all) {}
  /// `used` has one element. A number above the buffer's length stands for that length.
  Input(AnyBuffer room, Buffer<u32> used) : elements(std::move(room)), count(std::move(used)) {}

  AnyBuffer elements;
  std::optional<Buffer<u32>> count;
};

/// One axis of an array in C order. A reduction along it has a result for each combination of the other
/// indices.
struct Axis {
  u32 length;
  u32 inner = 1;  ///< The product of the extents behind it.
};

/// How a factor of `matmul` lies in its buffer. Its last two axes are rows and columns, and any others form a
/// batch. With only one axis it is a row on the left and a column on the right.
struct Layout {
  std::vector<u32> shape;
  std::vector<u32> strides = {};  ///< In elements. Without them, the factor fills its buffer in C order.
};

/// The shape of a product, by NumPy's rules. Throws if there is none.
std::vector<u32> product_shape(const Layout& a, const Layout& b);

class Engine;
struct Tuning;

/// The algorithms on one device, with their kernels, which are compiled at first use, and their scratch
/// memory. Elements are 32- or 64-bit integers or floats.
///
/// The methods that take a `CommandList` add commands to it, and wait for nothing. A result is as long as its
/// input's buffer, unless it is a single value, and elements that have no result keep their contents. The
/// other methods take host arrays and wait. One thread at a time may use the object or submit what it has
/// recorded.
class Algorithms {
 public:
  explicit Algorithms(const Device& device, Schedule schedule = Schedule::ForDevice);
  Algorithms(Algorithms&& other) noexcept;
  Algorithms& operator=(Algorithms&& other) noexcept;
  ~Algorithms();

  const Device& device() const;
  u64 scratch_bytes() const;
  /// Also gives a CUDA GPU back the memory of released buffers. Lists that were recorded keep what they need.
  void release_scratch();

  /// A float `Sum` is the exact sum, rounded once. `Min` and `Max` ignore NaNs unless there is nothing else.
  /// An integer `Sum` wraps in the result's type, which for `u32` and `i32` values may be `u64` and `i64`.
  void reduce(CommandList& list, Reduction reduction, const Input& values, const AnyBuffer& result);
  /// The first position of what `Min` or `Max` gives.
  void argmin(CommandList& list, const Input& values, const Buffer<u32>& position);
  void argmax(CommandList& list, const Input& values, const Buffer<u32>& position);

  /// The same along one axis. Each result is what its own elements would give alone.
  void reduce(CommandList& list, Reduction reduction, const AnyBuffer& values, Axis axis,
              const AnyBuffer& results);
  void argmin(CommandList& list, const AnyBuffer& values, Axis axis, const Buffer<u32>& positions);
  void argmax(CommandList& list, const AnyBuffer& values, Axis axis, const Buffer<u32>& positions);

  /// The `Sum` of the products `a[i] * b[i]`, each of which is computed in the result's type.
  void dot(CommandList& list, const AnyBuffer& a, const AnyBuffer& b, const AnyBuffer& result);
  void dot(CommandList& list, const AnyBuffer& a, const AnyBuffer& b, Axis axis, const AnyBuffer& results);

  /// The matrix product of `f32` or `f64`, in C order. The terms of each `product_block` are added by `fma`,
  /// and then the blocks' sums, both from 0 and in order.
  void matmul(CommandList& list, const AnyBuffer& a, const Layout& a_layout, const AnyBuffer& b,
              const Layout& b_layout, const AnyBuffer& product);

  /// A float sum in parts: `total` starts as `exact_total_words` zeros. Totals of several devices may be
  /// added word by word. `result` is an `f32` or an `f64`, whichever the values were.
  void add_exactly(CommandList& list, const Input& values, const Buffer<i64>& total);
  void round_total(CommandList& list, const Buffer<i64>& total, const AnyBuffer& result);

  /// Floats are added pairwise.
  void prefix_sum(CommandList& list, const Input& values, const AnyBuffer& sums,
                  Prefix prefix = Prefix::Inclusive);
  /// Segment i runs from `offsets[i]` up to `offsets[i + 1]`. A count in `results` is the number of segments.
  /// Floats are added pairwise. Offsets that fall or pass the end fail the submission with a trap.
  void reduce_segments(CommandList& list, Reduction reduction, const AnyBuffer& values,
                       const Buffer<u32>& offsets, const Input& results);

  /// Keeps, in order, the values whose flag is not 0. Flags are integers of any width.
  void compact(CommandList& list, const Input& values, const AnyBuffer& flags, const AnyBuffer& kept,
               const Buffer<u32>& kept_count);
  /// Keeps the first of each run of values that `sort` takes to be equal.
  void unique(CommandList& list, const Input& values, const AnyBuffer& kept, const Buffer<u32>& kept_count);

  /// Counts x in bin `(x - low) / width`, rounded down, and ignores it if there is no such bin. `low` and
  /// `width` have the values' type; without them they are 0 and 1.
  void histogram(CommandList& list, const Input& values, const Buffer<u32>& counts);
  void histogram(CommandList& list, const Input& values, const Buffer<u32>& counts, Scalar low, Scalar width);
  template <Element T>
  void histogram(CommandList& list, const Input& values, const Buffer<u32>& counts, T low, T width) {
    histogram(list, values, counts, Scalar{type_of<T>, pack_scalar(low)},
              Scalar{type_of<T>, pack_scalar(width)});
  }

  /// For each bin, the `Sum` of the weights of its values. `sums` has the weights' type.
  void weighted_histogram(CommandList& list, const Input& values, const AnyBuffer& weights,
                          const AnyBuffer& sums, Scalar low, Scalar width);

  /// `results[i] = values[indices[i]]`, or 0 if there is no such value.
  void gather(CommandList& list, const AnyBuffer& values, const Input& indices, const AnyBuffer& results);
  /// `target[indices[i]] = values[i]`, as if in the order of i. An index past the end is skipped.
  void scatter(CommandList& list, const AnyBuffer& values, const Input& indices, const AnyBuffer& target);

  /// Adds row i of `values` to row `indices[i]` of `target`. A float gets the exact sum, rounded once. An
  /// index past the end is skipped.
  void scatter_add(CommandList& list, const AnyBuffer& values, const Input& indices, const AnyBuffer& target,
                   u32 row_length = 1);

  /// Stable and ascending, with -0 before +0 and NaNs last. A result may be the same buffer as its input.
  void sort(CommandList& list, const Input& keys, const AnyBuffer& sorted_keys);
  void sort(CommandList& list, const Input& keys, const AnyBuffer& values, const AnyBuffer& sorted_keys,
            const AnyBuffer& sorted_values);

  /// A set holds index i if bit `i % 32` of its word `i / 32` is set. `result` may be `a` or `b`.
  void combine_sets(CommandList& list, SetOperation operation, const Buffer<u32>& a, const Buffer<u32>& b,
                    const Buffer<u32>& result);
  void count_members(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& count);
  /// These two answer with 1 or 0.
  void has_members(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& answer);
  void is_subset(CommandList& list, const Buffer<u32>& part, const Buffer<u32>& whole,
                 const Buffer<u32>& answer);
  /// Lists the lowest members, as many as `indices` has room for, and counts them all.
  void to_indices(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& indices,
                  const Buffer<u32>& count);
  /// Replaces the set. An index past its end is skipped.
  void from_indices(CommandList& list, const Input& indices, const Buffer<u32>& set);

  // The same on host arrays.

  template <HostArray Array>
  ElementOf<Array> reduce(Reduction reduction, const Array& values) {
    Job job(device());
    reduce(job.list, reduction, job.input(values), job.single(type_of<ElementOf<Array>>));
    return job.run<ElementOf<Array>>();
  }
  void reduce(Reduction reduction, HostSpan values, Axis axis, WritableHostSpan results);
  template <HostArray Array>
  ElementOf<Array> dot(const Array& a, HostSpan b) {
    Job job(device());
    dot(job.list, job.input(a), job.input(b), job.single(type_of<ElementOf<Array>>));
    return job.run<ElementOf<Array>>();
  }
  void matmul(HostSpan a, const Layout& a_layout, HostSpan b, const Layout& b_layout,
              WritableHostSpan product);
  u32 argmin(HostSpan values);
  u32 argmax(HostSpan values);

  template <HostArray Array>
  std::vector<ElementOf<Array>> prefix_sum(const Array& values, Prefix prefix = Prefix::Inclusive) {
    std::vector<ElementOf<Array>> sums(std::size(values));
    prefix_sum(values, sums, prefix);
    return sums;
  }
  void prefix_sum(HostSpan values, WritableHostSpan sums, Prefix prefix = Prefix::Inclusive);

  template <HostArray Array>
  std::vector<ElementOf<Array>> reduce_segments(Reduction reduction, const Array& values,
                                                std::span<const u32> offsets) {
    std::vector<ElementOf<Array>> results(offsets.empty() ? 0 : offsets.size() - 1);
    reduce_segments(reduction, values, offsets, results);
    return results;
  }
  /// Refuses offsets that fall, or that lie past the end.
  void reduce_segments(Reduction reduction, HostSpan values, std::span<const u32> offsets,
                       WritableHostSpan results);

  template <HostArray Array>
  std::vector<ElementOf<Array>> compact(const Array& values, HostSpan flags) {
    Job job(device());
    const AnyBuffer kept = device().allocate(type_of<ElementOf<Array>>, std::size(values));
    compact(job.list, job.input(values), job.input(flags), kept, job.count());
    return Buffer<ElementOf<Array>>(kept.slice(0, job.run<u32>())).read();
  }

  template <HostArray Array>
  std::vector<ElementOf<Array>> unique(const Array& values) {
    Job job(device());
    const AnyBuffer kept = device().allocate(type_of<ElementOf<Array>>, std::size(values));
    unique(job.list, job.input(values), kept, job.count());
    return Buffer<ElementOf<Array>>(kept.slice(0, job.run<u32>())).read();
  }

  template <HostArray Array>
  std::vector<u32> histogram(const Array& values, u32 bins, ElementOf<Array> low = 0,
                             ElementOf<Array> width = 1) {
    Job job(device());
    const Buffer<u32> counts = device().allocate<u32>(bins);
    histogram(job.list, job.input(values), counts, low, width);
    job.list.submit();
    return counts.read();
  }

  template <HostArray Array, HostArray Weights>
  std::vector<ElementOf<Weights>> weighted_histogram(const Array& values, const Weights& weights, u32 bins,
                                                     ElementOf<Array> low = 0, ElementOf<Array> width = 1) {
    constexpr Type type = type_of<ElementOf<Array>>;
    std::vector<ElementOf<Weights>> sums(bins);
    Job job(device());
    weighted_histogram(job.list, job.input(values), job.input(weights), job.output(sums),
                       {type, pack_scalar(low)}, {type, pack_scalar(width)});
    job.run();
    return sums;
  }

  template <HostArray Array>
  std::vector<ElementOf<Array>> gather(const Array& values, std::span<const u32> indices) {
    std::vector<ElementOf<Array>> results(indices.size());
    gather(values, indices, results);
    return results;
  }
  void gather(HostSpan values, std::span<const u32> indices, WritableHostSpan results);
  void scatter(HostSpan values, std::span<const u32> indices, WritableHostSpan target);
  void scatter_add(HostSpan values, std::span<const u32> indices, WritableHostSpan target,
                   u32 row_length = 1);

  /// In place.
  void sort(WritableHostSpan keys);
  void sort(WritableHostSpan keys, WritableHostSpan values);

  std::vector<u32> combine_sets(SetOperation operation, std::span<const u32> a, std::span<const u32> b);
  u32 count_members(std::span<const u32> set);
  bool has_members(std::span<const u32> set);
  bool is_subset(std::span<const u32> part, std::span<const u32> whole);
  std::vector<u32> to_indices(std::span<const u32> set);
  std::vector<u32> from_indices(std::span<const u32> indices, u32 words);

 private:
  friend Tuning;
  Algorithms(const Device& device, const Tuning& tuning);

  /// One call on host arrays. A device that shares the host's memory uses them where they are.
  class Job {
   public:
    explicit Job(const Device& device) : list(device) {}

    AnyBuffer input(HostSpan elements) const;
    AnyBuffer output(WritableHostSpan elements, bool keeps_contents = false);
    /// The buffer whose one element `run` gives.
    AnyBuffer single(Type type) { return output({type, std::span(single_).first(size_of(type))}); }
    Buffer<u32> count() { return Buffer<u32>(single(Type::U32)); }

    void run();
    template <class T>
    T run() {
      run();
      T value{};
      std::memcpy(&value, single_.data(), sizeof value);
      return value;
    }

    CommandList list;

   private:
    std::vector<std::pair<WritableHostSpan, AnyBuffer>> reads_;
    alignas(u64) std::array<std::byte, sizeof(u64)> single_{};
  };

  std::unique_ptr<Engine> engine_;
};

}  // namespace lockstep::parallel
