#include "backends/llvm/ir.h"

#include <llvm-c/DebugInfo.h>
#include <lockstep/error.h>

namespace lockstep::codegen {
namespace {

bool is_vector(IrType type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }
IrType scalar_of(IrType type) { return is_vector(type) ? LLVMGetElementType(type) : type; }

Value in_every_lane(IrType type, Value scalar) {
  if (!is_vector(type)) return scalar;
  std::vector<Value> lanes(LLVMGetVectorSize(type), scalar);
  return LLVMConstVector(lanes.data(), lanes.size());
}

u32 width_of(IrType scalar) {
  const LLVMTypeKind kind = LLVMGetTypeKind(scalar);
  if (kind == LLVMIntegerTypeKind) return LLVMGetIntTypeWidth(scalar);
  return kind == LLVMDoubleTypeKind ? 64 : kind == LLVMFloatTypeKind ? 32 : 16;
}

Value integer_constant(IrType scalar, u64 bits) {
  const u32 width = width_of(scalar);
  return LLVMConstInt(scalar, width < 64 ? bits & ((u64{1} << width) - 1) : bits, 0);
}

IrType signature(LLVMContextRef context, IrType result, const std::vector<Value>& arguments) {
  std::vector<IrType> types;
  types.reserve(arguments.size());
  for (const Value argument : arguments) types.push_back(LLVMTypeOf(argument));
  return LLVMFunctionType(result != nullptr ? result : LLVMVoidTypeInContext(context), types.data(),
                          types.size(), 0);
}

}  // namespace

std::string take_message(char* message) {
  std::string text = message != nullptr ? message : "";
  LLVMDisposeMessage(message);
  return text;
}

std::vector<Block> blocks_of_module(const Ir& ir) {
  std::vector<Block> blocks;
  for (Value function = LLVMGetFirstFunction(ir.module()); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    for (Block block = LLVMGetFirstBasicBlock(function); block != nullptr;
         block = LLVMGetNextBasicBlock(block))
      blocks.push_back(block);
  }
  return blocks;
}

std::vector<Value> instructions_of(Block block) {
  std::vector<Value> all;
  for (Value at = LLVMGetFirstInstruction(block); at != nullptr; at = LLVMGetNextInstruction(at))
    all.push_back(at);
  return all;
}

Ir::Ir()
    : context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext(module_name, context_)),
      builder_(LLVMCreateBuilderInContext(context_)),
      slot_builder_(LLVMCreateBuilderInContext(context_)) {
  LLVMContextSetDiscardValueNames(context_, 1);
}

Ir::~Ir() {
  LLVMDisposeBuilder(slot_builder_);
  LLVMDisposeBuilder(builder_);
  LLVMDisposeModule(module_);
  LLVMContextDispose(context_);
}

std::string Ir::text() const { return take_message(LLVMPrintModuleToString(module_)); }

void Ir::open_function(const char* name, IrType result, std::vector<IrType> parameters) {
  if (result == nullptr) result = LLVMVoidTypeInContext(context_);
  function_ =
      LLVMAddFunction(module_, name, LLVMFunctionType(result, parameters.data(), parameters.size(), 0));
  LLVMAddAttributeAtIndex(function_, LLVMAttributeFunctionIndex, attribute("nounwind"));
  enter(add_block());
  const Block body = add_block();
  LLVMPositionBuilderBefore(slot_builder_, jump(body));
  enter(body);
}

LLVMAttributeRef Ir::attribute(std::string_view name, u64 value) const {
  return LLVMCreateEnumAttribute(context_, LLVMGetEnumAttributeKindForName(name.data(), name.size()), value);
}

LLVMAttributeRef Ir::text_attribute(std::string_view name, std::string_view value) const {
  return LLVMCreateStringAttribute(context_, name.data(), name.size(), value.data(), value.size());
}

void Ir::set_attribute(std::string_view name, std::string_view value) {
  LLVMAddAttributeAtIndex(function_, LLVMAttributeFunctionIndex, text_attribute(name, value));
}

IrType Ir::type(Type type) const {
  if (type == Type::F32) return LLVMFloatTypeInContext(context_);
  if (type == Type::F64) return LLVMDoubleTypeInContext(context_);
  return integer(bit_width(type));
}

u32 Ir::lanes_of(Value value) {
  return is_vector(LLVMTypeOf(value)) ? LLVMGetVectorSize(LLVMTypeOf(value)) : 0;
}

IrType Ir::like(Value model, IrType scalar) {
  return lanes_of(model) == 0 ? scalar : LLVMVectorType(scalar, lanes_of(model));
}

u32 Ir::bits_of(Value value) { return width_of(scalar_of(LLVMTypeOf(value))); }

