// What `scan` prints: rows, counts, JSON or SARIF.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "cli/scan_sarif.h"

namespace lockstep::cli {

/// The reading thread adds to them while the scanning thread looks them up.
class FileNames {
 public:
  void add(const std::string& path, u64 first_needed) {
    const std::scoped_lock lock(mutex_);
    names_.push_back(path);
    for (; first_ < first_needed; ++first_) names_.pop_front();
  }

  const std::string& operator[](u64 file) {
    const std::scoped_lock lock(mutex_);
    return names_[file - first_];
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> names_;
  u64 first_ = 0;
};

struct ScanTotals {
  u64 files = 0;
  u64 skipped = 0;                    ///< The files and folders that the rules leave out.
  std::vector<std::string> failures;  ///< A message for each path that could not be read.
  std::vector<std::string> warnings;  ///< Why a scan without results may not be a clean one.
  std::vector<match::PatternCost> costs;
  std::string device;  ///< Empty if nothing was scanned.
  double compile_seconds = 0;
  double scan_seconds = 0;
};

class ScanReport {
 public:
  ScanReport(const Options& options, const ScanSubjects& subjects, FileNames& names);

  /// It asks for the kind of result that the options choose.
  match::Receiver receiver();
  void add(const match::Detection& found);

  u64 count() const;
  bool has_reader() const { return has_reader_; }

  /// Hands the rows so far to the reader. The receiver must not be running.
  void flush();
  void finish(const ScanTotals& totals);

 private:
  void tally(u32 pattern);
  void begin_row(u64 file, u32 pattern);
  void put(std::string_view before, u64 number);
  void put_printable(std::string_view text, std::string_view colour = {});
  void put_text(const match::Excerpt& found);
  void put_fields(const match::Excerpt& found);
  void put_label(u32 pattern);
  void end_row(u32 pattern);
  void add(const match::Match& match);
  void add(const match::Occurrence& found);
  void add(const match::Excerpt& found);

  const Options& options_;
  const ScanSubjects& subjects_;
  FileNames& names_;
  bool has_colour_;
  bool shows_line_;
  std::optional<SarifPrinter> sarif_;
  std::set<match::Occurrence> occurrences_;  ///< Of rules, in the latest file.
  std::optional<JsonPrinter> json_;
  std::string row_;
  std::optional<u64> row_file_;
  std::size_t file_bytes_ = 0;  ///< Of the row.
  std::vector<u64> counts_;
  std::atomic<bool> has_reader_ = true;
};

}  // namespace lockstep::cli
