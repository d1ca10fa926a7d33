#include "ir/inlined_calls.h"

#include <fmt/core.h>

#include <ranges>

#include "support/text.h"

namespace lockstep {

InlinedCall inlined_call(std::string_view function, SourcePosition at, RowId begin, RowId end) {
  constexpr std::size_t longest_name = 256;
  return {std::string(function.substr(0, longest_name)), at, begin, end};
}

std::string calls_text(std::span<const InlinedCall> calls, std::span<const SourceFile> files,
                       std::string_view file) {
  constexpr std::size_t most_at_each_end = 4;
  std::string text;
  for (std::size_t depth = calls.size(); depth > 0; --depth) {
    if (calls.size() - depth >= most_at_each_end && depth > most_at_each_end + 1) {
      text += fmt::format(", inlined at {} more calls", depth - most_at_each_end);
      depth = most_at_each_end;
    }
    const InlinedCall& call = calls[depth - 1];
    const std::string& own = files[call.position.file].name;
    text += fmt::format("{} the call of {} on line {}{}", text.empty() ? " (in" : ", inlined at",
                        in_quotes(call.function), call.position.line,
                        own == file || own.empty() ? "" : " of " + own);
  }
  return text.empty() ? text : text + ")";
}

std::string calls_at_row(const ProgramData& program, RowId id) {
  std::vector<InlinedCall> around;
  for (const InlinedCall& call : program.calls | std::views::reverse) {
    if (call.begin <= id && id < call.end) around.push_back(call);
  }
  return calls_text(around, program.files, program.locate(program.rows.positions[id]).file);
}

}  // namespace lockstep
