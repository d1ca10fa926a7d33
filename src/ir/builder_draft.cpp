#include "ir/builder_draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "ir/codes.h"
#include "ir/size.h"
#include "support/text.h"

namespace lockstep::detail {
namespace {

constexpr const char* name_operands_fix =
    "give each operand's value a name in a statement of its own, as in `auto x = f();`.";

bool in_same_function(const std::source_location& a, const std::source_location& b) {
  return std::string_view(a.function_name()) == b.function_name();
}

bool order_matters(const Row& a, const Row& b) {
  const OpInfo& first = info(a.op);
  const OpInfo& second = info(b.op);
  if (first.is_pure || second.is_pure) return false;
  if (is_barrier(a.op) || is_barrier(b.op)) return is_access(a.op) || is_access(b.op);
  return first.has_symbol && second.has_symbol && a.symbol() == b.symbol() &&
         (first.has_effect || second.has_effect);
}

// What the limit on statements counts.
bool is_statement(Op op) { return info(op).has_effect && op != Op::Else && op != Op::End; }

}  // namespace

Moment now() {
  static std::atomic<Moment> clock;
  return clock.fetch_add(1, std::memory_order_relaxed);
}

SourceLocation location_of(const std::source_location& at) {
  return {at.file_name(), at.line(), at.column(), {}};
}

Draft& Draft::of(const std::shared_ptr<Draft>& draft, const std::source_location& at) {
  if (!draft) {
    throw Error(codes::no_builder, "nothing here belongs to a builder",
                "assign an `Expr` before using it, and write a lone C++ number as `k.constant(number)`.",
                location_of(at));
  }
  if (draft->is_finished_) {
    throw Error(codes::builder_finished,
                fmt::format("the builder of {} has finished", in_quotes(draft->header.name)),
                "call `finish()` once, after the last statement; start a new `Builder` for another kernel.",
                location_of(at));
  }
  return *draft;
}

SourcePosition Draft::position_of(const std::source_location& at) {
  auto file = std::ranges::find(header.files, std::string_view(at.file_name()), &SourceFile::name);
  if (file == header.files.end()) file = header.files.insert(file, {at.file_name(), nullptr});
  return {static_cast<u32>(file - header.files.begin()), at.line(), at.column()};
}

NodeId Draft::add(Row row, const std::source_location& at) {
  order_.push_back(static_cast<NodeId>(nodes_.size()));
  nodes_.push_back({row, at, now(), block_});
  return order_.back();
}

Handle Draft::add_op(Op op, Terms operands, const std::source_location& at, u64 immediate, Type named_type) {
  Row result{.op = op, .immediate = immediate};
  std::ranges::transform(operands, result.operands.begin(), [&](const Term* term) { return resolve(*term); });
  const Moment since = put_in_order(operands);

  const OpInfo& op_info = info(op);
  Type operand_type = named_type;
  if (op_info.has_symbol) {
    operand_type = value_type(header.symbols[result.symbol()].type);
  } else if (const std::size_t first = op_info.operands.find('T'); first != std::string_view::npos) {
    operand_type = row(result.operands[first]).type;
  }
  result.type = type_of_letter(op_info.result, operand_type, named_type);
  if (op == Op::Convert && operand_type == named_type) return {shared_from_this(), result.operands[0], since};
  return {shared_from_this(), is_access(op) ? add_access(result, at) : add(result, at), since};
}

std::vector<NodeId> Draft::add_call(const FunctionRows& function, std::span<const NodeId> arguments,
                                    const std::source_location& at) {
  const std::size_t first = nodes_.size();
  const auto add_copy = [&](const Symbol& symbol) { return add_symbol(symbol, at).id; };
  std::vector<NodeId> results =
      inline_function(function, arguments, {row_adder(at), add_copy, inlined_tables_});
  for (Node& node : std::span(nodes_).subspan(first)) node.is_inlined = true;
  return results;
}

NodeId Draft::resolve(const Term& operand) {
  if (operand.type != Type::Void) {
    return add({.op = Op::Const, .type = operand.type, .immediate = operand.bits}, operand.location);
  }
  const Draft& owner = of(operand.value.draft, operand.location);
  if (&owner != this) {
    throw Error(codes::other_builder,
                fmt::format("a value of the builder {} is used in the builder {}",
                            in_quotes(owner.header.name), in_quotes(header.name)),
                "make the value again with this builder; kernels share data through buffers.",
                location_of(operand.location));
  }
  const Node& node = nodes_[operand.value.id];
  if (!is_open_[node.block]) {
    throw Error(codes::out_of_scope,
                fmt::format("the value from line {} is used after its block has ended", node.at.line()),
                "declare a `Var` before the block, and set it inside.", location_of(operand.location));
  }
  return operand.value.id;
}

Moment Draft::put_in_order(Terms operands) {
  if (operands.size() == 0) return now();
  const auto by_end = [](const Term* a, const Term* b) { return a->end < b->end; };
  const Term& early = **std::ranges::min_element(operands, by_end);
  if (std::ranges::is_sorted(operands, by_end)) return early.begin;

  if (!early.begin_is_exact) check_start_is_known(early, size_at(std::ranges::max(operands, by_end)->end));
  std::vector<NodeId> sorted;
  for (const Term* operand : operands) {
    Moment begin = early.begin;
    for (const Term* other : operands) {
      if (other->end < operand->end) begin = std::max(begin, other->end);
    }
    sorted.insert(sorted.end(), order_.begin() + size_at(begin), order_.begin() + size_at(operand->end));
  }
  std::ranges::copy(sorted, order_.begin() + size_at(early.begin));
  return early.begin;
}

// In `a[f()] = g()` and `x += g()` C++ calls `g` first, and some compilers give no sign of when that call
// began. The left side then cannot go before statements that `g` recorded, which matters if they share
// memory.
void Draft::check_start_is_known(const Term& early, u32 later_end) const {
  if (early.type != Type::Void) return;
  const Node& result = nodes_[early.value.id];
  if (result.moment < early.begin || in_same_function(result.at, early.location)) return;

  const std::span later(order_.begin() + size_at(early.end), order_.begin() + later_end);
  bool conflicts = false;
  for (u32 i = size_at(early.begin) - 1;
       i != ~u32{0} && !in_same_function(nodes_[order_[i]].at, early.location); --i) {
    const Node& before = nodes_[order_[i]];
    conflicts |= std::ranges::any_of(later, [&](NodeId id) { return order_matters(before.row, row(id)); });
    if (conflicts && in_same_function(before.at, result.at)) {
      throw Error(codes::unordered_operands,
                  "the function on the right shares memory with the left side, and this C++ compiler hides "
                  "where its statements begin",
                  name_operands_fix, location_of(early.location));
    }
  }
}

Handle Draft::add_symbol(Symbol symbol, const std::source_location& at) {
  const bool is_scoped = symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::Local;
  symbol_blocks_.push_back(is_scoped ? block_ : 0);
  symbol.position = position_of(at);
  return {shared_from_this(), header.add_symbol(std::move(symbol)), now()};
}

void Draft::check_symbol(SymbolId symbol, const std::source_location& at) const {
  if (is_open_[symbol_blocks_[symbol]]) return;
  const Symbol& declared = header.symbols[symbol];
  throw Error(codes::out_of_scope,
              fmt::format("the {} from line {} is used after its block has ended",
                          declared.is_array() ? "local array" : "variable", declared.position.line),
              "declare it before the block.", location_of(at));
}

void Draft::set_threads(bool resident, std::vector<NodeId> axes) {
  if (space_axes != 0) {
    throw Error(codes::bad_size_expression, "`over` has given the launch already",
                "call `over` once, and leave `threads` out.", location_of(nodes_.back().at));
  }
  header.threads.resident = resident;
  thread_axes_ = std::move(axes);
}

// Rows move only within one expression, so the rows recorded before any of its operands are still the first.
u32 Draft::size_at(Moment moment) const {
  return static_cast<u32>(std::ranges::lower_bound(nodes_, moment, {}, &Node::moment) - nodes_.begin());
}

bool Draft::is_pure(u32 begin, u32 end) const {
  return std::all_of(order_.begin() + begin, order_.begin() + end,
                     [&](NodeId id) { return info(row(id).op).is_pure; });
}

void Draft::move_back(u32 from, u32 to) {
  std::rotate(order_.begin() + to, order_.begin() + from, order_.end());
}

NodeId Draft::fill_block(Body body, u32 ranges) {
  const u32 outer = std::exchange(block_, static_cast<u32>(is_open_.size()));
  is_open_.push_back(true);
  // A loop's counter belongs to its body.
  if (nodes_.back().row.op == Op::For) nodes_.back().block = block_;
  const auto close = [&] {
    is_open_[std::exchange(block_, outer)] = false;
    return add({.op = Op::End, .immediate = ranges}, nodes_.back().at);
  };
  try {
    body();
  } catch (...) {
    close();
    throw;
  }
  return close();
}

u32 Draft::reopen(NodeId end, const Term* next_condition) {
  Node& node = nodes_[end];
  if (node.row.op != Op::End || (next_condition == nullptr && end + 1 != nodes_.size())) {
    throw Error(codes::stray_else, "an `else_` or `else_if` does not follow its `if_` directly",
                "write them in one expression: `k.if_(c, ...).else_(...)`.", location_of(node.at));
  }
  node.row.op = Op::Else;
  return static_cast<u32>(std::exchange(node.row.immediate, 0));
}

// Writes the nodes that have an effect, are marked as used, or are needed by those. Returns their rows.
std::vector<RowId> Draft::write_rows(ProgramData& program, std::vector<bool> is_used) {
  for (NodeId id = size(); id-- > 0;) {
    if (!info(row(id).op).is_pure) is_used[id] = true;
    for (std::size_t i = 0; is_used[id] && i < row(id).operand_count(); ++i)
      is_used[row(id).operands[i]] = true;
  }
  std::vector<RowId> row_of(size(), no_row);
  for (const NodeId id : order_) {
    if (!is_used[id]) continue;
    Row written = row(id);
    for (std::size_t i = 0; i < written.operand_count(); ++i) {
      written.operands[i] = row_of[written.operands[i]];
      if (written.operands[i] == no_row) {
        throw Error(codes::unordered_operands, "an operand uses a value that a later operand makes",
                    name_operands_fix, location_of(nodes_[id].at));
      }
    }
    const u8 marks = (is_statement(written.op) && !nodes_[id].is_inlined ? mark::statement : 0) |
                     (written.type == Type::Void ? 0 : mark::named);
    const u64 copies = written.op == Op::End ? std::exchange(written.immediate, 0) : 1;
    const SourcePosition position = position_of(nodes_[id].at);
    for (u64 i = 0; i < copies; ++i) row_of[id] = program.rows.append(written, position, marks);
  }
  program.files = header.files;
  return row_of;
}

void Draft::check_launch(const std::source_location& at) const {
  for (u32 axis = space_axes; axis > 0 && axis < 3; ++axis) {
    if (header.workgroup[axis] == 1) continue;
    throw Error(codes::bad_workgroup, "the workgroup has more axes than the index space",
                "give `workgroup` at most one size for each index, that of the last index first.",
                location_of(at));
  }
  if (header.threads.resident || !thread_axes_.empty()) return;
  for (const ArrayParameter& array : signature.arrays) {
    const Symbol& buffer = header.symbols[array.buffer];
    const bool is_plain_row =
        array.extents.size() == 1 && array.strides.empty() && array.element.bytes() == size_of(buffer.type);
    if (!buffer.is_result() || is_plain_row) continue;
    throw Error(codes::short_launch,
                fmt::format("there is no default launch for the result {}, which is no flat row of scalars",
                            in_quotes(buffer.name)),
                "call `over` or `threads`.", location_of(at));
  }
}

Program Draft::finish(const std::source_location& at) {
  if (block_ != 0) {
    throw Error(codes::finish_in_block, "`finish()` is called inside a block",
                "call it after the outermost `if_`, `for_`, `while_` or `loop` has returned.",
                location_of(at));
  }
  check_launch(at);
  is_finished_ = true;
  for (const auto& [node, axis] : workgroup_sizes_) nodes_[node].row.immediate = header.workgroup[axis];

  // The rows of sizes are written once to be extracted, and stay out of the kernel unless it uses them too.
  std::vector<bool> is_size(size());
  for (const auto& [buffer, node] : sizes_) is_size[node] = true;
  for (const NodeId node : thread_axes_) is_size[node] = true;
  ProgramData program = header;
  const std::vector<RowId> row_of = write_rows(program, std::move(is_size));
  for (const auto& [buffer, node] : sizes_)
    program.symbols[buffer].size = extract_size(program, row_of[node]);
  for (const NodeId node : thread_axes_) program.threads.axes.push_back(extract_size(program, row_of[node]));

  program.rows.truncate(0);
  write_rows(program, std::vector<bool>(size()));
  nodes_ = {};
  order_ = {};
  attach_signature(program, std::move(signature));
  Program result(std::move(program));
  validate(result);
  return result;
}

}  // namespace lockstep::detail
