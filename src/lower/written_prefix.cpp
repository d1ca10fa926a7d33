#include "lower/written_prefix.h"

#include <algorithm>
#include <cstring>

#include "ir/ssa.h"
#include "ir/structure.h"
#include "lower/comparisons.h"
#include "lower/failures.h"
#include "lower/folding.h"

namespace lockstep::lower {
namespace {

using Pattern = WrittenPrefixes::Pattern;

bool is_launch_value(const Row& row) {
  return row.op == Op::Const || row.op == Op::Scalar || row.op == Op::Len;
}
bool is_global_id(const Row& row, u64 axis) { return row.op == Op::GlobalId && row.immediate == axis; }

u64 value_of(const Row& row, const backend::Launch& launch) {
  return row.op == Op::Const ? row.immediate : launch.bindings[row.symbol()].value;
}

// Adds the limits on ids under which the `if` goes this way. False if it takes more than such limits.
bool add_limits(const ProgramData& program, RowId if_row, bool outcome, Pattern& pattern) {
  const Implied<Comparison> facts = implied_comparisons(program, program.rows.operands[0][if_row], outcome);
  return facts.are_sufficient && std::all_of(facts.all.begin(), facts.all.end(), [&](const Comparison& fact) {
           const Row id = program.rows[fact.smaller];
           const Row limit = program.rows[fact.larger];
           if (!(is_global_id(id, 0) || is_global_id(id, 1)) || !is_launch_value(limit)) return false;
           pattern.limits[id.immediate].push_back(limit);
           return true;
         });
}

bool match_index(const Rows& rows, const Row& index, Pattern& pattern) {
  if (is_global_id(index, 0)) return true;
  if (index.op != Op::Add) return false;
  const std::size_t x_side = is_global_id(rows[index.operands[0]], 0) ? 0 : 1;
  const Row product = rows[index.operands[1 - x_side]];
  if (!is_global_id(rows[index.operands[x_side]], 0) || product.op != Op::Mul) return false;
  const std::size_t y_side = is_global_id(rows[product.operands[0]], 1) ? 0 : 1;
  pattern.pitch = rows[product.operands[1 - y_side]];
  return is_global_id(rows[product.operands[y_side]], 1) && is_launch_value(*pattern.pitch);
}

// The stored form is a stack of words: the reader pops them in the opposite order to that of the writer.
void push(std::vector<std::byte>& code, u64 word) {
  code.resize(code.size() + sizeof word);
  std::memcpy(code.data() + code.size() - sizeof word, &word, sizeof word);
}

u64 pop(std::span<const std::byte>& code) {
  u64 word = 0;
  if (code.size() < sizeof word) throw InternalError("a compiled kernel is cut short");
  std::memcpy(&word, code.last(sizeof word).data(), sizeof word);
  code = code.first(code.size() - sizeof word);
  return word;
}

void push_values(std::vector<std::byte>& code, std::span<const Row> values) {
  for (std::size_t i = values.size(); i-- > 0;) {
    push(code, values[i].immediate);
    push(code, static_cast<u64>(values[i].op));
  }
  push(code, values.size());
}

std::vector<Row> pop_values(std::span<const std::byte>& code) {
  std::vector<Row> values;
  for (u64 left = pop(code); left > 0; --left)
    values.push_back({.op = static_cast<Op>(pop(code)), .type = Type::U32, .immediate = pop(code)});
  return values;
}

}  // namespace

WrittenPrefixes::WrittenPrefixes(const Program& program)
    : workgroup_(program.workgroup()), patterns_(program.parameters().size()) {
  const auto parameters = program.parameters();
  if (std::none_of(parameters.begin(), parameters.end(), [](const Symbol& p) { return p.is_zeroed(); }))
    return;
  Ssa ssa = to_ssa(program.data());
  // An index such as `i64(gid.x)` shows as a plain id only once it has been narrowed.
  if (ssa.uses(Op::Convert)) ssa = fold(ssa, RangeAnalysis(ssa).run());
  const Rows& rows = ssa.rows;
  const Structure structure(rows);
  const std::vector<bool> is_failure = find_failures(ssa, structure);
  // After a trap or a failure the buffers are unspecified, so only other returns can leave elements
  // unwritten.
  const RowCounter returns(rows.size(), [&](RowId id) {
    if (rows.ops[id] != Op::Return || (id > 0 && rows.ops[id - 1] == Op::Trap)) return false;
    return structure.parent(id) == no_row || !is_failure[structure.parent(id)];
  });

  // Follows the one path that every invocation within the limits takes.
  constexpr std::size_t most_limits = 16;
  Pattern path;
  for (RowId id = 0; id < rows.size() && path.limits[0].size() + path.limits[1].size() < most_limits; ++id) {
    const Row row = rows[id];
    if (row.op == Op::Store && row.symbol() < patterns_.size() && !patterns_[row.symbol()]) {
      Pattern pattern = path;
      if (match_index(rows, rows[row.operands[0]], pattern)) patterns_[row.symbol()] = std::move(pattern);
    }
    if (is_jump(row.op)) break;
    if (row.op == Op::Else) id = structure.end_of(structure.parent(id));
    if (is_failure[id]) id = structure.end_of(id);
    if (!opens_range(rows.ops[id])) continue;

    const RowId end = structure.end_of(id);
    Pattern taken = path;
    Pattern skipped = path;
    if (row.op == Op::If && add_limits(ssa, id, true, taken)) {
      path = std::move(taken);
    } else if (row.op == Op::If && add_limits(ssa, id, false, skipped)) {
      path = std::move(skipped);
      id = std::min(structure.else_of(id), end);
    } else if (returns.any(id, end)) {
      break;
    } else {
      id = end;
    }
  }

  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    if (is_access(row.op) && row.op != Op::Store && row.symbol() < patterns_.size())
      patterns_[row.symbol()].reset();
  }
}

