// The arithmetic ops, exactly as the language defines them, from instructions whose every use is defined.
#pragma once

#include "backends/vulkan/spirv_module.h"
#include "lower/expansions.h"

namespace lockstep::vulkan {

/// SPIR-V lacks each of these, has it for 32 bits alone, or leaves it open for some operands.
inline constexpr lower::TargetOps spirv_ops;

/// What a hidden zero hides. Each has its own, because a compiler may learn from a branch that one is 0.
enum class Hiding : u8 { Value, Unit, Order, Equality };

class Arithmetic {
 public:
  /// Reads a `u32` 0 that the driver's compiler cannot see.
  using HiddenZero = std::function<Id(Hiding)>;

  Arithmetic(Module& module, const Profile& profile, HiddenZero hidden_zero)
      : module_(module), profile_(profile), hidden_zero_(std::move(hidden_zero)) {}

  /// In a routine, a float instruction is used as it is, whatever its flaws.
  enum class Place : u8 { Kernel, Routine };

  /// `type` is the T of the op table. Surplus operands are 0.
  Id emit(Op op, Type type, Type result, std::array<Id, 3> operands, Place place = Place::Kernel);
  Id combine(Op op, Type type, Id a, Id b) { return emit(op, type, type, {a, b}); }

  Id from_element(Type element, Id stored);
  /// A NaN gets its canonical bits only if `is_seen_by_host`.
  Id to_element(Type element, Id value, bool is_seen_by_host);

  Id hidden_zero() { return hidden_zero_(Hiding::Value); }

 private:
  Id call(const lower::Routine& routine, const Words& arguments);

  Module& module_;
  Profile profile_;
  HiddenZero hidden_zero_;
  std::map<std::string, Id> functions_;
};

}  // namespace lockstep::vulkan
