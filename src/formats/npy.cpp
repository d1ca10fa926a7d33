#include "formats/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "formats/codes.h"
#include "formats/pages.h"
#include "formats/record_difference.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

// Only a record of many fields needs more than a few hundred.
constexpr u32 longest_header = 1 << 20;

// NumPy has no bfloat16; `ml_dtypes` and JAX save it as two opaque bytes.
std::string dtype_of(Type type) {
  if (type == Type::BF16) return "V2";
  return fmt::format("{}{}", name_of(type).front(), size_of(type));
}

std::string tuple_text(std::span<const u64> numbers) {
  return fmt::format("({}{})", fmt::join(numbers, ", "), numbers.size() == 1 ? "," : "");
}

/// As Python's `repr` writes it.
std::string python_text(std::string_view text) {
  const char quote =
      text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string quoted(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') quoted += '\\';
    quoted += static_cast<u8>(c) < ' ' ? fmt::format("\\x{:02x}", static_cast<u8>(c)) : std::string(1, c);
  }
  return quoted + quote;
}

/// NumPy's `descr` of one item. A record lists its padding as fields without names.
std::string descr_of(const ElementType& item) {
  if (item.fields.empty())
    return fmt::format("'{}{}'", item.item_bytes == 1 ? '|' : '<', dtype_of(item.scalar));
  std::vector<std::string> entries;
  u32 end = 0;
  const auto pad_to = [&](u32 offset) {
    if (offset > end) entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const ElementType& field : item.fields) {
    pad_to(field.offset);
    const std::vector<u64> axes(field.axes.begin(), field.axes.end());
    entries.push_back(fmt::format("({}, {}{})", python_text(field.name), descr_of(field),
                                  axes.empty() ? "" : ", " + tuple_text(axes)));
    end = field.offset + field.bytes();
  }
  pad_to(item.item_bytes);
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

[[noreturn]] void damaged(const std::string& why, const std::string& path) {
  throw Error(codes::bad_npy, why, "save the array again with `numpy.save`, or copy the file again in full.",
              {path});
}

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<u64> length;  // Saturates.
  std::vector<u64> long_axes;
  std::vector<u64> shape;
};

// Reads the Python dictionary that a header is.
class HeaderReader {
 public:
  /// The only list of fields that it reads past is `fields`, which may be empty.
  HeaderReader(std::string_view text, std::string_view fields, const std::string& path)
      : text_(text), rest_(text), fields_(fields), path_(path) {}

  Header read() {
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        const bool is_expected = !fields_.empty() && take(fields_);
        if (!is_expected && take("[")) return {.descr = other_fields()};
        header_.descr = is_expected ? fields_ : quoted();
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True");
        if (!*header_.fortran_order) expect("False");
      } else if (key == "shape") {
        read_shape();
      } else {
        fail();
      }
      take(",");
    }
    if (!header_.descr || !header_.fortran_order || !header_.length) fail();
    return header_;
  }

 private:
  [[noreturn]] void fail() const {
    damaged("cannot read the `.npy` header " + in_quotes(text_.substr(0, text_.find_last_not_of(" \n") + 1)),
            path_);
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  std::string_view quoted() {
    if (!take("'")) expect("\"");
    const std::size_t end = rest_.find_first_of("'\"");
    if (end == std::string_view::npos) fail();
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  /// The list whose `[` has just been taken. It serves only a message, so brackets in names are not told
  /// apart.
  std::string_view other_fields() const {
    const std::string_view list = text_.substr(text_.size() - rest_.size() - 1);
    std::size_t end = 1;
    for (std::size_t depth = 1; end < list.size() && depth != 0; ++end) {
      if (list[end] == '[') ++depth;
      if (list[end] == ']') --depth;
    }
    return list.substr(0, end);
  }

  void read_shape() {
    expect("(");
    u64 length = 1;
    while (!take(")")) {
      u64 axis = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), axis);
      if (error != std::errc()) fail();
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      if (__builtin_mul_overflow(length, axis, &length)) length = ~u64{0};
      header_.shape.push_back(axis);
      if (axis > 1) header_.long_axes.push_back(axis);
      take("L");  // Python 2 wrote long integers so.
      take(",");
    }
    header_.length = length;
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view fields_;
  const std::string& path_;
  Header header_;
};

std::string_view without_byte_order(std::string_view descr) {
  return descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
}

/// What a file with this `descr` holds, for a message.
std::string contents_text(std::string_view descr) {
  if (descr.starts_with('[')) return "records";
  const std::string_view dtype = without_byte_order(descr);
  if (dtype == "b1") return fmt::format("bool ({})", in_quotes(descr));
  for (const std::string_view name : type_names) {
    const Type other = type_named(name).value_or(Type::Void);
    if (is_element(other) && dtype == dtype_of(other)) return fmt::format("{} ({})", name, in_quotes(descr));
  }
  return in_quotes(descr);
}

