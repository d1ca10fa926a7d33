#include "formats/number_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/codes.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

// Twice the digits of any `f64` written out in full.
constexpr std::size_t longest_field = 4096;
// No number with commas in it is longer.
constexpr std::size_t longest_grouped = 64;

constexpr std::string_view byte_order_mark = "\uFEFF";

enum class Kind : u8 { Field, Space, Delimiter, Newline, Comment, Binary };

constexpr std::array<Kind, 256> kinds = [] {
  std::array<Kind, 256> table{};
  for (std::size_t c = 0; c < ' '; ++c) table[c] = Kind::Binary;
  for (const unsigned char c : std::string_view(" \t\f\v\x1A\"[]{}()")) table[c] = Kind::Space;
  table[','] = table[';'] = table['|'] = Kind::Delimiter;
  table['\n'] = table['\r'] = Kind::Newline;
  table['#'] = Kind::Comment;
  table[0xFE] = table[0xFF] = Kind::Binary;
  return table;
}();

Kind kind_of(char c) { return kinds[static_cast<unsigned char>(c)]; }

std::size_t take_digits(std::string_view& text) {
  const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(count);
  return count;
}

bool take(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

// Takes a whole number in groups, as in 1,234,567 or India's 12,34,567.
bool take_groups(std::string_view& text, std::string_view separator) {
  std::string_view rest = text;
  if (rest.starts_with('0')) return false;
  if (const std::size_t first = take_digits(rest); first == 0 || first > 3) return false;
  std::size_t last = 0;
  while (take(rest, separator)) {
    last = take_digits(rest);
    if (last != 2 && last != 3) return false;
  }
  if (last == 3) text = rest;
  return last == 3;
}

bool may_have_thousands(std::string_view word) {
  take(word, "+-");
  if (!take_groups(word, ",")) return false;
  if (take(word, ".")) take_digits(word);
  return word.empty();
}

bool may_have_decimal_comma(std::string_view word) {
  take(word, "+-");
  if (!take_groups(word, ".") && take_digits(word) == 0) return false;
  if (!take(word, ",") || take_digits(word) == 0) return false;
  if (take(word, "eE")) {
    take(word, "+-");
    take_digits(word);
  }
  return word.empty();
}

// What R prints in brackets before a line of a vector, `12`, or of a matrix, `12,`.
bool may_be_index(std::string_view word) {
  if (word.starts_with(byte_order_mark)) word.remove_prefix(byte_order_mark.size());
  return take_digits(word) != 0 && (word.empty() || word == ",");
}

// The digits of other scripts, and signs such as a dash or infinity. UTF-8 sorts as its characters do.
bool starts_with_digit_or_sign(std::string_view field) {
  constexpr std::pair<std::string_view, std::string_view> ranges[] = {
      {"\u00BC", "\u00BE"},  // Fractions.
      {"\u0660", "\u066C"},  // Arabic.
      {"\u06F0", "\u06F9"},  // Persian.
      {"\u0966", "\u096F"},  // Devanagari.
      {"\u09E6", "\u09EF"},  // Bengali.
      {"\u0E50", "\u0E59"},  // Thai.
      {"\u2010", "\u2015"},  // Dashes.
      {"\u2212", "\u221E"},  // From the minus sign to infinity.
      {"\uFF0B", "\uFF19"},  // Full-width signs and digits.
  };
  return std::ranges::any_of(ranges, [&](const auto& range) {
    const std::string_view start = field.substr(0, range.first.size());
    return start >= range.first && start <= range.second;
  });
}

// A word, as opposed to a mistyped number or the mark of a missing one.
bool may_start_heading(std::string_view field) {
  if (is_missing_mark(field) || is_word(field, "true") || is_word(field, "false")) return false;
  const auto first = static_cast<unsigned char>(field.front());
  if (first >= 0x80) return !starts_with_digit_or_sign(field) && std::ranges::none_of(field, is_digit);
  return first == '_' || ((first | 0x20) >= 'a' && (first | 0x20) <= 'z');
}

}  // namespace

