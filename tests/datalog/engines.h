// Engines that last for all tests, since each compiles its kernels anew.
#pragma once

#include <gmock/gmock.h>
#include <lockstep/datalog.h>

#include "helpers/devices.h"

namespace lockstep::testing {

inline datalog::Engine& engine_on(const std::string& device) {
  static auto& engines = *new std::map<std::string, datalog::Engine>();
  return engines.try_emplace(device, opened_device(device)).first->second;
}

/// A relation as one line, such as `1 2; 1 3`.
inline std::string rows_of(datalog::Model& model, std::string_view relation) {
  std::string text;
  for (const std::vector<std::string>& row : model.table(relation)) {
    if (!text.empty()) text += ";";
    for (const std::string& field : row) text += (text.empty() ? "" : " ") + field;
    if (row.empty()) text += "()";
  }
  return text;
}

inline datalog::Model run_on(const std::string& device, std::string_view source, u32 word_bits = 32) {
  return engine_on(device).run(datalog::Facts(datalog::Rules::parse(source, {.word_bits = word_bits})));
}

}  // namespace lockstep::testing
