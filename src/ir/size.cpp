#include "ir/size.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "support/text.h"

namespace lockstep {
namespace {

class SizeExtractor {
 public:
  SizeExtractor(const ProgramData& program, RowId root) : program_(program), root_(root) {}

  SizeExpression extract() && {
    copy(root_, 1);
    return std::move(size_);
  }

 private:
  /// The printer writes a term out at each of its uses, so those are bounded too.
  static constexpr std::size_t most_uses = 64 * max_size_rows;

  RowId copy(RowId id, u32 depth) {
    Row row = program_.rows[id];
    if (row.op == Op::Len && program_.symbol_of(id).is_zeroed()) {
      const SizeExpression& other = program_.symbol_of(id).size;
      if (other.empty()) refuse(id);
      return splice(other, other.back(), depth);
    }
    if (row.op == Op::Len && program_.symbol_of(id).is_array()) {
      row = {.op = Op::Const, .type = Type::U32, .immediate = program_.symbol_of(id).length};
    }
    if (!is_size_row(program_, row)) refuse(id);
    if (depth > max_size_rows) refuse_length();
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = copy(row.operands[i], depth + 1);
    return add(row);
  }

  RowId splice(const SizeExpression& other, Row row, u32 depth) {
    if (depth > max_size_rows) refuse_length();
    for (std::size_t i = 0; i < row.operand_count(); ++i)
      row.operands[i] = splice(other, other[row.operands[i]], depth + 1);
    return add(row);
  }

  RowId add(const Row& row) {
    const auto id = static_cast<RowId>(std::ranges::find(size_, row) - size_.begin());
    if (++uses_ > most_uses || id == max_size_rows) refuse_length();
    if (id == size_.size()) size_.push_back(row);
    return id;
  }

  [[noreturn]] void refuse_length() const {
    throw Error(codes::bad_size_expression, fmt::format("this size has more than {} terms", max_size_rows),
                "compute it on the host, and pass it as a scalar.",
                program_.locate(program_.rows.positions[root_]));
  }

  [[noreturn]] void refuse(RowId id) const {
    const SourcePosition at = program_.rows.positions[id];
    throw Error(codes::bad_size_expression, "the host cannot compute this size before the launch",
                "use only integer arithmetic on constants, scalar parameters and `len()` of inputs.",
                program_.locate(at.line != 0 ? at : program_.rows.positions[root_]));
  }

