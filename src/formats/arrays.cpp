#include <fmt/core.h>
#include <lockstep/arrays.h>

#include <cmath>

#include "formats/array_storage.h"
#include "formats/codes.h"
#include "formats/number_list.h"
#include "ir/evaluate.h"
#include "support/float_mode.h"

namespace lockstep {

LoadedArray formats::ArrayStorage::into_array(Type type, std::size_t offset) && {
  const auto bytes = [](const auto& held) { return std::span<const std::byte>(held.bytes()); };
  const HostSpan elements{type, std::visit(bytes, memory).subspan(offset)};
  return {std::make_unique<ArrayStorage>(std::move(*this)), elements};
}

LoadedArray::LoadedArray(std::unique_ptr<formats::ArrayStorage> storage, HostSpan elements)
    : storage_(std::move(storage)), span_(elements) {}

LoadedArray::LoadedArray(LoadedArray&& other) noexcept = default;
LoadedArray& LoadedArray::operator=(LoadedArray&& other) noexcept = default;
LoadedArray::~LoadedArray() = default;

WritableHostSpan LoadedArray::writable_span() {
  return {type(), {const_cast<std::byte*>(span_.bytes.data()), span_.bytes.size()}};
}

void LoadedArray::require_type(Type asked) const {
  if (asked == type()) return;
  throw Error(codes::wrong_element_type,
              fmt::format("the array holds {}, but {} is asked for", name_of(type()), name_of(asked)),
              "ask for the type that it was read as.");
}

LoadedArray parse_array(std::string_view text, Type type) {
  const DefaultFloatMode float_mode;
  formats::NumberList list(type, "");
  list.read(text, text.size());
  return formats::ArrayStorage{list.finish()}.into_array(type);
}

std::string format_number(Type type, u64 bits) {
  bits &= all_ones(type);
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (is_signed(type)) {
    const u32 spare_bits = 64 - bit_width(type);
    return std::to_string(static_cast<i64>(bits << spare_bits) >> spare_bits);
  }
  if (is_integer(type)) return std::to_string(bits);

  const DefaultFloatMode float_mode;
  const auto shortest = [](auto number) { return std::isnan(number) ? "nan" : fmt::format("{}", number); };
  if (type == Type::F64) return shortest(std::bit_cast<f64>(bits));
  const auto single = std::bit_cast<f32>(static_cast<u32>(loaded_value(type, bits)));
  // Five digits tell all 16-bit floats apart, and fewer often do.
  for (int digits = 1; size_of(type) == 2 && digits <= 5; ++digits) {
    const std::string text = fmt::format("{:.{}g}", single, digits);
    const formats::Number back = formats::read_number(text, type);
    if (back.fault != formats::NumberFault::None || back.bits != bits) continue;
    return shortest(std::bit_cast<f64>(formats::read_number(text, Type::F64).bits));
  }
  return shortest(single);
}

}  // namespace lockstep
