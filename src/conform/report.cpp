// A report for the terminal and as JUnit. Ids, labels and messages may hold any bytes.
#include <fmt/core.h>

#include <algorithm>

#include "conform/tally.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

constexpr std::size_t most_shown_elements = 8;
constexpr std::size_t most_shown_values = 12;
constexpr std::size_t most_shown_lines = 40;

/// Shows the elements from just before the first that differs from `other`'s.
std::string values_text(const char* name, const ValueList& list, const ValueList& other = {}) {
  std::string text;
  for (std::size_t i = 0; i < std::min(list.size(), most_shown_values); ++i) {
    const Values& values = list[i];
    const bool is_comparable = i < other.size() && other[i].bytes.size() == values.bytes.size();
    if (is_comparable && values == other[i]) continue;
    const bool skips = is_comparable && values.size() > most_shown_elements;
    const std::size_t first = skips ? std::max(first_difference(values, other[i]).value_or(0), 1U) - 1 : 0;
    const std::size_t end = std::min(values.size(), first + most_shown_elements);
    text += fmt::format("  {:<8} {}: {}[{}]", name, i, name_of(values.type), values.size());
    if (first > 0) text += fmt::format(" from {}:", first);
    for (std::size_t at = first; at < end; ++at) text += (at == first ? " " : ", ") + describe(values, at);
    text += end < values.size() ? ", ...\n" : "\n";
  }
  return text;
}

std::string program_text(std::string_view program) {
  std::string text;
  for (std::size_t line = 0; !program.empty(); ++line) {
    if (line == most_shown_lines) return text + "    ...\n";
    const std::size_t end = std::min(program.find('\n'), program.size());
    text += "    " + printable(program.substr(0, end)) + "\n";
    program.remove_prefix(std::min(end + 1, program.size()));
  }
  return text;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : printable(word))
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string title_of(const Failure& failure) {
  std::string title = fmt::format("{} (version {}), case {}/{}, workgroup {}", failure.op, failure.version,
                                  failure.generator, failure.label, failure.workgroup);
  if (failure.constant_inputs != 0) title += fmt::format(", constant inputs {:#b}", failure.constant_inputs);
  if (failure.misaligned) title += ", misaligned";
  if (!failure.variant.empty()) title += ", " + failure.variant;
  return printable(title);
}

std::string details_of(const Failure& failure, std::string_view device) {
  std::string text = "  " + printable(failure.message) + "\n" + values_text("input", failure.inputs) +
                     values_text("expected", failure.expected, failure.actual) +
                     values_text("actual", failure.actual, failure.expected);
  if (!failure.variant.empty()) text += program_text(failure.program);
  if (failure.path.empty()) return text;
  return text + fmt::format("  lockstep conform --device {} --replay {}\n", shell_word(device),
                            shell_word(failure.path));
}

/// Bytes outside ASCII are spelled out, since XML has no way to hold those that are not UTF-8.
std::string xml(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    if (std::string_view("<>&\"").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", c);
    } else if (c >= 0x7F || (c < 0x20 && c != '\n')) {
      escaped += fmt::format("\\x{:02X}", c);
    } else {
      escaped += static_cast<char>(c);
    }
  }
  return escaped;
}

}  // namespace

std::string Report::to_text() const {
  std::string text;
  for (const Failure& failure : failures)
    text += "FAILED " + title_of(failure) + "\n" + details_of(failure, device) + "\n";
  for (const Refusal& refusal : refused)
    text += printable("REFUSED " + refusal.op + ": " + refusal.message) + "\n";
  for (const std::string& warning : warnings) text += "warning: " + printable(warning) + "\n";
  text +=
      printable(fmt::format("device   {} ({}{}{})", device, description, driver.empty() ? "" : ", ", driver));
  text += fmt::format("\nsuite    version {}, level {}, seed {}, shard {}/{}\n", suite_version,
                      options.level == Options::Level::Full ? "full" : "quick", options.seed, options.shard,
                      options.shard_count);
  text += fmt::format("right    {} cases of {} ops, {} programs, {} saved failures\n", cases,
                      passed_ops.size(), programs, replayed);
  text += fmt::format("digest   {}\n", digest);
  const char* verdict = passed() ? "PASSED" : (failures.empty() ? "FAILED, as nothing ran," : "FAILED");
  return text + fmt::format("{} in {:.1f} s: {} failed, {} refused\n", verdict, seconds, failures.size(),
                            refused.size());
}

std::string Report::to_junit() const {
  std::string body;
  std::size_t tests = 0;
  const auto add = [&](std::string_view name, const std::string& verdict = {}) {
    body += fmt::format("  <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml("conform." + device),
                        xml(name), verdict);
    ++tests;
  };
  for (const std::string& op : passed_ops) add(op);
  if (programs > 0) add("random programs");
  if (replayed > 0) add("saved failures");
  for (const Failure& failure : failures) {
    add(title_of(failure), fmt::format("<failure message=\"{}\">{}</failure>", xml(failure.message),
                                       xml(details_of(failure, device))));
  }
  for (const Refusal& refusal : refused)
    add(refusal.op, fmt::format("<skipped message=\"{}\"/>", xml(refusal.message)));
  const bool ran_nothing = !passed() && failures.empty();
  if (ran_nothing) add("anything", "<failure message=\"nothing ran\"/>");

  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="lockstep conform" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}">
  <properties>
    <property name="device" value="{}"/>
    <property name="driver" value="{}"/>
    <property name="seed" value="{}"/>
    <property name="cases" value="{}"/>
    <property name="programs" value="{}"/>
    <property name="digest" value="{}"/>
  </properties>
{}</testsuite>
)",
                     tests, ran_nothing ? 1 : failures.size(), refused.size(), seconds, xml(description),
                     xml(driver), options.seed, cases, programs, digest, body);
}

}  // namespace lockstep::conform
