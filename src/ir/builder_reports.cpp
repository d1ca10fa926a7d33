// The builder's index checks, `assert_` and `print`.
#include <fmt/core.h>
#include <lockstep/builder.h>

#include "ir/array_rows.h"
#include "ir/builder_draft.h"
#include "ir/codes.h"
#include "ir/reports.h"

namespace lockstep {
namespace detail {
namespace {

/// The text of a site for a format. Adds the values to `rows`.
std::string message(Draft& draft, std::string_view format, std::initializer_list<Shown> values,
                    std::vector<TypedRow>& rows, const std::source_location& at) {
  std::vector<std::string> texts;
  for (const Term& value : values) {
    const NodeId node = draft.resolve(value);
    rows.push_back({draft.row(node).type, node});
    texts.push_back(placeholder_for(rows.back().type));
  }
  return site_text(format, texts, [&] { return location_of(at); });
}

}  // namespace

AddRow Draft::row_adder(const std::source_location& at) {
  return [this, at](Row row) {
    if (row.op == Op::End) row.immediate = 1;
    return add(row, at);
  };
}

void Draft::report(ReportSite::Kind kind, std::string text, std::span<const TypedRow> values,
                   const std::source_location& at) {
  constexpr std::array<std::string_view, 4> positions = {
      ", in invocation {gid}", ", at index {x}", ", at index ({y}, {x})", ", at index ({z}, {y}, {x})"};
  const bool is_line = kind == ReportSite::Kind::Print;
  if (!is_line) text += positions[space_axes];
  if (!signature.log) signature.log = add_symbol(log_symbol({}), at).id;
  const AddRow adder = row_adder(at);
  const RowWriter write(adder);
  const NodeId invocation = invocation_number(write, space_axes != 0 ? space_axes : 3, [&](u32 axis) {
    return workgroup_sizes_.emplace_back(write.constant(Type::U32, 0), axis).first;
  });
  const auto site = static_cast<u32>(signature.sites.size());
  signature.sites.push_back({kind, std::move(text), position_of(at)});
  (is_line ? write_line : write_failure)(write, {*signature.log, site, invocation, values});
}

NodeId Draft::checked_index(SymbolId array, std::optional<u32> axis, NodeId index, NodeId extent,
                            const std::source_location& at) {
  const auto wide = guarded_indices.find(index);
  const NodeId written = wide != guarded_indices.end() ? wide->second.written : index;
  const TypedRow given{row(written).type, written};
  const AddRow adder = row_adder(at);
  const RowWriter write(adder);
  write(Op::If, Type::Void, write(Op::Not, Type::Bool, is_inside(write, given, extent)));
  report(ReportSite::Kind::Index, bad_index_text(given.type, header.symbols[array].name, axis),
         std::array{given, TypedRow{Type::U32, extent}}, at);
  write(Op::End, Type::Void);
  return write.converted(written, given.type, Type::U32);
}

void Draft::check_flat_access(Row& access, const std::source_location& at) {
  const AddRow adder = row_adder(at);
  const RowWriter write(adder);
  const NodeId length = write.on(access.immediate, Op::Len, Type::U32);
  access.operands[0] = checked_index(access.symbol(), std::nullopt, access.operands[0], length, at);
  if (access.op != Op::LoadWide) return;
  const NodeId rest = write.constant(Type::U32, size_of(access.type) - 1);
  checked_index(access.symbol(), std::nullopt, write(Op::AddSat, Type::U32, access.operands[0], rest), length,
                at);
}

}  // namespace detail

void Builder::print(std::string_view format, std::initializer_list<detail::Shown> values, Site site) {
  detail::Draft& draft = detail::Draft::of(draft_, site.location);
  std::vector<TypedRow> rows;
  std::string text = detail::message(draft, format, values, rows, site.location);
  draft.report(ReportSite::Kind::Print, std::move(text), rows, site.location);
}

void Builder::assert_(const Operand<bool>& condition, std::string_view format,
                      std::initializer_list<detail::Shown> values) {
  const std::source_location& at = condition.location;
  detail::Draft& draft = detail::Draft::of(draft_, at);
  if (values.size() > max_assert_values) {
    throw Error(
        codes::type_mismatch,
        fmt::format("this `assert_` shows {} values, and the limit is {}", values.size(), max_assert_values),
        "show fewer, or `print` the others in an `if_` before it.", detail::location_of(at));
  }
  std::vector<TypedRow> rows;
  const std::string text = detail::message(draft, format, values, rows, at);
  const AddRow add = draft.row_adder(at);
  const RowWriter write(add);
  write(Op::If, Type::Void, write(Op::Not, Type::Bool, draft.resolve(condition)));
  draft.report(ReportSite::Kind::Assert, "an assertion failed" + (text.empty() ? "" : ": " + text), rows, at);
  write(Op::End, Type::Void);
}

}  // namespace lockstep
