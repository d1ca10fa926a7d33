// Gives a stream the files that some paths stand for, in order, while several threads read them.
#pragma once

#include <lockstep/rules.h>

#include "library/match/file_walk.h"

namespace lockstep::match {

/// Its functions are called on the caller's thread. `begin_file` and `complain` follow the order of the
/// paths.
struct FileFeed {
  PathFilter filter;
  FileOptions reading;  ///< Its `wants_more` also ends the feed.
  bool skips_repeats = false;
  /// Tells whether a file or a folder is left out. It may be empty.
  std::function<bool(std::string_view path)> skips;
  /// Called before the stream gets each of its files.
  std::function<void(const std::string& path)> begin_file;
  /// Takes the S003 of a path that cannot be read.
  std::function<void(const std::string& path, const Error& error)> complain;
};

/// The stream's current file must be empty. The device's options bound the threads. Gives the number of files
/// and folders that `skips` left out.
u64 feed_files(Stream& stream, const Device& device, std::span<const std::string> paths,
               const FileFeed& feed);
u64 feed_files(RuleStream& stream, const Device& device, std::span<const std::string> paths,
               const FileFeed& feed);

}  // namespace lockstep::match
