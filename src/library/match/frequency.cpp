#include "library/match/frequency.h"

#include <algorithm>
#include <bit>

#include "library/match/anchors.h"

namespace lockstep::match {

double frequency(u8 byte) {
  static const std::array<double, 256> shares = [] {
    constexpr std::array<std::pair<std::string_view, double>, 7> groups = {{
        {" ", 0.2},
        {"et", 0.05},
        {"ainors_\n", 0.03},
        {"cdfhlmpu,()", 0.014},
        {"bgkvwxyACEILNOPRST.-*:\"/=01'\t", 0.006},
        {"BDFGHKMUVX23456789#;[]<>{}", 0.0022},
        {"jqzJQWYZ\\`&+|@!%?$\r", 0.0006},
    }};
    std::array<double, 256> all{};
    all.fill(0.0001);
    for (const auto& [bytes, share] : groups) {
      for (const char member : bytes) all[static_cast<u8>(member)] = share;
    }
    return all;
  }();
  return shares[byte];
}

double frequency(const ByteSet& bytes) {
  double sum = 0;
  for (u32 first = 0; first < bytes.size(); first += 64) {
    for (u64 pending = (bytes >> first & ByteSet(~u64{0})).to_ullong(); pending != 0; pending &= pending - 1)
      sum += frequency(static_cast<u8>(first + std::countr_zero(pending)));
  }
  return std::min(sum, 1.0);
}

double commonness(u8 byte) {
  static const std::array<double, 256> shares = [] {
    constexpr std::array<std::pair<std::string_view, double>, 5> groups = {{
        {" ", 0.3},
        {"acdeilnorst_", 0.12},
        {"bfghmpu\n(),*", 0.06},
        {"kvwxy01/;.:=-\t", 0.03},
        {"jqz23456789\"#<>{}[]&'", 0.012},
    }};
    std::array<double, 256> all{};
    all.fill(0.003);
    for (const auto& [bytes, share] : groups) {
      for (const char member : bytes) all[member | case_bit] = std::max(all[member | case_bit], share);
    }
    return all;
  }();
  return shares[byte | case_bit];
}

// Rulers, indentation and padding repeat one byte.
double commonness_after(u8 before, u8 byte) {
  const u8 folded_byte = byte | case_bit;
  const bool is_letter = folded_byte >= 'a' && folded_byte <= 'z';
  if ((before | case_bit) != folded_byte || is_letter) return commonness(byte);
  return folded_byte >= '0' && folded_byte <= '9' ? 0.3 : 0.8;
}

}  // namespace lockstep::match
