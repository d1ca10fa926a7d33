// One LLVM module under construction, through the C API. Every method takes scalars or vectors alike.
#pragma once

#include <llvm-c/Core.h>
#include <lockstep/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace lockstep::codegen {

using Value = LLVMValueRef;
using IrType = LLVMTypeRef;
using Block = LLVMBasicBlockRef;

inline constexpr const char* module_name = "lockstep";

enum class Odds : u8 { Even, Likely, Unlikely };

class Ir {
 public:
  Ir();
  Ir(const Ir&) = delete;
  Ir& operator=(const Ir&) = delete;
  ~Ir();

  LLVMContextRef context() const { return context_; }
  LLVMModuleRef module() const { return module_; }
  LLVMBuilderRef builder() const { return builder_; }
  Value function() const { return function_; }
  std::string text() const;

  /// Starts the module's one function.
  void open_function(const char* name, IrType result, std::vector<IrType> parameters);
  Value parameter(u32 index) const { return LLVMGetParam(function_, index); }
  LLVMAttributeRef attribute(std::string_view name, u64 value = 0) const;
  LLVMAttributeRef text_attribute(std::string_view name, std::string_view value) const;
  void set_attribute(std::string_view name, std::string_view value);

  IrType integer(u32 bits) const { return LLVMIntTypeInContext(context_, bits); }
  IrType pointer(u32 space = 0) const { return LLVMPointerTypeInContext(context_, space); }
  /// `f16` and `bf16` are their bits.
  IrType type(Type type) const;
  /// 0 for a scalar.
  static u32 lanes_of(Value value);
  /// `scalar`, with as many lanes as `model` has.
  static IrType like(Value model, IrType scalar);
  static u32 bits_of(Value value);

  /// The same bits in every lane.
  Value constant(IrType type, u64 bits) const;
  Value constant_like(Value model, u64 bits) const { return constant(LLVMTypeOf(model), bits); }
  Value real_like(Value model, double number) const;
  Value word(u32 number) const { return constant(integer(32), number); }
  Value wide(u64 number) const { return constant(integer(64), number); }
  Value truth(bool value) const { return constant(integer(1), value ? 1 : 0); }
  /// 0, `stride`, 2 * `stride` and so on.
  static Value steps(IrType scalar, u32 lanes, u64 stride);

  Value binary(LLVMOpcode op, Value a, Value b) { return LLVMBuildBinOp(builder_, op, a, b, ""); }
  Value binary(LLVMOpcode op, Value a, u64 b) { return binary(op, a, constant_like(a, b)); }
  Value add(Value a, Value b) { return binary(LLVMAdd, a, b); }
  Value invert(Value a) { return LLVMBuildNot(builder_, a, ""); }
  /// A null condition is true.
  Value both(Value a, Value b) { return a == nullptr ? b : b == nullptr ? a : binary(LLVMAnd, a, b); }
  Value compare(LLVMIntPredicate how, Value a, Value b) { return LLVMBuildICmp(builder_, how, a, b, ""); }
  Value compare(LLVMIntPredicate how, Value a, u64 b) { return compare(how, a, constant_like(a, b)); }
  Value compare(LLVMRealPredicate how, Value a, Value b) { return LLVMBuildFCmp(builder_, how, a, b, ""); }
  /// A null condition is true.
  Value select(Value condition, Value a, Value b);
  Value or_zero(Value condition, Value a) { return select(condition, a, constant_like(a, 0)); }
  Value cast(LLVMOpcode op, Value a, IrType scalar);
  Value resize(Value a, u32 bits, bool is_signed = false);
  Value bitcast(Value a, IrType type) { return LLVMBuildBitCast(builder_, a, type, ""); }
  Value as_integer(Value a) { return cast(LLVMBitCast, a, integer(bits_of(a))); }

  Value splat(Value scalar, u32 lanes);
  Value lane(Value vector, Value index) { return LLVMBuildExtractElement(builder_, vector, index, ""); }
  /// Lane i of the result is lane `source(i)` of `a` followed by `b`.
  Value shuffle(Value a, Value b, u32 lanes, const std::function<u32(u32)>& source);

  Value intrinsic(std::string_view name, std::vector<IrType> overloads, std::vector<Value> arguments);
  /// An intrinsic that is overloaded on its first argument's type alone.
  Value intrinsic(std::string_view name, std::vector<Value> arguments);
  /// A null `result` is none.
  Value call(Value callee, IrType result, std::vector<Value> arguments);
  /// `Synchronizes` is convergent, and orders memory.
  enum class Effects : u8 { None, ReadsConstants, Reads, Writes, Synchronizes };
  Value assembly(const std::string& text, std::string constraints, IrType result,
                 std::vector<Value> arguments, Effects effects = Effects::Synchronizes);

  /// Stack memory that lasts for the whole function.
  Value slot(IrType type, u32 alignment = 0);
  Value offset(Value address, IrType element, Value index);
  Value offset(Value address, u64 bytes) { return offset(address, integer(8), wide(bytes)); }
  Value load(IrType type, Value address, u32 alignment = 0);
  Value store(Value value, Value address, u32 alignment = 0);
  /// Accesses with different tags never touch the same memory.
  Value alias_tag(u32 number);
  void annotate(Value instruction, std::string_view kind, Value node);
  Value node(std::vector<LLVMMetadataRef> items) const;
  LLVMMetadataRef label(std::string_view text) const;

  Block add_block() { return LLVMAppendBasicBlockInContext(context_, function_, ""); }
  Block current_block() const { return LLVMGetInsertBlock(builder_); }
  void enter(Block block);
  Value jump(Block target) { return LLVMBuildBr(builder_, target); }
  void branch(Value condition, Block if_true, Block if_false, Odds odds = Odds::Even);

  /// Starts a block at which a long function may be cut.
  void add_seam();
  bool is_seam(Block block) const { return seams_.contains(block); }

  /// A null condition is true. The arms give two values of one type, or both null.
  Value choose(Value condition, const std::function<Value()>& if_true, const std::function<Value()>& if_false,
               Odds odds = Odds::Even);
  void when(Value condition, const std::function<void()>& body, Odds odds = Odds::Even);
  /// Runs `body` at least once. It gives the next state, and sets `again`. Returns the backward branch.
  Value repeat(Value first, const std::function<Value(Value state, Value& again)>& body);
  /// For `begin`, `begin + step` and so on below `end`, which lies above `begin`.
  Value count(Value begin, Value end, u32 step, const std::function<void(Value)>& body);
  /// Attaches a hint such as `llvm.loop.unroll.full` to a backward branch.
  void hint_loop(Value backward_branch, std::string_view hint, std::optional<u32> number = std::nullopt);

 private:
  LLVMContextRef context_;
  LLVMModuleRef module_;
  LLVMBuilderRef builder_;
  LLVMBuilderRef slot_builder_;
  Value function_ = nullptr;
  std::set<Block> seams_;
};

std::vector<Value> instructions_of(Block block);
/// Function by function.
std::vector<Block> blocks_of_module(const Ir& ir);

/// Takes over a string that LLVM allocated.
std::string take_message(char* message);

}  // namespace lockstep::codegen
