#include <lockstep/ops.h>

#include <initializer_list>

namespace lockstep {
namespace {

constexpr TypeSet set_of(std::initializer_list<Type> types) {
  TypeSet set;
  for (const Type type : types) set.mask |= static_cast<u16>(1U << static_cast<u32>(type));
  return set;
}

constexpr TypeSet operator|(TypeSet a, TypeSet b) { return {static_cast<u16>(a.mask | b.mask)}; }

constexpr TypeSet none;
constexpr TypeSet boolean = set_of({Type::Bool});
constexpr TypeSet integers = set_of({Type::U32, Type::I32, Type::U64, Type::I64});
constexpr TypeSet floats = set_of({Type::F32, Type::F64});
constexpr TypeSet bits = integers | boolean;
constexpr TypeSet numbers = integers | floats;
constexpr TypeSet values = numbers | boolean;

constexpr u32 plain = 0;
constexpr u32 pure = 1;
constexpr u32 effect = 2;
constexpr u32 commutative = 4;
constexpr u32 symbol = 8;

constexpr OpGroup group_of(Op op) {
  // clang-format off
  switch (op) {
    LOCKSTEP_CASES(SOURCE) return OpGroup::Source;
    LOCKSTEP_CASES(ARITHMETIC) return OpGroup::Arithmetic;
    LOCKSTEP_CASES(VARIABLE) return OpGroup::Variable;
    LOCKSTEP_CASES(MEMORY) return OpGroup::Memory;
    LOCKSTEP_CASES(ATOMIC) return OpGroup::Atomic;
    LOCKSTEP_CASES(SUBGROUP) return OpGroup::Subgroup;
    LOCKSTEP_CASES(CONTROL) break;
    case Op::DivUnchecked: case Op::RemUnchecked: case Op::Unlikely: return OpGroup::Arithmetic;
    case Op::FirstLane: case Op::Vote: return OpGroup::Subgroup;
    case Op::CallRegion: break;
  }
  // clang-format on
  return OpGroup::Control;
}

constexpr bool has(u32 properties, u32 property) { return (properties & property) != 0; }

// clang-format off
#define LOCKSTEP_ROW(name, spelling, notation, types, operands, result, properties, meaning) \
  OpInfo{Op::name, group_of(Op::name), #name, spelling, Notation::notation, types, operands, result, \
         has(properties, pure), has(properties, effect), has(properties, commutative), has(properties, symbol), \
         meaning},
// clang-format on
constexpr std::array table{LOCKSTEP_OPS(LOCKSTEP_ROW) LOCKSTEP_LOWERED_OPS(LOCKSTEP_ROW)};
constexpr std::size_t lowered_ops = std::array{LOCKSTEP_LOWERED_OPS(LOCKSTEP_ROW)}.size();
#undef LOCKSTEP_ROW

}  // namespace

std::span<const OpInfo> op_table() { return std::span(table).first(table.size() - lowered_ops); }
std::span<const OpInfo> ops_of_all_stages() { return table; }

std::optional<Op> combining_op(Op op) {
  if (op == Op::AtomicAdd || op == Op::SubgroupAdd) return Op::Add;
  if (op == Op::AtomicMin || op == Op::SubgroupMin) return Op::Min;
  if (op == Op::AtomicMax || op == Op::SubgroupMax) return Op::Max;
  if (op == Op::AtomicAnd || op == Op::SubgroupAnd) return Op::And;
  if (op == Op::AtomicOr || op == Op::SubgroupOr) return Op::Or;
  if (op == Op::AtomicXor || op == Op::SubgroupXor) return Op::Xor;
  return std::nullopt;
}

u64 identity_of(Op op, Type type) {
  const u64 sign_bit = u64{1} << (bit_width(type) - 1);
  if (is_float(type)) return op == Op::Add ? sign_bit : canonical_nan(type);
  if (op == Op::Min) return is_signed(type) ? sign_bit - 1 : all_ones(type);
  if (op == Op::Max) return is_signed(type) ? sign_bit : 0;
  return op == Op::And ? all_ones(type) : 0;
}

u64 subgroup_identity(Op op, Type type) {
  const std::optional<Op> combine = combining_op(op);
  return combine ? identity_of(*combine, type) : 0;
}

}  // namespace lockstep
