// The rows that a builder has recorded, in an order that can still change.
//
// Every call records its row at once, so an `Expr` is a plain value. C++ may evaluate the operands of one op
// in any order, but never interleaves them, and each operand notes when its evaluation began and ended. The
// op then moves the rows of those stretches into operand order. `finish` numbers the rows for good.
#pragma once

#include <lockstep/builder_core.h>

#include <map>

#include "ir/function_rows.h"
#include "ir/row_writer.h"
#include "ir/signature.h"

namespace lockstep::detail {

using NodeId = u32;

Moment now();
SourceLocation location_of(const std::source_location& at);

/// The indices of one element, as `u32` values.
struct AxisIndices {
  std::vector<NodeId> indices;
  std::vector<NodeId> extents;
  NodeId guard = no_row;  ///< Whether all are inside their axes. A checked kernel has failed otherwise.
};

class Draft : public std::enable_shared_from_this<Draft> {
 public:
  /// Throws if there is no builder behind a handle, or if it has finished.
  static Draft& of(const std::shared_ptr<Draft>& draft, const std::source_location& at);

  /// Everything but the rows.
  ProgramData header;
  Signature signature;
  /// Of each array with several axes or with composite elements: for a buffer the ids of hidden scalars, and
  /// otherwise constants.
  std::map<SymbolId, std::vector<u32>> extents;
  /// An index that is right only where its guard holds.
  struct GuardedIndex {
    NodeId written;  ///< As the user gave it, of any integer type.
    NodeId guard;
    NodeId narrow;
  };
  std::map<NodeId, GuardedIndex> guarded_indices;  ///< By the node that stands for one as an operand.
  u32 space_axes = 0;                              ///< Of `over`.
  bool is_checked = false;
  bool has_workgroup = false;

  SourcePosition position_of(const std::source_location& at);

  /// Records a row at the end. Its operands are nodes.
  NodeId add(Row row, const std::source_location& at);
  /// Orders the operands, and records an op on them. The handle's `since` covers them all.
  Handle add_op(Op op, Terms operands, const std::source_location& at, u64 immediate = 0,
                Type named_type = Type::Void);
  /// Records a copy of a function, which adds nothing to the count of statements, and gives its results.
  std::vector<NodeId> add_call(const FunctionRows& function, std::span<const NodeId> arguments,
                               const std::source_location& at);
  /// Moves the operands' rows into the order of the operands, and gives the moment at which the first began.
  Moment put_in_order(Terms operands);
  /// The node of an operand. Throws if it is another builder's or its block has ended.
  NodeId resolve(const Term& operand);
  const Row& row(NodeId id) const { return nodes_[id].row; }

  Handle add_symbol(Symbol symbol, const std::source_location& at);
  /// Throws if the block of this variable or local array has ended.
  void check_symbol(SymbolId symbol, const std::source_location& at) const;
  void set_size(SymbolId buffer, NodeId size) { sizes_.emplace_back(buffer, size); }
  void set_threads(bool resident, std::vector<NodeId> axes);

  /// Rows as counted in execution order: all of them, or those recorded before a moment.
  u32 size() const { return static_cast<u32>(order_.size()); }
  u32 size_at(Moment moment) const;
  bool is_pure(u32 begin, u32 end) const;
  /// Moves the rows from `from` on, so that they start at `to`.
  void move_back(u32 from, u32 to);

  /// Records `body`, then closes `ranges` ranges with one node, which it returns.
  NodeId fill_block(Body body, u32 ranges = 1);
  /// Turns what closed an `if` into its `else`, and gives the number of ranges that are open again.
  u32 reopen(NodeId end, const Term* next_condition);

  /// For an array in `extents`. Orders the indices, and tests or checks each.
  AxisIndices test_indices(SymbolId array, Terms indices, const std::source_location& at);

  // builder_reports.cpp
  /// For rows that no handle names, so that their blocks need no scopes.
  AddRow row_adder(const std::source_location& at);
  void report(ReportSite::Kind kind, std::string text, std::span<const TypedRow> values,
              const std::source_location& at);
  /// Fails the launch unless the index is inside the extent, and gives the index to use after that.
  NodeId checked_index(SymbolId array, std::optional<u32> axis, NodeId index, NodeId extent,
                       const std::source_location& at);

  Program finish(const std::source_location& at);

 private:
  struct Node {
    Row row;  ///< An `End` stands for as many as its `immediate` says.
    std::source_location at;
    Moment moment;
    u32 block;
    bool is_inlined = false;
  };

  NodeId add_access(Row access, const std::source_location& at);
  void check_flat_access(Row& access, const std::source_location& at);
  void check_launch(const std::source_location& at) const;
  void check_start_is_known(const Term& early, u32 later_end) const;
  std::vector<RowId> write_rows(ProgramData& program, std::vector<bool> is_used);

  std::vector<Node> nodes_;    ///< As recorded.
  std::vector<NodeId> order_;  ///< As executed.
  std::vector<u32> symbol_blocks_;
  InlinedTables inlined_tables_;
  std::vector<bool> is_open_{true};
  u32 block_ = 0;
  std::vector<std::pair<SymbolId, NodeId>> sizes_;
  std::vector<NodeId> thread_axes_;
  std::vector<std::pair<NodeId, u32>> workgroup_sizes_;  ///< Constants that `finish` sets, with their axes.
  bool is_finished_ = false;
};

}  // namespace lockstep::detail
