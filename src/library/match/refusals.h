// Gathers the errors of a set's patterns or rules, so that one run reports them all.
#pragma once

#include <lockstep/match.h>

namespace lockstep::match {

class Refusals {
 public:
  void add(const Error& error);

  /// Keeps the `Error` that `work` throws. `subject` goes before its message.
  void attempt(const std::function<void()>& work, std::string_view subject = {});

  /// Whether the set is past a limit, so that every further pattern would be refused too.
  bool is_final() const;
  void throw_if_any() const;

 private:
  std::vector<Error> errors_;
};

}  // namespace lockstep::match
