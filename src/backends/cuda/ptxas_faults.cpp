#include "backends/cuda/ptxas_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

namespace lockstep::cuda {
namespace {

/// The words of one line, such as `abs.s32`, `%r2` and `%r1`.
std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view separators = " \t\n,;{}";
  std::vector<std::string_view> words;
  for (std::size_t start = line.find_first_not_of(separators); start < line.size();) {
    words.push_back(line.substr(start, line.find_first_of(separators, start) - start));
    start = line.find_first_not_of(separators, start + words.back().size());
  }
  return words;
}

// ptxas 13.0 drops the negation from `max(max(x, -y), z)`.
std::string negation(int bits, std::string_view result, std::string_view value) {
  return fmt::format("not.b{0} {1}, {2}; add.s{0} {1}, {1}, 1;", bits, result, value);
}

// It takes a magnitude to be above any negative number, though the least integer and NaN are not.
std::string magnitude(bool is_float, int bits, std::string_view result, std::string_view value) {
  if (is_float) return fmt::format("and.b{} {}, {}, {:#x};", bits, result, value, ~0ULL >> (65 - bits));
  return fmt::format(".reg .b{0} negated; {1} max.s{0} {2}, {3}, negated;", bits,
                     negation(bits, "negated", value), result, value);
}

// It extracts from the lower half in place of the upper if the register was loaded from two bytes or one.
std::string upper_half(std::string_view result, std::string_view value) {
  return fmt::format(".reg .b32 upper; shr.u32 upper, {1}, 16; cvt.u16.u32 {0}, upper;", result, value);
}

std::string bit_field(bool is_signed, int bits, std::string_view result, std::string_view value, int start,
                      int length) {
  length = std::min(length, bits - start);
  if (is_signed) {
    return fmt::format("shl.b{0} {1}, {2}, {3}; shr.s{0} {1}, {1}, {4};", bits, result, value,
                       bits - start - length, bits - length);
  }
  return fmt::format("shr.u{0} {1}, {2}, {3}; and.b{0} {1}, {1}, {4:#x};", bits, result, value, start,
                     ~0ULL >> (64 - length));
}

int number_in(std::string_view digits) { return std::atoi(std::string(digits).c_str()); }

std::optional<std::string> safe_spelling(std::string_view line) {
  if (line.starts_with("\t{ .reg .b16 tmp; mov.b32 {tmp, ")) {
    const std::vector words = words_of(line);
    return upper_half(words[words.size() - 2], words.back());
  }
  if (!line.starts_with("\tabs.") && !line.starts_with("\tneg.s") && !line.starts_with("\tbfe.")) return {};
  const std::vector words = words_of(line);
  const char kind = words[0][4];
  const int bits = number_in(words[0].substr(5));
  if (words[0].starts_with("abs")) return magnitude(kind == 'f', bits, words[1], words[2]);
  if (words[0].starts_with("neg")) return negation(bits, words[1], words[2]);
  const int start = number_in(words[3]);
  if (start < 16) return {};
  return bit_field(kind == 's', bits, words[1], words[2], start, number_in(words[4]));
}

}  // namespace

std::string avoid_ptxas_faults(std::string_view ptx) {
  std::string safe;
  while (!ptx.empty()) {
    const std::string_view line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    ptx.remove_prefix(line.size());
    if (const std::optional<std::string> spelling = safe_spelling(line)) {
      safe += fmt::format("\t{{ {} }}\n", *spelling);
    } else {
      safe += line;
    }
  }
  return safe;
}

}  // namespace lockstep::cuda
