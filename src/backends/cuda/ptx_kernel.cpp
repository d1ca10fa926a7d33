#include "backends/cuda/ptx_kernel.h"

#include "backends/cuda/addresses.h"
#include "backends/cuda/ptx.h"
#include "backends/cuda/ptx_barriers.h"
#include "backends/cuda/ptx_memory.h"
#include "backends/cuda/ptx_warp.h"
#include "backends/llvm/memory.h"
#include "backends/llvm/row_emitter.h"
#include "ir/reports.h"
#include "ir/signature.h"
#include "lower/bounds.h"
#include "lower/unrolling.h"

namespace lockstep::cuda {
namespace {

using codegen::Array;
using codegen::Ir;
using codegen::Value;

constexpr u32 most_stores_of_a_zero_fill = 128;
constexpr u32 rows_of_a_block = 1024;
constexpr u32 fewest_streaming_blocks = 3;  // On a multiprocessor. It leaves a thread 80 registers.

// Whole 16-byte units, with room for the word after the last byte.
u64 padded_bytes(const Symbol& array) { return (u64{array.length} * size_of(array.type) + 4 + 15) / 16 * 16; }

// The driver finishes the rare cases of an `f64` division or root with a call, and is lavish with registers
// around it. Then too few threads fit to keep the memory busy. A thread that loads much does so anyway, and
// would spill under a limit.
bool needs_register_limit(const ProgramData& program) {
  constexpr u32 most_loaded_bytes = 64;
  bool has_call = false;
  u32 loaded_bytes = 0;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    has_call |= (row.op == Op::Div || row.op == Op::Sqrt) && row.type == Type::F64;
    if (row.op == Op::Load) loaded_bytes += size_of(row.type);
  }
  return has_call && loaded_bytes <= most_loaded_bytes;
}

// Whether it surely ends soon, whatever it loads, and can change nothing but buffers.
bool is_short(const ProgramData& program) {
  constexpr u32 most_rows = 2000;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Op op = program.rows.ops[id];
    if (op == Op::Loop ? (program.rows.marks[id] & mark::unrolled) == 0 : is_barrier(op) || op == Op::Trap)
      return false;
  }
  return program.rows.size() <= most_rows;
}

class KernelEmitter : public codegen::RowEmitter {
 public:
  KernelEmitter(Ir& target, const lower::ThreadProgram& thread, u32 architecture, bool has_short_buffers)
      : RowEmitter(target, thread.code.program),
        guards_(thread.code.guards),
        threads_(thread.threads),
        is_interleaved_(thread.is_interleaved),
        has_short_buffers_(has_short_buffers),
        architecture_(architecture),
        thread_(open_kernel()),
        barriers_(target, {thread_, threads_, thread.may_lose_threads}),
        arrays_(program.symbols.size()),
        scalars_(program.symbols.size()) {}

  void emit_kernel() {
    look_at_halt_word();
    bind_parameters();
    const bool has_shared_arrays = bind_other_symbols();
    const bool has_grid_barrier = program.uses(Op::GridBarrier);
    if (has_grid_barrier) {
      const Value blocks =
          ir.binary(LLVMMul, group_count(0), ir.binary(LLVMMul, group_count(1), group_count(2)));
      barriers_.join_grid(control(offsetof(ControlArguments, barrier_address)), blocks);
    }
    if (has_shared_arrays || has_grid_barrier) barriers_.wait_for_block();
    emit_rows();
    if (has_grid_barrier) barriers_.leave_grid();
    if (halt_word_ != nullptr)
      ir.when(ir.invert(may_run(halt_word_)), [&] { seal_halt_word(); }, codegen::Odds::Unlikely);
    LLVMBuildRetVoid(ir.builder());
  }

