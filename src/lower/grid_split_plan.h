// What the grid split must skip when it resumes, and what it must keep, and where.
#pragma once

#include "ir/shapes.h"
#include "ir/structure.h"
#include "lower/grid_split.h"

namespace lockstep::lower {

/// The first words of a workgroup's record.
namespace group_word {
inline constexpr u32 next_launch = 0;  ///< A workgroup that does not find the launch's number here has ended.
inline constexpr u32 barrier = 1;      ///< Where it stopped, counting from 1.
inline constexpr u32 living = 2;       ///< Counts the invocations that share the saving of arrays.
inline constexpr u32 count = 3;
}  // namespace group_word

inline u32 words_of(Type type) { return size_of(type) == 8 ? 2 : 1; }

struct SplitPlan {
  /// Statements that a resuming launch skips together, as a grid barrier follows them in their block.
  struct Segment {
    RowId begin;
    RowId end;
    std::vector<RowId> results;  ///< The values that are used after it.
  };

  /// Where a value waits. One that the workgroup agrees on, up to a multiple of `lid.x`, is in its record.
  struct KeptValue {
    bool is_shared;
    std::array<u32, 2> words;
  };

  /// An array, or a variable that SSA form left as it was. It is kept at the barriers in a range of rows.
  struct KeptSymbol {
    SymbolId symbol;
    RowId begin;
    RowId end;
    u32 first_word;

    bool is_live_at(RowId barrier) const { return begin <= barrier && barrier < end; }
  };

  explicit SplitPlan(const Ssa& program);

  /// Whether the row is a grid barrier, or opens a range that holds one.
  bool is_cut(RowId id) const { return barriers_before[statement_end(id)] != barriers_before[id]; }
  /// Whether a grid barrier follows the statement at this row within its block.
  bool precedes_cut(RowId id) const {
    return barriers_before[block_end(id)] != barriers_before[statement_end(id)];
  }
  RowId statement_end(RowId id) const { return (opens_range(rows.ops[id]) ? structure.end_of(id) : id) + 1; }
  RowId block_begin(RowId id) const;
  RowId block_end(RowId id) const;

  const Rows& rows;
  Structure structure;
  Shapes shapes;
  std::vector<u32> barriers_before;  ///< For each row, and for the end.
  std::vector<RowId> last_use;  ///< For each row. A use in a loop that the row is outside lasts to its end.
  std::vector<Segment> segments;
  std::vector<std::optional<KeptValue>> kept_values;  ///< For each row.
  std::vector<KeptSymbol> kept_private;
  std::vector<KeptSymbol> kept_shared;
  /// For each row, whether it is a `Return` that others of the workgroup may outlive up to a grid barrier.
  std::vector<bool> is_early_return;
  std::optional<u32> returned_word;
  bool has_barrier_in_loop = false;
  SplitLayout layout{.group_words = group_word::count};

 private:
  RowId end_of_use(RowId definition, RowId use) const;
  void find_segments();
  void keep_values();
  void keep_symbols(const ProgramData& program);
  void find_early_returns();

  std::vector<RowId> outermost_loop_;
};

}  // namespace lockstep::lower
