#include "cli/dot_printer.h"

#include <fmt/core.h>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

std::string as_dot_string(std::string_view text) {
  std::string escaped = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped + '"';
}

// In a label, Graphviz takes `&` for the start of an HTML entity.
std::string label_attribute(std::string_view label) {
  std::string text;
  for (const char c : label) text += c == '&' ? "&amp;" : std::string(1, c);
  return label.empty() ? "" : " [label=" + as_dot_string(text) + ']';
}

}  // namespace

DotPrinter::DotPrinter(bool is_directed) : is_directed_(is_directed) {
  print_line(is_directed ? "digraph {" : "graph {");
}

void DotPrinter::node(std::string_view name, std::string_view label, bool is_marked) {
  // For a name that starts with `%`, Graphviz would show a number of its own.
  if (label.empty() && (name.starts_with('%') || name.find('&') != std::string_view::npos)) label = name;
  print_line(fmt::format("  {}{}{};", as_dot_string(name), label_attribute(label),
                         is_marked ? " [peripheries=2]" : ""));
}

void DotPrinter::edge(std::string_view source, std::string_view target, std::string_view label) const {
  print_line(fmt::format("  {} {} {}{};", as_dot_string(source), is_directed_ ? "->" : "--",
                         as_dot_string(target), label_attribute(label)));
}

void DotPrinter::finish() { print_line("}"); }

}  // namespace lockstep::cli
