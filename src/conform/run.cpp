// Cuts a run into jobs, shares them among shards and threads, and gathers what they find in a fixed order.
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <mutex>

#include "conform/checks/checks.h"
#include "conform/codes.h"
#include "conform/laws.h"
#include "conform/regressions.h"
#include "runtime/uncached.h"
#include "support/float_mode.h"
#include "support/host_memory.h"
#include "support/stopwatch.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace lockstep::conform {
namespace {

constexpr u32 quick_programs = 250;
constexpr u32 full_programs = 5000;
constexpr u32 most_programs = 1'000'000;
constexpr std::size_t specs_in_a_job = 16;

struct Job {
  std::vector<std::string> ops;  ///< The specs or the chain of which it runs every case.
  std::function<void(Tally&)> run;
};

std::vector<std::string> split_globs(std::string_view list) {
  std::vector<std::string> globs;
  while (!list.empty()) {
    const std::size_t comma = std::min(list.find(','), list.size());
    std::string glob(list.substr(0, comma));
    std::erase(glob, ' ');
    if (!glob.empty()) globs.push_back(std::move(glob));
    list.remove_prefix(std::min(comma + 1, list.size()));
  }
  return globs;
}

bool matches(const std::string& glob, const std::string& id) {
  return glob == id || fnmatch(glob.c_str(), id.c_str(), FNM_CASEFOLD) == 0;
}

u32 program_count(const Options& options) {
  const u32 of_level = options.level == Options::Level::Full ? full_programs : quick_programs;
  return options.programs.value_or(options.ops == "*" ? of_level : 0);
}

void check_options(const Options& options) {
  const auto require = [](bool holds, const std::string& problem, const char* fix) {
    if (!holds) throw Error(codes::bad_suite_options, problem, fix);
  };
  require(options.shard >= 1 && options.shard <= options.shard_count,
          fmt::format("there is no shard {} of {}", options.shard, options.shard_count),
          "count shards from 1, as in 1/4.");
  require(program_count(options) <= most_programs && options.first_program <= ~0U - most_programs,
          fmt::format("a run cannot have {} programs from number {}", program_count(options),
                      options.first_program),
          "run at most 1,000,000 at a time, and more with other seeds.");
  require(options.max_failures > 0 && options.reference_budget.count() > 0,
          "the most failures, or the reference's time budget, is 0", "make both positive.");
}

/// Calls `body` on every index below `count`, in about that order, on threads that are set up for checks.
/// Jobs differ too much in length for chunks.
void for_each_index(std::size_t count, u32 threads, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const DefaultFloatMode float_mode;
    const runtime::Uncached uncached;
    for (std::size_t index = next++; index < count; index = next++) body(index);
  };
  std::vector<std::future<void>> workers;
  for (u32 i = 0; i < std::min<u64>(threads == 0 ? available_threads() : threads, count); ++i) {
    workers.push_back(std::async(std::launch::async, work));
  }
  for (std::future<void>& worker : workers) worker.get();
}

class Run {
 public:
  Run(const Suite& suite, const Device& device, const Options& options)
      : context_{suite, options, device, open_device("reference", {.threads = 1})}, options_(options) {}

  void replay(const std::string& path) {
    for_each_index(1, 1, [&](std::size_t) { replay_failure(context_, load_failure(path), tally_); });
  }

  void check_all() {
    const std::vector<Job> saved = own_share(saved_jobs());
    const std::vector<Job> fresh = own_share(fresh_jobs());
    total_ = saved.size() + fresh.size();
    run_jobs(saved);
    run_jobs(fresh);
    if (done_ < total_)
      tally_.warnings.push_back(fmt::format("the run stopped early, after {} failures", failures_.load()));
    save_and_shrink();
  }

  Report report() {
    const Traits& traits = context_.device.traits();
    Report report{.device = traits.name,
                  .description = traits.description,
                  .driver = traits.driver,
                  .options = options_,
                  .cases = tally_.cases,
                  .programs = tally_.programs,
                  .replayed = tally_.replayed,
                  .passed_ops = std::move(tally_.passed_ops),
                  .refused = std::move(tally_.refused),
                  .warnings = std::move(tally_.warnings),
                  .digest = fmt::format("{:016x}{:016x}", tally_.digest[0], tally_.digest[1]),
                  .seconds = stopwatch_.seconds()};
    for (Finding& finding : tally_.findings) report.failures.push_back(std::move(finding.failure));
    return report;
  }

 private:
  bool is_chosen(const std::string& id) const {
    return std::ranges::any_of(globs_, [&](const std::string& glob) { return matches(glob, id); });
  }

  /// A mistyped glob among others would otherwise pass for a checked op.
  void warn_of_idle_globs() {
    for (const std::string& glob : globs_) {
      const auto is_match = [&](const auto& entry) { return matches(glob, entry.id); };
      if (std::ranges::none_of(context_.suite.specs(), is_match) &&
          std::ranges::none_of(context_.suite.chains(), is_match))
        tally_.warnings.push_back("no op matches " + in_quotes(glob));
    }
  }

  std::vector<Job> own_share(std::vector<Job> jobs) const {
    std::vector<Job> share;
    for (std::size_t i = options_.shard - 1; i < jobs.size(); i += options_.shard_count)
      share.push_back(std::move(jobs[i]));
    return share;
  }

