// A drawing for Graphviz, on standard output.
#pragma once

#include <string>

namespace lockstep::cli {

class DotPrinter {
 public:
  explicit DotPrinter(bool is_directed = true);

  /// Without a label it shows its name. A marked node has a double outline.
  static void node(std::string_view name, std::string_view label = {}, bool is_marked = false);
  void edge(std::string_view source, std::string_view target, std::string_view label = {}) const;
  static void finish();

 private:
  bool is_directed_;
};

}  // namespace lockstep::cli
