// Writes a SPIR-V module with one compute entry point.
//
// Every value is a `bool` or an unsigned integer. A float is its bits, so that nothing but arithmetic can
// flush or change it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp11>

#include "backends/vulkan/profile.h"

namespace lockstep::vulkan {

/// 0 is no value. As a condition, it holds.
using Id = u32;
using Words = std::vector<u32>;

template <class Enum>
constexpr u32 raw(Enum value) {
  return static_cast<u32>(value);
}

class Module {
 public:
  /// Unless it `unrolls`, every loop asks the driver to leave it one.
  explicit Module(bool unrolls);

  bool unrolls() const { return unrolls_; }

  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require(Feature feature) { features_.set(bit_of(feature)); }
  const Features& features() const { return features_; }
  void add_extension(std::string_view name);
  void add_mode(spv::ExecutionMode mode, const Words& operands = {});
  void decorate(Id target, spv::Decoration decoration, const Words& operands = {});

  /// Equal types are one.
  Id type(spv::Op op, const Words& operands = {});
  /// One bit is `bool`.
  Id integer(u32 bits);
  Id real(u32 bits);
  Id pointer(spv::StorageClass storage, Id pointee) {
    return type(spv::Op::OpTypePointer, {raw(storage), pointee});
  }
  Id array(Id element, u32 length) { return type(spv::Op::OpTypeArray, {element, word(length)}); }
  /// A new structure for memory that the host fills, with `count` members that lie `stride` bytes apart.
  Id block(Id member, u32 count, u32 stride, bool is_read_only = false);

  Id constant(u32 bits, u64 value);
  Id word(u64 value) { return constant(32, value); }
  Id like(Id model, u64 value) { return constant(bits_of(model), value); }
  std::optional<u64> constant_value(Id value) const;
  Id type_of(Id value) const { return types_of_[value]; }
  u32 bits_of(Id value) const { return widths_.at(type_of(value)); }

  /// In the open function if `storage` is `Function`.
  Id variable(spv::StorageClass storage, Id pointee);
  /// Reads an input that is one `u32`, or with an axis, three.
  Id built_in(spv::BuiltIn which, std::optional<u32> axis = std::nullopt);

  Id op(spv::Op op, Id type, const Words& operands);
  void statement(spv::Op op, const Words& operands = {});
  /// An instruction of GLSL.std.450.
  Id extended(u32 instruction, Id type, Words operands);
  Id binary(spv::Op code, Id a, Id b) { return op(code, type_of(a), {a, b}); }
  Id compare(spv::Op code, Id a, Id b) { return op(code, integer(1), {a, b}); }
  Id add(Id a, Id b) { return binary(spv::Op::OpIAdd, a, b); }
  Id below(Id a, Id b) { return compare(spv::Op::OpULessThan, a, b); }
  Id is_nonzero(Id a) { return compare(spv::Op::OpINotEqual, a, like(a, 0)); }
  Id masked(Id a, u64 mask) { return binary(spv::Op::OpBitwiseAnd, a, like(a, mask)); }
  Id invert(Id a);
  Id both(Id a, Id b);
  Id select(Id condition, Id a, Id b);
  Id or_zero(Id condition, Id value) { return select(condition, value, like(value, 0)); }
  /// Widens with zeros, and `bool` to 0 or 1.
  Id resize(Id value, u32 bits);
  Id join(Id low, Id high);
  Id high_word(Id value) { return resize(binary(spv::Op::OpShiftRightLogical, value, word(32)), 32); }
  Id load(Id type, Id address) { return op(spv::Op::OpLoad, type, {address}); }
  void store(Id address, Id value) { statement(spv::Op::OpStore, {address, value}); }

  /// Functions may be opened within each other. Gives the function, and then its parameters.
  Words open_function(Id result, const Words& parameters);
  /// Returns `result`, if there is one.
  void close_function(Id result = 0);

  /// Structured control flow. What follows a jump in the same arm cannot run.
  void open_if(Id condition);
  void open_else();
  void close_if();
  /// `control` is a loop control mask and its operands.
  void open_loop(const Words& control = {0});
  void close_loop();
  void break_loop();
  void continue_loop();
  void leave_function();
  bool has_loops() const { return has_loops_; }

  /// Runs `body` if the condition holds, and gives its value, or else zero. It may give none.
  Id when(Id condition, const std::function<Id()>& body);
  void break_if(Id condition);
  /// Calls `body` with `first`, `first + step` and so on, below `end`. Gives the first number that is not.
  Id count(Id first, Id end, u32 step, const std::function<void(Id)>& body);

  /// The entry point is the first function that was opened.
  Words finish() const;

 private:
  struct Range {
    Id after;
    Id next;  ///< A loop's continue target, or an `if`'s second arm until that is opened.
    Id header;
  };

  struct Function {
    Words head;
    Words variables;
    Words body;
    Id block = 0;  ///< 0 after a jump.
    std::vector<Range> ifs;
    std::vector<Range> loops;
  };

  Id new_id(Id type = 0);
  void enter(Id block);
  void jump(Id block);

  std::vector<Id> types_of_ = {0};
  Id glsl_;
  Id entry_;
  std::set<spv::Capability> capabilities_;
  Features features_;
  bool unrolls_;
  bool has_loops_ = false;
  Words extensions_;
  Words interface_;
  Words modes_;
  Words decorations_;
  Words globals_;
  Words functions_;
  std::vector<Function> open_;
  std::map<Words, Id> types_;
  std::map<Id, u32> widths_;
  std::map<std::pair<u32, u64>, Id> constants_;
  std::map<Id, u64> constant_values_;
  std::map<spv::BuiltIn, Id> built_ins_;
};

}  // namespace lockstep::vulkan
