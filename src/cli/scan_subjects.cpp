#include "cli/scan_subjects.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/codes.h"
#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using namespace match;

// An error quotes its pattern, which may be a secret.
Error redacted(const Error& error) {
  const SourceLocation& at = error.location();
  return {{error.code(), error.kind(), ""},
          "this pattern is refused, and `--redact` hides its text",
          "run without `--redact` to see why.",
          {at.file, at.line, at.column}};
}

template <class Set, class Given>
Set compile_set(Given&& given, bool redacts) {
  try {
    return Set(std::forward<Given>(given));
  } catch (const SeveralErrors& several) {
    if (!redacts) throw;
    std::vector<Error> errors;
    std::ranges::transform(several.errors(), std::back_inserter(errors), redacted);
    throw SeveralErrors(std::move(errors));
  } catch (const Error& error) {
    if (!redacts) throw;
    throw redacted(error);
  }
}

// Whether the pattern starts with flags among which is `x`.
bool is_spaced(const Pattern& pattern) {
  const std::string_view text = pattern.text;
  return !pattern.is_literal && text.starts_with("(?") &&
         text.substr(0, text.find_first_not_of("imsxU", 2)).find('x') != std::string_view::npos;
}

// grep takes it as the end of one pattern and the start of another.
void refuse_line_feed(const Pattern& pattern) {
  if (pattern.text.find('\n') == std::string::npos || is_spaced(pattern)) return;
  throw Error(codes::bad_option_value, "this pattern holds a line feed, so it may be a list of patterns",
              pattern.is_literal ? "give a list with `-f FILE`. To match a line feed, leave out `-F` and "
                                   "write `\\Qone\\E\\n\\Qtwo\\E`."
                                 : "give a list with `-f FILE`, or write `\\n` to match a line feed.",
              {pattern.file, pattern.line});
}

PatternSet load_patterns(const Options& options) {
  for (const char* option : {"-e", "-f", "--literals", "-F", "-i"}) refuse_both(options, "--load", option);
  if (options.has("--load")) return PatternSet::load(options.text("--load"));
  if (!options.has("-e") && !options.has("-f") && !options.has("--literals")) {
    throw Error(codes::bad_usage, "there is nothing to search for",
                "give `-e PATTERN`, `-f FILE`, `--literals FILE`, `--rules FILE` or `--load FILE`.");
  }
  std::vector<Pattern> patterns;
  for (u32 number = 0; const std::string& text : options.all("-e")) {
    patterns.push_back({text, options.has("-F"), options.has("-i"), "-e", ++number});
    refuse_line_feed(patterns.back());
  }
  for (const std::string_view option : {"-f", "--literals"}) {
    const Pattern like{.is_literal = option != "-f" || options.has("-F"), .ignores_case = options.has("-i")};
    for (const std::string& path : options.all(option))
      std::ranges::move(read_patterns(path == "-" ? "/dev/stdin" : path, like), std::back_inserter(patterns));
  }
  return compile_set<PatternSet>(patterns, options.has("--redact"));
}

RuleSet load_rules(const Options& options) {
  for (const char* option : {"-e", "-f", "--literals", "-F", "-i", "--load", "--save", "--ends"})
    refuse_both(options, "--rules", option);
  Rules rules = read_rules(options.text("--rules"));
  for (const std::string& notice : rules.notices) print_notice(fmt::format("note: {}\n", printable(notice)));
  return compile_set<RuleSet>(std::move(rules), options.has("--redact"));
}

}  // namespace

ScanSubjects::ScanSubjects(const Options& options)
    : redacts(options.has("--rules") ? !options.has("--show-secrets") : options.has("--redact")) {
  refuse_both(options, "--redact", "--show-secrets");
  if (options.has("--rules")) {
    rules = load_rules(options);
  } else {
    // Only rules hide the other secrets on a line.
    refuse_both(options, "--redact", "--line");
    patterns = load_patterns(options);
  }
}

u32 ScanSubjects::size() const { return rules ? rules->size() : patterns.value().size(); }

// A literal pattern is the secret itself.
std::string ScanSubjects::label(u32 number) const {
  if (rules) return (*rules)[number].name;
  return redacts ? fmt::format("pattern {}", number) : std::string(patterns.value().text(number));
}

std::string ScanSubjects::description(u32 number) const {
  const bool has_own = rules && !(*rules)[number].description.empty();
  return has_own ? (*rules)[number].description : fmt::format("A match of {}", label(number));
}

}  // namespace lockstep::cli
