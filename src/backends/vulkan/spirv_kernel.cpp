#include "backends/vulkan/spirv_kernel.h"

#include <algorithm>

#include "backends/vulkan/spirv_rows.h"
#include "backends/vulkan/spirv_subgroups.h"
#include "lower/bounds.h"
#include "lower/speculation.h"

namespace lockstep::vulkan {
namespace {

using enum spv::Op;
using spv::StorageClass;

// Mesa nests all that follows a return in one more branch.
constexpr std::ptrdiff_t most_plain_returns = 16;

// NVIDIA 580 compiles no shader whose local arrays and spilled registers exceed about 15 KiB.
constexpr u32 most_private_bytes = 12 << 10;

u32 padded_bytes(const Symbol& array) { return (array.length * size_of(array.type) + 7) / 8 * 8; }

u32 pooled_bytes(const ProgramData& program, const Profile& profile) {
  u32 bytes = 0;
  for (const Symbol& symbol : program.symbols)
    bytes += symbol.kind == SymbolKind::Local ? padded_bytes(symbol) : 0;
  return profile.is_hardware && bytes > most_private_bytes ? bytes : 0;
}

/// The words that spirv.h describes.
class Arguments {
 public:
  Arguments(Module& module, const ProgramData& program, bool has_pool) : m_(module) {
    u32 words = header_words;
    for (const Symbol& symbol : program.symbols) {
      if (!symbol.is_parameter()) break;
      first_words_.push_back(words);
      words += symbol.is_buffer() ? 3 : 2;
    }
    first_words_.push_back(words);
    words += has_pool ? 2 : 0;
    pushed_ = add_block(StorageClass::PushConstant, std::min(words, pushed_words));
    if (words <= pushed_words) return;
    rest_ = add_block(StorageClass::Uniform, words - pushed_words);
    m_.decorate(rest_, spv::Decoration::DescriptorSet, {0});
    m_.decorate(rest_, spv::Decoration::Binding, {0});
  }

  Id header_word(std::size_t offset, u64 axis = 0) { return word(offset / sizeof(u32) + axis); }
  Id header_address(std::size_t offset) { return pair(offset / sizeof(u32)); }
  Id address(SymbolId buffer) { return pair(first_words_[buffer]); }
  Id pool_address() { return pair(first_words_.back()); }
  Id length(SymbolId buffer) { return word(first_words_[buffer] + 2); }

  Id scalar(SymbolId id, Type type) {
    if (size_of(type) == 8) return pair(first_words_[id]);
    return type == Type::Bool ? m_.is_nonzero(word(first_words_[id])) : word(first_words_[id]);
  }

 private:
  Id add_block(StorageClass storage, u32 words) {
    return m_.variable(storage, m_.block(m_.integer(32), words, sizeof(u32)));
  }

  Id word(u64 number) {
    const bool is_pushed = number < pushed_words;
    const Id type =
        m_.pointer(is_pushed ? StorageClass::PushConstant : StorageClass::Uniform, m_.integer(32));
    const Id member = m_.word(is_pushed ? number : number - pushed_words);
    return m_.load(m_.integer(32), m_.op(OpAccessChain, type, {is_pushed ? pushed_ : rest_, member}));
  }

  Id pair(u64 number) {
    const Id low = word(number);
    return m_.join(low, word(number + 1));
  }

  Module& m_;
  std::vector<u32> first_words_;
  Id pushed_ = 0;
  Id rest_ = 0;
};

class KernelEmitter final : public RowEmitter {
 public:
  /// The entry point is open.
  KernelEmitter(Module& target, const lower::ThreadProgram& thread, const Profile& profile)
      : RowEmitter(target, thread.code.program),
        guards_(thread.code.guards),
        pooled_bytes_(pooled_bytes(program, profile)),
        arguments_(target, program, pooled_bytes_ != 0),
        thread_(thread.has_native_subgroups ? Subgroups::native_thread(target)
                                            : target.built_in(spv::BuiltIn::LocalInvocationId, 0)),
        tables_address_(arguments_.header_address(offsetof(ArgumentHeader, tables_address))),
        arithmetic_(target, profile, hidden_zero()),
        accesses_(target, arithmetic_,
                  {thread_, thread.threads, tables_address_, thread.barriers_order_buffers,
                   profile.is_hardware ? 0 : varying_zero()}),
        subgroups_(target, arithmetic_, accesses_, {thread_, thread.threads, thread.has_native_subgroups},
                   program),
        arrays_(program.symbols.size()) {
    bind_arrays(thread.threads);
    if (profile.cuts_loops && thread.threads % subgroup_size != 0 && program.uses(Op::Loop))
      skips_loops = module.invert(is_real(thread.threads));
    adds_loop_exits = profile.cuts_loops && program.uses(Op::Loop);
    if (shared_bytes() != 0) accesses_.barrier(spv::Scope::Workgroup);
  }

