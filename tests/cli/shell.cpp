#include "cli/shell.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "support/files.h"

namespace lockstep::testing {

namespace fs = std::filesystem;

ShellTest::ShellTest() {
  fs::create_directory_symlink(fs::absolute("examples"), folder_.path() + "/examples");
}

Outcome ShellTest::sh(const std::string& command) const {
  const std::string programs = fs::read_symlink("/proc/self/exe").parent_path();
  const std::string source = fs::current_path();
  const std::string script =
      "export PATH=\"$1:$PATH\" SOURCE=\"$2\"; cd \"$3\" && exec </dev/null >.out 2>.err\n" + command;
  const pid_t child = fork();
  if (child == 0) {
    execl("/bin/sh", "sh", "-c", script.c_str(), "sh", programs.c_str(), source.c_str(),
          folder_.path().c_str(), nullptr);
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  EXPECT_EQ(wait4(child, &status, 0, &usage), child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"), read(".err"),
          static_cast<u64>(usage.ru_maxrss) * 1024};
}

std::string ShellTest::output_of(const std::string& command) const {
  const Outcome outcome = sh(command);
  EXPECT_EQ(outcome.status, 0) << command;
  EXPECT_EQ(outcome.err, "") << command;
  return outcome.out;
}

void ShellTest::expect_refusal(const std::string& command, const std::string& cause, int status) const {
  SCOPED_TRACE(command);
  const Outcome outcome = sh(command);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(cause));
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("\nFix: "));
  EXPECT_LT(outcome.err.size(), 2000);
}

void ShellTest::write(const std::string& name, std::string_view contents) const {
  write_file(folder_.path() + "/" + name, {bytes_of(contents)});
}

std::string ShellTest::read(const std::string& name) const { return read_file(folder_.path() + "/" + name); }

bool ShellTest::exists(const std::string& name) const { return fs::exists(folder_.path() + "/" + name); }

}  // namespace lockstep::testing
