// An array is refused, or its numbers come back from their text. The first byte is its type and its form.
#include <lockstep/arrays.h>

#include <algorithm>
#include <cstring>

#include "formats/npy.h"
#include "fuzz/targets.h"

namespace lockstep::fuzz {
namespace {

constexpr u8 element_types = 12;
/// The first is a list on the command line.
constexpr std::array<std::string_view, 4> array_names = {"", "array.csv", "array.npy", "array.bin"};

Type type_in(u8 options) { return static_cast<Type>(static_cast<u8>(Type::U32) + options % element_types); }

Seeds array_seeds() {
  Seeds seeds;
  for (u8 options = 0; options < element_types; ++options) {
    const Type type = type_in(options);
    const auto add = [&](u8 form, const std::string& text) {
      seeds.push_back(static_cast<char>(form * element_types + options) + text);
    };
    const std::string elements(std::size_t{3} * size_of(type), '\x41');
    add(0, is_float(type) ? "1.5, -inf,nan,0x1.8p-3,6e-8,65504" : "1,0x7F,+3,1e2,7.0");
    add(1, "\xEF\xBB\xBF# note\r\nwidth;height\r\n1;2\r\n\r\n\"30\";[4]\r\n");
    add(1, is_float(type) ? "1,5\n2,25\n-0,125\n" : "[[1, 2],\n [3, 4]]\n");
    std::string npy = formats::npy_header(type, 3) + elements;
    add(2, npy);
    std::ranges::replace(npy, '<', '>');
    add(1, npy.replace(npy.find("(3,)"), 7, "(1,3),}"));
    add(3, elements);
  }
  return seeds;
}

bool check_array(std::string_view input) {
  const u8 options = take_byte(input);
  const Type type = type_in(options);
  const std::string_view name = array_names[options / element_types % array_names.size()];
  const std::optional<LoadedArray> array = unless_refused(
      [&] { return name.empty() ? parse_array(input, type) : read_array(scratch_file(name, input), type); });
  if (!array) return false;

  const auto text_of = [&](const LoadedArray& numbers) {
    std::string text;
    for (u64 i = 0; i < numbers.size(); ++i) {
      u64 bits = 0;
      std::memcpy(&bits, &numbers.span().bytes[i * size_of(type)], size_of(type));
      text += format_number(type, bits) + ' ';
    }
    return text;
  };
  const std::string text = text_of(*array);
  require(text_of(parse_array(text, type)) == text, "printed numbers are read back as they were");
  return true;
}

}  // namespace

const Target array_target{"array", array_seeds, check_array};

}  // namespace lockstep::fuzz
