// Compares a builder's program with its twin in the kernel language.
#pragma once

#include <gtest/gtest.h>
#include <lockstep/builder.h>
#include <lockstep/text.h>

#include "ir/fingerprint.h"

namespace lockstep {

inline Program expect_twin(Builder& k, std::string_view source) {
  Program built = k.finish();
  const Program parsed = parse(source);
  EXPECT_TRUE(same_program(built, parsed)) << "built:\n" << print(built) << "parsed:\n" << print(parsed);
  EXPECT_TRUE(same_program(built, parse(print(built)))) << print(built);
  return built;
}

}  // namespace lockstep