  u32 shared_bytes() const { return accesses_.shared_bytes(); }

  /// A driver that has cut one loop short also ends this one after its first pass.
  void check_that_loops_still_run() {
    const Id passes = module.add(module.word(2), arithmetic_.hidden_zero());
    const Id made = module.count(module.word(0), passes, 1, [](Id) {});
    report(offsetof(Status, has_cut_a_loop), 1, module.compare(OpINotEqual, made, passes));
  }

 private:
  Arithmetic::HiddenZero hidden_zero() {
    return [this](Hiding what) {
      return arguments_.header_word(offsetof(ArgumentHeader, zeros), static_cast<u8>(what));
    };
  }

  // lavapipe 26.2 loads from a uniform address even where no lane is active, and the address is then rubbish.
  // This is a 64-bit 0 that it takes to differ between lanes.
  Id varying_zero() {
    module.require(spv::Capability::GroupNonUniform);
    const Id lane = module.built_in(spv::BuiltIn::SubgroupLocalInvocationId);
    return module.resize(module.binary(OpBitwiseAnd, lane, arithmetic_.hidden_zero()), 64);
  }

  // True, but lavapipe 22.3 fills up a block's last vector with lanes whose loads give 0, and waits for their
  // loops too. It takes the id in a block of one for 0 in every lane.
  Id is_real(u32 threads) {
    if (threads > 1)
      return module.below(thread_, module.add(module.word(threads), arithmetic_.hidden_zero()));
    module.require(spv::Capability::GroupNonUniform);
    return module.op(OpGroupNonUniformElect, module.integer(1), {module.word(raw(spv::Scope::Subgroup))});
  }

  Id own_part_of_pool(u32 threads) {
    const Id first =
        module.binary(OpIMul, module.built_in(spv::BuiltIn::WorkgroupId, 0), module.word(threads));
    const Id offset = module.binary(OpIMul, module.add(first, thread_), module.word(pooled_bytes_));
    return module.add(arguments_.pool_address(), module.resize(offset, 64));
  }

  void bind_arrays(u32 threads) {
    Id next_in_pool = pooled_bytes_ == 0 ? 0 : own_part_of_pool(threads);
    const std::vector<u64> table_offsets = pack_tables(program).offsets;
    for (RowId row = 0; row < program.rows.size(); ++row) {
      if (!is_access(program.rows.ops[row]) && program.rows.ops[row] != Op::DeclareArray) continue;
      const SymbolId id = program.rows[row].symbol();
      const Symbol& symbol = program.symbols[id];
      Array& array = arrays_[id];
      if (array.base != 0) continue;
      if (symbol.is_buffer()) {
        array = {arguments_.address(id), arguments_.length(id), symbol.type, symbol.kind};
      } else if (symbol.kind == SymbolKind::Table) {
        array = {module.add(tables_address_, module.constant(64, table_offsets[id])),
                 module.word(symbol.length), symbol.type, symbol.kind};
      } else if (symbol.kind == SymbolKind::Local && next_in_pool != 0) {
        array = {next_in_pool, module.word(symbol.length), symbol.type, SymbolKind::Scratch};
        next_in_pool = module.add(next_in_pool, module.constant(64, padded_bytes(symbol)));
      } else {
        array = accesses_.add_array(symbol.kind, symbol.type, symbol.length);
        if (symbol.kind == SymbolKind::Shared) accesses_.zero(array);
      }
    }
  }

  Id group_id(u64 axis) {
    const Id within_dispatch = module.built_in(spv::BuiltIn::WorkgroupId, axis);
    return module.add(within_dispatch, arguments_.header_word(offsetof(ArgumentHeader, first_block), axis));
  }

  Id local_id(u64 axis) {
    const Extent size = program.workgroup;
    if (axis != linear_axis && size[axis] == 1) return module.word(0);
    if (axis == linear_axis || size[axis] == program.workgroup_invocations()) return thread_;
    const u32 stride = (axis > 0 ? size.x : 1) * (axis > 1 ? size.y : 1);
    return module.binary(OpUMod, module.binary(OpUDiv, thread_, module.word(stride)),
                         module.word(size[axis]));
  }

