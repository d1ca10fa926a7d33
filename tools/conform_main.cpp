// `lockstep conform --device cpu` without the rest of the command, so that a cross build is much shorter.
#include <lockstep/conform.h>

#include <cstdio>
#include <stdexcept>

namespace {

using lockstep::conform::Options;

Options read_options(std::span<char*> words) {
  Options options;
  options.reference_budget *= 100;  // Unoptimized and emulated, a reference is that much slower.
  for (; !words.empty(); words = words.subspan(2)) {
    const std::string name = words[0];
    if (words.size() == 1) throw std::invalid_argument(name + " has no value");
    const std::string value = words[1];
    if (name == "--level") {
      options.level = value == "full" ? Options::Level::Full : Options::Level::Quick;
    } else if (name == "--seed") {
      options.seed = std::stoull(value);
    } else if (name == "--op") {
      options.ops = value;
    } else if (name == "--programs") {
      options.programs = std::stoul(value);
    } else if (name == "--shard") {
      options.shard = std::stoul(value);
      options.shard_count = std::stoul(value.substr(value.find('/') + 1));
    } else {
      throw std::invalid_argument("the options are --level, --seed, --op, --programs and --shard");
    }
  }
  return options;
}

}  // namespace

int main(int count, char** words) try {
  const Options options = read_options({words + 1, words + count});
  const auto report = lockstep::conform::Suite::standard().run(lockstep::open_device("cpu"), options);
  std::fputs(report.to_text().c_str(), stdout);
  return report.passed() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
