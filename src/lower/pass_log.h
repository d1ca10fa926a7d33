// The pass list of a target is an ordinary function, which reports to a `PassLog` after each pass:
//
//     Ssa ssa = to_ssa(source);
//     log.after("ssa", ssa);
//
// The log verifies, prints or times the pass if it was asked to, and otherwise does nothing. A pass list
// reports every pass for every kernel, even one that it skips, so the names and their order are fixed.
#pragma once

#include <functional>

#include "lower/dump.h"
#include "lower/verify.h"

namespace lockstep::lower {

class PassLog {
 public:
  using Dump = std::function<std::string()>;
  using Observer = std::function<void(std::string_view pass, const Dump& dump)>;

  /// For an ordinary compilation, which verifies only if `LOCKSTEP_VERIFY_PASSES` is set, as in all tests.
  PassLog();
  PassLog(Observer observer, bool verifies) : observer_(std::move(observer)), verifies_(verifies) {}

  /// `Stage` is any type for which `find_fault` and `dump` exist. `pass` is a literal.
  template <class Stage>
  void after(std::string_view pass, const Stage& stage) const {
    if (verifies_) refuse(pass, find_fault(stage));
    if (observer_) observer_(pass, [&] { return dump(stage); });
  }

  /// After the last pass, whose result is the target's code.
  void after_codegen(std::string_view code) const;

 private:
  static void refuse(std::string_view pass, const Fault& fault);

  Observer observer_;
  bool verifies_;
};

inline constexpr std::string_view last_pass = "codegen";

/// Runs the pass list of one target on a program.
using PassList = std::function<void(const Program&, const PassLog&)>;

std::vector<std::string_view> pass_names(const PassList& passes);

/// Runs and verifies the passes up to this one, which must be among `pass_names`, and prints its result.
std::string dump_after(std::string_view pass, const PassList& passes, const Program& program);

struct PassTime {
  std::string_view pass;
  double cpu_seconds;
};

/// Runs all the passes, without the verifier.
std::vector<PassTime> time_passes(const PassList& passes, const Program& program);

}  // namespace lockstep::lower
