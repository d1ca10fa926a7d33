#include "library/datalog/engine/host_functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/value_text.h"
#include "runtime/interruption.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

using enum Function;

constexpr std::size_t most_warnings = 10;
constexpr std::size_t most_patterns = 4096;
constexpr u64 frames_between_polls = 4096;

std::optional<u64> if_true(bool holds) { return holds ? std::optional<u64>(0) : std::nullopt; }

}  // namespace

// The first ones in the order of their texts are kept, which are the same for any order of frames.
void HostFunctions::warn(std::string message) {
  warnings_.insert(std::move(message));
  if (warnings_.size() > most_warnings) warnings_.erase(std::prev(warnings_.end()));
}

std::optional<u64> HostFunctions::make(const Operation& operation, Operands operands, bool may_add) {
  if (operation.function == Record) return may_add ? values_.record(operands) : values_.find_record(operands);
  text_.clear();
  if (operation.function == Substring) {
    const std::string_view whole = values_.text_of(operands[0]);
    if (operands[1] <= whole.size()) text_ = whole.substr(operands[1], operands[2]);
    if (operands[1] > whole.size())
      warn(
          fmt::format("`substr` starts at {}, outside {}", values_.as_number(operands[1]), in_quotes(whole)));
  } else if (operation.kind == Kind::Symbol) {
    for (const u64 part : operands) text_ += values_.text_of(part);
  } else if (operation.kind == Kind::Float) {
    text_ = fmt::format("{:f}", values_.as_float(operands[0]));
  } else {
    values_.append_number(text_, operation.kind, operands[0]);
  }
  const u64 symbol = may_add ? values_.symbol(text_) : values_.symbols().find(text_);
  return symbol == none ? std::nullopt : std::optional(symbol);
}

std::optional<u64> HostFunctions::convert(Kind kind, std::string_view text) {
  std::optional<u64> word = values_.parse_number(kind, trimmed(text));
  // As in Soufflé, a number may be followed by other text.
  const std::string_view digits = kind == Kind::Float ? " +-.0123456789" : " +-0123456789";
  if (!word) word = values_.parse_number(kind, trimmed(text.substr(0, text.find_first_not_of(digits))));
  if (!word)
    warn(fmt::format("{} is no number that its conversion can give, so it derives nothing", in_quotes(text)));
  return word;
}

std::optional<bool> HostFunctions::matches(u64 pattern, u64 text) {
  if (patterns_.size() > most_patterns) patterns_.clear();
  const Pattern& compiled = patterns_.try_emplace(pattern, values_.text_of(pattern)).first->second;
  const std::optional<bool> answer = compiled.matches(values_.text_of(text));
  if (!answer) {
    warn(fmt::format(
        "the pattern {} is invalid, too long or has a back reference, so its `match` derives nothing",
        in_quotes(values_.text_of(pattern))));
  }
  return answer;
}

std::optional<u64> HostFunctions::evaluate(const Operation& operation, Operands operands) {
  if (makes_values(operation)) return make(operation, operands, false);
  const std::string_view left = values_.text_of(operands.front());
  const std::string_view right = values_.text_of(operands.back());
  switch (operation.function) {
    case Length: return left.size();
    case ToNumber: return convert(Kind::Number, left);
    case ToUnsigned: return convert(Kind::Unsigned, left);
    case ToFloat: return convert(Kind::Float, left);
    case Less: return if_true(left < right);
    case LessEqual: return if_true(left <= right);
    case Min: return operands[left < right ? 0 : 1];
    case Max: return operands[left < right ? 1 : 0];
    case Contains: return if_true(right.find(left) != std::string_view::npos);
    case NotContains: return if_true(right.find(left) == std::string_view::npos);
    case Match: return if_true(matches(operands[0], operands[1]) == true);
    case NotMatch: return if_true(matches(operands[0], operands[1]) == false);
    default: throw InternalError("the host has no such function of symbols");
  }
}

Tuples HostFunctions::apply(const Operation& operation, const Tuples& frames, u32 width) {
  const auto arity = static_cast<u32>(operation.operands.size());
  std::vector<u64> operands(arity);
  const auto operands_of = [&](u64 frame) {
    if (frame % frames_between_polls == 0) runtime::Interruption::poll();
    for (u32 k = 0; k < arity; ++k) operands[k] = frames.words[frame * width + k];
    return Operands(operands);
  };
  Tuples results{Words(values_.word_bits())};
  const auto keep = [&](u64 frame, u64 result) {
    if (operation.result.is_variable()) results.words.push_back(result);
    for (u32 k = arity; k < width; ++k) results.words.push_back(frames.words[frame * width + k]);
    ++results.count;
  };
  std::vector<u64> unnumbered;
  for (u64 frame = 0; frame < frames.count; ++frame) {
    const std::optional<u64> result = evaluate(operation, operands_of(frame));
    if (result) keep(frame, *result);
    if (!result && makes_values(operation)) unnumbered.push_back(frame);
  }
  std::ranges::sort(unnumbered, [&](u64 a, u64 b) {
    u32 k = 0;
    while (k < arity && frames.words[a * width + k] == frames.words[b * width + k]) ++k;
    return k < arity && frames.words[a * width + k] < frames.words[b * width + k];
  });
  for (const u64 frame : unnumbered) keep(frame, *make(operation, operands_of(frame), true));
  return results;
}

}  // namespace lockstep::datalog
