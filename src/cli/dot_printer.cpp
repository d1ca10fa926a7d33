#include "cli/dot_printer.h"

#include <fmt/core.h>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

std::string quoted(std::string_view text) {
  std::string escaped = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped + '"';
}

}  // namespace

DotPrinter::DotPrinter(bool is_directed) : is_directed_(is_directed) {
  print_line(is_directed ? "digraph {" : "graph {");
}

void DotPrinter::node(std::string_view name, std::string_view label, bool is_marked) {
  if (label.empty() && name.starts_with('%')) label = name;  // Graphviz would show a number of its own.
  print_line(fmt::format("  {}{}{};", quoted(name), label.empty() ? "" : " [label=" + quoted(label) + ']',
                         is_marked ? " [peripheries=2]" : ""));
}

void DotPrinter::edge(std::string_view source, std::string_view target, std::string_view label) const {
  print_line(fmt::format("  {} {} {}{};", quoted(source), is_directed_ ? "->" : "--", quoted(target),
                         label.empty() ? "" : " [label=" + quoted(label) + ']'));
}

void DotPrinter::finish() { print_line("}"); }

}  // namespace lockstep::cli
