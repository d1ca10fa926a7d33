// The conformance suite, as `lockstep conform` runs it. docs/conformance.md is its manual.
#pragma once

#include <lockstep/device.h>
#include <lockstep/spec.h>

#include <chrono>

namespace lockstep::conform {

/// Changes whenever the same options would give other cases, and so another digest.
inline constexpr u32 suite_version = 2;

struct Options {
  enum class Level : u8 { Quick, Full };

  Level level = Level::Quick;
  u64 seed = 1;
  /// Runs only the specs and chains whose ids match one of these globs, which commas separate. Empty runs
  /// none.
  std::string ops = "*";
  /// How many random programs. By default the level's number, or none if `ops` selects only some specs.
  std::optional<u32> programs;
  u32 first_program = 0;
  /// Runs share `shard` of `shard_count`, counted from 1.
  u32 shard = 1;
  u32 shard_count = 1;

  u32 threads = 0;                                      ///< 0 takes one for each core.
  u32 max_failures = 50;                                ///< The run stops soon after it has this many.
  u32 max_shrunk = 4;                                   ///< How many of the failing programs are shrunk.
  std::chrono::milliseconds reference_budget{30'000};   ///< For one call of a spec's reference.
  std::chrono::milliseconds shrinking_budget{120'000};  ///< For one program.

  /// Its entries are replayed first, and new failures are saved there. Empty: neither.
  std::string regression_folder;
  /// If set, each random program is kept there while it runs, so that a crash or a hang leaves it behind.
  std::string running_folder;
  /// Called from any thread, one call at a time.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

struct Failure {
  std::string op;  ///< The id of a spec or chain, or `program.N`.
  u32 version = 0;
  std::string generator;
  std::string label;
  u32 workgroup = 0;
  std::string message;

  ValueList inputs;
  ValueList expected;
  ValueList actual;

  u32 constant_inputs = 0;  ///< Bit i is set if input i was a constant in the kernel.
  u32 copies = 1;           ///< How many invocations must run the case side by side for it to fail.
  bool misaligned = false;  ///< Each buffer began one element past a 64-byte boundary.

  std::string law;  ///< The law that broke, if any. `actual` is then its left side, and `expected` its right.
  /// Set if `inputs` are those of `program`, whose results on the interpreter are `expected`: how it was
  /// compiled.
  std::string variant;

  std::string program;  ///< As `.lk`, if there is one.
  std::string path;     ///< Where it is saved, if it is.
};

/// A program that the device declined to run. It is no failure, and no pass.
struct Refusal {
  std::string op;
  std::string message;
};

struct Report {
  std::string device;
  std::string description;
  std::string driver;
  Options options;

  /// What gave the right answer. `cases` counts those of specs, laws and chain steps.
  u64 cases = 0;
  u64 programs = 0;
  u64 replayed = 0;
  std::vector<std::string> passed_ops;  ///< The specs and chains of which every case passed.

  std::vector<Failure> failures;
  std::vector<Refusal> refused;
  std::vector<std::string> warnings;  ///< About the regression folder, and about stopping early.

  /// 32 hex digits over every result of the device. The digests of a run's shards xor to the whole run's.
  std::string digest;
  double seconds = 0;

  /// Nothing failed, and something ran.
  bool passed() const { return failures.empty() && cases + programs + replayed > 0; }

  std::string to_text() const;
  std::string to_json() const;
  std::string to_junit() const;
};

class Suite {
 public:
  /// The specs of every op and type of the language, and some chains. `Suite()` has none.
  static Suite standard();

  /// Throws `Error` if the spec contradicts itself or its id is taken.
  void add(Spec spec);
  /// The steps must have been added already.
  void add(Chain chain);

  std::span<const Spec> specs() const { return specs_; }
  std::span<const Chain> chains() const { return chains_; }
  const Spec* find(std::string_view id) const;

  /// Throws only for bad options: whatever goes wrong on the device is in the report.
  Report run(const Device& device, const Options& options = {}) const;
  /// Runs one saved failure again. Throws `Error` if the file is not one that this suite can run.
  Report replay(const Device& device, const std::string& path) const;

 private:
  std::vector<Spec> specs_;
  std::vector<Chain> chains_;
};

}  // namespace lockstep::conform
