// Collectors that fill a list with all the results of a text, with every thread.
#pragma once

#include "library/match/engine.h"

namespace lockstep::match {

/// `list` is replaced, and complete once the collector is finished and gone. `text_bytes` helps to guess its
/// length.
std::unique_ptr<Collector> make_lister(Engine& engine, std::vector<Match>& list, u64 text_bytes);
std::unique_ptr<Collector> make_lister(Engine& engine, std::vector<Span>& list, u64 text_bytes);
std::unique_ptr<Collector> make_lister(Engine& engine, Buffer<u64>& list, u64 text_bytes);

}  // namespace lockstep::match
