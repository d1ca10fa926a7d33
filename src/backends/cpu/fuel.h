// The code that counts a thread's fuel down, and polls the host when it runs out. See `full_fuel`.
#pragma once

#include "backends/llvm/ir.h"
#include "backends/llvm/processor.h"

namespace lockstep::cpu {

inline constexpr const char* poll_name = "poll_host";

/// A variable of the open function, whose first parameter is the `LaunchHeader`.
class Fuel {
 public:
  /// Takes over what the header holds.
  Fuel(codegen::Ir& ir, const codegen::Processor& processor);

  /// The instructions that hold a price.
  using Payment = std::array<codegen::Value, 2>;

  /// If less than that is left, polls, and returns from the function if the launch is to stop.
  Payment spend(u64 amount);
  void set_price(const Payment& payment, u64 amount);

  /// Hands the rest back to the header, and returns from the function.
  void save_and_return();

 private:
  codegen::Value fuel_in_header();
  void poll_and_refill();
  codegen::Value add_poll_function();
  LLVMAttributeRef pointer_on_stack() const;

  codegen::Ir& ir_;
  const codegen::Processor& processor_;
  codegen::Value left_;
  codegen::Value argument_;
  codegen::Value poll_ = nullptr;  ///< Made at its first use.
};

}  // namespace lockstep::cpu
