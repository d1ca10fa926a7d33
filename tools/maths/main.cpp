// lockstep-maths: checks the maths functions against MPFR, and derives their exceptions.
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <chrono>
#include <cstring>
#include <fstream>

#include "accuracy.h"
#include "hardest.h"
#include "support/text.h"
#include "support/thread_pool.h"
#include "sweep.h"

namespace lockstep::maths {
namespace {

constexpr const char* usage = R"(Usage: lockstep-maths check [FUNCTION...] [OPTION...]
       lockstep-maths errors [FUNCTION...] [OPTION...]
       lockstep-maths exceptions

`check` compares the functions of one f32 (default: all) with the oracle on all 2^32 inputs, and exits with 1
if any is wrong.
  --device D      A device to check. May be repeated. Default: cpu
  --step N        Takes only every Nth magnitude
  --hardest FILE  Writes the inputs whose results lie nearest to a tie

`errors` prints the largest error of each of the other functions (default: all), and exits with 1 if one
reaches a unit in the last place, or if two devices differ.
  --device D      As above
  --count N       The random arguments of each function. Default: 200000

`exceptions` rewrites src/maths/f32/exceptions.lk from tools/maths/hardest.txt. Run it in the repository's root.
)";

struct Request {
  bool wants_help = false;
  std::vector<std::string> words;
  std::vector<std::string> devices;
  u32 step = 1;
  u32 count = 200'000;
  std::string hardest_file;
};

u32 parse_count(const std::string& option, const std::string& text) {
  u32 number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number == 0)
    throw std::invalid_argument(option + " takes a whole number from 1 to 4294967295, not " +
                                in_quotes(text));
  return number;
}

Request parse_request(int count, char** words) {
  constexpr std::array<option, 6> options = {{{"device", required_argument, nullptr, 'd'},
                                              {"step", required_argument, nullptr, 's'},
                                              {"count", required_argument, nullptr, 'c'},
                                              {"hardest", required_argument, nullptr, 'w'},
                                              {"help", no_argument, nullptr, 'h'}}};
  Request request;
  for (int letter = 0; (letter = getopt_long(count, words, "h", options.data(), nullptr)) != -1;) {
    if (letter == 'd') request.devices.emplace_back(optarg);
    if (letter == 's') request.step = parse_count("--step", optarg);
    if (letter == 'c') request.count = parse_count("--count", optarg);
    if (letter == 'w') request.hardest_file = optarg;
    if (letter == 'h') request.wants_help = true;
    if (letter == '?') throw std::invalid_argument("see `lockstep-maths --help`");
  }
  request.words.assign(words + optind, words + count);
  if (request.devices.empty()) request.devices = {"cpu"};
  return request;
}

std::ofstream create(const std::string& path) {
  std::ofstream file(path);
  if (!file) throw std::runtime_error("cannot write " + in_quotes(path));
  file.exceptions(std::ios::badbit);
  return file;
}

std::string shown(u32 bits) { return fmt::format("{:a} (0x{:08X})", f64{std::bit_cast<f32>(bits)}, bits); }

/// Returns whether all were right.
bool report(const Oracle& function, const SweepResult& result, const Worker& devices, double seconds) {
  fmt::print("{}: {} near ties, {} of them hard, {:.1f} s\n", function.name, result.near_ties,
             result.hardest.size(), seconds);
  bool is_right = true;
  for (std::size_t device = 0; device < devices.size(); ++device) {
    const Verdict& verdict = result.verdicts[device];
    fmt::print("  {}: {} wrong of {}\n", devices[device].name(), verdict.wrong, verdict.checked);
    for (const Mistake& mistake : verdict.mistakes)
      fmt::print("    {} gives {}, not {}\n", shown(mistake.input), shown(mistake.result),
                 shown(mistake.expected));
    is_right &= verdict.wrong == 0;
  }
  std::fflush(stdout);
  return is_right;
}

bool check(const Request& request) {
  std::vector<Oracle> functions;
  for (const std::string& name : std::span(request.words).subspan(1)) functions.push_back(oracle_of(name));
  if (functions.empty()) functions.assign(oracles().begin(), oracles().end());

  // Each thread opens the devices for itself, so that none waits for another's launch.
  std::vector<Worker> workers(available_threads());
  for (Worker& worker : workers) {
    for (const std::string& name : request.devices) worker.push_back(open_device(name, {.threads = 1}));
  }
  for (const std::string& name : request.devices)
    fmt::print("{} is {}\n", name, open_device(name).traits().description);

  std::ofstream hardest = create(request.hardest_file.empty() ? "/dev/null" : request.hardest_file);
  bool is_right = true;
  for (const Oracle& function : functions) {
    const auto start = std::chrono::steady_clock::now();
    const SweepResult result = sweep(function, fmt::format("{}(x)", function.name), workers, request.step);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    is_right &= report(function, result, workers[0], time.count());
    for (const u32 input : result.hardest) hardest << hardest_line(function, std::bit_cast<f32>(input));
    hardest.flush();
  }
  return is_right;
}

/// Returns whether the function is within its bound, and the same on all devices.
bool report_errors(const Function& function, Type type, std::span<const Device> devices, u32 count) {
  constexpr u32 most_at_once = 1 << 20;
  WorstError worst;
  std::string differing;
  for (u64 done = 0; done < count; done += most_at_once) {
    std::vector<Arguments> arguments =
        random_arguments(function, type, std::min<u64>(count - done, most_at_once), done);
    std::ranges::copy(edge_arguments(function, type), std::back_inserter(arguments));
    const std::vector<f64> results = results_on(devices[0], function, type, arguments);
    for (const Device& other : devices.subspan(1)) {
      const std::vector<f64> others = results_on(other, function, type, arguments);
      if (std::memcmp(results.data(), others.data(), results.size() * sizeof(f64)) != 0)
        differing = fmt::format("; {} differs", other.name());
    }
    worst = std::ranges::max(worst, worst_error(function, type, arguments, results), {}, &WorstError::units);
  }
  fmt::print("{}.{}: {}{}\n", function.name, name_of(type), worst.units > 0 ? worst.text() : "exact",
             differing);
  std::fflush(stdout);
  return worst.units < 1 && differing.empty();
}

bool errors(const Request& request) {
  const std::span<const std::string> names = std::span(request.words).subspan(1);
  for (const std::string& name : names) {
    if (function_named(name) == nullptr)
      throw std::invalid_argument("there is no maths function " + in_quotes(name));
  }
  std::vector<Device> devices;
  devices.reserve(request.devices.size());
  for (const std::string& name : request.devices) devices.push_back(open_device(name));
  bool is_right = true;
  for (const Function& function : functions()) {
    if (!names.empty() && std::ranges::count(names, function.name) == 0) continue;
    if (function.form != Form::Unary) is_right &= report_errors(function, Type::F32, devices, request.count);
    is_right &= report_errors(function, Type::F64, devices, request.count);
  }
  return is_right;
}

int run(const Request& request) {
  if (request.wants_help) {
    fmt::print("{}", usage);
    return 0;
  }
  if (!request.words.empty() && request.words[0] == "check") return check(request) ? 0 : 1;
  if (!request.words.empty() && request.words[0] == "errors") return errors(request) ? 0 : 1;
  if (request.words != std::vector<std::string>{"exceptions"}) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  const std::string text = derive_exceptions();
  create(exceptions_path) << text << std::flush;
  return 0;
}

}  // namespace
}  // namespace lockstep::maths

int main(int count, char** words) {
  try {
    return lockstep::maths::run(lockstep::maths::parse_request(count, words));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lockstep-maths: %s\n", error.what());
    return 2;
  }
}
