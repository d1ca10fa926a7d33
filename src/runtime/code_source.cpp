#include "runtime/code_source.h"

#include <fmt/core.h>

namespace lockstep::runtime {

Helper Helper::gather(const lower::List& list) {
  return {OfLists{fmt::format("gather<{}>", name_of(list.word))}};
}

std::string Helper::name() const {
  if (const auto* const list = std::get_if<OfLists>(&kind)) return list->kernel;
  if (const auto* const copy = std::get_if<ComparingCopy>(&kind))
    return fmt::format("comparing_copy<{}>", name_of(copy->bits));
  const auto& [channel, lanes] = std::get<Landing>(kind);
  return fmt::format("land_sums<{}, {}, {}, {}>", info(channel.op).name, name_of(channel.type),
                     name_of(channel.word), lanes);
}

}  // namespace lockstep::runtime
