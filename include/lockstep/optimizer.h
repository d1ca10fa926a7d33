// The optimizer, whose passes are Lockstep programs. docs/optimizer.md is its manual.
#pragma once

#include <lockstep/device.h>

namespace lockstep {

namespace optimizer {
class Pipeline;
}  // namespace optimizer

enum class Pass : u8 { Limits, Canonicalize, Fold, Simplify, Number, Dead };

inline constexpr std::array<std::string_view, 6> pass_names = {"limits",   "canonicalize", "fold",
                                                               "simplify", "number",       "dead"};

/// A set of passes. They always run together, until none has anything left to do.
struct Passes {
  u32 mask = 0;

  constexpr Passes(std::initializer_list<Pass> passes) {
    for (const Pass pass : passes) add(pass);
  }
  static constexpr Passes all() {
    return {Pass::Limits, Pass::Canonicalize, Pass::Fold, Pass::Simplify, Pass::Number, Pass::Dead};
  }

  constexpr void add(Pass pass) { mask |= 1U << static_cast<u32>(pass); }
  constexpr void remove(Pass pass) { mask &= ~(1U << static_cast<u32>(pass)); }
  constexpr bool contains(Pass pass) const { return ((mask >> static_cast<u32>(pass)) & 1) != 0; }
  friend bool operator==(Passes, Passes) = default;
};

/// The validator's verdicts on two of its limits.
struct LimitFlags {
  bool expression_too_deep = false;  ///< V033.
  bool too_many_statements = false;  ///< V019.
  friend bool operator==(LimitFlags, LimitFlags) = default;
};

struct OptimizerStats {
  std::array<u64, pass_names.size()> changes{};  ///< The rows that each pass rewrote or removed.
  u32 rounds = 0;
  double load_seconds = 0;    ///< Parsing and loading the passes' kernels, and allocating.
  double device_seconds = 0;  ///< The passes, with their transfers.
  double host_seconds = 0;    ///< Validating the program, and writing the new one.
};

struct Optimized {
  Program program;
  OptimizerStats stats;
};

/// The passes on one device, with their kernels, which are loaded at first use, and their scratch memory.
/// Every device gives the same program. One thread at a time may use the object.
class Optimizer {
 public:
  explicit Optimizer(const Device& device);
  Optimizer(Optimizer&& other) noexcept;
  Optimizer& operator=(Optimizer&& other) noexcept;
  ~Optimizer();

  /// Throws `Error` for a program that is not valid. A second run with the same passes changes nothing.
  Optimized run(const Program& program, Passes passes = Passes::all());

  /// The program need not be valid.
  LimitFlags check_limits(const Program& program);

 private:
  std::unique_ptr<optimizer::Pipeline> pipeline_;
};

/// The name of the device that should be first to optimize a program of this size, start-up counted.
std::string_view optimizer_device_for(const Program& program);

/// All passes, on that device.
Program optimize(const Program& program);

enum class Optimize : u8 { IfItPays, Always, Never };

/// `compile`, which without this argument optimizes `IfItPays`. The interpreter always gets the program as
/// written.
Kernel compile(const Device& device, const Program& program, Optimize choice);

}  // namespace lockstep
