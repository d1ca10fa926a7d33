// A kernel's header: the sizes of its buffers, and its launch.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/array_rows.h"
#include "ir/codes.h"
#include "ir/reports.h"
#include "ir/size.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/lexer.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// Room for the deepest expression inside the deepest block, and for calls around them.
constexpr u32 max_nesting = limits::expression_depth + limits::block_depth + 256;

/// The terms that inlining may add to those that are written out.
constexpr u64 max_inlined_terms = 4'000'000;

/// Whether an error's fix is a change to the line that it shows, as opposed to the kernel as a whole.
bool is_about_operands(const Error& error) {
  const std::array of_operands = {codes::type_mismatch.id,     codes::unsupported_type.id,
                                  codes::bad_literal.id,       codes::constant_out_of_range.id,
                                  codes::wrong_symbol_kind.id, codes::wrong_count.id,
                                  codes::bad_generic.id,       codes::write_to_read_only.id};
  return std::ranges::count(of_operands, error.code()) != 0;
}

}  // namespace

Expander::Nesting::Nesting(Expander& expander, SourcePosition at) : expander_(expander) {
  if (expander.nesting_ == max_nesting) {
    expander.sources_.fail(
        codes::expansion_too_large, at,
        fmt::format("calls, constants, blocks and expressions nest more than {} deep here", max_nesting),
        "shorten the chain of functions or constants that use one another.");
  }
  expander.count_work(1, at);
  ++expander.nesting_;
}

void Expander::count_work(u64 terms, SourcePosition at) {
  out_.work += terms;
  if (out_.work <= work_limit_) return;
  sources_.fail(codes::expansion_too_large, at,
                fmt::format("inlining adds more than {} terms to the kernel", max_inlined_terms),
                "each use of a function or constant is a copy of it: use a loop, or `let`.");
}

Expander::Expander(Sources& sources, const Module& module, Origin origin)
    : sources_(sources),
      module_(module),
      out_(sources),
      layouts_(sources),
      work_limit_(max_inlined_terms + (origin == Origin::Translation ? 8 : 2) * module.tree().expressions),
      origin_(origin) {
  if (origin == Origin::Stored) out_.checks = Checks::Off;
  out_.reserve(module.tree().expressions);
}

Program Expander::expand(const Function& kernel, std::span<const Expr* const> generics) && {
  try {
    expand_kernel(kernel, generics);
  } catch (const Error& error) {
    if (frames_.size() < 2) throw;
    std::string fix = error.fix();
    // A standard module cannot be edited, so what does not fit its lines is put right at the user's call.
    if (module_.is_standard(frame().function->at) && is_about_operands(error)) {
      const auto is_users = [&](const Frame& inner) { return !module_.is_standard(inner.function->at); };
      const auto caller = std::find_if(frames_.rbegin(), frames_.rend(), is_users);
      const bool is_inside = error.location().file == sources_.files()[frame().function->at.file].name;
      if (caller != frames_.rend() && is_inside) {
        const Expr& call = *caller.base()->call;
        fix =
            fmt::format("change the arguments of {} on {}: the function does not take these types or values.",
                        in_quotes(source_text(call)), sources_.describe(call.at, frame().function->at));
      }
    }
    // The mistake may lie in the arguments, far from the line that shows it.
    throw Error({error.code(), error.kind(), {}}, error.message() + calls_text(error.location().file), fix,
                error.location());
  }
  attach_signature(out_.program, std::move(signature_));
  if (origin_ == Origin::Translation && statements_ > limits::statements) {
    for (u8& marks : out_.program.rows.marks) marks &= static_cast<u8>(~mark::statement);
  }
  return Program(std::move(out_.program));
}

void Expander::expand_kernel(const Function& kernel, Exprs generics) {
  ProgramData& program = out_.program;
  program.name = sources_.spelling(kernel.name);
  program.position = kernel.at;
  frames_.push_back({.function = &kernel});
  const Signature signature{kernel.name, kernel.generics, kernel.parameters};
  bind_generics(signature, generic_arguments(signature, generics), {}, kernel.at);

  // All are declared first, as a size may name a later parameter.
  std::vector<std::optional<SymbolId>> ids;
  ids.reserve(kernel.parameters.size());
  for (const Declared& parameter : kernel.parameters) ids.push_back(declare_parameter(parameter));
  workgroup_size(kernel);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] && symbol(*ids[i]).is_zeroed()) size_buffer(*ids[i], kernel.parameters[i].type);
  }
  launch_size(kernel);
  declare_sites(kernel);
  enter_index_space(kernel);
  is_checked_ = kernel.is_checked;
  if (is_checked_)
    invocation_ = invocation(kernel.indices.empty() ? 3 : static_cast<u32>(kernel.indices.size()), kernel.at);
  block(kernel.body, false);
  require_appends(kernel, ids);
}

