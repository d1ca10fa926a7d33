#include "ir/reports.h"

#include <fmt/core.h>

#include "ir/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

/// The bits of a value, zero-extended.
RowId as_word(const RowWriter& write, TypedRow value) {
  if (value.type == Type::Bool) return write(Op::Convert, Type::U64, value.id);
  const Type bits = unsigned_type(value.type);
  return write.converted(value.type == bits ? value.id : write(Op::Bitcast, bits, value.id), bits, Type::U64);
}

RowId in_upper_half(const RowWriter& write, RowId number) {
  return write(Op::Shl, Type::U64, write(Op::Convert, Type::U64, number), write.constant(Type::U32, 32));
}

/// The earlier the invocation, the greater.
RowId priority_of(const RowWriter& write, RowId invocation) {
  return in_upper_half(write, write(Op::BitNot, Type::U32, invocation));
}

}  // namespace

std::string without_placeholders(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' ? 2 : 1, c);
  return escaped;
}

std::string placeholder_for(Type type) { return fmt::format("{{{}}}", name_of(type)); }

std::string site_text(std::string_view format, std::span<const std::string> values,
                      const std::function<SourceLocation()>& location) {
  std::string text;
  std::size_t places = 0;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::string_view pair = format.substr(at, 2);
    if (pair[0] != '{' && pair[0] != '}') {
      text += pair[0];
      continue;
    }
    if (pair == "{}") {
      if (places < values.size()) text += values[places];
      ++places;
    } else if (pair == "{{" || pair == "}}") {
      text += without_placeholders(pair.substr(1));
    } else {
      throw Error(
          codes::type_mismatch, fmt::format("the text {} has a lone `{}`", in_quotes(format), pair[0]),
          "write `{}` where a value goes, and pass the value after the text; `{{` and `}}` are braces.",
          location());
    }
    ++at;
  }
  if (places == values.size()) return text;
  throw Error(codes::type_mismatch,
              fmt::format("the text has {} `{{}}`, but the number of values is {}", places, values.size()),
              "have one `{}` in the text for each value after it.", location());
}

std::string bad_index_text(Type index, std::string_view array, std::optional<u32> axis) {
  return fmt::format("the index {} is outside {}{}, whose {} is {{u32}}", placeholder_for(index),
                     axis ? fmt::format("axis {} of ", *axis) : "", without_placeholders(in_quotes(array)),
                     axis ? "extent" : "length");
}

RowId invocation_number(const RowWriter& write, u32 axes, const std::function<RowId(u32)>& workgroup_size) {
  // Nothing here overflows. A kernel without `threads` has three axes, and there plain arithmetic on `groups`
  // would pass for a kernel that shares out its own work, whose default launch is never refused.
  const Op add = axes == 3 ? Op::AddSat : Op::Add;
  const Op multiply = axes == 3 ? Op::MulSat : Op::Mul;
  RowId number = write.on(axes - 1, Op::GlobalId, Type::U32);
  for (u32 axis = axes - 1; axis-- > 0;) {
    const RowId groups = write.on(axis, Op::GroupCount, Type::U32);
    const RowId before =
        write(multiply, Type::U32, number, write(Op::Mul, Type::U32, groups, workgroup_size(axis)));
    number = write(add, Type::U32, before, write.on(axis, Op::GlobalId, Type::U32));
  }
  return number;
}

void write_failure(const RowWriter& write, const Report& report) {
  const RowId priority = priority_of(write, report.invocation);
  u32 next_word = log_layout::failure;
  const auto offer = [&](RowId half) {
    const RowId word = write(Op::Or, Type::U64, priority, half);
    write.on(report.log, Op::AtomicMax, Type::U64, write.constant(Type::U32, next_word++), word);
  };
  offer(write.constant(Type::U64, report.site + 1));
  for (const TypedRow value : report.values) {
    const RowId bits = as_word(write, value);
    if (size_of(value.type) < 8) {
      offer(bits);
      continue;
    }
    offer(write(Op::And, Type::U64, bits, write.constant(Type::U64, all_ones(Type::U32))));
    offer(write(Op::Shr, Type::U64, bits, write.constant(Type::U32, 32)));
  }
  write(Op::Return, Type::Void);
}

void write_line(const RowWriter& write, const Report& report) {
  const u64 words = 1 + report.values.size();
  const RowId counter = write.constant(Type::U32, log_layout::reserved_words);
  const RowId start =
      write.on(report.log, Op::AtomicAdd, Type::U64, counter, write.constant(Type::U64, words));
  const RowId end =
      write(Op::Add, Type::U64, start, write.constant(Type::U64, log_layout::first_line + words));
  write(Op::If, Type::Void, write(Op::Le, Type::Bool, end, write.constant(Type::U64, log_layout::words)));
  const RowId first = write(Op::Convert, Type::U32, start);
  u32 next_word = log_layout::first_line;
  const auto store = [&](RowId word) {
    const RowId index = write(Op::Add, Type::U32, first, write.constant(Type::U32, next_word++));
    write.on(report.log, Op::Store, Type::Void, index, word);
  };
  const RowId invocation = in_upper_half(write, report.invocation);
  store(write(Op::Or, Type::U64, invocation, write.constant(Type::U64, report.site + 1)));
  for (const TypedRow value : report.values) store(as_word(write, value));
  write(Op::Else, Type::Void);
  const RowId priority = priority_of(write, report.invocation);
  write.on(report.log, Op::AtomicMax, Type::U64, write.constant(Type::U32, log_layout::first_dropped),
           priority);
  write(Op::End, Type::Void);
}

}  // namespace lockstep
