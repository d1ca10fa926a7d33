#include "backends/cpu/accumulators.h"

#include <algorithm>
#include <functional>

#include "ir/ssa.h"

namespace lockstep::cpu {
namespace {

template <class Function>
void with_integer_type(Type type, const Function& function) {
  if (size_of(type) == 4) return is_signed(type) ? function(i32{}) : function(u32{});
  return is_signed(type) ? function(i64{}) : function(u64{});
}

}  // namespace

std::vector<std::optional<Op>> find_accumulators(const ProgramData& program) {
  const std::vector<bool> is_used = find_used_rows(program);
  std::vector<std::optional<Op>> ops(program.parameter_count());
  std::vector<bool> is_seen(ops.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (!is_access(row.op) || row.symbol() >= ops.size() || program.symbol_of(id).may_have_copies) continue;
    std::optional<Op>& op = ops[row.symbol()];
    const std::optional<Op> combining = combining_op(row.op);
    if (!combining || !info(row.op).is_commutative || is_used[id] ||
        (is_seen[row.symbol()] && op != *combining)) {
      op.reset();
    } else {
      op = combining;
    }
    is_seen[row.symbol()] = true;
  }
  return ops;
}

void fill_with_identity(Op op, Type type, std::span<std::byte> elements) {
  with_integer_type(type, [&]<class T>(T) {
    std::fill_n(reinterpret_cast<T*>(elements.data()), elements.size() / sizeof(T),
                static_cast<T>(identity_of(op, type)));
  });
}

void accumulate(Op op, Type type, std::byte* into, std::span<const std::byte> elements) {
  with_integer_type(type, [&]<class T>(T) {
    const auto each = [&](auto combine) {
      T* totals = reinterpret_cast<T*>(into);
      std::transform(totals, totals + elements.size() / sizeof(T),
                     reinterpret_cast<const T*>(elements.data()), totals, combine);
    };
    if (op == Op::Add) each(std::plus<std::make_unsigned_t<T>>());
    if (op == Op::Min) each([](T a, T b) { return std::min(a, b); });
    if (op == Op::Max) each([](T a, T b) { return std::max(a, b); });
    if (op == Op::And) each(std::bit_and<T>());
    if (op == Op::Or) each(std::bit_or<T>());
    if (op == Op::Xor) each(std::bit_xor<T>());
  });
}

}  // namespace lockstep::cpu
