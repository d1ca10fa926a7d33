#include "cli/json.h"

#include <lockstep/arrays.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/output.h"
#include "ir/evaluate.h"
#include "support/utf8.h"

namespace lockstep::cli {

void append_json_text(std::string& to, std::string_view value) {
  // A scan prints millions of texts, and the library takes a microsecond for each.
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(value, is_plain)) {
    to.append(1, '"').append(value).append(1, '"');
  } else {
    to += nlohmann::json(as_utf8(value)).dump(-1, ' ', true);
  }
}

JsonPrinter& JsonPrinter::add(std::string_view value) {
  constexpr std::size_t most_pending = 1 << 20;
  if (std::exchange(needs_comma_, true)) pending_ += ',';
  pending_ += value;
  if (pending_.size() > most_pending) flush();
  return *this;
}

void JsonPrinter::flush() {
  print_text(pending_);
  pending_.clear();
}

JsonPrinter& JsonPrinter::open(std::string_view opener, char closer) {
  add(opener);
  closers_ += closer;
  needs_comma_ = false;
  return *this;
}

JsonPrinter& JsonPrinter::key(std::string_view name) {
  text(name);
  pending_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonPrinter& JsonPrinter::text(std::string_view value) {
  append_json_text(add("").pending_, value);
  return *this;
}

JsonPrinter& JsonPrinter::integer(u64 value) { return element(Type::U64, value); }
JsonPrinter& JsonPrinter::real(f64 value) { return element(Type::F64, std::bit_cast<u64>(value)); }
JsonPrinter& JsonPrinter::boolean(bool value) { return add(value ? "true" : "false"); }
JsonPrinter& JsonPrinter::null() { return add("null"); }

JsonPrinter& JsonPrinter::element(Type type, u64 bits) {
  if (!is_float(type)) return add(format_number(type, bits));
  const u64 wide =
      type == Type::F64 ? bits : evaluate(Op::Convert, Type::F32, Type::F64, loaded_value(type, bits));
  const std::string number = format_number(Type::F64, wide);
  return std::isfinite(std::bit_cast<f64>(wide)) ? add(number) : add('"' + number + '"');
}

JsonPrinter& JsonPrinter::open_object() { return open("{", '}'); }
JsonPrinter& JsonPrinter::open_array() { return open("[", ']'); }

JsonPrinter& JsonPrinter::close() {
  pending_ += closers_.back();
  closers_.pop_back();
  needs_comma_ = true;
  return *this;
}

void JsonPrinter::finish() {
  while (!closers_.empty()) close();
  print_line(pending_);
}

}  // namespace lockstep::cli