 private:
  Value open_kernel() {
    for (const Symbol& symbol : program.symbols) {
      if (symbol.is_parameter()) first_trailing_ += symbol.is_buffer() ? 2 : 1;
    }
    ir.open_function(entry_name, nullptr,
                     std::vector(first_trailing_ + sizeof(TrailingArguments) / sizeof(u64), ir.integer(64)));
    LLVMAddAttributeAtIndex(ir.function(), LLVMAttributeFunctionIndex, ir.attribute("convergent"));
    std::vector annotations = {std::pair("kernel", 1U), std::pair("maxntidx", threads_)};
    // Otherwise ptxas spills registers to fit more workgroups, which only makes a grid barrier dearer.
    if (program.uses(Op::GridBarrier)) annotations.emplace_back("minctasm", 1U);
    if (is_interleaved_ && needs_register_limit(program))
      annotations.emplace_back("minctasm", fewest_streaming_blocks);
    for (const auto& [name, number] : annotations) {
      LLVMAddNamedMetadataOperand(ir.module(), "nvvm.annotations",
                                  ir.node({LLVMValueAsMetadata(ir.function()), ir.label(name),
                                           LLVMValueAsMetadata(ir.word(number))}));
    }
    const Value thread = ir.intrinsic("nvvm.read.ptx.sreg.tid.x", {}, {});
    ir.annotate(thread, "range",
                ir.node({LLVMValueAsMetadata(ir.word(0)), LLVMValueAsMetadata(ir.word(threads_))}));
    return thread;
  }

  Value trailing(std::size_t offset, u64 axis = 0) {
    return ir.parameter(first_trailing_ + offset / sizeof(u64) + axis);
  }
  Value as_pointer(Value address) {
    return LLVMBuildIntToPtr(ir.builder(), address, ir.pointer(global_space), "");
  }

  Value control(std::size_t offset) { return trailing(offsetof(TrailingArguments, control) + offset); }
  void store_word(Value address, Value word) { LLVMSetVolatile(ir.store(word, as_pointer(address)), 1); }

  // The load takes as long as one of the kernel's own. So a short kernel goes on meanwhile, and guards its
  // effects. The load may be stale, since no write of this launch changes whether the launch may run.
  void look_at_halt_word() {
    const Value ticket = control(offsetof(ControlArguments, ticket));
    const Value address = as_pointer(control(offsetof(ControlArguments, halt_address)));
    const Value word =
        ir.assembly("mov.b64 $0, 0; @$2 ld.global.nc.b64 $0, [$1];", "=&l,l,b", ir.integer(64),
                    {address, ir.compare(LLVMIntNE, ticket, u64{0})}, Ir::Effects::ReadsConstants);
    if (is_short(program)) {
      halt_word_ = word;
      return;
    }
    const codegen::Block end = ir.add_block();
    const codegen::Block start = ir.add_block();
    ir.branch(may_run(word), start, end, codegen::Odds::Likely);
    ir.enter(end);
    seal_halt_word();
    LLVMBuildRetVoid(ir.builder());
    ir.enter(start);
  }

  Value may_run(Value word) {
    if (word == nullptr) return nullptr;
    const Value ticket = control(offsetof(ControlArguments, ticket));
    return ir.binary(LLVMOr, ir.compare(LLVMIntEQ, word, u64{0}), ir.compare(LLVMIntEQ, word, ticket));
  }

  void seal_halt_word() {
    store_word(ir.add(control(offsetof(ControlArguments, halt_address)), ir.wide(sizeof(u32))), ir.word(1));
  }

  void halt_later_launches() {
    const Value ticket = ir.resize(control(offsetof(ControlArguments, ticket)), 32);
    store_word(control(offsetof(ControlArguments, halt_address)), ticket);
    store_word(control(offsetof(ControlArguments, alarm_address)), ticket);
  }

  bool reports_failure(const Row& row) const {
    return row.op == Op::AtomicMax && program.signature && program.signature->log == row.symbol() &&
           program.constant(row.operands[0]).value_or(log_layout::failure) == log_layout::failure;
  }

  void bind_parameters() {
    u32 next = 0;
    for (SymbolId id = 0; next < first_trailing_; ++id) {
      const Symbol& symbol = program.symbols[id];
      const Value first = ir.parameter(next++);
      if (symbol.is_buffer()) {
        arrays_[id] =
            codegen::make_array(ir, symbol, id, as_pointer(first), ir.resize(ir.parameter(next++), 32));
        if (has_short_buffers_) arrays_[id].widen = short_index;
      } else {
        scalars_[id] = ir.bitcast(ir.resize(first, bit_width(symbol.type)), ir.type(symbol.type));
      }
    }
  }

