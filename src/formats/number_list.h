// Numbers as text, read piece by piece so that the text is never held whole.
//
// Spaces, commas, semicolons, brackets and quotes separate numbers. A comma between digits may instead belong
// to one number, so each word (a run of fields and commas) is noted, and the end of the text decides.
#pragma once

#include <map>

#include "formats/number.h"
#include "formats/number_table.h"
#include "formats/pages.h"

namespace lockstep::formats {

class NumberList {
 public:
  /// A file may have comments, and headings above its numbers. Text with an empty `path` is no file.
  NumberList(Type type, std::string path) : type_(type), path_(std::move(path)), table_(path_) {}

  static constexpr std::size_t lookahead = 16;

  /// Reads the first `count` bytes of the rest of the text. It may look `lookahead` bytes further.
  void read(std::string_view rest, std::size_t count);
  /// The elements, packed.
  Pages finish();

 private:
  /// The first word of some kind.
  struct Sighting {
    std::string text;
    u32 line = 0;
  };

  /// A row that ends in a separator, and one that ends in a number.
  struct RowLines {
    u32 open = 0;
    u32 full = 0;
  };

  void add_to_word(std::string_view text);
  void end_field();
  void end_word();
  void end_line();
  void add_delimiter(char delimiter);
  void add_space(char space);
  void add_quote();
  [[noreturn]] void refuse_empty_field(std::string_view next_field) const;
  void check_empty_quotes() const;
  void check_row();
  void check_enclosed(char after_word) const;
  void note_commas(std::string_view word);
  void check_commas() const;
  SourceLocation at(u32 line) const { return {path_, path_.empty() ? 0 : line}; }

  Type type_;
  std::string path_;
  Pages elements_;
  NumberTable table_;  ///< Only a file is held to it.

  u32 line_ = 1;
  char previous_ = 0;
  char before_word_ = 0;
  std::string word_;
  std::size_t field_start_ = 0;
  bool word_has_comma_ = false;
  bool in_comment_ = false;
  bool awaits_field_ = true;
  bool has_empty_field_ = false;
  bool in_quotes_ = false;
  bool quotes_hold_text_ = false;
  u32 empty_quotes_line_ = 0;  ///< The first since the last heading.
  std::string index_label_;    ///< The `1` of a `[1]` that starts this line, until the next bracket or comma.
  Sighting heading_;
  u64 delimiters_ = 0;  ///< On this line.
  std::map<u64, RowLines> rows_by_delimiters_;

  u64 words_ = 0;
  u32 last_word_line_ = 0;
  bool words_share_a_line_ = false;
  bool commas_separate_ = false;  ///< Some comma can be nothing else.
  bool has_zero_led_group_ = false;
  Sighting thousands_;
  Sighting decimal_comma_;
};

}  // namespace lockstep::formats
