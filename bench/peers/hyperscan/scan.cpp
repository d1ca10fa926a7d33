// Hyperscan in block mode, with the files shared out among the threads.
#include "../scan.h"

#include <hs/hs.h>
#include <omp.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <tuple>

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

/// A thread's ends, file after file.
struct alignas(64) Listed {
  std::vector<End> ends;
  std::vector<std::size_t> files;
};

// Hyperscan gives ends nearly in order, so each has at most a few places to go.
int list_end(unsigned pattern, unsigned long long /*start*/, unsigned long long end, unsigned /*flags*/,
             void* context) {
  auto& [ends, files] = *static_cast<Listed*>(context);
  ends.push_back({files.back(), end, pattern});
  const auto key = [](const End& one) { return std::tie(one.file, one.end, one.pattern); };
  for (std::size_t i = ends.size() - 1; i > 0 && key(ends[i]) < key(ends[i - 1]); --i)
    std::swap(ends[i], ends[i - 1]);
  return 0;
}

class Scanner {
 public:
  Scanner(const ScanCall& call, const Database& database) : call_(call), database_(database.get()) {
    hs_alloc_scratch(database_, &scratch_);
  }
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner() { hs_free_scratch(scratch_); }

  void scan(std::size_t file, match_event_handler on_end, void* context) const {
    const std::uint64_t start = file == 0 ? 0 : call_.file_ends[file - 1];
    hs_scan(database_, call_.text.data() + start, call_.file_ends[file] - start, 0, scratch_, on_end,
            context);
  }

 private:
  const ScanCall& call_;
  const hs_database_t* database_;
  hs_scratch_t* scratch_ = nullptr;
};

void count_ends(const ScanCall& call, const Database& database, std::vector<std::uint64_t>& counts) {
  counts.assign(call.patterns.size(), 0);
#pragma omp parallel num_threads(call.threads)
  {
    const Scanner scanner(call, database);
    std::vector<std::uint64_t> own(counts.size());
#pragma omp for schedule(dynamic, 4) nowait
    for (std::size_t file = 0; file < call.file_ends.size(); ++file)
      scanner.scan(file, count_end, own.data());
#pragma omp critical
    for (std::size_t i = 0; i < own.size(); ++i) counts[i] += own[i];
  }
}

void list_ends(const ScanCall& call, const Database& database, std::vector<Listed>& threads,
               std::vector<End>& ends) {
  std::vector<std::size_t> offsets(call.file_ends.size() + 1);
#pragma omp parallel num_threads(call.threads)
  {
    const Scanner scanner(call, database);
    Listed& own = threads[omp_get_thread_num()];
    own.ends.clear();
    own.files.clear();
#pragma omp for schedule(monotonic : dynamic, 4)
    for (std::size_t file = 0; file < call.file_ends.size(); ++file) {
      const std::size_t before = own.ends.size();
      own.files.push_back(file);
      scanner.scan(file, list_end, &own);
      offsets[file + 1] = own.ends.size() - before;
    }
#pragma omp single
    {
      std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
      ends.resize(offsets.back());
    }
    const End* from = own.ends.data();
    for (const std::size_t file : own.files) {
      std::copy_n(from, offsets[file + 1] - offsets[file], ends.data() + offsets[file]);
      from += offsets[file + 1] - offsets[file];
    }
  }
}

}  // namespace

extern "C" ScanPeer scan_files;

void scan_files(const ScanCall& call, const Timer& compile, const Timer& count, const Timer& list,
                ScanResults& results) {
  Database database(nullptr, hs_free_database);
  compile([&] { database = compile_patterns(call); });
  count([&] { count_ends(call, database, results.counts); });
  std::vector<Listed> threads(call.threads);
  list([&] { list_ends(call, database, threads, results.ends); });
}

}  // namespace bench
