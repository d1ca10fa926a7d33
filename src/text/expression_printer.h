// Rows as expressions that the parser turns into the same rows, in the same order.
#pragma once

#include <unordered_map>

#include "ir/program_data.h"
#include "text/lexer.h"

namespace lockstep::text {

/// The spelling of each symbol, and fresh ones for values. No two are alike, so none hides another.
class PrintedNames {
 public:
  explicit PrintedNames(const ProgramData& program);

  const std::string& symbol(u64 id) const { return symbols_[id]; }
  /// `stem` with the first free number after it.
  std::string numbered(const std::string& stem);
  /// With `::` before it if a parameter hides it. Parameters are the only names that must stay as they are.
  std::string builtin(std::string_view name) const;

 private:
  struct Use {
    bool is_taken = false;
    bool is_parameter = false;
    u32 last_number = 0;
  };

  std::vector<std::string> symbols_;
  std::unordered_map<std::string, Use> uses_;
};

class ExpressionPrinter {
 public:
  /// For a kernel's rows. A value is written inside its use if that is its only one, and the order allows it.
  ExpressionPrinter(const Rows& rows, const PrintedNames& names);

  static std::string size(const SizeExpression& size, const PrintedNames& names);

  /// False for a row that has a line of its own.
  bool is_inside_another(RowId id) const { return rows_.ops[id] == Op::Const || is_inlined_[id]; }
  bool is_used(RowId id) const { return uses_[id] != 0; }
  void name(RowId id, std::string name) { value_names_[id] = std::move(name); }

  /// What computes a row.
  std::string definition(RowId id) const;
  /// One operand of a row, where nothing binds to it.
  std::string operand(RowId id, std::size_t index) const;
  /// `a[i]`, for an access.
  std::string element(RowId id) const;

 private:
  ExpressionPrinter(const Rows& rows, const PrintedNames& names, std::vector<bool> is_inlined);

  void choose_inlined();
  void find_wrapping_constants();
  bool is_harmless(RowId id) const;
  std::string_view spelling(RowId id) const;
  Precedence precedence(RowId id) const;

  // `is_typed`: the text must have its type by itself, and not take one from its context.
  void write(std::string& text, RowId id, bool is_typed) const;
  void write_row(std::string& text, RowId id, bool is_typed) const;
  void write_operand(std::string& text, RowId id, std::size_t index, bool is_typed,
                     Precedence least = Precedence::None) const;
  void write_arguments(std::string& text, RowId id, bool is_typed) const;
  void write_element(std::string& text, RowId id) const;
  void write_special(std::string& text, RowId id) const;
  void write_literal(std::string& text, RowId id, bool is_typed) const;

  const Rows& rows_;
  const PrintedNames& names_;
  std::vector<bool> is_inlined_;
  std::vector<bool> wraps_;  // Arithmetic on constants that the parser takes only inside `wrapping(...)`.
  std::vector<u32> uses_;
  std::unordered_map<RowId, std::string> value_names_;
};

}  // namespace lockstep::text
