// Where the lines go that kernels `print`.
#pragma once

#include <functional>
#include <string_view>

namespace lockstep {

/// While it lives, it takes the lines of the launches that its thread runs, in place of standard output. The
/// handler gets the text of each launch at once, with a newline after each line.
class PrintTo {
 public:
  explicit PrintTo(std::function<void(std::string_view)> handler);
  PrintTo(const PrintTo&) = delete;
  PrintTo& operator=(const PrintTo&) = delete;
  ~PrintTo();

  /// Gives text to the thread's latest handler, or to standard output.
  static void deliver(std::string_view text);

 private:
  std::function<void(std::string_view)> handler_;
  const PrintTo* outer_;
};

}  // namespace lockstep
