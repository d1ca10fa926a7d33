#include "cli/scan_sarif.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/utf8.h"

namespace lockstep::cli {
namespace {

std::string uri_of(std::string_view path) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/";
  while (path.starts_with("./")) path.remove_prefix(path.find_first_not_of('/', 1));
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char byte : path)
    uri += plain.find(byte) != std::string_view::npos ? std::string(1, byte)
                                                      : fmt::format("%{:02X}", static_cast<u8>(byte));
  return uri;
}

u64 characters_in(std::string_view text) {
  u64 count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character(text).bytes);
  return count;
}

// SARIF keeps single braces in a message for placeholders.
std::string message_of(std::string_view text) {
  std::string message;
  for (const char byte : text) message.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  return message;
}

}  // namespace

SarifPrinter::SarifPrinter(const ScanSubjects& subjects) : subjects_(subjects) {
  json_.key("$schema").text("https://json.schemastore.org/sarif-2.1.0.json").key("version").text("2.1.0");
  json_.key("runs").open_array().open_object().key("columnKind").text("unicodeCodePoints");
  json_.key("results").open_array();
  // A set may have 100,000 patterns, so only those that match are listed.
  for (u32 rule = 0; subjects.rules && rule < subjects.size(); ++rule) listed_.insert(rule);
}

std::string SarifPrinter::id_of(u32 number) const {
  return subjects_.rules ? (*subjects_.rules)[number].name : fmt::format("pattern-{}", number);
}

void SarifPrinter::add(const std::string& path, const match::Excerpt& found) {
  const u32 number = found.span.pattern;
  listed_.insert(number);
  json_.open_object().key("ruleId").text(id_of(number));
  json_.key("message").open_object().key("text").text(message_of(subjects_.description(number))).close();
  json_.key("locations").open_array().open_object().key("physicalLocation").open_object();
  json_.key("artifactLocation").open_object().key("uri").text(uri_of(path)).close();
  if (found.line != 0) add_region(found);
  json_.close().close().close().close();
}

// Columns count characters, so they are given only where the excerpt has all the text that they count.
void SarifPrinter::add_region(const match::Excerpt& found) {
  json_.key("region").open_object().key("startLine").integer(found.line);
  const bool is_whole = found.text.size() == found.span.end - found.span.start;
  const std::size_t last_line = found.text.rfind('\n') + 1;
  if (is_whole) json_.key("endLine").integer(found.line + std::ranges::count(found.text, '\n'));
  if (found.before.size() + 1 == found.column) {
    const u64 column = characters_in(found.before) + 1;
    json_.key("startColumn").integer(column);
    if (is_whole)
      json_.key("endColumn")
          .integer((last_line == 0 ? column : 1) + characters_in(found.text.substr(last_line)));
  }
  if (!subjects_.redacts && is_whole) json_.key("snippet").open_object().key("text").text(found.text).close();
  json_.close();
}

void SarifPrinter::add_rule(u32 number) {
  json_.open_object().key("id").text(id_of(number));
  json_.key("shortDescription")
      .open_object()
      .key("text")
      .text(message_of(subjects_.description(number)))
      .close();
  if (subjects_.rules && !(*subjects_.rules)[number].tags.empty()) {
    const std::vector<std::string>& tags = (*subjects_.rules)[number].tags;
    json_.key("properties").open_object().key("tags").open_array();
    for (const std::string& tag : std::set(tags.begin(), tags.end())) json_.text(tag);
    json_.close().close();
  }
  json_.close();
}

void SarifPrinter::add_notification(std::string_view level, std::string_view message) {
  json_.open_object().key("level").text(level);
  json_.key("message").open_object().key("text").text(message_of(message)).close().close();
}

void SarifPrinter::finish(std::span<const std::string> failures, std::span<const std::string> warnings) {
  json_.close().key("tool").open_object().key("driver").open_object();
  json_.key("name").text("Lockstep").key("semanticVersion").text(LOCKSTEP_VERSION).key("rules").open_array();
  for (const u32 number : listed_) add_rule(number);
  json_.close().close().close();
  json_.key("invocations").open_array().open_object().key("executionSuccessful").boolean(failures.empty());
  json_.key("toolExecutionNotifications").open_array();
  for (const std::string& failure : failures) add_notification("error", failure);
  for (const std::string& warning : warnings) add_notification("warning", warning);
  json_.finish();
}

}  // namespace lockstep::cli
