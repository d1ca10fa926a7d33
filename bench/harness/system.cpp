#include "harness/system.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "harness/timing.h"

namespace bench {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(descriptor, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), size);
  return text;
}

}  // namespace

std::string beside_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

void* find_peer(const std::string& module, const std::string& entry) {
  void* library = dlopen(beside_program("lockstep-peer-" + module + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  void* function = dlsym(library, entry.c_str());
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function;
}

Finished run_program(std::vector<std::string> words, std::vector<std::string> settings) {
  for (char** setting = environ; *setting != nullptr; ++setting) settings.emplace_back(*setting);
  // A child's peak starts from its parent's, which this resets.
  std::ofstream("/proc/self/clear_refs") << "5";

  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

  Finished finished;
  int status = -1;
  rusage usage{};
  finished.seconds = seconds_of([&] {
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0].c_str(), &actions, nullptr, pointers_to(words).data(),
                                   pointers_to(settings).data());
    close(ends[1]);
    finished.output = read_to_end(ends[0]);
    if (error == 0) wait4(child, &status, 0, &usage);
  });
  close(ends[0]);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) throw std::runtime_error(words[0] + " is missing or failed");
  finished.peak_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
  return finished;
}

ScratchFolder::ScratchFolder() : folder_(std::filesystem::temp_directory_path() / "lockstep-bench-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::write(const std::string& name, std::string_view contents) const {
  if (!(std::ofstream(path(name), std::ios::binary) << contents << std::flush)) {
    throw std::runtime_error("could not write " + path(name));
  }
  return path(name);
}

}  // namespace bench
