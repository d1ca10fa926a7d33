#include "cli/result_text.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

class TextSink {
 public:
  TextSink(std::string start, u64 scalars)
      : text_(std::move(start)),
        hidden_(isatty(STDOUT_FILENO) != 0 ? scalars - std::min(scalars, most_on_a_terminal) : 0) {}

  bool wants_more() const { return (hidden_ == 0 || shown_ < most_on_a_terminal) && output_has_reader(); }
  void open_list() { open('[', ']'); }
  void open_record() { open('{', '}'); }
  void key(std::string_view name) {
    add(printable(name) + ": ");
    needs_comma_ = false;
  }
  void scalar(Type type, u64 bits) {
    add(type == Type::Bool ? (bits != 0 ? "true" : "false") : format_number(type, bits));
    ++shown_;
  }
  void close() {
    if (closers_.size() == 1 && hidden_ != 0)
      add(fmt::format("and {} more, which a pipe or `--out DIR` gets",
                      hidden_ + most_on_a_terminal - shown_));
    text_ += closers_.back();
    closers_.pop_back();
    needs_comma_ = true;
    if (closers_.empty()) print_line(text_);
  }

 private:
  static constexpr u64 most_on_a_terminal = 1024;

  void open(char opener, char closer) {
    add({&opener, 1});
    closers_ += closer;
    needs_comma_ = false;
  }
  void add(std::string_view piece) {
    text_.append(std::exchange(needs_comma_, true) ? ", " : "").append(piece);
    if (text_.size() < BUFSIZ) return;
    print_text(text_);
    text_.clear();
  }

  std::string text_;
  std::string closers_;
  u64 hidden_;
  u64 shown_ = 0;
  bool needs_comma_ = false;
};

struct JsonSink {
  static bool wants_more() { return output_has_reader(); }
  void open_list() { json.open_array(); }
  void open_record() { json.open_object(); }
  void key(std::string_view name) { json.key(name); }
  void scalar(Type type, u64 bits) {
    type == Type::Bool ? json.boolean(bits != 0) : json.element(type, bits);
  }
  void close() { json.close(); }

  JsonPrinter& json;
};

u64 scalars_in(const ElementType& element) {
  u64 count = element.fields.empty() ? 1 : 0;
  for (const ElementType& field : element.fields) count += scalars_in(field);
  return count * (element.bytes() / element.item_bytes);
}

/// `axes` are those that remain of an array of `item`.
template <class Sink>
void walk(Sink& sink, const ElementType& item, std::span<const u32> axes, const std::byte* start) {
  if (!axes.empty()) {
    u64 step = item.item_bytes;
    for (const u32 extent : axes.subspan(1)) step *= extent;
    sink.open_list();
    for (u64 i = 0; i < axes[0] && sink.wants_more(); ++i)
      walk(sink, item, axes.subspan(1), start + i * step);
    sink.close();
  } else if (!item.fields.empty()) {
    sink.open_record();
    for (const ElementType& field : item.fields) {
      if (!sink.wants_more()) break;
      sink.key(field.name);
      walk(sink, field, field.axes, start + field.offset);
    }
    sink.close();
  } else {
    u64 bits = 0;
    std::memcpy(&bits, start, item.item_bytes);
    sink.scalar(item.scalar, bits);
  }
}

}  // namespace

std::string type_and_shape(const Result& result) {
  const ElementType element = result.element();
  return fmt::format("{}[{}]", element.fields.empty() ? name_of(element.scalar) : "record",
                     fmt::join(result.all_extents(), ", "));
}

void print_result(const Result& result) {
  const ElementType element = result.element();
  TextSink sink(printable(result.name) + " = ",
                result.elements.bytes.size() / element.bytes() * scalars_in(element));
  walk(sink, element, result.all_extents(), result.elements.bytes.data());
}

void add_result(JsonPrinter& json, const Result& result) {
  JsonSink sink{json};
  walk(sink, result.element(), result.all_extents(), result.elements.bytes.data());
}

}  // namespace lockstep::cli
