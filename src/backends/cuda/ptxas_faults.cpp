#include "backends/cuda/ptxas_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_set>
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

// It takes an unpacked upper half for the lower when it reorders a product.
std::string upper_half(int bits, std::string_view result, std::string_view value) {
  return fmt::format(".reg .b{0} upper; shr.u{0} upper, {3}, {1}; cvt.u{1}.u{0} {2}, upper;", bits, bits / 2,
                     result, value);
}

// It gives a narrow load half a register, and then reads the lower half in place of the upper. LLVM knows the
// upper half of an unsigned load, and does not ask for it.
std::optional<std::string> signed_load(std::string_view line) {
  const std::size_t load = line.find("ld.");
  if (load == std::string_view::npos) return {};
  const std::vector words = words_of(line.substr(load));
  if (!words[0].ends_with(".s8") && !words[0].ends_with(".s16")) return {};
  if (words[1].starts_with("%rs")) return {};
  const std::size_t sign = words[0].rfind('s');
  std::string text(line.substr(0, line.rfind(';') + 1));
  text[load + sign] = 'u';
  return fmt::format("{0} cvt.s{1}.{2} {3}, {3};", text, words[1].starts_with("%rd") ? 64 : 32,
                     words[0].substr(sign), words[1]);
}

int number_in(std::string_view digits) { return std::atoi(std::string(digits).c_str()); }

using Registers = std::unordered_set<std::string_view>;

std::vector<std::string_view> lines_of(std::string_view ptx) {
  std::vector<std::string_view> lines;
  for (; !ptx.empty(); ptx.remove_prefix(lines.back().size()))
    lines.push_back(ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1));
  return lines;
}

/// The operands of `and`, which is also how a float's magnitude is spelled here.
Registers masked_registers(std::span<const std::string_view> lines) {
  Registers registers;
  for (const std::string_view line : lines) {
    if (!line.starts_with("\tand.b") && !line.starts_with("\tabs.f")) continue;
    const std::vector words = words_of(line);
    registers.insert(words.begin() + 2, words.end());
  }
  return registers;
}

// For `select(p, 0, x) & y` it makes a mask of `p`, and uses that again in blocks which can be reached
// without it.
std::optional<std::string> masking_choice(std::string_view line, const Registers& masked) {
  const std::vector words = words_of(line);
  const auto is_zero = [](std::string_view word) {
    return word[0] == '0' && word.find_first_not_of('0', 2) == std::string_view::npos;
  };
  const bool zero_is_first = is_zero(words[2]);
  const std::string_view other = words[zero_is_first ? 3 : 2];
  if (!masked.contains(words[1]) || !(zero_is_first || is_zero(words[3])) || !other.starts_with('%'))
    return {};
  return fmt::format(".reg .b{0} kept; selp.b{0} kept, {1}, {2}; and.b{0} {3}, {4}, kept;",
                     words[0].substr(6), zero_is_first ? "0, -1" : "-1, 0", words[4], words[1], other);
}

std::optional<std::string> safe_spelling(std::string_view line, const Registers& masked) {
  if (line.starts_with("\tselp.")) return masking_choice(line, masked);
  if (line.starts_with("\t{ .reg .b") && line.find("{tmp, ") != std::string_view::npos) {
    const std::vector words = words_of(line);
    return upper_half(2 * number_in(words[1].substr(2)), words[words.size() - 2], words.back());
  }
  if (!line.starts_with("\tabs.") && !line.starts_with("\tneg.s")) return signed_load(line);
  const std::vector words = words_of(line);
  const int bits = number_in(words[0].substr(5));
  if (words[0].starts_with("neg")) return negation(bits, words[1], words[2]);
  return magnitude(words[0].starts_with("abs.f"), bits, words[1], words[2]);
}

}  // namespace

std::string avoid_ptxas_faults(std::string_view ptx) {
  const std::vector<std::string_view> lines = lines_of(ptx);
  const Registers masked = masked_registers(lines);
  std::string safe;
  for (const std::string_view line : lines) {
    if (const std::optional<std::string> spelling = safe_spelling(line, masked)) {
      safe += fmt::format("\t{{ {} }}\n", *spelling);
    } else {
      safe += line;
    }
  }
  return safe;
}

}  // namespace lockstep::cuda