void check_dtype(std::string_view descr, Type type, const std::string& path) {
  const std::string_view dtype = without_byte_order(descr);
  if (dtype == dtype_of(type) || (dtype == "b1" && type == Type::U8)) return;
  throw Error(codes::wrong_element_type,
              fmt::format("the array holds {}, but {} is needed", contents_text(descr), name_of(type)),
              fmt::format("convert it with `array.astype({})`, or change the parameter's type.",
                          type == Type::BF16 ? "ml_dtypes.bfloat16" : fmt::format("'{}'", dtype_of(type))),
              {path});
}

}  // namespace

NpyLayout read_npy_header(InputFile& input, const ElementType& element) {
  const std::string& path = input.path();
  if (!npy_magic.starts_with(input.peek(npy_magic.size()))) {
    damaged("the file does not start as a `.npy` file does", path);
  }
  std::string_view file;
  const auto need_header = [&](u64 bytes) {
    file = input.peek(bytes);
    if (file.size() == bytes) return;
    damaged(fmt::format("the file is truncated: it ends inside its header, after {} bytes", file.size()),
            path);
  };
  need_header(8);
  const auto major = static_cast<u8>(file[6]);
  if (major < 1 || major > 3)
    damaged(fmt::format("version {} of `.npy` is unknown; 1 to 3 are read", major), path);
  const std::size_t header_start = major == 1 ? 10 : 12;
  need_header(header_start);
  u32 header_bytes = 0;
  std::memcpy(&header_bytes, &file[8], header_start - 8);
  if (header_bytes > longest_header) {
    damaged(fmt::format("its header claims {} bytes, and at most {} are read", header_bytes, longest_header),
            path);
  }
  const u64 data_offset = header_start + u64{header_bytes};
  need_header(data_offset);

  const std::string fields = element.fields.empty() ? "" : descr_of(element);
  const Header header = HeaderReader(file.substr(header_start, header_bytes), fields, path).read();
  if (fields.empty()) {
    check_dtype(*header.descr, element.scalar, path);
  } else if (header.descr != fields) {
    throw Error(codes::wrong_element_type,
                header.descr->starts_with('[')
                    ? record_difference(*header.descr, fields)
                    : fmt::format("the array holds {}, but records are needed", contents_text(*header.descr)),
                "save a structured array with the record's fields, in their order. The kernel takes NumPy's "
                "`align=True` layout, or with `packed` before the record's name, its default one.",
                {path});
  } else if (*header.fortran_order && header.long_axes.size() > 1) {
    throw Error(codes::wrong_element_type,
                "the array holds its records in Fortran order, but C order is needed",
                "save what `numpy.ascontiguousarray` gives.", {path});
  }
  check_length(*header.length, path);
  NpyLayout layout{
      data_offset, *header.length * element.item_bytes, header.descr->starts_with('>'), {}, header.shape};
  if (*header.fortran_order && header.long_axes.size() > 1 && *header.length != 0) {
    layout.fortran_shape = header.long_axes;
  }
  return layout;
}

void check_npy_size(const NpyLayout& layout, u64 file_bytes, const std::string& path) {
  const u64 present = file_bytes - std::min(file_bytes, layout.data_offset);
  if (file_bytes == layout.data_offset + layout.data_bytes) return;
  const bool is_long = present > layout.data_bytes;
  damaged(fmt::format("the file is {}: its header promises {} bytes of elements, and {} follow",
                      is_long ? "too long" : "truncated", layout.data_bytes,
                      is_long ? "more" : std::to_string(present)),
          path);
}

std::string npy_header(Type type, u64 length) {
  return npy_header({.scalar = type, .item_bytes = size_of(type)}, std::array{length});
}

std::string npy_header(const ElementType& element, std::span<const u64> shape) {
  const std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                       descr_of(element), tuple_text(shape));
  // Version 3 has room for a long header, and is in UTF-8.
  const bool is_plain =
      text.size() < 60'000 && std::ranges::all_of(text, [](char c) { return static_cast<u8>(c) < 0x80; });
  const std::size_t start = is_plain ? 10 : 12;
  const std::size_t text_bytes =
      (start + text.size()) / 64 * 64 + 64 - start;  // The format asks for this alignment.
  std::string header = std::string(npy_magic) + (is_plain ? '\1' : '\3') + '\0';
  for (std::size_t rest = text_bytes; header.size() < start; rest >>= 8) header += static_cast<char>(rest);
  return header + text + std::string(text_bytes - text.size() - 1, ' ') + '\n';
}

}  // namespace lockstep::formats
