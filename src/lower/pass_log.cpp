#include "lower/pass_log.h"

#include <fmt/core.h>

#include <ctime>

#include "support/environment.h"

namespace lockstep::lower {
namespace {

double cpu_seconds_of_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

PassLog::PassLog() : verifies_(is_switched_on("LOCKSTEP_VERIFY_PASSES")) {}

void PassLog::after_codegen(std::string_view code) const {
  if (observer_) observer_(last_pass, [&] { return std::string(code); });
}

void PassLog::refuse(std::string_view pass, const Fault& fault) {
  if (fault) throw InternalError(fmt::format("the code is broken after the pass `{}`: {}", pass, *fault));
}

std::vector<std::string_view> pass_names(const PassList& passes) {
  std::vector<std::string_view> names;
  for (const PassTime& time : time_passes(passes, Program(ProgramData{}))) names.push_back(time.pass);
  return names;
}

std::string dump_after(std::string_view pass, const PassList& passes, const Program& program) {
  // Thrown to leave the pass list, since a later pass may be the one that is slow or fails.
  struct Reached : std::exception {};
  std::string text;
  const auto stop_there = [&](std::string_view finished, const PassLog::Dump& dump) {
    if (finished != pass) return;
    text = dump();
    throw Reached();
  };
  try {
    passes(program, PassLog(stop_there, true));
  } catch (const Reached&) {
    return text;
  }
  throw InternalError(fmt::format("no pass is called `{}`", pass));
}

std::vector<PassTime> time_passes(const PassList& passes, const Program& program) {
  std::vector<PassTime> times;
  double start = cpu_seconds_of_thread();
  const auto note_time = [&](std::string_view pass, const PassLog::Dump& /*dump*/) {
    const double end = cpu_seconds_of_thread();
    times.push_back({pass, end - start});
    start = end;
  };
  passes(program, PassLog(note_time, false));
  return times;
}

}  // namespace lockstep::lower
