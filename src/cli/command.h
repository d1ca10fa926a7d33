// How a subcommand describes itself. Only command_line.cpp includes CLI11, which is slow to compile.
#pragma once

#include <lockstep/types.h>

#include <map>
#include <string>
#include <vector>

namespace lockstep::cli {

namespace status {
inline constexpr int success = 0;
inline constexpr int finding = 1;
inline constexpr int internal_fault = 70;
}  // namespace status

enum class Count : u8 { Optional, Required, Any };

struct Option {
  std::string_view name;  ///< `--device`, `-f`, or without a dash the name of a positional argument.
  std::string_view
      value;  ///< How the help shows the option's value. Empty for a flag or a positional argument.
  std::string_view help;
  Count count = Count::Optional;
};

/// What the user gave for a subcommand's options, by `Option::name`. Every subcommand has `--json` and
/// `--threads`.
class Options {
 public:
  bool has(std::string_view name) const { return !all(name).empty(); }
  std::string text(std::string_view name, std::string_view fallback = {}) const;
  const std::vector<std::string>& all(std::string_view name) const;
  /// Throws a usage error unless the value is a whole number from `least` to `most`.
  u64 number(std::string_view name, u64 fallback, u64 least, u64 most) const;

  bool json() const { return has("--json"); }
  /// 0 if there is no bound.
  u32 threads() const;

  std::map<std::string, std::vector<std::string>, std::less<>> values;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<Option> options;
  int (*run)(const Options&);  ///< Gives the exit status, or throws.
};

/// Runs the subcommand that the arguments name, or prints the help or the version.
int run_command_line(const std::vector<Command>& commands, int argc, char** argv);

/// Reads an option's number, or one of a comma list of them.
u64 option_number(std::string_view option, std::string_view text, u64 least, u64 most);

/// Throws a usage error if both options are given.
void refuse_both(const Options& options, std::string_view first, std::string_view second);

// Each is in a file of its own, and listed in main.cpp.
Command check_command();
Command devices_command();
Command run_command();
Command bundle_command();
Command emit_command();
Command opt_command();
Command reach_command();
Command components_command();
Command condense_command();
Command order_command();
Command dominators_command();
Command scan_command();
Command conform_command();
Command import_command();
Command datalog_command();

}  // namespace lockstep::cli
