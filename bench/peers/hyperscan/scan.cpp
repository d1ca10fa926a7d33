// Hyperscan in block mode, with the files shared out among the threads.
#include "../scan.h"

#include <hs/hs.h>

#include <memory>
#include <numeric>
#include <stdexcept>

namespace bench {
namespace {

using Database = std::unique_ptr<hs_database_t, decltype(&hs_free_database)>;

Database compile_patterns(const ScanCall& call) {
  std::vector<const char*> texts;
  std::vector<std::size_t> lengths;
  for (const std::string& pattern : call.patterns) {
    texts.push_back(pattern.c_str());
    lengths.push_back(pattern.size());
  }
  const auto count = static_cast<unsigned>(texts.size());
  const std::vector<unsigned> flags(count, call.are_literals ? 0 : HS_FLAG_MULTILINE);
  std::vector<unsigned> ids(count);
  std::iota(ids.begin(), ids.end(), 0);

  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  const hs_error_t status = call.are_literals
                                ? hs_compile_lit_multi(texts.data(), flags.data(), ids.data(), lengths.data(),
                                                       count, HS_MODE_BLOCK, nullptr, &database, &error)
                                : hs_compile_multi(texts.data(), flags.data(), ids.data(), count,
                                                   HS_MODE_BLOCK, nullptr, &database, &error);
  if (status != HS_SUCCESS)
    throw std::runtime_error("Hyperscan, on pattern " + std::to_string(error->expression) + ": " +
                             error->message);
  return {database, hs_free_database};
}

int count_end(unsigned pattern, unsigned long long /*start*/, unsigned long long /*end*/, unsigned /*flags*/,
              void* counts) {
  ++static_cast<std::uint64_t*>(counts)[pattern];
  return 0;
}

}  // namespace

extern "C" ScanPeer scan_files;

void scan_files(const ScanCall& call, const Timer& compile, const Timer& scan,
                std::vector<std::uint64_t>& counts) {
  Database database(nullptr, hs_free_database);
  compile([&] { database = compile_patterns(call); });
  scan([&] {
    counts.assign(call.patterns.size(), 0);
#pragma omp parallel num_threads(call.threads)
    {
      hs_scratch_t* scratch = nullptr;
      hs_alloc_scratch(database.get(), &scratch);
      std::vector<std::uint64_t> own(counts.size());
#pragma omp for schedule(dynamic, 4) nowait
      for (std::size_t file = 0; file < call.file_ends.size(); ++file) {
        const std::uint64_t start = file == 0 ? 0 : call.file_ends[file - 1];
        hs_scan(database.get(), call.text.data() + start, call.file_ends[file] - start, 0, scratch, count_end,
                own.data());
      }
      hs_free_scratch(scratch);
#pragma omp critical
      for (std::size_t i = 0; i < own.size(); ++i) counts[i] += own[i];
    }
  });
}

}  // namespace bench
