// The engine's kernels on one device, and the memory that its launches share.
#pragma once

#include "library/datalog/engine/layout.h"
#include "library/datalog/plan/stages.h"

namespace lockstep::parallel {
class Algorithms;
}

namespace lockstep::datalog {

/// No setting changes a result. Tests make them small, so that small inputs take every path.
struct Tuning {
  explicit Tuning(const Traits& traits, kit::Schedule schedule = kit::Schedule::ForDevice);

  bool is_for_gpu;
  u32 block;        ///< The items of one invocation.
  u32 batch;        ///< The most items of one launch.
  u32 least_batch;  ///< The most for a rule whose relations are small.
  u64 hot_items;    ///< After so many items, a stage gets a kernel of its own.
  u32 first_slots;  ///< The most slots with which an index starts.
  u64 matrix_rows;  ///< A smaller relation never becomes a matrix.
  u64 sparse_rows;  ///< Nor a sparse one below this.
  u64 dense_bytes;  ///< A matrix that takes no more as a dense one always is.
  u64 fused_bytes;  ///< A stage sets the bits of a matrix up to this size itself. A larger one would stall
                    ///< it.
  double
      distinct_fan_out;  ///< Before a join that multiplies frames by this much, their duplicates are dropped.
  u64 thin_rows;         ///< A round is thin for a rule that starts from no more rows.
  u32 thin_rounds;       ///< After so many thin rounds, a rule runs in one invocation.
  u32 walk_items;        ///< The most items of such a launch.
  /// If set, sees each launch before it runs.
  std::function<void(const Kernel&, std::span<const Argument>)> observe;
};

/// The interpreter is compiled for this many registers, and for the most.
inline constexpr u32 few_registers = 64;

/// A stage's code on the device. Stages with equal code share it, also between programs and runs.
struct LoadedCode {
  Code code;
  Buffer<u32> words;
  u64 items = 0;
  std::map<u32, Kernel> specialised;  ///< By their features.
};

/// A rule's stage number i has the three slots from `Stages + 3 * i` on.
enum class Scratch : u8 { Places, Projected, Packed, Stages };

using Tally = std::array<u64, 2>;

/// The kernels for one width of words.
class Kernels {
 public:
  Kernels(const Device& device, const Tuning& tuning, u32 word_bits);
  ~Kernels();

  const Device& device() const { return set_.device(); }
  const Tuning& tuning() const { return tuning_; }
  Type word_type() const { return no_words_.type(); }
  const AnyBuffer& no_words() const { return no_words_; }
  kit::ScratchPool& scratch() { return scratch_; }
  parallel::Algorithms& algorithms();

  const Kernel& get(std::string_view file, std::string_view name,
                    std::initializer_list<kit::Generic> generics = {}) {
    return set_.get(file, name, generics);
  }
  LoadedCode& load(const Code& code);
  /// The kernel to run these further items of a stage with.
  const Kernel& kernel_for(LoadedCode& stage, u64 items, const Tables& tables, const Sink& sink);

  /// The `FEATURES` of an interpreter for this code, with or without matrices.
  static u32 features_for(const Code& code, bool has_matrices);

  /// The `ARITY` of the kernels that insert these further tuples.
  u32 arity_constant(u32 arity, u64 tuples);

  /// Commands gather in one list. Whoever adds some submits them before calling anything else.
  CommandList& commands() { return commands_; }
  void record(const Kernel& kernel, std::initializer_list<kit::Named> arguments);
  void submit();
  /// The two counters that most kernels have as a result.
  const Buffer<u64>& tally() const { return tally_; }
  Tally submit_for_tally();

 private:
  kit::Library library(std::span<const u32> code) const;

  Tuning tuning_;
  AnyBuffer no_words_;
  kit::KernelSet set_;
  kit::ScratchPool scratch_;
  CommandList commands_;
  Buffer<u64> tally_;
  std::map<std::vector<u32>, LoadedCode> loaded_;
  std::array<u64, 9> inserted_{};  ///< For each arity that may get kernels of its own.
  std::unique_ptr<parallel::Algorithms> algorithms_;
};

/// What an `Engine` and its models share.
class Workshop {
 public:
  Workshop(const Device& device, Tuning tuning) : device_(device), tuning_(std::move(tuning)) {}

  const Device& device() const { return device_; }
  Kernels& kernels(u32 word_bits) {
    return kernels_.try_emplace(word_bits, device_, tuning_, word_bits).first->second;
  }

 private:
  Device device_;
  Tuning tuning_;
  std::map<u32, Kernels> kernels_;
};

}  // namespace lockstep::datalog