  // Gives whether any is a shared array.
  bool bind_other_symbols() {
    bool has_shared_arrays = false;
    for (RowId id = 0; id < program.rows.size(); ++id) {
      const Row row = program.rows[id];
      if (!info(row.op).has_symbol || arrays_[row.symbol()].base != nullptr ||
          scalars_[row.symbol()] != nullptr)
        continue;
      const Symbol& symbol = program.symbols[row.symbol()];
      if (symbol.kind == SymbolKind::Variable) {
        scalars_[row.symbol()] = ir.slot(ir.type(symbol.type));
        continue;
      }
      const Value base = symbol.kind == SymbolKind::Table ? codegen::add_table(ir, symbol, global_space)
                         : symbol.kind == SymbolKind::Shared
                             ? add_shared_memory(ir, padded_bytes(symbol))
                             : ir.slot(LLVMArrayType2(ir.integer(8), padded_bytes(symbol)), 16);
      arrays_[row.symbol()] = codegen::make_array(ir, symbol, row.symbol(), base, ir.word(symbol.length));
      if (symbol.kind == SymbolKind::Shared) zero_shared(arrays_[row.symbol()], symbol);
      has_shared_arrays |= symbol.kind == SymbolKind::Shared;
    }
    return has_shared_arrays;
  }

  void zero_shared(const Array& array, const Symbol& symbol) {
    const auto units = static_cast<u32>((u64{symbol.length} * size_of(symbol.type) + 15) / 16);
    const codegen::IrType unit = LLVMVectorType(ir.integer(32), 4);
    const auto zero_from = [&](Value first) {
      const Value index = ir.add(first, thread_);
      ir.when(units % threads_ == 0 ? nullptr : ir.compare(LLVMIntULT, index, units),
              [&] { ir.store(ir.constant(unit, 0), ir.offset(array.base, unit, index), 16); });
    };
    if (units != 0) ir.count(ir.word(0), ir.word(units), threads_, zero_from);
  }

  void zero_local(const Array& array, u32 length) {
    const auto zero = [&](Value index) {
      codegen::store_if(ir, array, index, ir.constant(ir.type(value_type(array.element)), 0), nullptr);
    };
    if (length > most_stores_of_a_zero_fill) {
      ir.count(ir.word(0), ir.word(length), 1, zero);
      return;
    }
    for (u32 index = 0; index < length; ++index) zero(ir.word(index));
  }

  Value group_count(u64 axis) { return ir.resize(trailing(offsetof(TrailingArguments, groups), axis), 32); }

  Value group_id(u64 axis) {
    return ir.add(ir.intrinsic(std::string("nvvm.read.ptx.sreg.ctaid.") + "xyz" [axis], {}, {}),
                  ir.resize(trailing(offsetof(TrailingArguments, first_block), axis), 32));
  }

  Value local_id(u64 axis) {
    const Extent size = program.workgroup;
    if (axis != linear_axis && size[axis] == 1) return ir.word(0);
    if (axis == linear_axis || size[axis] == program.workgroup_invocations()) return thread_;
    Value position = thread_;
    for (u64 faster = 0; faster < axis; ++faster) position = ir.binary(LLVMUDiv, position, size[faster]);
    return ir.binary(LLVMURem, position, size[axis]);
  }

  Value lane() { return ir.binary(LLVMAnd, thread_, subgroup_size - 1); }

  Value source(RowId /*id*/, const Row& row) override {
    if (row.op == Op::Scalar) return scalars_[row.symbol()];
    if (row.op == Op::Len) return arrays_[row.symbol()].length;
    if (row.op == Op::GroupId) return group_id(row.immediate);
    if (row.op == Op::GroupCount) return group_count(row.immediate);
    if (row.op == Op::Lane) return lane();
    if (row.op == Op::LocalId) return local_id(row.immediate);
    return ir.add(ir.binary(LLVMMul, group_id(row.immediate), program.workgroup[row.immediate]),
                  local_id(row.immediate));
  }

  // PTX's own `min` and `max` mean just what the language's do.
  Value compute(RowId id, const Row& row) override {
    if (!is_float(row.type) || (row.op != Op::Min && row.op != Op::Max)) return RowEmitter::compute(id, row);
    const std::string text =
        std::string(info(row.op).spelling) + "." + std::string(name_of(row.type)) + " $0, $1, $2;";
    return ir.assembly(text, row.type == Type::F32 ? "=f,f,f" : "=d,d,d", ir.type(row.type),
                       {operand(row, 0), operand(row, 1)}, Ir::Effects::None);
  }

