#include "fuzz/targets.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/files.h"

namespace lockstep::fuzz {

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("this does not hold: " + std::string(property));
}

u8 take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto first = static_cast<u8>(input.front());
  input.remove_prefix(1);
  return first;
}

std::string scratch_path(std::string_view name) {
  return std::string(std::getenv("LOCKSTEP_CACHE_DIR")).append("/").append(name);
}

std::string scratch_file(std::string_view name, std::string_view contents) {
  std::string path = scratch_path(name);
  // A new file, since the old one may still be mapped. `write_file` would wait for the disk.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

Seeds files_in(const std::string& folder, std::string_view extension) {
  Seeds files;
  if (!std::filesystem::exists(folder)) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.push_back(read_file(entry.path()));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace lockstep::fuzz
