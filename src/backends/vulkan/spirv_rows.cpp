#include "backends/vulkan/spirv_rows.h"

#include <algorithm>

#include "lower/unrolling.h"

namespace lockstep::vulkan {
namespace {

constexpr u32 deepest_branch = 32;

// Mesa unrolls a loop by nesting all that follows each way out in one more branch. It does so even against
// `DontUnroll` if it sees that the loop ends in a jump.
constexpr u32 most_exits_of_an_unrolled_loop = 4;

Words loop_control(u8 marks, u32 exits) {
  if (exits > most_exits_of_an_unrolled_loop) return {raw(spv::LoopControlMask::DontUnroll)};
  if ((marks & mark::unrolled) != 0) return {raw(spv::LoopControlMask::Unroll)};
  if ((marks & mark::rolled) != 0) return {raw(spv::LoopControlMask::DontUnroll)};
  return {0};
}

/// True, but the driver's compiler cannot tell.
Id hidden_truth(Module& module) { return module.is_nonzero(module.built_in(spv::BuiltIn::NumWorkgroups, 0)); }

/// False, since no dispatch is that large. Each number gives another test, so none implies the next.
Id hidden_falsehood(Module& module, u32 number) {
  return module.compare(spv::Op::OpIEqual, module.built_in(spv::BuiltIn::NumWorkgroups, 0),
                        module.word(~number));
}

}  // namespace

RowEmitter::RowEmitter(Module& target, const ProgramData& source)
    : module(target),
      program(source),
      values(source.rows.size()),
      returns_(source.rows.size(), [&](RowId id) { return source.rows.ops[id] == Op::Return; }),
      exits_(source.rows.size()),
      variables_(source.symbols.size()) {
  const Structure structure(source.rows);
  for (RowId id = 0; id < source.rows.size(); ++id) {
    if (is_jump(source.rows.ops[id]) && structure.loop_around(id) != no_row)
      ++exits_[structure.loop_around(id)];
  }
}

void RowEmitter::emit_rows(bool has_one_exit) {
  // The driver would drop a phi whose other value is undefined.
  for (RowId id = 0; adds_loop_exits && id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (row.op != Op::Get || variables_[row.symbol()] != 0) continue;
    const u32 bits = bit_width(row.type);
    variables_[row.symbol()] = module.variable(spv::StorageClass::Function, module.integer(bits));
    module.store(variables_[row.symbol()], module.constant(bits, 0));
  }
  if (has_one_exit && returns_.any(0, program.rows.size())) {
    returned_ = module.variable(spv::StorageClass::Function, module.integer(1));
    module.store(returned_, module.constant(1, 0));
    module.open_loop(loop_control(0, std::ranges::count(program.rows.ops, Op::Return)));
  }
  for (RowId id = 0; id < program.rows.size(); ++id) values[id] = emit(id, program.rows[id]);
  if (returned_ == 0) return;
  module.break_if(hidden_truth(module));
  module.close_loop();
}

Id RowEmitter::emit(RowId id, const Row& row) {
  switch (row.op) {
    // clang-format off
    LOCKSTEP_CASES(SOURCE) LOCKSTEP_CASES(ARITHMETIC)
      return row.op == Op::Const ? module.constant(bit_width(row.type), row.immediate) : compute(row);
    LOCKSTEP_CASES(VARIABLE) return variable(row);
    LOCKSTEP_CASES(MEMORY) LOCKSTEP_CASES(ATOMIC) LOCKSTEP_CASES(SUBGROUP)
      // clang-format on
      case Op::Trap:
  case Op::Barrier: return perform(id, row, arm_);
  case Op::If: open_if(id, operand(row, 0)); break;
    case Op::Else: open_else(); break;
    case Op::Loop: open_loop(id); break;
    case Op::End: close(id); break;
    case Op::Break:
    case Op::Continue:
    case Op::Return: jump(row.op); break;
    case Op::DivUnchecked:
    case Op::RemUnchecked: return compute(row);
    case Op::Unlikely: return operand(row, 0);
    case Op::Vote: return perform(id, row, arm_);
    case Op::For:
    case Op::FirstLane:
    case Op::CallRegion:
    case Op::GridBarrier: throw InternalError("an op that SPIR-V lacks reached code generation");
  }
  return 0;
}

Id RowEmitter::variable(const Row& row) {
  const Id type = module.integer(bit_width(program.symbols[row.symbol()].type));
  Id& slot = variables_[row.symbol()];
  if (slot == 0) slot = module.variable(spv::StorageClass::Function, type);
  if (row.op == Op::Get) return module.load(type, slot);
  const bool blends = arm_ != 0 && row.op == Op::Set;
  module.store(slot,
               blends ? module.select(arm_, operand(row, 0), module.load(type, slot)) : operand(row, 0));
  return 0;
}

void RowEmitter::open_if(RowId id, Id condition) {
  OpenRange& range = open_.emplace_back(OpenRange{id, arm_});
  if (branches_ < deepest_branch) {
    ++branches_;
    module.open_if(condition);
    return;
  }
  range.condition = condition;
  arm_ = module.both(arm_, condition);
}

void RowEmitter::open_else() {
  const OpenRange& range = open_.back();
  if (range.condition == 0) return module.open_else();
  arm_ = module.both(range.outer_arm, module.invert(range.condition));
}

void RowEmitter::open_loop(RowId id) {
  const bool is_outermost = std::ranges::none_of(
      open_, [&](const OpenRange& range) { return program.rows.ops[range.opener] == Op::Loop; });
  open_.push_back({id, arm_});
  module.open_loop(loop_control(program.rows.marks[id], exits_[id]));
  if (arm_ != 0) module.break_if(module.invert(arm_));
  if (skips_loops != 0 && is_outermost) module.break_if(skips_loops);
  if (adds_loop_exits) module.break_if(hidden_falsehood(module, id));
  arm_ = 0;
}

void RowEmitter::close(RowId id) {
  const OpenRange range = open_.back();
  open_.pop_back();
  arm_ = range.outer_arm;
  if (program.rows.ops[range.opener] == Op::Loop) {
    module.close_loop();
    if (returned_ != 0 && returns_.any(range.opener, id))
      module.break_if(module.load(module.integer(1), returned_));
  } else if (range.condition == 0) {
    --branches_;
    module.close_if();
  }
}

void RowEmitter::jump(Op op) {
  const bool ends_a_loop =
      op != Op::Continue && !open_.empty() && program.rows.ops[open_.back().opener] == Op::Loop;
  const bool hides = ends_a_loop ? exits_[open_.back().opener] > most_exits_of_an_unrolled_loop
                                 : open_.empty() && returned_ != 0;
  module.when(hides ? hidden_truth(module) : arm_, [&] {
    if (op == Op::Continue) {
      module.continue_loop();
    } else if (op == Op::Return && returned_ == 0) {
      module.leave_function();
    } else {
      if (op == Op::Return) module.store(returned_, module.constant(1, 1));
      module.break_loop();
    }
    return 0;
  });
}

}  // namespace lockstep::vulkan
