#include "text/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "support/text.h"
#include "text/codes.h"

namespace lockstep::text {
namespace {

char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Insertions, deletions, replacements and swaps of neighbours. Letter case is free.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (lower_case(a[i - 1]) == lower_case(b[j - 1]) ? 0 : 1);
      current[j] = std::min({replace, previous[j] + 1, current[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

/// Whether two names look like two of a family, as `vel_x` and `vel_y` or `sum` and `sum2` do.
bool are_siblings(std::string_view a, std::string_view b) {
  const auto stem = [](std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  if (stem(a) == stem(b)) return true;
  if (a.size() != b.size() || edit_distance(a, b) == 0) return false;
  return a.substr(1) == b.substr(1) || a.substr(0, a.size() - 1) == b.substr(0, b.size() - 1);
}

}  // namespace

u32 Sources::add_file(std::string name, std::string_view text) {
  if (text.size() > max_source_bytes) {
    throw Error(codes::expansion_too_large, "the source is longer than 128 MiB",
                "pass large data in a buffer.", {.file = name});
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(codes::bad_character, "the source is UTF-16", "save it as UTF-8.", {.file = name});
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  auto contents = std::make_shared<std::string>(text);
  if (text.find('\n') == std::string_view::npos) std::replace(contents->begin(), contents->end(), '\r', '\n');
  locator_.files.push_back({std::move(name), std::move(contents)});
  return static_cast<u32>(locator_.files.size() - 1);
}

Name Sources::intern(std::string_view spelling) {
  const Name known = names_.find(spelling);
  return known != NameTable::absent ? known : names_.add(spellings_.emplace_back(spelling));
}

std::string Sources::quoted(Name name) const { return in_quotes(spelling(name)); }

std::string Sources::describe(SourcePosition at, SourcePosition from) const {
  const std::string& file = files()[at.file].name;
  if (at.file == from.file || file.empty()) return fmt::format("line {}", at.line);
  return fmt::format("line {} of {}", at.line, file);
}

void Sources::fail(const ErrorCode& code, SourcePosition at, std::string_view message,
                   std::string_view fix) const {
  throw Error(code, std::string(message), std::string(fix), locator_.locate(at));
}

std::string suggest(std::string_view unknown, std::span<const std::string_view> candidates,
                    std::string_view otherwise) {
  constexpr std::size_t longest_worth_comparing = 64;
  if (unknown.size() > longest_worth_comparing) return std::string(otherwise);
  std::size_t too_far = (unknown.size() + 4) / 4 + (unknown.size() > 2 ? 1 : 0);
  std::optional<std::string_view> best;
  for (const std::string_view candidate : candidates) {
    if (candidate == unknown || candidate.size() >= unknown.size() + too_far) continue;
    const std::size_t distance = edit_distance(unknown, candidate);
    if (distance >= too_far || are_siblings(unknown, candidate)) continue;
    too_far = distance;
    best = candidate;
  }
  return best ? fmt::format("did you mean {}?", in_quotes(*best)) : std::string(otherwise);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace lockstep::text