Value Ir::constant(IrType type, u64 bits) const {
  const IrType scalar = scalar_of(type);
  return in_every_lane(type, LLVMConstBitCast(integer_constant(integer(width_of(scalar)), bits), scalar));
}

Value Ir::real_like(Value model, double number) const {
  return in_every_lane(LLVMTypeOf(model), LLVMConstReal(scalar_of(LLVMTypeOf(model)), number));
}

Value Ir::steps(IrType scalar, u32 lanes, u64 stride) {
  std::vector<Value> values(lanes);
  for (u32 i = 0; i < lanes; ++i) values[i] = integer_constant(scalar, i * stride);
  return LLVMConstVector(values.data(), lanes);
}

Value Ir::select(Value condition, Value a, Value b) {
  if (condition == nullptr || condition == constant_like(condition, 1)) return a;
  if (condition == constant_like(condition, 0)) return b;
  return LLVMBuildSelect(builder_, condition, a, b, "");
}

Value Ir::cast(LLVMOpcode op, Value a, IrType scalar) {
  return LLVMBuildCast(builder_, op, a, like(a, scalar), "");
}

Value Ir::resize(Value a, u32 bits, bool is_signed) {
  return LLVMBuildIntCast2(builder_, a, like(a, integer(bits)), is_signed ? 1 : 0, "");
}

Value Ir::splat(Value scalar, u32 lanes) {
  const IrType type = LLVMVectorType(LLVMTypeOf(scalar), lanes);
  if (LLVMIsConstant(scalar) != 0) return in_every_lane(type, scalar);
  const Value first = LLVMBuildInsertElement(builder_, LLVMGetPoison(type), scalar, wide(0), "");
  return LLVMBuildShuffleVector(builder_, first, LLVMGetPoison(type),
                                LLVMConstNull(LLVMVectorType(integer(32), lanes)), "");
}

Value Ir::shuffle(Value a, Value b, u32 lanes, const std::function<u32(u32)>& source) {
  std::vector<Value> sources(lanes);
  for (u32 i = 0; i < lanes; ++i) sources[i] = word(source(i));
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(sources.data(), lanes), "");
}

Value Ir::intrinsic(std::string_view name, std::vector<IrType> overloads, std::vector<Value> arguments) {
  const std::string full_name = "llvm." + std::string(name);
  const unsigned id = LLVMLookupIntrinsicID(full_name.data(), full_name.size());
  if (id == 0) throw InternalError("LLVM has no intrinsic " + full_name);
  const Value callee = LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(callee), callee, arguments.data(), arguments.size(),
                        "");
}

Value Ir::intrinsic(std::string_view name, std::vector<Value> arguments) {
  const IrType overload = LLVMTypeOf(arguments[0]);
  return intrinsic(name, {overload}, std::move(arguments));
}

Value Ir::call(Value callee, IrType result, std::vector<Value> arguments) {
  const Value call = LLVMBuildCall2(builder_, signature(context_, result, arguments), callee,
                                    arguments.data(), arguments.size(), "");
  for (const char* name : {"nounwind", "willreturn"})
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(name));
  return call;
}

Value Ir::assembly(const std::string& text, std::string constraints, IrType result,
                   std::vector<Value> arguments, Effects effects) {
  const bool synchronizes = effects == Effects::Synchronizes;
  // The optimizer goes by the attribute below, and the code generator does not. That moves any assembly which
  // is not volatile, and sinks a load past any which does not clobber memory.
  if (synchronizes || effects == Effects::Writes)
    constraints += constraints.empty() ? "~{memory}" : ",~{memory}";
  const Value callee =
      LLVMGetInlineAsm(signature(context_, result, arguments), text.data(), text.size(), constraints.data(),
                       constraints.size(), effects != Effects::None ? 1 : 0, 0, LLVMInlineAsmDialectATT, 0);
  const Value instruction = call(callee, result, std::move(arguments));
  // The low two bits of `memory` say what it does to the memory of its arguments.
  const u64 memory = effects == Effects::Writes ? 3 : effects == Effects::Reads ? 1 : 0;
  LLVMAddCallSiteAttribute(instruction, LLVMAttributeFunctionIndex,
                           synchronizes ? attribute("convergent") : attribute("memory", memory));
  return instruction;
}

Value Ir::slot(IrType type, u32 alignment) {
  const Value address = LLVMBuildAlloca(slot_builder_, type, "");
  if (alignment != 0) LLVMSetAlignment(address, alignment);
  return address;
}

Value Ir::offset(Value address, IrType element, Value index) {
  return LLVMBuildGEP2(builder_, element, address, &index, 1, "");
}

Value Ir::load(IrType type, Value address, u32 alignment) {
  const Value instruction = LLVMBuildLoad2(builder_, type, address, "");
  if (alignment != 0) LLVMSetAlignment(instruction, alignment);
  return instruction;
}

