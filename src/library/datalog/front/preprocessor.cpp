// The preprocessor is another process, as it is for Soufflé, so that nothing in it can harm the caller's.
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "library/datalog/front/sources.h"
#include "runtime/interruption.h"
#include "support/files.h"

namespace lockstep::datalog {
namespace {

bool needs_preprocessor(std::string_view source) {
  for (std::size_t at = source.find('#'); at != std::string_view::npos; at = source.find('#', at + 1)) {
    const std::size_t before = at == 0 ? std::string_view::npos : source.find_last_not_of(" \t", at - 1);
    if (before == std::string_view::npos || source[before] == '\n') return true;
  }
  const auto has = [&](std::string_view macro) { return source.find(macro) != std::string_view::npos; };
  return has("__FILE__") || has("__LINE__") || has("RAM_DOMAIN_SIZE");
}

/// A file in memory. Unlike a pipe, it never makes one side wait for the other.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {}) : file_(memfd_create("datalog", MFD_CLOEXEC)) {
    if (!file_.is_open() || pwrite(file_.get(), contents.data(), contents.size(), 0) != std::ssize(contents))
      throw std::bad_alloc();
  }

  int descriptor() const { return file_.get(); }
  std::string contents() const {
    std::string text(static_cast<std::size_t>(lseek(file_.get(), 0, SEEK_END)), '\0');
    if (pread(file_.get(), text.data(), text.size(), 0) != std::ssize(text)) throw std::bad_alloc();
    return text;
  }

 private:
  FileDescriptor file_;
};

int wait_for(pid_t child) {
  int status = 0;
  try {
    while (waitpid(child, &status, WNOHANG) == 0) {
      runtime::Interruption::poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  } catch (...) {
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    throw;
  }
  return status;
}

/// Gives the status, or nothing if the program cannot be started. `files` become its standard streams.
std::optional<int> run(std::vector<std::string> command, const std::array<int, 3>& files) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream)
    posix_spawn_file_actions_adddup2(&actions, files[stream], stream);
  pid_t child = 0;
  const int fault = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return fault == 0 ? std::optional(wait_for(child)) : std::nullopt;
}

std::string first_error(const std::string& report, const std::string& file) {
  const std::size_t word = report.find("error");
  const std::size_t begin = word == std::string::npos ? 0 : report.rfind('\n', word) + 1;
  constexpr std::string_view stream = "<stdin>";
  std::string line = report.substr(begin, report.find('\n', begin) - begin);
  if (line.starts_with(stream)) line.replace(0, stream.size(), file);
  return line;
}

}  // namespace

std::string preprocess(std::string source, const SourceOptions& options) {
  if (!options.may_include || (options.macros.empty() && !needs_preprocessor(source))) return source;
  const std::size_t slash = options.file_name.rfind('/');
  std::vector<std::string> flags = {
      "-D__SOUFFLE__", fmt::format("-DRAM_DOMAIN_SIZE={}", options.word_bits),
      "-I" + (slash == std::string::npos ? "." : options.file_name.substr(0, slash + 1))};
  for (const std::string& folder : options.include_folders)
    flags.push_back("-I" + (folder.empty() ? "." : folder));
  for (const std::string& macro : options.macros) {
    if (!macro.empty()) flags.push_back("-D" + macro);
  }
  std::string name;
  for (const char letter : options.file_name.empty() ? "<source>" : options.file_name)
    name += letter == '"' || letter == '\\' || letter == '\n' ? '_' : letter;

  using Command = std::vector<std::string>;
  for (Command command : {Command{"mcpp", "-e", "utf8", "-W0", "-N", "-I-"},
                          Command{"cpp", "-x", "c", "-undef", "-nostdinc", "-w"}}) {
    command.insert(command.end(), flags.begin(), flags.end());
    // mcpp passes a file's name on only where the line numbers jump.
    const MemoryFile input(fmt::format("#line 100\n#line 1 \"{}\"\n{}\n", name, source));
    const MemoryFile output;
    const MemoryFile report;
    const std::optional<int> status =
        run(command, {input.descriptor(), output.descriptor(), report.descriptor()});
    if (!status) continue;
    if (*status == 0) return output.contents();
    throw Error(codes::datalog_preprocessor,
                fmt::format("`{}` says: {}", command[0], first_error(report.contents(), name)),
                "mend that line. If an included file is not found, name its folder with `-I`.");
  }
  throw Error(codes::datalog_preprocessor,
              "the program needs a C preprocessor, and there is no `mcpp` or `cpp`",
              "install one, as with `apt install mcpp`; or use `.include` in place of `#include`.",
              {.file = options.file_name});
}

}  // namespace lockstep::datalog