void NumberList::read(std::string_view rest, std::size_t count) {
  const std::string_view text = rest.substr(0, count);
  for (std::size_t i = 0; i < text.size(); previous_ = text[i++]) {
    const Kind kind = kind_of(text[i]);
    if (in_comment_ && kind != Kind::Newline) continue;
    switch (kind) {
      case Kind::Field: {
        const std::size_t start = i;
        while (i + 1 < text.size() && kind_of(text[i + 1]) == Kind::Field) ++i;
        add_to_word(text.substr(start, i + 1 - start));
        break;
      }
      case Kind::Comment:
        // Microsoft's C library has written infinity as `1.#INF`.
        if (path_.empty() || is_failed_cell(rest.substr(i)) || word_.ends_with('.')) {
          add_to_word("#");
          break;
        }
        in_comment_ = true;
        [[fallthrough]];
      case Kind::Space: add_space(text[i]); break;
      case Kind::Delimiter: add_delimiter(text[i]); break;
      case Kind::Newline:
        if (text[i] != '\n' || previous_ != '\r') end_line();
        break;
      case Kind::Binary:
        throw Error(
            codes::not_text,
            fmt::format("the byte 0x{:02X} is not UTF-8 text: this looks like UTF-16 or a binary file",
                        static_cast<u8>(text[i])),
            fmt::format("save text as UTF-8, unpack a `.npz` into its `.npy` files, and give a file of raw "
                        "{} elements a name that ends in `.bin`.",
                        name_of(type_)),
            at(line_));
    }
  }
}

Pages NumberList::finish() {
  end_line();
  check_empty_quotes();
  check_commas();
  if (!path_.empty()) table_.finish();
  if (heading_.line != 0 && elements_.size() == 0) {
    const Error fault = number_error(NumberFault::NotANumber, heading_.text, type_, at(heading_.line));
    throw Error(codes::bad_number, fault.message() + ", and no line of numbers follows it", fault.fix(),
                fault.location());
  }
  return std::move(elements_);
}

void NumberList::add_to_word(std::string_view text) {
  if (word_.empty()) before_word_ = previous_;
  word_ += text;
  quotes_hold_text_ = true;
  if (word_.size() > longest_field) {
    throw Error(codes::bad_number,
                fmt::format("{} is more than {} characters long", in_quotes(word_), longest_field),
                "separate the numbers with commas, spaces or line ends.", at(line_));
  }
}

void NumberList::end_field() {
  std::string_view field = std::string_view(word_).substr(field_start_);
  if (field.starts_with(byte_order_mark)) field.remove_prefix(byte_order_mark.size());
  if (field.empty()) return;
  awaits_field_ = false;

  const Number number = read_number(field, type_);
  if (heading_.line == line_) {
    if (number.fault == NumberFault::NotANumber) return table_.add_name(field);
    throw Error(
        codes::bad_number,
        fmt::format("this line has both the word {} and the number {}, so it may be a heading or data",
                    in_quotes(heading_.text), in_quotes(field)),
        "start the line with `#` if it is a heading, or leave the words out.", at(line_));
  }
  if (has_empty_field_) refuse_empty_field(field);
  if (!index_label_.empty()) {
    throw Error(codes::ambiguous_number,
                fmt::format("{} may be the index that R prints before a line, or data",
                            in_quotes("[" + index_label_ + "]")),
                "remove the indices, or the brackets if they hold data. In R, `write(x, FILE)` saves the "
                "numbers alone.",
                at(line_));
  }
  if (number.fault == NumberFault::NotANumber && !path_.empty() && elements_.size() == 0 &&
      may_start_heading(field)) {
    heading_ = {std::string(field), line_};
    return table_.add_name(field);
  }
  if (number.fault != NumberFault::None) throw number_error(number.fault, field, type_, at(line_));
  check_length(elements_.size() / size_of(type_) + 1, path_);
  std::memcpy(elements_.extend(size_of(type_)), &number.bits, size_of(type_));
  table_.add_number(field, before_word_ == '"');
}

void NumberList::refuse_empty_field(std::string_view next_field) const {
  const bool starts_table = !path_.empty() && elements_.size() == 0 && heading_.line == 0;
  throw Error(
      codes::missing_number, "there is an empty field before " + in_quotes(next_field),
      starts_table
          ? fmt::format("if this line is a header above row labels, {}; or else fill in the missing number.",
                        without_labels)
          : "fill in the missing number, or remove the surplus separator.",
      at(line_));
}

void NumberList::add_space(char space) {
  check_enclosed(space);
  const bool ends_index =
      space == ']' && before_word_ == '[' && last_word_line_ != line_ && may_be_index(word_);
  if (ends_index) {
    const std::string index = word_;
    end_word();
    index_label_ = index;
    return;
  }
  end_word();
  if (space == '[') index_label_.clear();
  if (space == '"') add_quote();
  if (space == '\t' && !path_.empty()) table_.add_tab();
}

void NumberList::add_quote() {
  if (in_quotes_ && !quotes_hold_text_ && empty_quotes_line_ == 0) empty_quotes_line_ = line_;
  in_quotes_ = !in_quotes_;
  quotes_hold_text_ = false;
}

void NumberList::add_delimiter(char delimiter) {
  if (delimiter == ',') {
    end_field();
    if (word_.size() > longest_grouped) {
      commas_separate_ = true;
      word_.clear();
    }
    if (!word_.empty()) word_ += ',';
    word_has_comma_ = !word_.empty();
    field_start_ = word_.size();
  } else {
    end_word();
  }
  ++delimiters_;
  index_label_.clear();
  quotes_hold_text_ = true;
  has_empty_field_ |= awaits_field_;
  awaits_field_ = true;
}

