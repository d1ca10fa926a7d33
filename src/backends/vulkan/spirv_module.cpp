#include "backends/vulkan/spirv_module.h"

#include <cstring>

namespace lockstep::vulkan {
namespace {

using enum spv::Op;

constexpr u32 version_1_5 = 0x00010500;

void append(Words& to, const Words& words) { to.insert(to.end(), words.begin(), words.end()); }

void write(Words& to, spv::Op op, const Words& first, const Words& rest = {}) {
  to.push_back(static_cast<u32>(1 + first.size() + rest.size()) << spv::WordCountShift | raw(op));
  append(to, first);
  append(to, rest);
}

Words text(std::string_view characters) {
  Words words(characters.size() / sizeof(u32) + 1);
  std::memcpy(words.data(), characters.data(), characters.size());
  return words;
}

}  // namespace

Module::Module(bool unrolls)
    : glsl_(new_id()),
      entry_(new_id()),
      capabilities_{spv::Capability::Shader, spv::Capability::Int64, spv::Capability::VulkanMemoryModel,
                    spv::Capability::PhysicalStorageBufferAddresses},
      unrolls_(unrolls) {}

Id Module::new_id(Id type) {
  types_of_.push_back(type);
  return static_cast<Id>(types_of_.size() - 1);
}

void Module::add_extension(std::string_view name) { write(extensions_, OpExtension, text(name)); }

void Module::add_mode(spv::ExecutionMode mode, const Words& operands) {
  write(modes_, OpExecutionMode, {entry_, raw(mode)}, operands);
}

void Module::decorate(Id target, spv::Decoration decoration, const Words& operands) {
  write(decorations_, OpDecorate, {target, raw(decoration)}, operands);
}

Id Module::type(spv::Op op, const Words& operands) {
  Words key = operands;
  key.push_back(raw(op));
  const auto [entry, is_new] = types_.try_emplace(std::move(key));
  if (is_new) write(globals_, op, {entry->second = new_id()}, operands);
  return entry->second;
}

Id Module::integer(u32 bits) {
  if (bits == 8 || bits == 16) {
    require(bits == 8 ? spv::Capability::Int8 : spv::Capability::Int16);
    require(bits == 8 ? Feature::Int8 : Feature::Int16);
  }
  const Id id = bits == 1 ? type(OpTypeBool) : type(OpTypeInt, {bits, 0});
  widths_[id] = bits;
  return id;
}

Id Module::real(u32 bits) {
  require(spv::Capability::SignedZeroInfNanPreserve);
  require(spv::Capability::RoundingModeRTE);
  require(bits == 32 ? Feature::SpecialValues32 : Feature::SpecialValues64);
  require(bits == 32 ? Feature::NearestEven32 : Feature::NearestEven64);
  if (bits == 64) {
    require(spv::Capability::Float64);
    require(Feature::Float64);
  }
  return type(OpTypeFloat, {bits});
}

Id Module::block(Id member, u32 count, u32 stride, bool is_read_only) {
  const Id id = new_id();
  write(globals_, OpTypeStruct, {id}, Words(count, member));
  decorate(id, spv::Decoration::Block);
  for (u32 i = 0; i < count; ++i) {
    write(decorations_, OpMemberDecorate, {id, i, raw(spv::Decoration::Offset), i * stride});
    if (is_read_only) write(decorations_, OpMemberDecorate, {id, i, raw(spv::Decoration::NonWritable)});
  }
  return id;
}

Id Module::constant(u32 bits, u64 value) {
  value &= ~u64{0} >> (64 - bits);
  const auto [entry, is_new] = constants_.try_emplace({bits, value});
  if (!is_new) return entry->second;
  const Id id = entry->second = new_id(integer(bits));
  constant_values_[id] = value;
  Words words = {static_cast<u32>(value), static_cast<u32>(value >> 32)};
  words.resize(bits == 1 ? 0 : (bits + 31) / 32);
  const spv::Op truth = value != 0 ? OpConstantTrue : OpConstantFalse;
  write(globals_, bits == 1 ? truth : OpConstant, {type_of(id), id}, words);
  return id;
}

std::optional<u64> Module::constant_value(Id value) const {
  const auto found = constant_values_.find(value);
  return found == constant_values_.end() ? std::nullopt : std::optional(found->second);
}

Id Module::variable(spv::StorageClass storage, Id pointee) {
  const Id id = new_id(pointer(storage, pointee));
  const bool is_local = storage == spv::StorageClass::Function;
  write(is_local ? open_.back().variables : globals_, OpVariable, {type_of(id), id, raw(storage)});
  if (!is_local) interface_.push_back(id);
  return id;
}

Id Module::built_in(spv::BuiltIn which, std::optional<u32> axis) {
  const Id whole = axis ? type(OpTypeVector, {integer(32), 3}) : integer(32);
  Id& input = built_ins_[which];
  if (input == 0) {
    input = variable(spv::StorageClass::Input, whole);
    decorate(input, spv::Decoration::BuiltIn, {raw(which)});
  }
  const Id value = load(whole, input);
  return axis ? op(OpCompositeExtract, integer(32), {value, *axis}) : value;
}

Id Module::op(spv::Op op, Id type, const Words& operands) {
  if (open_.back().block == 0) enter(new_id());
  const Id id = new_id(type);
  write(open_.back().body, op, {type, id}, operands);
  return id;
}

void Module::statement(spv::Op op, const Words& operands) {
  if (open_.back().block == 0) enter(new_id());
  write(open_.back().body, op, operands);
}

Id Module::extended(u32 instruction, Id type, Words operands) {
  operands.insert(operands.begin(), {glsl_, instruction});
  return op(OpExtInst, type, operands);
}

Id Module::invert(Id a) { return op(bits_of(a) == 1 ? OpLogicalNot : OpNot, type_of(a), {a}); }

Id Module::both(Id a, Id b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return binary(OpLogicalAnd, a, b);
}

Id Module::select(Id condition, Id a, Id b) {
  return condition == 0 ? a : op(OpSelect, type_of(a), {condition, a, b});
}

Id Module::resize(Id value, u32 bits) {
  if (bits_of(value) == bits) return value;
  if (bits_of(value) == 1) return or_zero(value, constant(bits, 1));
  return op(OpUConvert, integer(bits), {value});
}

Id Module::join(Id low, Id high) {
  const Id pair = op(OpCompositeConstruct, type(OpTypeVector, {integer(32), 2}), {low, high});
  return op(OpBitcast, integer(64), {pair});
}

Words Module::open_function(Id result, const Words& parameters) {
  Words signature = {result};
  append(signature, parameters);
  const Id function_type = type(OpTypeFunction, signature);
  Words ids = {open_.empty() ? entry_ : new_id()};
  Function& function = open_.emplace_back();
  write(function.head, OpFunction, {result, ids[0], 0, function_type});
  for (const Id parameter : parameters)
    write(function.head, OpFunctionParameter, {parameter, ids.emplace_back(new_id(parameter))});
  write(function.head, OpLabel, {function.block = new_id()});
  return ids;
}

void Module::close_function(Id result) {
  if (result != 0) {
    statement(OpReturnValue, {result});
  } else if (open_.back().block != 0) {
    leave_function();
  }
  for (const Words* part : {&open_.back().head, &open_.back().variables, &open_.back().body})
    append(functions_, *part);
  write(functions_, OpFunctionEnd, {});
  open_.pop_back();
}

void Module::enter(Id block) { write(open_.back().body, OpLabel, {open_.back().block = block}); }

void Module::jump(Id block) {
  if (open_.back().block != 0) statement(OpBranch, {block});
  open_.back().block = 0;
}

void Module::open_if(Id condition) {
  const Id inside = new_id();
  const Range range{.after = new_id(), .next = new_id()};
  open_.back().ifs.push_back(range);
  statement(OpSelectionMerge, {range.after, 0});
  statement(OpBranchConditional, {condition, inside, range.next});
  enter(inside);
}

void Module::open_else() {
  Range& range = open_.back().ifs.back();
  jump(range.after);
  enter(range.next);
  range.next = 0;
}

void Module::close_if() {
  if (open_.back().ifs.back().next != 0) open_else();
  const Id after = open_.back().ifs.back().after;
  open_.back().ifs.pop_back();
  jump(after);
  enter(after);
}

void Module::open_loop(const Words& control) {
  const Range range{.after = new_id(), .next = new_id(), .header = new_id()};
  open_.back().loops.push_back(range);
  has_loops_ = true;
  statement(OpBranch, {range.header});
  enter(range.header);
  write(open_.back().body, OpLoopMerge, {range.after, range.next},
        unrolls_ ? control : Words{raw(spv::LoopControlMask::DontUnroll)});
  const Id inside = new_id();
  jump(inside);
  enter(inside);
}

void Module::close_loop() {
  const Range range = open_.back().loops.back();
  open_.back().loops.pop_back();
  jump(range.next);
  enter(range.next);
  jump(range.header);
  enter(range.after);
}

void Module::break_loop() { jump(open_.back().loops.back().after); }
void Module::continue_loop() { jump(open_.back().loops.back().next); }

void Module::leave_function() {
  statement(OpReturn);
  open_.back().block = 0;
}

Id Module::when(Id condition, const std::function<Id()>& body) {
  if (condition == 0) return body();
  open_if(condition);
  const Id value = body();
  const Id first_arm = open_.back().block;
  const Id second_arm = open_.back().ifs.back().next;
  close_if();
  return value == 0 ? 0 : op(OpPhi, type_of(value), {value, first_arm, like(value, 0), second_arm});
}

void Module::break_if(Id condition) {
  open_if(condition);
  break_loop();
  close_if();
}

Id Module::count(Id first, Id end, u32 step, const std::function<void(Id)>& body) {
  const Id counter = variable(spv::StorageClass::Function, integer(32));
  store(counter, first);
  open_loop();
  const Id number = load(integer(32), counter);
  break_if(invert(below(number, end)));
  body(number);
  store(counter, add(number, word(step)));
  close_loop();
  return load(integer(32), counter);
}

Words Module::finish() const {
  Words words = {spv::MagicNumber, version_1_5, 0, static_cast<u32>(types_of_.size()), 0};
  for (const spv::Capability capability : capabilities_) write(words, OpCapability, {raw(capability)});
  append(words, extensions_);
  write(words, OpExtInstImport, {glsl_}, text("GLSL.std.450"));
  write(words, OpMemoryModel,
        {raw(spv::AddressingModel::PhysicalStorageBuffer64), raw(spv::MemoryModel::Vulkan)});
  Words name_and_interface = text("main");
  append(name_and_interface, interface_);
  write(words, OpEntryPoint, {raw(spv::ExecutionModel::GLCompute), entry_}, name_and_interface);
  for (const Words* section : {&modes_, &decorations_, &globals_, &functions_}) append(words, *section);
  return words;
}

}  // namespace lockstep::vulkan
