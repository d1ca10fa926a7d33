#include "optimizer/arrays.h"

namespace lockstep::optimizer {

Arrays::Arrays(const ProgramData& program) {
  for (const Symbol& symbol : program.symbols) {
    const u32 place = symbol.kind == SymbolKind::Table ? static_cast<u32>(table_bytes.size()) : no_row;
    words.insert(words.end(), {symbol.is_array() ? symbol.length : no_row, place,
                               static_cast<u32>(symbol.type), size_of(symbol.type)});
    for (const std::byte byte : symbol.contents) table_bytes.push_back(static_cast<u8>(byte));
    if (table_bytes.size() % 2 != 0) table_bytes.push_back(0);
  }
}

}  // namespace lockstep::optimizer
