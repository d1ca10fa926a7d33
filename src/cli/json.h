// The one object of `--json`, written as it is made, so that a large array is never held as text.
#pragma once

#include <lockstep/types.h>

#include <span>
#include <string>

namespace lockstep::cli {

/// Appends what `JsonPrinter::text` writes.
void append_json_text(std::string& to, std::string_view value);

/// Calls chain: `json.key("device").text(name)`. Nothing is printed before `flush()`, `finish()` or the first
/// megabyte.
class JsonPrinter {
 public:
  JsonPrinter() { open_object(); }

  JsonPrinter& key(std::string_view name);

  /// Bytes that are not UTF-8 are written as `\xHH`.
  JsonPrinter& text(std::string_view value);
  /// A value that is JSON already.
  JsonPrinter& verbatim(std::string_view value) { return add(value); }
  JsonPrinter& integer(u64 value);
  /// JSON has no NaN or infinity: they are the strings "nan", "inf" and "-inf".
  JsonPrinter& real(f64 value);
  JsonPrinter& boolean(bool value);
  JsonPrinter& null();
  /// The element with these bits. A float is written so that a reader of doubles gets its exact value.
  JsonPrinter& element(Type type, u64 bits);

  JsonPrinter& open_object();
  JsonPrinter& open_array();
  JsonPrinter& close();

  /// Prints what there is so far.
  void flush();
  /// Closes all that is open, and prints it.
  void finish();

 private:
  JsonPrinter& add(std::string_view value);
  JsonPrinter& open(std::string_view opener, char closer);

  std::string pending_;
  std::string closers_;
  bool needs_comma_ = false;
};

}  // namespace lockstep::cli