  const ProgramData& program_;
  RowId root_;
  SizeExpression size_;
  std::size_t uses_ = 0;
};

using Integer = __int128;

/// Values stay below this, so that sums and negations cannot overflow.
constexpr Integer largest = Integer{1} << 125;

enum class Fault : u8 { None, Overflow, DivisionByZero };

/// A fault travels as a value, so that `select` can discard it.
struct Exact {
  Integer value;
  Fault fault;
};

constexpr Exact overflow{0, Fault::Overflow};

Exact exact(Integer value) {
  return value > largest || value < -largest ? overflow : Exact{value, Fault::None};
}

Integer number(Type type, u64 bits) {
  return is_signed(type) ? Integer{sign_extended(type, bits)} : Integer{bits};
}

Exact product(Integer a, Integer b) {
  Integer result = 0;
  return __builtin_mul_overflow(a, b, &result) ? overflow : exact(result);
}

Exact shifted(Op op, Integer value, Integer count) {
  if (count < 0) return overflow;
  const auto bounded = static_cast<int>(std::min<Integer>(count, 126));
  return op == Op::Shr ? exact(value >> bounded) : product(value, Integer{1} << bounded);
}

/// Nothing if the op looks at bits.
std::optional<Exact> on_integers(const Row& row, Integer a, Integer b, Integer c) {
  const Op op = row.op;
  if ((op == Op::Div || op == Op::Rem) && b == 0) return Exact{0, Fault::DivisionByZero};
  if (op == Op::Add) return exact(a + b);
  if (op == Op::Sub) return exact(a - b);
  if (op == Op::Mul) return product(a, b);
  if (op == Op::Div) return exact(a / b);
  if (op == Op::Rem) return exact(a % b);
  if (op == Op::Neg) return exact(-a);
  if (op == Op::Shl || op == Op::Shr) return shifted(op, a, b);
  if (op == Op::Eq || op == Op::Ne) return exact((a == b) == (op == Op::Eq) ? 1 : 0);
  if (op == Op::Lt || op == Op::Ge) return exact((a < b) == (op == Op::Lt) ? 1 : 0);
  if (op == Op::Gt || op == Op::Le) return exact((a > b) == (op == Op::Gt) ? 1 : 0);
  if (op == Op::Min) return exact(std::min(a, b));
  if (op == Op::Max) return exact(std::max(a, b));
  if (op == Op::Clamp) return exact(std::min(std::max(a, b), c));
  if (op == Op::Abs) return exact(std::max(a, -a));
  if (op == Op::AbsDiff) return exact(std::max(a - b, b - a));
  if (op == Op::Convert) return exact(row.type == Type::Bool && a != 0 ? 1 : a);
  return std::nullopt;
}

Exact apply(const SizeExpression& size, const Row& row, std::span<const Exact> values) {
  if (row.op == Op::Select) {
    const Exact condition = values[row.operands[0]];
    return condition.fault != Fault::None ? condition : values[row.operands[condition.value != 0 ? 1 : 2]];
  }
  std::array<Integer, 3> operands{};
  std::array<u64, 3> bits{};
  bool all_fit = true;
  for (std::size_t i = 0; i < row.operand_count(); ++i) {
    const Exact operand = values[row.operands[i]];
    if (operand.fault != Fault::None) return operand;
    const Type type = size[row.operands[i]].type;
    operands[i] = operand.value;
    bits[i] = static_cast<u64>(operand.value) & all_ones(type);
    all_fit = all_fit && number(type, bits[i]) == operand.value;
  }
  if (const std::optional<Exact> result = on_integers(row, operands[0], operands[1], operands[2]))
    return *result;
  if (!all_fit) return overflow;
  const Type type = size[row.operands[0]].type;
  return exact(number(row.type, evaluate(row.op, type, row.type, bits[0], bits[1], bits[2])));
}

Exact compute(const SizeExpression& size, std::span<const backend::Binding> bindings) {
  std::array<Exact, max_size_rows> values;  // Each is written before it is read.
  Exact last = overflow;
  for (std::size_t i = 0; i < size.size(); ++i) {
    const Row& row = size[i];
    if (row.operand_count() != 0) {
      last = apply(size, row, values);
    } else {
      last = exact(number(row.type, row.op == Op::Const ? row.immediate : bindings[row.symbol()].value));
    }
    values[i] = last;
  }
  return last;
}

bool is_length(const Exact& size) {
  return size.fault == Fault::None && size.value >= 0 && size.value <= all_ones(Type::U32);
}

[[noreturn]] void refuse_size(const Exact& size, std::string_view subject, SourceLocation location) {
  std::string problem = "overflows";
  if (size.fault == Fault::DivisionByZero) problem = "divides by zero";
  if (size.fault == Fault::None) {
    problem = fmt::format("is {}, which is {}", size.value, size.value < 0 ? "negative" : "2^32 or more");
  }
  throw Error(codes::bad_size, fmt::format("{} {}", subject, problem),
              "pass arguments for which it is between 0 and 4294967295.", std::move(location));
}

constexpr std::string_view axis_names = "xyz";

u32 threads_on_axis(const Program& program, std::size_t axis, std::span<const backend::Binding> bindings) {
  const std::vector<SizeExpression>& axes = program.threads().axes;
  if (axis < axes.size()) {
    const Exact count = compute(axes[axis], bindings);
    if (is_length(count)) return static_cast<u32>(count.value);
    refuse_size(count, fmt::format("the thread count in {}", axis_names[axis]),
                program.locate(program.data().position));
  }
  u64 longest = 0;
  for (std::size_t i = 0; axis == 0 && i < program.parameters().size(); ++i) {
    if (program.parameters()[i].is_result()) longest = std::max(longest, bindings[i].value);
  }
  return static_cast<u32>(longest);
}

}  // namespace

SizeExpression extract_size(const ProgramData& program, RowId id) {
  return SizeExtractor(program, id).extract();
}

bool is_size_row(const ProgramData& program, const Row& row) {
  if (is_float(row.type)) return false;
  if (row.op == Op::Len) return program.symbols[row.symbol()].is_input();
  return row.op == Op::Const || row.op == Op::Scalar || info(row.op).group == OpGroup::Arithmetic;
}

u32 buffer_length(const Program& program, u32 parameter, std::span<const backend::Binding> bindings) {
  const Symbol& buffer = program.parameters()[parameter];
  const Exact length = compute(buffer.size, bindings);
  if (!is_length(length)) {
    refuse_size(length, "the size of " + in_quotes(buffer.name), program.locate(buffer.position));
  }
  return static_cast<u32>(length.value);
}

Extent default_grid(const Program& program, std::span<const backend::Binding> bindings, u32 resident_groups) {
  const auto groups_on = [&](std::size_t axis) {
    const u32 threads = threads_on_axis(program, axis, bindings);
    return threads == 0 ? 1 : (threads - 1) / program.workgroup()[axis] + 1;
  };
  const Extent groups = program.threads().resident ? Extent{resident_groups, 1, 1}
                                                   : Extent{groups_on(0), groups_on(1), groups_on(2)};
  check_grid(program, groups);
  return groups;
}

void check_grid(const Program& program, Extent groups) {
  for (std::size_t axis = 0; axis < axis_names.size(); ++axis) {
    const u32 size = program.workgroup()[axis];
    const u64 invocations = u64{groups[axis]} * size;
    if (invocations != 0 && invocations <= all_ones(Type::U32)) continue;
    throw Error(codes::bad_grid,
                fmt::format("the launch has {} invocations in {} ({} workgroups of {})", invocations,
                            axis_names[axis], groups[axis], size),
                invocations == 0 ? "give every axis at least one workgroup."
                                 : "keep each axis below 2^32 invocations; give each invocation more work.");
  }
}

}  // namespace lockstep
