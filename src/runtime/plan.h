// Several launches with the host's control between them, which is what a kernel written in Python becomes.
//
// A program without work declares the plan's parameters, so a call is checked and bound like any other. Its
// `scratch` buffers hold the values that pass between launches. The control is a list of instructions for a
// stack of integers.
#pragma once

#include <lockstep/kernel.h>

namespace lockstep::runtime {

struct Plan {
  /// Bundles store these by their numbers.
  enum class Action : u8 {
    Constant,    ///< Pushes the operand, as a signed number.
    Parameter,   ///< Pushes a scalar, or reads the first element of a buffer.
    Extent,      ///< Pops an axis, and pushes the present extent of a buffer there.
    Get,         ///< Pushes a variable.
    Set,         ///< Pops into a variable.
    Jump,        ///< Goes on at an instruction.
    JumpIfZero,  ///< Pops, and so does that for 0.
    Require,     ///< Pops, and for 0 throws one of `refusals`.
    Launch,      ///< Pops the launch's computed scalars, the last one first.
    Wrap,        ///< Brings the top into the range of `i64`.
    // These pop the right operand and then the left one. They mean what they do in Python, and give 0 for a
    // divisor of 0.
    Add,
    Multiply,
    FloorDivide,
    Remainder,
    ShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
    Less,
    Equal,
  };

  struct Instruction {
    Action action = Action::Constant;
    u64 operand = 0;
  };

  struct Launch {
    u32 program = 0;  ///< Its place among the plan's `programs`.
    /// For each of its visible parameters, one of the plan's, or nothing for a computed scalar.
    std::vector<std::optional<u32>> sources;
  };

  /// What the code takes for granted about the arguments.
  struct Refusal {
    std::string problem;
    std::string fix;
  };

  std::vector<Program> programs;
  std::vector<Launch> launches;
  std::vector<Instruction> instructions;
  std::vector<Refusal> refusals;
  u32 variables = 0;
};

struct Call;
struct KernelState;

/// `buffers` has one for each buffer parameter of the call. A list's is replaced as it grows.
void run_plan(const KernelState& kernel, const Call& call, std::span<AnyBuffer> buffers);

}  // namespace lockstep::runtime