  std::vector<Job> saved_jobs() {
    std::vector<Job> jobs;
    if (options_.regression_folder.empty()) return jobs;
    for (const std::string& path : saved_paths(options_.regression_folder, tally_.warnings)) {
      jobs.push_back({{}, [this, path](Tally& tally) {
                        try {
                          const Failure saved = load_failure(path);
                          const bool is_random = saved.generator == "program";
                          if (is_random ? program_count(options_) > 0 : is_chosen(saved.op))
                            replay_failure(context_, saved, tally);
                        } catch (const Error& error) {
                          if (is_host_exhausted(error)) throw;
                          tally.warnings.push_back(
                              fmt::format("{} is set aside: {}", in_quotes(path), error.message()));
                        }
                      }});
    }
    return jobs;
  }

  /// The longest come first.
  std::vector<Job> fresh_jobs() {
    std::vector<const Spec*> elementwise;
    std::vector<const Spec*> kernels;
    for (const Spec& spec : context_.suite.specs()) {
      if (!is_chosen(spec.id)) continue;
      (spec.is_elementwise ? elementwise : kernels).push_back(&spec);
      for (const Law& law : spec.laws) law_spec(context_.suite, spec, law);  // Throws before anything runs.
    }

    std::vector<Job> jobs;
    for (std::size_t first = 0; first < elementwise.size(); first += specs_in_a_job) {
      const std::span part =
          std::span(elementwise).subspan(first, std::min(specs_in_a_job, elementwise.size() - first));
      Job& job = jobs.emplace_back();
      for (const Spec* spec : part) job.ops.push_back(spec->id);
      job.run = [this, specs = std::vector(part.begin(), part.end())](Tally& tally) {
        check_elementwise(context_, specs, tally);
      };
    }
    for (const Spec* spec : kernels) {
      jobs.push_back({{spec->id}, [this, spec](Tally& tally) { check_kernel(context_, *spec, tally); }});
    }
    for (const Chain& chain : context_.suite.chains()) {
      if (!is_chosen(chain.id)) continue;
      jobs.push_back({{chain.id}, [this, &chain](Tally& tally) { check_chain(context_, chain, tally); }});
    }
    warn_of_idle_globs();
    for (u32 i = 0; i < program_count(options_); ++i) {
      jobs.push_back({{}, [this, i](Tally& tally) {
                        check_random_program(context_, options_.first_program + i, tally);
                      }});
    }
    return jobs;
  }

  void run_jobs(const std::vector<Job>& jobs) {
    std::vector<Tally> tallies(jobs.size());

    for_each_index(jobs.size(), options_.threads, [&](std::size_t index) {
      if (failures_ >= options_.max_failures) return;
      Tally& tally = tallies[index];
      jobs[index].run(tally);
      for (const std::string& op : jobs[index].ops) {
        if (!tally.has_fault(op)) tally.passed_ops.push_back(op);
      }
      failures_ += tally.findings.size();
      const std::lock_guard lock(mutex_);
      count_done();
    });
    for (Tally& tally : tallies) tally_.merge(std::move(tally));
  }

  void save(Failure& failure) {
    const bool has_case = failure.workgroup > 0;
    if (has_case && !options_.regression_folder.empty())
      save_failure(options_.regression_folder, failure, tally_.warnings);
  }

  /// Saving comes first, since a faulty device may crash or hang on what shrinking gives it.
  void save_and_shrink() {
    std::vector<Finding*> programs;
    for (Finding& finding : tally_.findings) {
      if (finding.failure.path.empty()) save(finding.failure);
      if (finding.trial) programs.push_back(&finding);
    }
    // The smallest programs shrink soonest.
    std::ranges::stable_sort(programs, {},
                             [](const Finding* finding) { return finding->trial->program.row_count(); });
    programs.resize(std::min<std::size_t>(programs.size(), options_.max_shrunk));
    total_ = done_ + programs.size();
    if (options_.progress) options_.progress(done_, total_);
    for_each_index(programs.size(), options_.threads, [&](std::size_t index) {
      Failure& failure = programs[index]->failure;
      const std::string unshrunk = failure.path;
      shrink_finding(context_, *programs[index]);
      const std::lock_guard lock(mutex_);
      if (!unshrunk.empty()) save(failure);
      if (failure.path != unshrunk) std::remove(unshrunk.c_str());
      count_done();
    });
  }

  void count_done() {
    ++done_;
    if (options_.progress) options_.progress(done_, total_);
  }

  std::mutex mutex_;  ///< For progress and warnings.
  Stopwatch stopwatch_;
  Context context_;
  const Options& options_;
  std::vector<std::string> globs_ = split_globs(options_.ops);
  Tally tally_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::atomic<std::size_t> failures_ = 0;
};

}  // namespace

Report Suite::run(const Device& device, const Options& options) const {
  check_options(options);
  Run run(*this, device, options);
  run.check_all();
  return run.report();
}

Report Suite::replay(const Device& device, const std::string& path) const {
  const Options options;
  Run run(*this, device, options);
  run.replay(path);
  return run.report();
}

}  // namespace lockstep::conform
