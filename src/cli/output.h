// Standard output. If its reader has gone, as in `lockstep run ... | head`, the rest is dropped and the
// command keeps its exit status. Any other failure throws.
#pragma once

#include <string_view>

namespace lockstep::cli {

void print_text(std::string_view text);
void print_line(std::string_view text);
void flush_output();

/// To standard error. A failure there changes nothing, since nobody could be told of it.
void print_notice(std::string_view text);

bool output_has_reader();
bool output_has_begun();

}  // namespace lockstep::cli