  Value variable(RowId /*id*/, const Row& row) override {
    if (row.op == Op::Get) return ir.load(ir.type(row.type), scalars_[row.symbol()]);
    ir.store(operand(row, 0), scalars_[row.symbol()]);
    return nullptr;
  }

  Value guard(RowId id) const { return guards_[id] == no_row ? nullptr : values[guards_[id]]; }

  Value access(RowId id, const Row& row) override {
    const Array& array = arrays_[row.symbol()];
    if (row.op == Op::DeclareArray) {
      zero_local(array, program.symbols[row.symbol()].length);
      return nullptr;
    }
    const Value index = operand(row, 0);
    const bool is_in_bounds = (program.rows.marks[id] & mark::in_bounds) != 0;
    Value condition = codegen::access_condition(ir, array, index, guard(id), is_in_bounds);
    if (array.is_buffer() && writes_memory(row.op)) condition = ir.both(condition, may_run(halt_word_));
    // A local array stays in registers only if the index stays a constant, whatever the guard.
    const Value inside = codegen::access_condition(ir, array, index, nullptr, false);
    if (row.op == Op::Load)
      return predicated_load(ir, array, index, array.kind == SymbolKind::Local ? inside : condition);
    if (row.op == Op::LoadWide)
      return predicated_wide_load(ir, array, row.type, index, condition, is_in_bounds);
    if (array.kind == SymbolKind::Shared && size_of(array.element) == 8 && combining_op(row.op))
      return wide_shared_atomic(ir, array, row.op, index, operand(row, 1), condition);
    if (reports_failure(row))
      ir.when(ir.both(condition, ir.compare(LLVMIntEQ, index, u64{log_layout::failure})),
              [&] { halt_later_launches(); });
    if (row.op != Op::Store)
      return codegen::atomic_if(ir, array, row.op, index, operand(row, 1), operand(row, 2), condition, true);
    // LLVM would sink the loads that a store needs into a branch around it, and so put them one after
    // another.
    const bool is_predicated =
        condition != nullptr &&
        (array.is_buffer() || (array.kind == SymbolKind::Shared && guard(id) != nullptr));
    (is_predicated ? predicated_store : codegen::store_if)(ir, array, index, operand(row, 1), condition);
    return nullptr;
  }

  Value subgroup(RowId /*id*/, const Row& row) override {
    return warp_op(ir, architecture_, row.op, program.operand_type(row), operand(row, 0), operand(row, 1),
                   lane());
  }

  void trap(RowId id, const Row& row) override {
    ir.when(guard(id), [&] {
      store_word(control(offsetof(ControlArguments, trap_address)), ir.word(row.immediate + 1));
      halt_later_launches();
    });
  }

  void barrier(const Row& row) override {
    row.op == Op::Barrier ? barriers_.wait_for_block() : barriers_.wait_for_grid();
  }

  // LLVM takes time with the square of a block's length. It cannot see through this branch, but `ptxas` can.
  void seam() override {
    if (++seams_ % (rows_of_a_block / codegen::rows_between_seams) != 0) return;
    const Value never = ir.assembly("setp.ne.u32 $0, 0, 0;", "=b", ir.integer(1), {});
    ir.when(never, [&] { ir.assembly("trap;", "", nullptr, {}); });
  }

  const std::vector<RowId>& guards_;
  u32 threads_;
  bool is_interleaved_;
  bool has_short_buffers_;
  u32 architecture_;
  u32 first_trailing_ = 0;
  u32 seams_ = 0;
  Value halt_word_ = nullptr;  // Null if the kernel has looked at it already.
  Value thread_;
  Barriers barriers_;
  std::vector<Array> arrays_;
  std::vector<Value> scalars_;  // A parameter's value, or a variable's address.
};

}  // namespace

void emit_kernel(Ir& ir, const lower::ThreadProgram& program, u32 architecture, bool has_short_buffers) {
  KernelEmitter(ir, program, architecture, has_short_buffers).emit_kernel();
}

}  // namespace lockstep::cuda
