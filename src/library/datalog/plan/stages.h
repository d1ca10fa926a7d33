// Cuts an ordered body into stages, each of which is one launch of stage.lk for a batch of items. A stage
// ends where frames multiply, or where they must leave the device or wait for each other.
#pragma once

#include "library/datalog/plan/instructions.h"
#include "library/datalog/plan/join_order.h"

namespace lockstep::datalog {

/// A way to read a relation.
struct View {
  enum class Form : u8 { Rows, Set, Index, Sorted, Totals };

  RelationId relation = none;
  Form form = Form::Rows;
  u32 packed = none;  ///< If it is a column, the rows are a matrix's entries.
  /// The columns of an index's key, in ascending order. Sorted rows go by these, and by the last as a value
  /// of `kind`.
  std::vector<u32> key;
  Kind kind = Kind::Unsigned;
  bool has_buckets = false;  ///< Without them, an index only tells how many rows have a key.

  friend bool operator==(const View&, const View&) = default;
};

struct Code {
  std::vector<u32> words = std::vector<u32>(code_word::HeaderSize);
  u32 registers = 0;
  bool has_floats = false;
  bool has_float_power = false;

  u32 output_width() const { return words[code_word::OutputWidth]; }
};

struct Stage {
  enum class End : u8 {
    Join,       ///< The next stage's items are the matches of these frames.
    Frames,     ///< The next stage's items are these frames.
    Distinct,   ///< The same, but those that have been seen before may be dropped.
    HostCall,   ///< The frames start with the operands, which the host replaces by the result, if there is
                ///< one.
    Aggregate,  ///< The frames start with the keys, whose groups must be computed before the next stage.
    Head,
  };

  /// Where the matches lie. For the first stage, the rows to scan; without them, it has one empty item.
  std::optional<View> matched;
  std::vector<View> sets;
  std::optional<View> index;
  Code code;
  End end = End::Head;
  u32 subject = none;      ///< The rule's operation or aggregate that ends it.
  std::vector<Term> live;  ///< The variables that its frames end with, before their masks.
  u32 packed = none;       ///< For distinct frames, the one among those that is a block.
};

/// The forms that relations have now, or could be given.
class Forms {
 public:
  virtual ~Forms() = default;

  /// The column that the relation itself packs, or `none`.
  virtual u32 packed_column(RelationId relation) = 0;
  /// The same, or that of a packed copy which is quicker to search for single tuples.
  virtual u32 column_for_tests(RelationId relation) = 0;
  /// Whether a packed copy can be made, and is worth it for so many uses.
  virtual bool is_worth_packing(RelationId relation, double uses) = 0;
  /// The tuples of an entry, on average, if that column were packed.
  virtual double density(RelationId relation, u32 column) = 0;
  /// Whether frames of these variables could be kept in a matrix.
  virtual bool can_pack(const std::vector<Term>& terms) = 0;
};

/// Where a variable has been dropped, frames may be equal. They are made distinct before a join with this
/// fan-out. If the head's relation packs a column, the last stage yields its entries.
std::vector<Stage> plan_stages(const Rule& rule, const std::vector<Step>& order, Forms& forms,
                               double distinct_fan_out, const SourceLocation& location);

/// The code that keeps the first `kept` words of frames.
Code projection(u32 width, u32 kept);

}  // namespace lockstep::datalog
