// A program's parameters as its caller sees them.
//
// Rows and back ends know only scalars and flat buffers of numbers. A front end flattens everything else, and
// records here what it did: which buffers stand for arrays with axes or for arrays of records, and which
// parameters are hidden. The runtime provides those: the extents and strides of arrays, exact thread counts,
// and the log into which a kernel writes its failures and its `print` lines.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

/// How one element of an array lies in memory, in the terms of a NumPy dtype.
struct ElementType {
  Type scalar = Type::Void;           ///< `Void` for a record.
  std::vector<ElementType> fields{};  ///< Of a record.
  u32 item_bytes = 0;                 ///< Of the scalar or record, padding included.
  std::vector<u32> axes{};            ///< Of a vector, matrix or array of such items, the outermost first.
  std::string name{};                 ///< As a field.
  u32 offset = 0;                     ///< As a field, in bytes.

  u32 bytes() const;
};

/// A buffer parameter with several axes, with strides, or with elements other than single numbers. The
/// elements of the flat buffer are called its words.
struct ArrayParameter {
  SymbolId buffer = 0;
  ElementType element{};
  bool is_packed = false;
  std::vector<SymbolId> extents{};  ///< A hidden `u32` for each axis.
  std::vector<SymbolId> strides{};  ///< The same, or empty if the elements lie in C order.
};

/// A place at which a kernel may write to its log.
struct ReportSite {
  enum class Kind : u8 { Index, Assert, Print };

  Kind kind;
  std::string text;  ///< With the placeholders that `ir/reports.h` describes.
  SourcePosition position;
  std::string calls{};  ///< As in `TrapSite`.
};

inline constexpr std::array<std::string_view, 3> report_kind_names = {"index", "assert", "print"};

/// The hidden parameters follow all others. The host computes a hidden scalar from its symbol's `size` if it
/// has one, and otherwise takes it from the shape of an argument.
struct Signature {
  /// An empty one if the program has none.
  static const Signature& of(const Program& program);

  /// Null for a scalar or a flat buffer of numbers.
  const ArrayParameter* array(SymbolId parameter) const;

  bool is_list(SymbolId parameter) const;

  std::vector<ArrayParameter> arrays;
  std::vector<SymbolId> lists;  ///< The buffers that the source appends to, even where a pass removes that.
  std::array<std::optional<SymbolId>, 3> thread_counts;
  std::optional<SymbolId> log;
  std::vector<ReportSite> sites;
  u32 hidden_count = 0;
  bool has_index_space = false;  ///< From `over(...)`, so each launch must cover all of `threads`.
};

/// The parameters that a caller may bind, which keep their numbers.
inline std::span<const Symbol> visible_parameters(const Program& program) {
  const std::span<const Symbol> all = program.parameters();
  return all.first(all.size() - Signature::of(program).hidden_count);
}

/// A parameter's type as the kernel language declares it, without sizes: `in f32[,]`.
std::string type_text(const Program& program, u32 parameter);

// For front ends.

/// The hidden scalar `function(array, axis)`, where the function is `len` or `stride`.
Symbol axis_symbol(std::string_view function, const Symbol& array, u32 axis);
Symbol thread_count_symbol(u32 axis, SizeExpression count, SourcePosition at);
Symbol log_symbol(SourcePosition at);

/// The words of an `out` or `scratch` array: the product of its extents and the words of one element.
SizeExpression size_in_words(const ArrayParameter& array, Type word);

/// Sizes the log, finds the lists, moves the hidden parameters behind the others in one fixed order, and
/// stores the signature unless it is empty.
void attach_signature(ProgramData& program, Signature signature);

/// Gives each symbol the id `new_ids[id]`, in the rows and in all sizes.
void renumber_symbols(ProgramData& program, std::span<const SymbolId> new_ids);

}  // namespace lockstep
