// The code that counts a thread's fuel down, and polls the host when it runs out. See `full_fuel`.
#pragma once

#include "backends/llvm/ir.h"
#include "backends/llvm/processor.h"

namespace lockstep::cpu {

/// A variable of the open function, whose first parameter is the `LaunchHeader`.
class Fuel {
 public:
  /// Takes over what the header holds.
  Fuel(codegen::Ir& ir, const codegen::Processor& processor);

  void spend(u64 amount);
  /// `amount` is an `i64`. If less than that is left, `if_short` runs, and must refill or refund.
  void spend(codegen::Value amount, const std::function<void()>& if_short);
  /// Polls, and returns from the function if the launch is to stop. Otherwise `amount` is left afterwards.
  void refill(codegen::Value amount);
  /// Undoes `spend`.
  void refund(codegen::Value amount);

  /// Hands the rest back to the header, and returns from the function.
  void save_and_return();

 private:
  codegen::Value fuel_in_header();
  codegen::Value add_poll_function();

  codegen::Ir& ir_;
  const codegen::Processor& processor_;
  codegen::Value left_;
  codegen::Value poll_ = nullptr;  ///< Made at its first use.
};

}  // namespace lockstep::cpu