void WrittenPrefixes::append_to(std::vector<std::byte>& code) const {
  for (std::size_t i = patterns_.size(); i-- > 0;) {
    const std::optional<Pattern>& pattern = patterns_[i];
    if (pattern) {
      push_values(code, pattern->pitch ? std::span(&*pattern->pitch, 1) : std::span<const Row>());
      push_values(code, pattern->limits[1]);
      push_values(code, pattern->limits[0]);
    }
    push(code, pattern ? 1 : 0);
  }
  push(code, patterns_.size());
  for (const u32 size : {workgroup_.z, workgroup_.y, workgroup_.x}) push(code, size);
}

WrittenPrefixes WrittenPrefixes::take_from(std::span<const std::byte>& code) {
  WrittenPrefixes prefixes;
  for (u32* size : {&prefixes.workgroup_.x, &prefixes.workgroup_.y, &prefixes.workgroup_.z})
    *size = static_cast<u32>(pop(code));
  for (u64 left = pop(code); left > 0; --left) {
    std::optional<Pattern>& pattern = prefixes.patterns_.emplace_back();
    if (pop(code) == 0) continue;
    for (std::vector<Row>& limits : pattern.emplace().limits) limits = pop_values(code);
    for (const Row& pitch : pop_values(code)) pattern->pitch = pitch;
  }
  return prefixes;
}

backend::Range WrittenPrefixes::to_zero(u32 parameter, const backend::Launch& launch) const {
  const backend::Binding& buffer = launch.bindings[parameter];
  const std::optional<Pattern>& pattern = patterns_[parameter];
  if (!pattern || buffer.value == 0) return buffer.range;

  std::array<u64, 2> covered{};
  for (std::size_t axis = 0; axis < covered.size(); ++axis) {
    covered[axis] = u64{launch.groups[axis]} * workgroup_[axis];
    for (const Row& limit : pattern->limits[axis])
      covered[axis] = std::min(covered[axis], value_of(limit, launch));
  }
  u64 elements = covered[1] == 0 || launch.groups.z == 0 ? 0 : covered[0];
  if (pattern->pitch) {
    const u64 pitch = value_of(*pattern->pitch, launch);
    if (elements >= pitch) elements = pitch * covered[1];
  }
  const u64 written = std::min(elements, buffer.value) * (buffer.range.bytes / buffer.value);
  return {buffer.range.memory, buffer.range.offset + written, buffer.range.bytes - written};
}

}  // namespace lockstep::lower
