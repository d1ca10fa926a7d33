// Reads many small files at once, each into its own place in one stretch of memory.
//
// A first loop asks for the sizes, which fix the places, and a second opens, reads and closes. So no thread
// waits for another, and each has at most one file open. Nothing here reports a failure: a file that is not
// as expected is left to be read in the ordinary way.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <span>
#include <string>

#include "support/thread_pool.h"

namespace lockstep::match {

struct QueuedFile {
  std::string path;
  bool follows_link = false;
  bool is_skipped = false;
  std::optional<u64> size;  ///< Empty if it must not be read ahead.
  u64 offset = 0;           ///< Of its place.
  bool is_read = false;     ///< Its place has all of its bytes, and they need no decoding.
};

/// Whether this is the regular file that `output` describes. Reading what we print might never end.
bool is_output_file(const struct stat& file, const struct stat& output);

/// Sets the sizes of the regular files, other than the skipped ones and the output.
void measure_files(std::span<QueuedFile> files, const struct stat& output, ThreadPool& pool);

/// Gives places, one after another, to as many of the first files as take less than `room` bytes.
std::span<QueuedFile> place_files(std::span<QueuedFile> files, u64 room);

/// Writes to no byte outside the files' places.
void read_files(std::span<QueuedFile> files, char* places, bool is_raw, ThreadPool& pool);

}  // namespace lockstep::match
