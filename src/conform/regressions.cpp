#include "conform/regressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "conform/codes.h"
#include "conform/records.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

namespace fs = std::filesystem;

constexpr u64 most_entry_bytes = u64{256} << 20;

std::string file_name_of(const Failure& failure) {
  std::string stem = failure.op.substr(0, 80);
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
  Tally hash;
  hash.witness(fmt::format("{} {} {} {} {} {}", failure.op, failure.version, failure.workgroup,
                           failure.constant_inputs, failure.law, failure.variant),
               failure.inputs, failure.program);
  return fmt::format("{}-{:08x}.lk", stem, static_cast<u32>(hash.digest[0]));
}

}  // namespace

void save_failure(const std::string& folder, Failure& failure, std::vector<std::string>& warnings) {
  const std::string path = fs::path(folder) / file_name_of(failure);
  std::error_code ignored;  // Writing the file names the cause.
  fs::create_directories(folder, ignored);
  try {
    write_file(path, {bytes_of(entry_text(failure))});
    failure.path = path;
  } catch (const Error& error) {
    warnings.push_back(fmt::format("{} is not saved: {}", in_quotes(failure.op), error.message()));
  }
}

std::vector<std::string> saved_paths(const std::string& folder, std::vector<std::string>& warnings) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().extension() == ".lk") paths.push_back(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    warnings.push_back(
        fmt::format("cannot list the regression folder {}: {}", in_quotes(folder), error.message()));
  }
  std::ranges::sort(paths);
  return paths;
}

Failure load_failure(const std::string& path) { return parse_entry(read_file(path, most_entry_bytes), path); }

void require_version(const Failure& saved, u32 version) {
  if (saved.version == version) return;
  throw Error(codes::bad_saved_case,
              fmt::format("the failure is of version {} of {}, which is now at version {}", saved.version,
                          in_quotes(saved.op), version),
              "delete the file: the right answers have changed since.");
}

void replay_failure(const Context& context, const Failure& saved, Tally& tally) {
  const Spec* spec = context.suite.find(saved.op);
  const auto chain = std::ranges::find(context.suite.chains(), saved.op, &Chain::id);
  Tally own;
  if (!saved.variant.empty()) {
    recheck_program(context, saved, own);
  } else if (spec != nullptr) {
    require_version(saved, spec->version);
    (spec->is_elementwise ? recheck_elementwise : recheck_kernel)(context, *spec, saved, own);
  } else if (chain != context.suite.chains().end()) {
    recheck_chain(context, *chain, saved, own);
  } else {
    throw Error(codes::bad_saved_case, "the suite has no spec or chain " + in_quotes(saved.op),
                "replay it with the program that added that spec.");
  }
  for (Finding& finding : own.findings) {
    finding.failure.path = saved.path;
    finding.trial.reset();
  }
  tally.merge(
      {.replayed = own.fault_count() == 0 ? 1U : 0U, .findings = own.findings, .refused = own.refused});
}

}  // namespace lockstep::conform
