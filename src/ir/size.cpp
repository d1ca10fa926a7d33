#include "ir/size.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/exact_integers.h"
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
      const RowId length = splice(other, other.back(), depth);
      if (other.back().type == Type::U32) return length;
      return add({.op = Op::Convert, .type = Type::U32, .operands = {length, no_row, no_row}});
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

using Fault = ExactInteger::Fault;

ExactInteger compute(const SizeExpression& size, std::span<const backend::Binding> bindings) {
  const auto leaf = [&](const Row& row) {
    return ExactInteger::of(row.type, row.op == Op::Const ? row.immediate : bindings[row.symbol()].value);
  };
  if (size.size() == 1) return leaf(size[0]);
  std::array<ExactInteger, max_size_rows> values;  // Each is written before it is read.
  ExactInteger last{0, Fault::Overflow};
  for (std::size_t i = 0; i < size.size(); ++i) {
    const Row& row = size[i];
    std::array<Type, 3> types{};
    std::array<ExactInteger, 3> operands{};
    for (std::size_t k = 0; k < row.operand_count(); ++k) {
      types[k] = size[row.operands[k]].type;
      operands[k] = values[row.operands[k]];
    }
    last = row.operand_count() != 0 ? apply_exactly(row, types, operands) : leaf(row);
    values[i] = last;
  }
  return last;
}

bool is_length(const ExactInteger& size) {
  return size.fault == Fault::None && size.value >= 0 && size.value <= all_ones(Type::U32);
}

[[noreturn]] void refuse_size(const ExactInteger& size, std::string_view subject, SourceLocation location) {
  std::string problem = "overflows";
  if (size.fault == Fault::DivisionByZero) problem = "divides by zero";
  if (size.fault == Fault::None) {
    problem = fmt::format("is {}, which is {}", size.value, size.value < 0 ? "negative" : "2^32 or more");
  }
  throw Error(codes::bad_size, fmt::format("{} {}", subject, problem),
              "pass arguments for which it is between 0 and 4294967295.", std::move(location));
}

constexpr std::string_view axis_names = "xyz";

}  // namespace

u32 threads_on_axis(const Program& program, std::size_t axis, std::span<const backend::Binding> bindings) {
  const std::vector<SizeExpression>& axes = program.threads().axes;
  if (axis < axes.size()) {
    const ExactInteger count = compute(axes[axis], bindings);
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
  const ExactInteger length = compute(buffer.size, bindings);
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

Program with_stated_launch(const Program& program) {
  if (program.threads().resident || !program.threads().axes.empty()) return program;
  ProgramData lengths = program.data().without_rows();
  RowId longest = no_row;
  for (SymbolId id = 0; id < program.parameters().size(); ++id) {
    if (!program.parameters()[id].is_result()) continue;
    const RowId length = lengths.append(Op::Len, {}, id);
    longest = longest == no_row ? length : lengths.append(Op::Max, {longest, length});
  }
  if (longest == no_row) longest = lengths.append_constant(Type::U32, 1);
  ProgramData stated = program.data();
  stated.threads.axes = {extract_size(lengths, longest)};
  return Program(std::move(stated));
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
