#include "library/match/frequency.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "library/match/anchors.h"

namespace lockstep::match {
namespace {

// The commonest words in the names and comments of C, C++ and Python code. A space ends each.
constexpr std::array<std::pair<std::string_view, double>, 3> common_words = {{
    {"and assert bool char class const data def define error file for from get import include int "
     "license name none not return self set size str string test that the this true type value void "
     "with ",
     6e-4},
    {"add all any are args array base block buffer but bytes call can check cmp code copy copyright "
     "create default defined else end endif equal exception expected extern false find first flags "
     "float format frame free func function graph has have https identifier idx ifndef index info "
     "init input key len length line list match max may memory method module msg must namespace new "
     "node null number object only open operator optional options org other out pass path ptr public "
     "raise range read result returns should software source stack start static std stream struct "
     "template text time tuple typedef typename types uint under unsigned use used using values "
     "vector version when which will without ",
     2e-4},
    {"above access account addr address after algorithm alias allow also always analysis api append "
     "arg argument arr attr attribute attributes auth auto available axis basic before begin binary "
     "bit bits blocks both buf build byte cache callable callback called case cast cert clear client "
     "close column columns command comment common complex compute config connection constant contains "
     "content context convert count cplusplus crypto ctx current date datetime debug dec decode "
     "delete deprecated detail details device dict dir directory distributed distribution does double "
     "each edge edges either element elif empty enable encode encoding entry enum err errors even "
     "event example except exp explicit export expr extension field filename files final flag "
     "following foo forward found functions future general generic getattr given global group handle "
     "handler hash header html http ifdef ignore impl implementation implemented implied information "
     "inline insert inst instance instead instruction integer interface internal into invalid item "
     "items iter iterator its join keys keyword kind last left level lexer lib library like link "
     "literal load local lock log long loop machine main make manager map mapping mark mask message "
     "metadata min mode modify more move multi names need network next nodes non note notice nullptr "
     "num obj objects obtain off offset old once one option order otherwise output overload override "
     "package pair param parameters parent parse parser part particular password pattern platform "
     "point pointer pop pragma prefix print private process project property provided purpose push "
     "python random raw reader record reference register release remove replace request required res "
     "reserve reserved returned right root run runtime same scalar second secret section see segment "
     "sequence server service session shape shared shift simple since single sizeof small some sort "
     "sorted special specific specified split src ssl state status storage store strings structure "
     "style sum support supported symbol sys system table target than then there these they thread "
     "token tree try two txt typing unicode union unique unit update useful user utf val valid "
     "variable verify view virtual warning was weight where whether while write writer www yield you "
     "zero ",
     6e-5},
}};

}  // namespace

double frequency_in_words(u64 bytes) {
  static const std::unordered_map<u64, double> shares = [] {
    std::unordered_map<u64, double> all;
    for (const auto& [words, share] : common_words) {
      for (std::size_t start = 0; start < words.size(); ++start) {
        u64 piece = 0;
        for (u32 i = 0; i < widest_gram && words[start + i] != ' '; ++i) {
          piece |= u64{static_cast<u8>(words[start + i])} << 8 * i;
          if (i >= 2) all[piece] += share;
        }
      }
    }
    return all;
  }();
  const auto found = shares.find(bytes);
  return found == shares.end() ? 0 : found->second;
}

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
