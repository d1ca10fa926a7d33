// The files of `run --out`: one for each result.
#pragma once

#include "cli/resident_job.h"
#include "support/audience.h"

namespace lockstep::cli {

class ResultFiles {
 public:
  /// Throws if a result would replace an input, another result, or a file of another kind. Only an `inout`
  /// buffer may replace the file that it was read from. Changes nothing.
  ResultFiles(const Program& program, const Inputs& inputs, const Options& options);

  std::string path_of(std::string_view result) const;

  /// Makes the folder, and throws now what saving after a long launch would.
  void prepare() const;
  /// The files are no more readable than the inputs and the kernel's files.
  void save(std::span<const Result> results) const;

 private:
  std::string folder_;
  bool is_raw_;
  std::vector<std::string> paths_;
  std::map<std::string, std::vector<u64>> kept_shapes_;  ///< Of the files that are updated, by path.
  Audience audience_;
};

}  // namespace lockstep::cli
