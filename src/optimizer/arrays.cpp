#include "optimizer/arrays.h"

namespace lockstep::optimizer {

Arrays::Arrays(const ProgramData& program) {
  for (const Symbol& symbol : program.symbols) {
    std::array<u32, array_word::Count> own{};
    own[array_word::Length] = symbol.is_array() ? symbol.length : no_row;
    own[array_word::Place] = symbol.kind == SymbolKind::Table ? static_cast<u32>(table_bytes.size()) : no_row;
    own[array_word::ElementType] = static_cast<u32>(symbol.type);
    own[array_word::ElementBytes] = size_of(symbol.type);
    words.insert(words.end(), own.begin(), own.end());
    for (const std::byte byte : symbol.contents) table_bytes.push_back(static_cast<u8>(byte));
    if (table_bytes.size() % 2 != 0) table_bytes.push_back(0);
  }
}

}  // namespace lockstep::optimizer