  Id compute(const Row& row) override {
    if (info(row.op).group == OpGroup::Arithmetic) {
      return arithmetic_.emit(
          row.op, program.operand_type(row), row.type, {operand(row, 0), operand(row, 1), operand(row, 2)},
          lower::is_bare_instruction(row) ? Arithmetic::Place::Routine : Arithmetic::Place::Kernel);
    }
    if (row.op == Op::Scalar) return arguments_.scalar(row.symbol(), row.type);
    if (row.op == Op::Len) return arguments_.length(row.symbol());
    if (row.op == Op::GroupId) return group_id(row.immediate);
    if (row.op == Op::GroupCount)
      return arguments_.header_word(offsetof(ArgumentHeader, groups), row.immediate);
    if (row.op == Op::Lane) return module.masked(thread_, subgroup_size - 1);
    if (row.op == Op::LocalId) return local_id(row.immediate);
    const Id first =
        module.binary(OpIMul, group_id(row.immediate), module.word(program.workgroup[row.immediate]));
    return module.add(first, local_id(row.immediate));
  }

  Id perform(RowId id, const Row& row, Id condition) override {
    if (info(row.op).group == OpGroup::Subgroup) {
      return module.when(condition, [&] {
        return subgroups_.emit(row, program.operand_type(row), operand(row, 0), operand(row, 1));
      });
    }
    if (row.op == Op::Barrier) {
      return module.when(condition, [&] {
        accesses_.barrier(spv::Scope::Workgroup);
        return 0;
      });
    }
    if (row.op == Op::DeclareArray) {
      return module.when(condition, [&] {
        accesses_.zero(arrays_[row.symbol()]);
        return 0;
      });
    }
    if (guards_[id] != no_row) condition = module.both(condition, values[guards_[id]]);
    if (is_access(row.op)) return access(id, row, condition);
    report(offsetof(Status, trap), row.immediate + 1, condition);
    return 0;
  }

  Id access(RowId id, const Row& row, Id condition) {
    const Array& array = arrays_[row.symbol()];
    const Id index = operand(row, 0);
    const bool is_in_bounds = (program.rows.marks[id] & mark::in_bounds) != 0;
    if (!is_in_bounds) condition = module.both(condition, module.below(index, array.length));
    if (row.op == Op::Load) return accesses_.load(array, index, condition);
    if (row.op == Op::LoadWide)
      return accesses_.load_wide(array, bit_width(row.type), index, condition, is_in_bounds);
    if (row.op != Op::Store)
      return accesses_.atomic(array, row.op, index, operand(row, 1), operand(row, 2), condition);
    accesses_.store(array, index, operand(row, 1), condition);
    return 0;
  }

  void report(std::size_t offset, u64 value, Id condition) {
    const Array status{.base = arguments_.header_address(offsetof(ArgumentHeader, status_address)),
                       .kind = SymbolKind::InOut};
    accesses_.atomic(status, Op::AtomicStore, module.word(offset / sizeof(u32)), module.word(value), 0,
                     condition);
  }

  const std::vector<RowId>& guards_;
  u32 pooled_bytes_;
  Arguments arguments_;
  Id thread_;
  Id tables_address_;
  Arithmetic arithmetic_;
  Accesses accesses_;
  Subgroups subgroups_;
  std::vector<Array> arrays_;
};

void add_float_modes(Module& module, u32 bits, Feature in_use, bool asks_for_subnormals) {
  if (!module.features()[bit_of(in_use)]) return;
  module.add_mode(spv::ExecutionMode::SignedZeroInfNanPreserve, {bits});
  module.add_mode(spv::ExecutionMode::RoundingModeRTE, {bits});
  if (!asks_for_subnormals) return;
  module.require(spv::Capability::DenormPreserve);
  module.add_mode(spv::ExecutionMode::DenormPreserve, {bits});
}

}  // namespace

Shader emit_kernel(const lower::ThreadProgram& thread, const Profile& profile) {
  const ProgramData& program = thread.code.program;
  Module module(profile.is_hardware);
  module.open_function(module.type(OpTypeVoid), {});
  KernelEmitter emitter(module, thread, profile);
  emitter.emit_rows(profile.cuts_loops ||
                    std::ranges::count(program.rows.ops, Op::Return) > most_plain_returns);
  const bool checks_loops = profile.cuts_loops && module.has_loops();
  if (checks_loops) emitter.check_that_loops_still_run();
  module.close_function();

  module.add_mode(spv::ExecutionMode::LocalSize, {thread.threads, 1, 1});
  add_float_modes(module, 32, Feature::NearestEven32, profile.asks_for_f32_subnormals);
  add_float_modes(module, 64, Feature::NearestEven64, profile.asks_for_f64_subnormals);
  return {module.finish(),
          {.threads = thread.threads,
           .shared_bytes = emitter.shared_bytes(),
           .pooled_bytes = pooled_bytes(program, profile),
           .features = module.features(),
           .needs_subgroups_of_32 = thread.has_native_subgroups,
           .may_fail = checks_loops || program.uses(Op::Trap)}};
}

}  // namespace lockstep::vulkan
