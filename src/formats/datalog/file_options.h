// The options of an `.input` or `.output`, checked.
#pragma once

#include <lockstep/datalog.h>

namespace lockstep::datalog {

struct FileOptions {
  FileOptions(const Directive& directive, const Declaration& relation, const std::string& folder);

  bool is_standard_stream = false;
  std::string path;
  std::string delimiter;
  bool has_header = false;
  bool has_quotes = false;  ///< As in RFC 4180.
  bool is_compressed = false;
  std::vector<u32> fields;  ///< For each column, its field in a line.
};

}  // namespace lockstep::datalog
