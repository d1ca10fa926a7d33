// The kernel language, read and written. docs/language.md is its reference.
#pragma once

#include <lockstep/program.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep {

struct ParseOptions {
  /// Names the source in messages. Its imports are relative to this path.
  std::string file_name;

  /// The kernel to take, with any generic arguments: "scan<u32, 4>". Empty takes the source's only kernel.
  std::string kernel;

  /// If set, replaces the file system for imports. It gets a normalized path, already joined to the importing
  /// file's folder, and gives that file's text, or nothing if there is no such file.
  std::function<std::optional<std::string>(const std::string& path)> read_import;
};

/// Expands one kernel of `source`, and throws `Error` for bad syntax or types. `validate` checks the other
/// rules.
Program parse(std::string_view source, const ParseOptions& options = {});

/// `parse` of a file's contents. `options.file_name` defaults to `path`.
Program parse_file(const std::string& path, const ParseOptions& options = {});

/// A valid program as text, which `parse` turns into the same program.
std::string print(const Program& program);

}  // namespace lockstep
