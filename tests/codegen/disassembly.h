// For tests of the code for processors that the host cannot stand in for.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "backends/cpu/emit.h"
#include "helpers/temporary_folder.h"
#include "support/files.h"

namespace lockstep::cpu {

inline std::string disassembly_of(const Program& program, const codegen::Processor& processor) {
  const testing::TemporaryFolder folder;
  const std::string path = folder.path() + "/kernel";
  std::ofstream(path, std::ios::binary) << emit_object(program, processor).object_file;
  EXPECT_EQ(std::system(("objdump -d '" + path + "' > '" + path + ".s'").c_str()), 0);
  return read_file(path + ".s");
}

}  // namespace lockstep::cpu