void Expander::workgroup_size(const Function& kernel) {
  if (!kernel.workgroup.empty()) {
    std::array<u32, 3> sizes = {1, 1, 1};
    for (std::size_t axis = 0; axis < kernel.workgroup.size(); ++axis) {
      sizes[axis] = length(*kernel.workgroup[axis], "a workgroup's size");
    }
    out_.program.workgroup = {sizes[0], sizes[1], sizes[2]};
  } else if (!kernel.indices.empty()) {
    out_.program.workgroup = workgroup_for_space(kernel.indices.size());
  }
  for (std::size_t axis = kernel.indices.size(); axis > 0 && axis < 3; ++axis) {
    if (out_.program.workgroup[axis] == 1) continue;
    sources_.fail(codes::bad_workgroup, kernel.workgroup[axis]->at,
                  "the workgroup has more axes than the index space",
                  "give `workgroup(...)` at most one size for each index, that of the last index first.");
  }
  has_workgroup_size_ = true;
}

void Expander::launch_size(const Function& kernel) {
  Threads& threads = out_.program.threads;
  for (const Expr* axis : kernel.threads) {
    if (axis->kind != ExprKind::Name || spelling(*axis) != "resident" || find(*axis) != nullptr) {
      threads.axes.push_back(size(*axis));
    } else if (!kernel.indices.empty()) {
      sources_.fail(codes::bad_size_expression, axis->at, "`resident` is no bound of an index",
                    "write `threads(resident) checked` in place of `over(...)`.");
    } else if (kernel.threads.size() == 1) {
      threads.resident = true;
    } else {
      sources_.fail(codes::bad_size_expression, axis->at, "`resident` stands for the whole launch",
                    "write `threads(resident)`, with no other axis.");
    }
  }
  if (kernel.threads.empty()) require_stated_launch(kernel);
  has_launch_size_ = true;
}

/// The default launch counts words, which are what a user expects only in a plain row of scalars.
void Expander::require_stated_launch(const Function& kernel) const {
  for (const ArrayParameter& array : signature_.arrays) {
    const Symbol& buffer = symbol(array.buffer);
    const std::size_t axes = array.extents.size();
    if (!buffer.is_result() || (axes == 1 && array.strides.empty() && view_of(array.buffer)->words() == 1))
      continue;
    const std::string name =
        buffer.name.find('.') != std::string::npos ? buffer.name : printed_name(buffer.name);
    std::string space;
    for (std::size_t axis = 0; axis < std::min<std::size_t>(axes, 3); ++axis)
      space += fmt::format("{}{} < len({}{})", axis == 0 ? "" : ", ", "ijk"[axis], name,
                           axes == 1 ? "" : fmt::format(", {}", axis));
    sources_.fail(codes::short_launch, kernel.at,
                  fmt::format("there is no default launch for the result {}, which is no flat row of scalars",
                              in_quotes(buffer.name)),
                  fmt::format("write `over({})` after the parameters, or `threads(...)`.", space));
  }
}

RowId Expander::thread_count(u32 axis, SourcePosition at) {
  const std::vector<SizeExpression>& axes = out_.program.threads.axes;
  if (!has_launch_size_ || axis >= axes.size()) {
    sources_.fail(codes::unknown_name, at, fmt::format("`threads.{}` is not known here", "xyz"[axis]),
                  "use it in the body of a kernel whose `threads(...)` gives a size for this axis.");
  }
  std::optional<Row> row = count_as_row(axes[axis]);
  if (!row) {
    std::optional<SymbolId>& count = signature_.thread_counts[axis];
    if (!count) count = out_.program.add_symbol(thread_count_symbol(axis, axes[axis], out_.program.position));
    row = {.op = Op::Scalar, .type = Type::U32, .immediate = *count};
  }
  return row_adder(at)(*row);
}

void Expander::enter_index_space(const Function& kernel) {
  if (kernel.indices.empty()) return;
  signature_.has_index_space = true;
  invocation_text_.clear();
  for (auto axis = static_cast<u32>(kernel.indices.size()); axis-- > 0;) {
    const Declared& index = kernel.indices[axis];
    if (std::ranges::count(kernel.indices, index.name, &Declared::name) > 1) {
      sources_.fail(codes::duplicate_name, index.at, "two indices are named " + sources_.quoted(index.name),
                    "rename one of them.");
    }
    const AddRow add = row_adder(index.at);
    const RowWriter write(add);
    const RowId position = write.on(axis, Op::GlobalId, Type::U32);
    return_if_surplus(write, position, thread_count(axis, index.at));
    scopes_.bind(index.name, Value(position));
    invocation_text_ += fmt::format("{} {} = {{{}}}", invocation_text_.empty() ? ", where" : ",",
                                    without_placeholders(sources_.spelling(index.name)), "xyz"[axis]);
  }
}

SizeExpression Expander::size(const Expr& expr) {
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const RowId root = out_.with_checks(Checks::Off, [&] { return out_.settle(scalar(expr)); });
  is_static_ = was_static;
  if (!is_integer(out_.type_of(root))) {
    sources_.fail(codes::type_mismatch, expr.at,
                  fmt::format("this size is {}, but must be an integer", name_of(out_.type_of(root))),
                  "write it with integers, as in `len(a) * 3 / 2`.");
  }
  // A function's branches and stores are no operands of its result, and would be lost.
  for (RowId id = start; id < out_.next_row(); ++id) {
    if (!info(out_.program.rows.ops[id]).has_effect) continue;
    sources_.fail(codes::bad_size_expression, expr.at, "the host cannot compute this size before the launch",
                  "call only functions that have no variable, loop, `if` or store.");
  }
  SizeExpression size = extract_size(out_.program, root);
  out_.truncate(start);
  return size;
}

}  // namespace lockstep::text
