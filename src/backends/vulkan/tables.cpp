#include "backends/vulkan/spirv.h"

namespace lockstep::vulkan {

Tables pack_tables(const ProgramData& program) {
  Tables tables{std::vector<std::byte>(Tables::zero_bytes), {}};
  for (const Symbol& symbol : program.symbols) {
    tables.offsets.push_back(tables.bytes.size());
    tables.bytes.insert(tables.bytes.end(), symbol.contents.begin(), symbol.contents.end());
    tables.bytes.resize((tables.bytes.size() + 7) / 8 * 8);
  }
  return tables;
}

}  // namespace lockstep::vulkan
