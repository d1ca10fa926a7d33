// The text of the kernel's body as it grows, with its names, its traps and the helper functions that it uses.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "formats/vyre/syntax.h"
#include "formats/vyre/term.h"

namespace lockstep::vyre {

class Writer {
 public:
  explicit Writer(const Module& module);

  const Module& module() const { return module_; }
  /// The statement that traps and refusals name.
  void enter(u32 node) { node_ = node; }

  void line(std::initializer_list<std::string_view> pieces);
  void open(std::initializer_list<std::string_view> pieces);
  void otherwise();
  void close();
  /// A line for the start of the kernel.
  void declare(std::string_view declaration);

  /// For lines that have to stand before what has been written since.
  struct Bookmark {
    std::size_t offset = 0;
    u32 indent = 0;
    std::string lines;

    void line(std::string_view text) {
      lines.append(std::size_t{2} * indent, ' ').append(text).push_back('\n');
    }
  };
  Bookmark bookmark() const { return {body_.size(), indent_}; }
  void insert(const Bookmark& bookmark) { body_.insert(bookmark.offset, bookmark.lines); }

  /// A name that the program does not use: `stem`, if that is one, or else `stem` and a number.
  std::string fresh(std::string_view stem);
  /// A variable keeps its name unless that would hide a buffer or a built-in value.
  std::string variable_name(Name name);
  /// With `::` if a buffer hides it.
  std::string builtin(std::string_view name) const;
  /// Notes that the text needs this function of helpers.lk, and gives its name.
  std::string_view helper(std::string_view name);

  /// The text, for as long as the writer lasts.
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

  /// A brief term with the same value, computed here.
  Term named(Term term, std::string_view stem = "v");

  void trap_if(const std::optional<Term>& condition, std::string_view problem);
  /// A trap for an operation that Vyre's interpreter does not have.
  Term fail(std::string_view problem);
  [[noreturn]] void refuse(std::string_view problem, std::string fix) const;

  /// While it lives, traps also depend on this condition.
  class Only {
   public:
    Only(Writer& writer, const std::optional<Term>& condition)
        : writer_(writer), outer_(std::exchange(writer.condition_, both(writer.condition_, condition))) {}
    Only(const Only&) = delete;
    Only& operator=(const Only&) = delete;
    ~Only() { writer_.condition_ = std::move(outer_); }

   private:
    Writer& writer_;
    std::optional<Term> outer_;
  };

  /// The whole source, given the kernel's comments and header.
  std::string finish(std::string_view header) const;

 private:
  const Module& module_;
  u32 node_ = 0;
  u32 indent_ = 1;
  std::string declarations_;
  std::string body_;
  std::optional<Term> condition_;
  std::vector<bool> is_buffer_;   ///< By name.
  std::vector<bool> is_builtin_;  ///< By name.
  std::unordered_map<std::string, u32>
      last_numbers_;  ///< Of each name that has been given out or been a stem.
  std::deque<std::string> kept_;
  std::set<std::string_view> helpers_;
};

/// `text` on one line, for a comment.
std::string comment(std::string_view text);

}  // namespace lockstep::vyre
