// Index checks, `assert` and `print`, and the chain of calls that messages end with.
#include <fmt/core.h>

#include <algorithm>

#include "ir/array_rows.h"
#include "ir/codes.h"
#include "ir/inlined_calls.h"
#include "ir/reports.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// A value as the source would build it, with a placeholder for each scalar.
std::string placeholders(const Sources& sources, const Layout& layout) {
  if (layout.kind == Layout::Kind::Scalar) return placeholder_for(layout.scalar);
  std::string text;
  if (layout.kind == Layout::Kind::Array) {
    const std::string element = placeholders(sources, *layout.element);
    for (u32 i = 0; i < layout.count; ++i) text += (i == 0 ? "" : ", ") + element;
    return "[" + text + "]";
  }
  for (const Field& field : layout.fields) {
    text +=
        fmt::format("{}{}: {}", text.empty() ? "" : ", ", without_placeholders(sources.spelling(field.name)),
                    placeholders(sources, *field.layout));
  }
  return fmt::format("{}({})", without_placeholders(sources.spelling(layout.record->name)), text);
}

}  // namespace

/// The calls that are being inlined, the innermost first, for a message about a place in `file`.
std::string Expander::calls_text(std::string_view file) const {
  std::vector<InlinedCall> calls;
  for (std::size_t depth = 1; depth < frames_.size(); ++depth)
    calls.push_back(inlined_call(sources_.spelling(frames_[depth].call->name), frames_[depth].call->at));
  return lockstep::calls_text(calls, sources_.files(), file);
}

std::string Expander::calls_at(SourcePosition at) {
  std::string text = calls_text(sources_.files()[at.file].name);
  out_.work += text.size() / sizeof(Row);
  return text;
}

SymbolId Expander::log_buffer() {
  if (!signature_.log) signature_.log = out_.program.add_symbol(log_symbol(out_.program.position));
  return *signature_.log;
}

/// The sites of a `log(...)` clause, which the printer writes.
void Expander::declare_sites(const Function& kernel) {
  for (const Expr* site : kernel.log) {
    const bool has_one_text = site->kind == ExprKind::Call && site->operands.size() == 1 &&
                              site->operands[0]->kind == ExprKind::String;
    const auto kind =
        static_cast<std::size_t>(std::ranges::find(report_kind_names, has_one_text ? spelling(*site) : "") -
                                 report_kind_names.begin());
    if (kind == report_kind_names.size()) {
      sources_.fail(codes::bad_syntax, site->at, "this is no entry of a log",
                    "write `index(\"text\")`, `assert(\"text\")` or `print(\"text\")`.");
    }
    log_buffer();
    signature_.sites.push_back(
        {static_cast<ReportSite::Kind>(kind), std::string(spelling(*site->operands[0])), site->at});
  }
}

RowId Expander::invocation(u32 axes, SourcePosition at) {
  const AddRow add = row_adder(at);
  const RowWriter write(add);
  return invocation_number(write, axes,
                           [&](u32 axis) { return write.constant(Type::U32, out_.program.workgroup[axis]); });
}

void Expander::report(ReportSite::Kind kind, std::string text, std::span<const TypedRow> values,
                      SourcePosition at) {
  const bool is_line = kind == ReportSite::Kind::Print;
  if (!is_line) text += invocation_text_;
  count_work(text.size() / sizeof(Row), at);
  const Report report{log_buffer(), static_cast<u32>(signature_.sites.size()),
                      invocation_ != no_row ? invocation_ : invocation(3, at), values};
  signature_.sites.push_back({kind, std::move(text), at, is_line ? "" : calls_at(at)});
  const AddRow add = row_adder(at);
  (is_line ? write_line : write_failure)(RowWriter(add), report);
}

void Expander::check_index(TypedRow index, RowId extent, const IndexSite& site) {
  const AddRow add = row_adder(site.at);
  const RowWriter write(add);
  write(Op::If, Type::Void, write(Op::Not, Type::Bool, is_inside(write, index, extent)));
  report(ReportSite::Kind::Index, bad_index_text(index.type, source_text(site.array), site.axis),
         std::array{index, TypedRow{Type::U32, extent}}, site.at);
  write(Op::End, Type::Void);
}

/// For an access to `elements` consecutive elements of a flat array.
void Expander::check_flat_index(const Place& array, TypedRow index, u32 elements, const IndexSite& site) {
  const AddRow add = row_adder(site.at);
  const RowWriter write(add);
  const RowId length = write.on(array.symbol, Op::Len, Type::U32);
  if (!is_known_inside(index, fixed_extent(array, 0))) check_index(index, length, site);
  if (elements <= 1) return;
  const RowId first = write.converted(index.id, index.type, Type::U32);
  check_index({Type::U32, write(Op::AddSat, Type::U32, first, write.constant(Type::U32, elements - 1))},
              length, site);
}

/// The text for arguments that are a format and its values, or values alone. Adds their scalars to `rows`.
std::string Expander::message(Exprs arguments, std::vector<TypedRow>& rows) {
  const bool has_format = !arguments.empty() && arguments[0]->kind == ExprKind::String;
  std::vector<std::string> texts;
  std::string plain;
  for (const Expr* argument : arguments.subspan(has_format ? 1 : 0)) {
    const Value given = close(value(*argument), mark::named);
    const Layout& layout = layout_of(given);
    if (layout.has_references) {
      sources_.fail(codes::unsupported_type, argument->at,
                    fmt::format("{} names buffers, which cannot be printed", layouts_.name(layout)),
                    "pass its scalar fields, or single elements.");
    }
    for (u32 i = 0; i < layout.size(); ++i) rows.push_back({layout.parts[i], part(given, i)});
    texts.push_back(placeholders(sources_, layout));
    count_work(layout.size() + texts.back().size() / sizeof(Row), argument->at);
    plain += plain.empty() ? "{}" : " {}";
  }
  return site_text(has_format ? spelling(*arguments[0]) : plain, texts,
                   [&] { return out_.program.locate(arguments[0]->at); });
}

RowId Expander::print_call(const Expr& call) {
  require_counts(call, 0, call.arguments().size());
  std::vector<TypedRow> rows;
  std::string text = message(call.arguments(), rows);
  report(ReportSite::Kind::Print, std::move(text), rows, call.at);
  return out_.next_row() - 1;
}

RowId Expander::assert_call(const Expr& call) {
  const Exprs arguments = call.arguments();
  require_counts(call, 0, std::max<std::size_t>(arguments.size(), 1));
  const RowId holds = out_.close(condition(*arguments[0]));
  const AddRow add = row_adder(call.at);
  const RowWriter write(add);
  write(Op::If, Type::Void, write(Op::Not, Type::Bool, holds));
  std::vector<TypedRow> rows;
  std::string text = arguments.size() == 1
                         ? fmt::format("the assertion {} failed",
                                       without_placeholders(in_quotes(source_text(*arguments[0]))))
                         : "an assertion failed: " + message(arguments.subspan(1), rows);
  if (rows.size() > max_assert_values) {
    sources_.fail(
        codes::wrong_count, call.at,
        fmt::format("this `assert` shows {} scalars, and the limit is {}", rows.size(), max_assert_values),
        "show fewer, or `print` the others in an `if` before it.");
  }
  report(ReportSite::Kind::Assert, std::move(text), rows, call.at);
  return write(Op::End, Type::Void);
}

}  // namespace lockstep::text
