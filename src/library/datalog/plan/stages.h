// Cuts an ordered body into stages, each of which is one launch of stage.lk for a batch of items. A stage
// ends where frames multiply, or where they must leave the device or wait for each other.
#pragma once

#include "library/datalog/plan/instructions.h"
#include "library/datalog/plan/join_order.h"

namespace lockstep::datalog {

/// A way to read a relation.
struct View {
  enum class Form : u8 { Rows, Set, Index, Totals };

  RelationId relation = none;
  Form form = Form::Rows;
  std::vector<u32> key;      ///< The columns of an index's key, in ascending order.
  bool has_buckets = false;  ///< Without them, an index only tells whether a key is there.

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
  std::vector<Term> live;  ///< The variables that its frames end with.
};

/// Where a variable has been dropped, frames may be equal. They are made distinct before a join with this
/// fan-out.
std::vector<Stage> plan_stages(const Rule& rule, const std::vector<Step>& order, double distinct_fan_out,
                               const SourceLocation& location);

/// The code that keeps the first `kept` words of frames.
Code projection(u32 width, u32 kept);

}  // namespace lockstep::datalog
