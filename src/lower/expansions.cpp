#include "lower/expansions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ir/rewriter.h"
#include "lower/exact_floats.h"
#include "lower/speculation.h"

namespace lockstep::lower {
namespace {

constexpr Shape same_in_all_lanes{Scope::Lanes};

bool is_division(Op op) { return op == Op::Div || op == Op::Rem; }
Op unchecked(Op division) { return division == Op::Div ? Op::DivUnchecked : Op::RemUnchecked; }

/// Empty if the target has the op.
std::string_view function_for(Op op, Type type, const TargetOps& target) {
  if (op == Op::Clamp) return "clamped";
  if (!is_integer(type)) return "";
  if (is_division(op) && is_signed(type) && !target.signed_division)
    return op == Op::Div ? "quotient_by_magnitudes" : "remainder_by_magnitudes";
  if (is_division(op)) return op == Op::Div ? "quotient" : "remainder";
  if (op == Op::AbsDiff) return "distance";
  if (op == Op::MulSat) return "product_sat";
  if (op == Op::AddSat && !target.saturating_sums) return "sum_sat";
  if (op == Op::SubSat && !target.saturating_sums) return "difference_sat";
  if (size_of(type) == 4 || target.wide_bit_ops) return "";
  if (op == Op::MulHi) return "wide_mul_hi";
  if (op == Op::Popcount) return "wide_popcount";
  if (op == Op::Clz) return "wide_clz";
  if (op == Op::Ctz) return "wide_ctz";
  return op == Op::ReverseBits ? "wide_reverse_bits" : "";
}

bool lacks_element(Type element, const TargetOps& target) {
  return element == Type::BF16 || (element == Type::F16 && !target.f16_conversions);
}

void retype_arrays(ProgramData& program, const TargetOps& target) {
  for (Symbol& symbol : program.symbols) {
    if (lacks_element(symbol.type, target)) symbol.type = Type::U16;
  }
}

/// The functions in SSA form, each parsed once.
using Bodies = std::map<std::string, Ssa>;

class OpExpander : Rewriter {
 public:
  OpExpander(const Predicated& code, const TargetOps& target, Bodies& bodies)
      : Rewriter(code.program), code_(code), target_(target), bodies_(bodies) {
    retype_arrays(out, target);
  }

  Predicated run() {
    for (id_ = 0; id_ < in.rows.size(); ++id_) {
      const Row row = translated(id_);
      new_row[id_] = info(row.op).group == OpGroup::Arithmetic ? compute(row) : copy_or_convert(row);
      shapes_[new_row[id_]] = code_.shapes[id_];
    }
    return {std::move(out), std::move(guards_), std::move(shapes_)};
  }

 private:
  RowId copy_or_convert(Row row) {
    const Type element = is_access(row.op) ? in.symbol_of(id_).type : Type::Void;
    const bool converts = lacks_element(element, target_);
    if (converts && row.op == Op::Store)
      row.operands[1] = call(narrowing_routine(element), {row.operands[1]});
    if (converts && row.op == Op::Load) row.type = Type::U32;
    const RowId copied = append(row, code_.shapes[id_]);
    out.rows.marks[copied] = in.rows.marks[id_];
    if (code_.guards[id_] != no_row) guards_[copied] = new_row[code_.guards[id_]];
    return converts && row.op == Op::Load ? call(widening_routine(element), {copied}) : copied;
  }

  RowId compute(Row row) {
    const Type type = out.operand_type(row);
    const std::string_view function = function_for(row.op, type, target_);
    if (function.empty()) return append_arithmetic(row);
    if (is_division(row.op) && has_harmless_divisor(row)) {
      row.op = unchecked(row.op);
      return append_arithmetic(row);
    }
    const Routine routine{"lower/expansions.lk",
                          fmt::format("{}<{}, {}>", function, name_of(type), name_of(unsigned_type(type))),
                          std::vector(row.operand_count(), type), row.type};
    return call(routine, row.operands);
  }

  bool has_harmless_divisor(const Row& division) const {
    const u64 divisor = out.constant(division.operands[1]).value_or(0);
    return divisor != 0 &&
           (!is_signed(division.type) || (target_.signed_division && divisor != all_ones(division.type)));
  }

  // No function leads back to its own op, but for the divisions that become unchecked here.
  RowId call(const Routine& routine, const std::array<RowId, 3>& arguments) {
    const auto [entry, is_new] = bodies_.try_emplace(routine.function);
    if (is_new) entry->second = to_ssa(routine_kernel(routine).data());
    const Ssa& body = entry->second;
    std::vector<RowId> values(body.rows.size());
    for (RowId id = 0; id < body.rows.size(); ++id) {
      Row row = body.rows[id];
      for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = values[row.operands[i]];
      if (row.op == Op::Store) return row.operands[1];
      if (row.op == Op::Scalar) {
        values[id] = arguments[row.symbol()];
      } else if (row.op == Op::Const) {
        values[id] = append(row, same_in_all_lanes);
      } else if (info(row.op).group == OpGroup::Arithmetic) {
        if (is_division(row.op) && row.type == routine.result) row.op = unchecked(row.op);
        // A conversion relies on no more than the target's float instructions do.
        if (is_float(out.operand_type(row)) && routine.operands[0] != routine.result)
          row.immediate = bare_instruction;
        values[id] = compute(row);
      } else {
        break;
      }
    }
    throw InternalError("the expansion " + routine.function + " is no plain arithmetic");
  }

  RowId append_arithmetic(const Row& row) {
    const bool is_uniform = std::ranges::all_of(std::span(row.operands).first(row.operand_count()),
                                                [&](RowId operand) { return shapes_[operand].is_uniform(); });
    return append(row, is_uniform ? same_in_all_lanes : Shape{});
  }

  RowId append(const Row& row, Shape shape) {
    guards_.push_back(no_row);
    shapes_.push_back(shape);
    return out.rows.append(row, in.rows.positions[id_]);
  }

  const Predicated& code_;
  const TargetOps& target_;
  Bodies& bodies_;
  RowId id_ = 0;  // The row that is being copied.
  std::vector<RowId> guards_;
  std::vector<Shape> shapes_;
};

}  // namespace

Predicated expand_ops(const Predicated& code, const TargetOps& target) {
  Bodies bodies;
  return OpExpander(code, target, bodies).run();
}

void expand_ops(Regions<Predicated>& regions, const TargetOps& target) {
  Bodies bodies;
  retype_arrays(regions.skeleton, target);
  for (Region<Predicated>& region : regions.regions)
    region.code = OpExpander(region.code, target, bodies).run();
}

}  // namespace lockstep::lower
