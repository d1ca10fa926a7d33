// Runs the registered workloads that the command line selects.
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <charconv>

#include "harness/workload.h"

namespace bench {
namespace {

constexpr const char* usage = R"(Usage: lockstep-bench [NAME]... [OPTION]...
Times the workloads whose names contain a NAME, or all of them. Run it in the repository's root.

  --device D        only on this device; may be repeated (default: reference, cpu, cuda, and vulkan on a GPU)
  --threads N       CPU threads, for Lockstep and its peers alike
  --peer NAME=PATH  where a peer that is built outside the project is
  --json            print one JSON object
  --list            print the workloads and their devices

The exit status is 1 if a workload failed or gave a wrong result. A missed target is not a failure.
)";

struct Workload {
  std::string name;
  std::vector<std::string> devices;
  std::function<void(const Run&)> measure;
};

std::vector<Workload>& workloads() {
  static std::vector<Workload> registered;
  return registered;
}

struct Options {
  std::vector<std::string> names;
  std::vector<std::string> devices;
  std::map<std::string, std::string> peer_paths;
  lockstep::DeviceOptions device;
  bool json = false;
  bool list = false;
  bool help = false;
};

/// Nothing if the arguments are malformed.
std::optional<Options> parse_options(int count, char** words) {
  constexpr std::array<option, 7> known = {{{"device", required_argument, nullptr, 'd'},
                                            {"threads", required_argument, nullptr, 't'},
                                            {"peer", required_argument, nullptr, 'p'},
                                            {"json", no_argument, nullptr, 'j'},
                                            {"list", no_argument, nullptr, 'l'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {}}};
  Options options;
  for (int letter = 0; (letter = getopt_long(count, words, "h", known.data(), nullptr)) != -1;) {
    const std::string value = optarg != nullptr ? optarg : "";
    const char* end = value.data() + value.size();
    const std::size_t equals = value.find('=');
    if (letter == '?' || (letter == 'p' && equals == std::string::npos)) return std::nullopt;
    if (letter == 't' && std::from_chars(value.data(), end, options.device.threads).ptr != end)
      return std::nullopt;
    if (letter == 'd') options.devices.push_back(value);
    if (letter == 'p') options.peer_paths[value.substr(0, equals)] = value.substr(equals + 1);
    options.json |= letter == 'j';
    options.list |= letter == 'l';
    options.help |= letter == 'h';
  }
  options.names.assign(words + optind, words + count);
  return options;
}

std::vector<const Workload*> select(const Options& options, const std::string& device) {
  std::vector<const Workload*> selected;
  for (const Workload& workload : workloads()) {
    const auto names_it = [&](const std::string& name) {
      return workload.name.find(name) != std::string::npos;
    };
    if (std::ranges::count(workload.devices, device.substr(0, device.find(':'))) != 0 &&
        (options.names.empty() || std::ranges::any_of(options.names, names_it))) {
      selected.push_back(&workload);
    }
  }
  return selected;
}

int measure(const Options& options) {
  const bool named_devices = !options.devices.empty();
  Table table(options.json);
  bool any_selected = false;
  for (const std::string& name :
       named_devices ? options.devices : std::vector<std::string>{"reference", "cpu", "cuda", "vulkan"}) {
    const std::vector<const Workload*> selected = select(options, name);
    if (selected.empty()) continue;
    any_selected = true;
    std::optional<Run> run;
    try {
      run.emplace(Run{lockstep::open_device(name, options.device), table, options.peer_paths});
    } catch (const lockstep::Error& error) {
      if (named_devices) table.add_failure("opening", name, error.message());
      if (!named_devices) table.add_missing_device(name, error.message());
      continue;
    }
    if (!named_devices && run->device.traits().is_software) {
      table.add_missing_device(name, "its driver is software; `--device vulkan` times it all the same");
      continue;
    }
    for (const Workload* workload : selected) {
      try {
        workload->measure(*run);
      } catch (const std::exception& error) {
        table.add_failure(workload->name, name, error.what());
      }
    }
  }
  if (any_selected) return table.finish() ? 0 : 1;
  fmt::print(stderr, "No workload has that name and device. `lockstep-bench --list` shows them.\n");
  return 2;
}

void list_workloads() {
  for (const Workload& workload : workloads()) {
    fmt::print("{:<32}", workload.name);
    for (const std::string& device : workload.devices) fmt::print(" {}", device);
    fmt::print("\n");
  }
}

}  // namespace

Registration::Registration(std::string name, std::vector<std::string> devices,
                           std::function<void(const Run&)> measure) {
  workloads().push_back({std::move(name), std::move(devices), std::move(measure)});
}

void require_correct(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what + " is wrong");
}

}  // namespace bench

int main(int count, char** words) try {
  const std::optional<bench::Options> options = bench::parse_options(count, words);
  if (!options || options->help) {
    std::fputs(bench::usage, options ? stdout : stderr);
    return options ? 0 : 2;
  }
  if (!options->list) return bench::measure(*options);
  bench::list_workloads();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