Value Ir::store(Value value, Value address, u32 alignment) {
  const Value instruction = LLVMBuildStore(builder_, value, address);
  if (alignment != 0) LLVMSetAlignment(instruction, alignment);
  return instruction;
}

Value Ir::alias_tag(u32 number) {
  LLVMMetadataRef zero = LLVMValueAsMetadata(wide(0));
  LLVMMetadataRef root = LLVMValueAsMetadata(node({label("memory")}));
  LLVMMetadataRef type = LLVMValueAsMetadata(node({label(std::to_string(number)), root, zero}));
  return node({type, type, zero});
}

void Ir::annotate(Value instruction, std::string_view kind, Value node) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context_, kind.data(), kind.size()), node);
}

Value Ir::node(std::vector<LLVMMetadataRef> items) const {
  return LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, items.data(), items.size()));
}

LLVMMetadataRef Ir::label(std::string_view text) const {
  return LLVMMDStringInContext2(context_, text.data(), text.size());
}

void Ir::enter(Block block) {
  // Blocks then stand in the order in which they are filled, which reads best.
  if (current_block() != nullptr) LLVMMoveBasicBlockAfter(block, current_block());
  LLVMPositionBuilderAtEnd(builder_, block);
}

void Ir::add_seam() {
  const Block block = add_block();
  jump(block);
  enter(block);
  seams_.insert(block);
}

void Ir::branch(Value condition, Block if_true, Block if_false, Odds odds) {
  const Value instruction = LLVMBuildCondBr(builder_, condition, if_true, if_false);
  if (odds == Odds::Even) return;
  const auto weight = [&](Odds favoured) { return LLVMValueAsMetadata(word(odds == favoured ? 2000 : 1)); };
  annotate(instruction, "prof",
           node({label("branch_weights"), weight(Odds::Likely), weight(Odds::Unlikely)}));
}

Value Ir::choose(Value condition, const std::function<Value()>& if_true,
                 const std::function<Value()>& if_false, Odds odds) {
  if (condition == nullptr || condition == truth(true)) return if_true();
  if (condition == truth(false)) return if_false();
  std::array<Block, 2> arms = {add_block(), add_block()};
  std::array<Value, 2> values{};
  const Block after = add_block();
  branch(condition, arms[0], arms[1], odds);
  for (std::size_t i = 0; i < arms.size(); ++i) {
    enter(arms[i]);
    values[i] = i == 0 ? if_true() : if_false();
    arms[i] = current_block();
    jump(after);
  }
  enter(after);
  if (values[0] == nullptr) return nullptr;
  const Value merged = LLVMBuildPhi(builder_, LLVMTypeOf(values[0]), "");
  LLVMAddIncoming(merged, values.data(), arms.data(), arms.size());
  return merged;
}

void Ir::when(Value condition, const std::function<void()>& body, Odds odds) {
  if (condition == nullptr || condition == truth(true)) return body();
  const Block inside = add_block();
  const Block after = add_block();
  branch(condition, inside, after, odds);
  enter(inside);
  body();
  jump(after);
  enter(after);
}

Value Ir::repeat(Value first, const std::function<Value(Value, Value&)>& body) {
  const Block before = current_block();
  const Block head = add_block();
  jump(head);
  enter(head);
  const Value state = LLVMBuildPhi(builder_, LLVMTypeOf(first), "");
  Value again = nullptr;
  std::array<Value, 2> values = {first, body(state, again)};
  std::array<Block, 2> sources = {before, current_block()};
  LLVMAddIncoming(state, values.data(), sources.data(), sources.size());
  const Block after = add_block();
  const Value backward = LLVMBuildCondBr(builder_, again, head, after);
  enter(after);
  return backward;
}

Value Ir::count(Value begin, Value end, u32 step, const std::function<void(Value)>& body) {
  return repeat(begin, [&](Value index, Value& again) {
    body(index);
    const Value next = LLVMBuildNUWAdd(builder_, index, constant_like(index, step), "");
    again = compare(LLVMIntULT, next, end);
    return next;
  });
}

void Ir::hint_loop(Value backward_branch, std::string_view hint, std::optional<u32> number) {
  std::vector<LLVMMetadataRef> items = {label(hint)};
  if (number) items.push_back(LLVMValueAsMetadata(word(*number)));
  // A loop's node must name itself first.
  LLVMMetadataRef placeholder = LLVMTemporaryMDNode(context_, nullptr, 0);
  const Value loop = node({placeholder, LLVMValueAsMetadata(node(items))});
  LLVMMetadataReplaceAllUsesWith(placeholder, LLVMValueAsMetadata(loop));
  annotate(backward_branch, "llvm.loop", loop);
}

}  // namespace lockstep::codegen
