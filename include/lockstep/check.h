// Whether a kernel keeps the promise on one input: it has no data race, and no result depends on the order in
// which invocations run. docs/checking.md says how this is found out.
#pragma once

#include <lockstep/argument.h>
#include <lockstep/program.h>

namespace lockstep {

struct Finding {
  enum class Kind : u8 {
    Race,
    Order,   ///< A result differs between schedules, or only some of them trap or never end.
    Trap,    ///< The launch stopped here, so what would have followed is unchecked.
    Bounds,  ///< A warning: such an access is defined.
  };

  /// A place in the kernel, and the `gid` of an invocation that was there, if one is known.
  struct Site {
    SourceLocation location;
    std::optional<std::array<u32, 3>> invocation;
  };

  Kind kind = Kind::Race;
  std::string message;
  std::string fix;
  Site site;
  std::optional<Site> other;  ///< The first access of a race; `site` is the second.
  std::string array;          ///< The buffer or array, if the finding is about one.
  u64 index = 0;              ///< The first element of `array` at which it was seen.
  u64 count = 1;              ///< The accesses like this one, or for `Order` the elements that differ.

  bool is_warning() const { return kind == Kind::Bounds; }
};

/// `race`, `order`, `trap` or `bounds`.
std::string_view name_of(Finding::Kind kind);

/// The finding for people, with its source lines. Control characters are escaped.
std::string describe(const Finding& finding);

struct CheckOptions {
  u64 seed = 0;         ///< Of the shuffled schedules.
  u64 step_budget = 0;  ///< As in `DeviceOptions`.
};

struct CheckReport {
  /// In the order of `Kind`. There is one race for each array and pair of lines, and one warning for each
  /// array and line.
  std::vector<Finding> findings;
  u64 omitted = 0;  ///< Races and warnings beyond the first thousand of each.

  /// Whether there are only warnings.
  bool passed() const { return findings.empty() || findings.front().is_warning(); }
};

/// Runs the program several times on the interpreter. The arguments are scalars, host arrays and a `Grid`, as
/// for `Kernel::run`. Throws `Error` if they or the program are invalid, or if the step budget runs out.
CheckReport check(const Program& program, std::span<const Argument> arguments,
                  const CheckOptions& options = {});

}  // namespace lockstep
