#include <fmt/core.h>
#include <lockstep/error.h>

#include <algorithm>

#include "support/diagnostic.h"
#include "support/text.h"

namespace lockstep {
namespace {

// The source line around the column, and a caret under it.
std::string excerpt(const SourceLocation& location) {
  constexpr std::size_t context = 80;
  std::string line = location.line_text;
  std::replace(line.begin(), line.end(), '\t', ' ');
  const std::size_t column = std::min<std::size_t>(std::max(location.column, 1U) - 1, line.size());
  std::size_t begin = column > context ? column - context : 0;
  std::size_t end = std::min(line.size(), column + context);
  while (begin > 0 && begin < column && is_continuation_byte(line[begin])) ++begin;
  while (end < line.size() && end > column && is_continuation_byte(line[end])) --end;

  const std::string before = (begin > 0 ? "..." : "") + printable(line.substr(begin, column - begin));
  const std::string after = printable(line.substr(column, end - column)) + (end < line.size() ? "..." : "");
  std::string text = fmt::format("{:>5} | {}{}\n", location.line, before, after);
  if (location.column == 0) return text;
  const auto indent =
      std::count_if(before.begin(), before.end(), [](char c) { return !is_continuation_byte(c); });
  return text + fmt::format("{:>{}} | {:>{}}\n", "",
                            std::max<std::size_t>(5, std::to_string(location.line).size()), "^", indent + 1);
}

}  // namespace

std::string diagnostic(const SourceLocation& location, std::string_view label, std::string_view message) {
  std::string place = printable(location.file);
  if (location.line != 0) place += fmt::format("{}{}", place.empty() ? "line " : ":", location.line);
  if (location.column != 0) place += fmt::format(":{}", location.column);
  return fmt::format("{}{}{}: {}\n{}", place, place.empty() ? "" : ": ", label, printable(message),
                     location.line_text.empty() ? "" : excerpt(location));
}

struct Error::Details {
  std::string code;
  ErrorKind kind;
  std::string message;
  std::string fix;
  SourceLocation location;
};

Error::Error(const ErrorCode& code, std::string message, std::string fix, SourceLocation location)
    : std::runtime_error(diagnostic(location, fmt::format("error {}", code.id), message) +
                         "Fix: " + printable(fix)),
      details_(std::make_shared<Details>(Details{std::string(code.id), code.kind, std::move(message),
                                                 std::move(fix), std::move(location)})) {}

std::string_view Error::code() const noexcept { return details_->code; }
ErrorKind Error::kind() const noexcept { return details_->kind; }
const std::string& Error::message() const noexcept { return details_->message; }
const std::string& Error::fix() const noexcept { return details_->fix; }
const SourceLocation& Error::location() const noexcept { return details_->location; }

InternalError::InternalError(const std::string& what)
    : std::logic_error("internal fault: " + what + "\nFix: report this, with the program that caused it.") {}

}  // namespace lockstep
