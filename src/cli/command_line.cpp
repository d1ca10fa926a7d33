#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/codes.h"
#include "cli/command.h"
#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

constexpr std::array common_options = {
    Option{"--json", "", "Print one JSON object"},
    Option{"--threads", "N", "Use at most N CPU threads"},
};

void declare(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);
  const bool is_positional = !name.starts_with('-');
  if (!is_positional && option.value.empty()) {
    app.add_flag(name, help)->disable_flag_override();
    return;
  }
  CLI::Option* added = app.add_option(name, CLI::callback_t(), help)->type_name(std::string(option.value));
  added->required(option.count == Count::Required);
  if (option.count == Count::Any) {
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (is_positional) added->expected(-1)->allow_extra_args();
  }
}

void collect(const CLI::App& app, const Option& option, Options& options) {
  const std::string name(option.name);
  const std::vector<std::string>& given = app.get_option(name)->results();
  std::vector<std::string>& values = options.values[name];
  values.insert(values.end(), given.begin(), given.end());
}

Error usage_error(const CLI::App& app, std::string message) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::vector<std::string> unknown = app.remaining(true);
  if (!unknown.empty()) {
    const char* kind = unknown[0].starts_with('-')
                           ? "unknown option"
                           : (chosen.empty() ? "unknown command" : "surplus argument");
    message = fmt::format("{} {}", kind, in_quotes(unknown[0]));
  } else if (chosen.empty()) {
    message = "no command is given";
  }
  return {codes::bad_usage, std::move(message),
          fmt::format("see `lockstep {}--help`.", chosen.empty() ? "" : chosen[0]->get_name() + " ")};
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Runs data-parallel kernels, with the same bytes on every device.", "lockstep");
  app.set_version_flag("--version", "lockstep " LOCKSTEP_VERSION);
  app.require_subcommand(1);
  for (const Option& option : common_options) declare(app, option);
  for (const Command& command : commands) {
    CLI::App& subcommand = *app.add_subcommand(std::string(command.name), std::string(command.summary));
    // Declaring the options of all commands would take milliseconds.
    if (std::find(argv, argv + argc, command.name) == argv + argc) continue;
    for (const Option& option : command.options) declare(subcommand, option);
    for (const Option& option : common_options) declare(subcommand, option);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print_text(app.help());
    return status::success;
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return status::success;
  } catch (const CLI::ParseError& error) {
    throw usage_error(app, error.what());
  }

  const CLI::App& chosen = *app.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, chosen.get_name(), &Command::name);
  Options options;
  for (const Option& option : command.options) collect(chosen, option, options);
  for (const Option& option : common_options) {
    collect(app, option, options);
    collect(chosen, option, options);
  }
  options.threads();  // A bad count is refused even by a command that starts no thread.
  return command.run(options);
}

}  // namespace lockstep::cli