void NumberList::end_word() {
  if (word_.empty()) return;
  end_field();
  if (heading_.line != line_) {
    ++words_;
    words_share_a_line_ |= std::exchange(last_word_line_, line_) == line_;
  }
  if (word_has_comma_ && !commas_separate_) note_commas(word_);
  word_.clear();
  field_start_ = 0;
  word_has_comma_ = false;
}

void NumberList::end_line() {
  end_word();
  if (delimiters_ != 0 && last_word_line_ == line_) check_row();
  if (heading_.line == line_) {
    // Only the last heading names the columns, and empty cells above it are no data.
    empty_quotes_line_ = 0;
    rows_by_delimiters_.clear();
    if (!awaits_field_) rows_by_delimiters_[delimiters_].full = line_;
  }
  if (elements_.size() != 0) check_empty_quotes();
  table_.end_line(line_);
  delimiters_ = 0;
  ++line_;
  index_label_.clear();
  in_comment_ = has_empty_field_ = in_quotes_ = false;
  awaits_field_ = true;
}

void NumberList::check_empty_quotes() const {
  if (empty_quotes_line_ == 0) return;
  throw Error(codes::missing_number,
              "a pair of quotes holds no number, which is how pandas writes a missing one",
              missing_number_fix(type_), at(empty_quotes_line_));
}

// A separator may end every line, but where another row has a number after it, one is missing.
void NumberList::check_row() {
  RowLines& rows = rows_by_delimiters_[delimiters_];
  (awaits_field_ ? rows.open : rows.full) = line_;
  if (rows.open == 0 || rows.full == 0) return;
  throw Error(codes::missing_number,
              fmt::format("the last field is empty, unlike that of line {}", rows.full),
              "fill in the missing number, or remove the surplus separator.", at(rows.open));
}

// Spreadsheets put quotes around a number that holds a comma, and accountants brackets around a negative one.
void NumberList::check_enclosed(char after_word) const {
  if (word_.empty() || heading_.line == line_) return;
  if (before_word_ == '"' && after_word == '"' &&
      (may_have_thousands(word_) || may_have_decimal_comma(word_))) {
    throw Error(codes::ambiguous_number,
                fmt::format("{} has a thousands separator or a decimal comma", in_quotes(word_)),
                "write numbers with a decimal point and no thousands separators.", at(line_));
  }
  const bool is_one_number =
      !word_has_comma_ || (may_have_thousands(word_) && word_.find('.') != std::string::npos);
  if (before_word_ == '(' && after_word == ')' && is_digit(word_.front()) && is_one_number) {
    throw Error(codes::ambiguous_number,
                fmt::format("the brackets around {} may mean that it is negative", in_quotes(word_)),
                "write a minus sign, or leave the brackets out.", at(line_));
  }
}

void NumberList::note_commas(std::string_view word) {
  if (word.starts_with(byte_order_mark)) word.remove_prefix(byte_order_mark.size());
  while (word.ends_with(',')) word.remove_suffix(1);
  if (word.find(',') == std::string_view::npos) return;
  const bool thousands = may_have_thousands(word);
  const bool decimal_comma = may_have_decimal_comma(word);
  if (thousands && thousands_.line == 0) thousands_ = {std::string(word), line_};
  if (decimal_comma && decimal_comma_.line == 0) decimal_comma_ = {std::string(word), line_};
  has_zero_led_group_ |= thousands && word.find(",0") != std::string_view::npos;
  commas_separate_ = !thousands && !decimal_comma;
}

// A lone word is a comma list, as on the command line, unless it has a group such as the end of 1,000.
void NumberList::check_commas() const {
  if (commas_separate_) return;
  const auto refuse = [&](const Sighting& word, std::string_view role, std::string_view remedy) {
    throw Error(
        codes::ambiguous_number,
        fmt::format("a comma in {} may be {} or stand between two numbers", in_quotes(word.text), role),
        fmt::format("{}, or put a space after each comma between numbers.", remedy), at(word.line));
  };
  const bool may_be_fraction = words_share_a_line_ || (is_float(type_) && !path_.empty());
  const bool may_be_decimal = decimal_comma_.line != 0 && may_be_fraction;
  if (thousands_.line != 0 && (words_ > 1 || has_zero_led_group_)) {
    refuse(thousands_, may_be_decimal ? "a thousands separator or a decimal comma," : "a thousands separator",
           "write numbers with a decimal point and no thousands separators");
  }
  if (may_be_decimal) refuse(decimal_comma_, "a decimal comma", "write decimals with a point");
}

}  // namespace lockstep::formats
