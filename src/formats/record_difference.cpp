#include "formats/record_difference.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "support/text.h"

namespace lockstep::formats {
namespace {

struct Field {
  std::string path;  ///< Such as `inner.id`.
  std::string type;  ///< With its shape, if it has one.
  std::uint64_t offset = 0;
};

/// The fields of a record and of the records inside it, without the padding.
struct Record {
  std::vector<Field> fields;
  std::uint64_t bytes = 0;
};

/// The number that starts at the first digit, or 0.
std::uint64_t first_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class FieldReader {
 public:
  explicit FieldReader(std::string_view descr) : rest_(descr) {}

  /// Nothing for a list that NumPy would not write, or that has very long names.
  std::optional<Record> read() && {
    if (!take('[') || !read_list("")) return std::nullopt;
    return std::move(record_);
  }

 private:
  /// Each level adds a dot to the path, so this bounds the depth too.
  static constexpr std::size_t longest_text = 200;

  bool take(char c) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(", "), rest_.size()));
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<std::string_view> up_to(char closer) {
    const std::size_t end = rest_.find(closer);
    if (end > longest_text) return std::nullopt;
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::optional<std::string_view> quoted() {
    if (take('\'')) return up_to('\'');
    return take('"') ? up_to('"') : std::nullopt;
  }

  bool read_list(const std::string& prefix) {
    while (!take(']')) {
      if (prefix.size() > longest_text || !take('(') || !read_field(prefix) || !take(')')) return false;
    }
    return true;
  }

  bool read_field(const std::string& prefix) {
    const std::optional<std::string_view> name = quoted();
    if (!name) return false;
    Field field{prefix + std::string(*name), "records", record_.bytes};
    const bool is_record = take('[');
    if (is_record) {
      if (!read_list(field.path + ".")) return false;
    } else if (const std::optional<std::string_view> type = quoted()) {
      field.type = in_quotes(*type);
      record_.bytes += first_number(*type);
    } else {
      return false;
    }
    const bool has_shape = take('(');
    if (has_shape && !read_shape(field)) return false;
    if (!name->empty() && (has_shape || !is_record)) record_.fields.push_back(std::move(field));
    return true;
  }

  bool read_shape(Field& field) {
    const std::optional<std::string_view> shape = up_to(')');
    if (!shape) return false;
    field.type += fmt::format(" of the shape ({})", printable(*shape));
    std::uint64_t bytes = record_.bytes - field.offset;
    for (std::size_t start = 0; start < shape->size();
         start = std::min(shape->find(',', start), shape->size()) + 1)
      bytes *= first_number(shape->substr(start));
    record_.bytes = field.offset + bytes;
    return true;
  }

  std::string_view rest_;
  Record record_;
};

// A wrong name or type moves the fields behind it, so offsets are compared last.
std::optional<std::string> difference(const Record& given, const Record& wanted) {
  const std::size_t common = std::min(given.fields.size(), wanted.fields.size());
  for (std::size_t i = 0; i < common; ++i) {
    const Field& has = given.fields[i];
    const Field& needs = wanted.fields[i];
    if (has.path != needs.path)
      return fmt::format("have the field {} where {} is needed", in_quotes(has.path), in_quotes(needs.path));
    if (has.type != needs.type)
      return fmt::format("have {} as {}, but {} is needed", in_quotes(has.path), has.type, needs.type);
  }
  if (common < wanted.fields.size()) return "lack the field " + in_quotes(wanted.fields[common].path);
  if (common < given.fields.size()) return "have the surplus field " + in_quotes(given.fields[common].path);
  for (std::size_t i = 0; i < common; ++i) {
    if (given.fields[i].offset == wanted.fields[i].offset) continue;
    return fmt::format("have {} at byte {}, but it is needed at byte {}", in_quotes(given.fields[i].path),
                       given.fields[i].offset, wanted.fields[i].offset);
  }
  if (given.bytes == wanted.bytes) return std::nullopt;
  return fmt::format("have {} bytes each, but {} are needed", given.bytes, wanted.bytes);
}

}  // namespace

std::string record_difference(std::string_view given, std::string_view wanted) {
  const std::optional<Record> has = FieldReader(given).read();
  const std::optional<Record> needs = FieldReader(wanted).read();
  const std::optional<std::string> found = has && needs ? difference(*has, *needs) : std::nullopt;
  return "the array's records " + found.value_or("are not laid out as the kernel's are");
}

}  // namespace lockstep::formats
