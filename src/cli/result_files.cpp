#include "cli/result_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "cli/codes.h"
#include "formats/array_file.h"
#include "formats/npy.h"
#include "ir/program_data.h"
#include "support/codes.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

void require_file_name(const Program& program, const Symbol& result) {
  if (result.name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos) return;
  throw Error(codes::bad_result_name,
              fmt::format("the result {} cannot be a file's name", in_quotes(result.name)),
              "give the parameter a name without `/`.", program.locate(result.position));
}

void require_separate(const std::string& first, const std::string& second) {
  if (!is_same_file(first, second)) return;
  throw Error(codes::protected_file,
              fmt::format("the results {} and {} are links to one file", in_quotes(first), in_quotes(second)),
              "remove one of the links, or give `--out` another folder.");
}

}  // namespace

ResultFiles::ResultFiles(const Program& program, const Inputs& inputs, const Options& options)
    : folder_(options.text("--out")),
      is_raw_(options.has("--raw")),
      audience_(Audience::of_file(options.text(file_option.name))) {
  for (const SourceFile& source : program.data().files) {
    // Imports count too. Text that came from no file has a name all the same.
    if (source.text && access(source.name.c_str(), F_OK) == 0)
      audience_.limit_to(Audience::of_file(source.name));
  }
  for (const auto& [parameter, input] : inputs.paths()) audience_.limit_to(Audience::of_file(input));
  for (u32 index = 0; index < program.parameters().size(); ++index) {
    const Symbol& result = program.parameters()[index];
    if (!result.is_result()) continue;
    require_file_name(program, result);
    const std::string path = path_of(result.name);
    require_distinct(path, options.text(file_option.name));
    for (const auto& [parameter, input] : inputs.paths()) {
      if (parameter != index) require_distinct(path, input);
    }
    for (const std::string& earlier : paths_) require_separate(earlier, path);
    formats::require_replaceable_by_array(path);
    if (inputs.flattened_shapes().contains(index) && is_same_file(path, inputs.paths().at(index)))
      kept_shapes_[path] = inputs.flattened_shapes().at(index);
    paths_.push_back(path);
  }
}

std::string ResultFiles::path_of(std::string_view result) const {
  return std::filesystem::path(folder_) / fmt::format("{}.{}", result, is_raw_ ? "bin" : "npy");
}

void ResultFiles::prepare() const {
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  if (!failure && access(folder_.c_str(), W_OK | X_OK) != 0) failure.assign(errno, std::generic_category());
  if (failure) {
    throw Error(codes::unwritable_file,
                fmt::format("cannot write to the folder {}: {}", in_quotes(folder_), failure.message()),
                "give `--out` a folder that you may write to; it is made if it is missing.");
  }
  for (const std::string& path : paths_) require_writable(path);
}

// All are on the disk before any is published, so that a full disk does not mix new results with old ones.
void ResultFiles::save(std::span<const Result> results) const {
  std::deque<NewFile> files;
  for (const Result& result : results) {
    NewFile& file = files.emplace_back(path_of(result.name), audience_);
    const std::vector<u32> extents = result.all_extents();
    const auto kept = kept_shapes_.find(path_of(result.name));
    const std::vector<u64> shape =
        kept != kept_shapes_.end() ? kept->second : std::vector<u64>(extents.begin(), extents.end());
    if (!is_raw_) file.write(bytes_of(formats::npy_header(result.element(), shape)));
    file.write(result.elements.bytes);
  }
  for (NewFile& file : files) file.flush();
  for (NewFile& file : files) file.publish();
}

}  // namespace lockstep::cli
