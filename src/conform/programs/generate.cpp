// Statements and control flow. Every value is mixed into a checksum that each invocation stores as it ends,
// so a wrong one shows in the results. Recursion is bounded by `deepest_block`.
#include "conform/programs/generate.h"

#include <algorithm>

#include "conform/programs/deferred.h"
#include "conform/programs/elementwise.h"
#include "conform/programs/expressions.h"
#include "conform/programs/probes.h"
#include "conform/programs/regions.h"
#include "conform/programs/source.h"

namespace lockstep::conform {
namespace {

constexpr u32 deepest_block = 4;
constexpr u32 most_passes = 6;
/// A loop opens only while the statements around it run fewer times than this, over the whole launch.
constexpr u32 most_executions = 6000;

/// Chooses the workgroup, the grid and the read-only inputs. Gives the number of invocations.
u32 write_header(Draft& d) {
  Random& random = d.random;
  const u32 axes = random.one_of({1U, 1U, 1U, 1U, 2U, 2U, 3U});
  if (axes == 1) {
    d.data.workgroup = {
        random.one_of({1U, 2U, 5U, 7U, 8U, 16U, 31U, 32U, 32U, 33U, 48U, 64U, 64U, 96U, 100U, 128U})};
    if (random.percent(6)) d.data.workgroup = {random.one_of({256U, 256U, 300U, 1024U})};
  } else if (axes == 2) {
    d.data.workgroup =
        random.one_of<Extent>({{8, 8}, {16, 4}, {32, 2}, {3, 5}, {1, 9}, {4, 16}, {12, 6}, {40, 2}});
  } else {
    d.data.workgroup = random.one_of<Extent>({{4, 4, 4}, {2, 3, 2}, {8, 2, 3}, {1, 1, 5}, {16, 1, 2}});
  }

  u32 invocations = 1;
  const u32 most_groups = d.data.workgroup_invocations() > 128 || axes > 1 ? 2 : 4;
  for (u32 axis = 0; axis < axes; ++axis) {
    const u32 size = d.data.workgroup[axis];
    const u32 threads = size * random.between(1, size < 8 && axes == 1 ? 40 : most_groups);
    d.data.threads.axes.push_back(size_from(Op::Const, threads - random.below(size)));
    invocations *= threads;
  }

  for (u32 count = random.between(1, 3); count > 0; --count) {
    const Type type = random.percent(40) ? Type::U32 : random.pick(element_types);
    const u32 length = random.one_of({invocations, invocations, invocations + 3, invocations * 2 + 1,
                                      invocations - invocations / 5, random.below(12)});
    const u32 wild_percent = random.one_of({0U, 3U, 30U});
    d.add_input(SymbolKind::In, random_values(type, length, wild_percent, random));
  }
  for (u32 count = random.below(3); count > 0; --count) {
    const Type type = d.random_type();
    d.add_input(SymbolKind::Scalar, random_values(type, 1, 10, random));
  }
  if (random.percent(25)) {
    const Type type = random.pick(element_types);
    d.add_table(type, random.between(1, 12));
  }
  return invocations;
}

class BodyWriter {
 public:
  BodyWriter(Draft& draft, u32 invocations)
      : d_(draft),
        random_(draft.random),
        regions_(draft, invocations),
        executions_(invocations),
        row_budget_(random_.one_of({50U, 90U, 90U, 140U, 140U, 220U, 320U})),
        barrier_scope_(
            random_.one_of({Level::Varying, Level::Varying, Level::Group, Level::Group, Level::Grid})) {
    d_.uses_subgroups = random_.percent(30);
    checksums_ = d_.add_symbol("sums", SymbolKind::Out, Type::U32);
    d_.data.symbols[checksums_].size = size_from(Op::Const, invocations);
    checksum_ = d_.add_symbol("sum", SymbolKind::Variable, Type::U32);
    d_.emit(Op::Declare, {d_.number(1)}, checksum_);
  }

  void write() {
    const Scope scope = open_scope();
    while (has_room()) statement();
    mix_scope(scope);
    if (barrier_scope_ != Level::Varying) {
      for (const Term& value : regions_.read_back(barrier_scope_ == Level::Grid)) mix(value);
    }
    store_checksum();
  }

 private:
  struct Scope {
    std::size_t values;
    std::size_t variables;
    std::size_t local_arrays;
  };

  /// An open `if` or loop.
  struct Block {
    bool is_loop;
    Level control;  ///< Who reaches the next statement together. A `continue` can raise it.
    Level exit;     ///< For a loop: who makes the same number of passes.
    std::vector<Mode> modes;
    bool has_continue = false;
  };

  bool has_room() const { return d_.data.rows.size() < row_budget_; }

  Level control() const {
    Level level = Level::Grid;
    for (const Block& block : blocks_) level = std::max(level, block.control);
    return level;
  }

  /// Programs with barriers need much uniform control flow to put them in.
  Level random_level() {
    if (barrier_scope_ != Level::Varying && random_.percent(45)) return std::max(barrier_scope_, control());
    return random_.one_of({Level::Grid, Level::Group, Level::Varying, Level::Varying, Level::Varying});
  }

  Term get(const Variable& variable) {
    return d_.emit(Op::Get, {}, variable.symbol, Type::Void, variable.level);
  }
  Term checksum() { return get({checksum_, Level::Varying}); }

  void mix(Term value) {
    d_.emit(Op::Set, {d_.emit(Op::Add, {d_.apply(Op::Mul, checksum(), 16777619), d_.fold(value)})},
            checksum_);
  }

  void store_checksum() { d_.emit(Op::Store, {d_.global_number(), checksum()}, checksums_); }

  Scope open_scope() const { return {d_.values.size(), d_.variables.size(), local_arrays_.size()}; }

  /// Using values this late keeps them alive across whatever the scope holds.
  void mix_scope(const Scope& scope) {
    for (std::size_t i = scope.values; i < d_.values.size(); ++i) mix(d_.values[i]);
    for (std::size_t i = scope.variables; i < d_.variables.size(); ++i) mix(get(d_.variables[i]));
    for (std::size_t i = scope.local_arrays; i < local_arrays_.size(); ++i) {
      mix(d_.load(local_arrays_[i], d_.index_into(local_arrays_[i], Level::Varying)));
      std::erase(d_.readable, local_arrays_[i]);
    }
    d_.values.resize(scope.values);
    d_.variables.resize(scope.variables);
    local_arrays_.resize(scope.local_arrays);
  }

  void statements(u32 most) {
    statement();
    for (u32 count = random_.below(most); count > 0 && has_room(); --count) statement();
  }

  /// Ends the innermost block's statements with the modes that it began with.
  void settle(const Scope& scope) {
    regions_.restore(blocks_.back().modes);
    mix_scope(scope);
  }

  void statement() {
    const u32 choice = random_.below(100);
    const bool may_nest = blocks_.size() < deepest_block && has_room();
    if (choice < 16 && barrier()) return;
    if (choice >= 16 && choice < 28 && leave_loop()) return;
    if (choice >= 28 && choice < 41 && may_nest) return branch();
    if (choice >= 41 && choice < 53 && may_nest && executions_ < most_executions) return loop();
    if (choice >= 53 && choice < 56) return leave_kernel();
    if (choice >= 56 && choice < 61) return use_local_array();
    if (choice >= 61 && choice < 68 && d_.uses_subgroups) {
      d_.values.push_back(choice < 63 ? regions_.exchange_in_subgroup()
                                      : d_.subgroup_op(d_.random_type(), 1));
      return;
    }
    plain_statement();
  }

  void plain_statement() {
    const u32 choice = random_.below(100);
    if (choice < 42) {
      if (const std::optional<Term> value = regions_.access()) d_.values.push_back(*value);
    } else if (choice < 64 && assign()) {
      return;
    } else if (choice < 76) {
      const Level level = std::max(random_level(), control());
      declare(random_.percent(50) ? d_.index_like(level) : d_.expression(d_.random_type(), level, 1), level);
    } else {
      const Type type = d_.random_type();
      const Level level = random_.percent(25) ? random_level() : Level::Varying;
      d_.values.push_back(d_.expression(type, level, random_.between(1, 3)));
    }
  }

  Variable declare(Term value, Level level) {
    const Variable variable{d_.add_symbol("v", SymbolKind::Variable, value.type), level};
    d_.emit(Op::Declare, {value}, variable.symbol);
    d_.variables.push_back(variable);
    return variable;
  }

  bool assign() {
    if (d_.variables.empty()) return false;
    const Variable variable = random_.pick(d_.variables);
    if (variable.level < control()) return false;
    const Type type = d_.symbol(variable.symbol).type;
    // A uniform step under varying control keeps the variable affine in appearance only.
    const Level level = random_.percent(40) ? Level::Grid : variable.level;
    Term value = is_integer(type) && random_.percent(35) ? d_.constant(type, random_.between(1, 4))
                                                         : d_.expression(type, level, random_.below(3));
    if (random_.percent(70)) value = d_.emit(type == Type::Bool ? Op::Xor : Op::Add, {get(variable), value});
    d_.emit(Op::Set, {value}, variable.symbol);
    if (type == Type::U32 && random_.percent(40)) d_.values.push_back(get(variable));
    return true;
  }

  void use_local_array() {
    if (local_arrays_.empty() || random_.percent(20)) {
      const Type type = random_.pick(element_types);
      local_arrays_.push_back(d_.add_symbol("t", SymbolKind::Local, type, random_.between(1, 6)));
      d_.emit(Op::DeclareArray, {}, local_arrays_.back());
      d_.readable.push_back(local_arrays_.back());
    }
    const SymbolId array = random_.pick(local_arrays_);
    const Type type = value_type(d_.symbol(array).type);
    for (u32 count = random_.between(1, 2); count > 0; --count) {
      const Term index = d_.index_into(array, random_level());
      Term value = d_.expression(type, Level::Varying, 1);
      if (random_.percent(40)) value = d_.emit(Op::Add, {d_.emit(Op::Load, {index}, array), value});
      d_.emit(Op::Store, {index, value}, array);
    }
  }

  bool barrier() {
    Level scope = std::max(barrier_scope_, control());
    if (scope == Level::Varying) return false;
    if (random_.percent(30)) scope = Level::Group;
    if (const std::optional<Term> value = regions_.access()) d_.values.push_back(*value);
    regions_.barrier(scope, true);
    if (const std::optional<Term> value = regions_.access()) d_.values.push_back(*value);
    return true;
  }

  void branch() {
    const Term test = d_.condition(random_level());
    d_.emit(Op::If, {test});
    blocks_.push_back({false, test.level, test.level, regions_.modes()});
    for (u32 arm = 0, arms = random_.between(1, 2); arm < arms; ++arm) {
      if (arm == 1) d_.emit(Op::Else);
      const Scope scope = open_scope();
      statements(3);
      settle(scope);
    }
    blocks_.pop_back();
    d_.emit(Op::End);
  }

  Term pass_count(Level level) {
    if (random_.percent(25)) return d_.number(random_.between(1, most_passes));
    const Term source =
        random_.percent(50) ? d_.index_like(level) : d_.fold(d_.expression(Type::U32, level, 0));
    const Term count = d_.apply(Op::Rem, source, random_.between(2, most_passes - 1));
    return random_.percent(50) ? d_.apply(Op::Add, count, 1) : count;
  }

  /// Opens a `for` of at most `most_passes`, and gives its counter.
  Term open_for(Level level) {
    const Type type = random_.percent(70) ? Type::U32 : random_.pick(integer_types);
    const u32 choice = random_.below(10);
    const Term count = d_.convert(pass_count(level), type);
    if (choice < 5) return d_.emit(Op::For, {d_.constant(type, 0), count}, 0, Type::Void, level);

    // Some ranges cross zero, or end at or wrap past the type's limit and so are empty.
    const u64 largest = identity_of(Op::Min, type);
    const Term first = choice < 8 ? d_.convert(d_.index_like(level), type)
                                  : d_.constant(type, random_.one_of({largest - 3, largest - 5, u64{0} - 2}));
    if (choice >= 8 && !is_signed(type)) {
      return d_.emit(Op::For, {first, d_.emit(Op::AddSat, {first, count})}, 0, Type::Void, level);
    }
    return d_.emit(Op::For, {first, d_.emit(Op::Add, {first, count})}, 0, Type::Void, level);
  }

  /// Opens a `while` that steps its cursor before anything can `continue`, and gives the cursor's old value.
  /// `cursor_after` is for the statements after the loop.
  Term open_while(Level level, std::optional<Variable>& cursor_after) {
    const bool is_grid_stride = level == Level::Varying && random_.percent(30);
    const Term first = is_grid_stride        ? d_.global_number()
                       : random_.percent(50) ? d_.number(0)
                                             : d_.apply(Op::And, d_.index_like(level), 0xFFFF);
    const Term step = is_grid_stride ? d_.invocation_count() : d_.number(random_.one_of({1U, 1U, 2U, 32U}));
    const Term limit =
        is_grid_stride ? d_.emit(Op::Min, {d_.length(random_.pick(d_.bounds)), d_.apply(Op::Mul, step, 4)})
                       : d_.emit(Op::Add, {first, d_.emit(Op::Mul, {pass_count(level), step})});
    const Variable cursor{d_.add_symbol("i", SymbolKind::Variable, Type::U32), level};
    d_.emit(Op::Declare, {first}, cursor.symbol);
    cursor_after = cursor;

    d_.emit(Op::Loop);
    const Term position = get(cursor);
    d_.emit(Op::If, {d_.emit(Op::Not, {d_.emit(Op::Lt, {position, limit})})});
    d_.emit(Op::Break);
    d_.emit(Op::End);
    d_.emit(Op::Set, {d_.emit(Op::Add, {position, step})}, cursor.symbol);
    return position;
  }

  void loop() {
    const Level level = std::max(random_level(), control());
    // A loop whose bounds are uniform may still be left at different passes, by a `break`.
    const Level bounds_level = random_.percent(30) ? std::min(level, random_level()) : level;
    std::optional<Variable> carried;
    if (random_.percent(40)) carried = declare(d_.index_like(level), level);

    std::optional<Variable> cursor;
    Term counter = random_.percent(60) ? open_for(bounds_level) : open_while(bounds_level, cursor);
    counter.level = level;
    blocks_.push_back({true, level, level, regions_.modes()});
    executions_ *= most_passes / 2;
    const Scope scope = open_scope();
    d_.values.push_back(counter);
    if (carried) {
      d_.values.push_back(get(*carried));
      d_.emit(Op::Set, {d_.apply(Op::Add, d_.values.back(), random_.between(1, 3))}, carried->symbol);
    }
    statements(4);
    regions_.restore(blocks_.back().modes);
    if (random_.percent(35) && leave_loop()) plain_statement();
    settle(scope);
    executions_ /= most_passes / 2;
    blocks_.pop_back();
    d_.emit(Op::End);

    if (cursor) d_.values.push_back(get({cursor->symbol, level}));
    if (carried) d_.values.push_back(get(*carried));
  }

  /// A conditional `break` or `continue`, unless it could skip a barrier that the modes need.
  bool leave_loop() {
    auto block = blocks_.rbegin();
    for (; block != blocks_.rend(); ++block) {
      if (block->modes != regions_.modes()) return false;
      if (block->is_loop) break;
    }
    if (block == blocks_.rend()) return false;

    const bool is_break = control() <= block->exit && random_.percent(55);
    const Term test = d_.condition(is_break ? block->exit : random_level());
    // The validator takes a variable to vary if one `continue` does and another leaves it with another value.
    const bool diverges = !is_break && std::max(control(), test.level) > block->control;
    if (diverges && block->has_continue && barrier_scope_ != Level::Varying) return false;
    block->has_continue |= !is_break;
    d_.emit(Op::If, {test});
    if (random_.percent(40)) mix(d_.index_like(Level::Varying));
    d_.emit(is_break ? Op::Break : Op::Continue);
    d_.emit(Op::End);
    if (!is_break) block->control = std::max(control(), test.level);
    return true;
  }

  void leave_kernel() {
    const bool is_trap = random_.percent(25);
    Term test = d_.condition(random_level());
    if (is_trap && random_.percent(85)) {
      test = d_.apply(Op::Eq, checksum(), 0xDEADBEEF);
    } else if (blocks_.empty() || random_.percent(50)) {
      // Not everyone leaves, or the rest of the program would test nothing.
      const Op id = random_.one_of({Op::LocalId, Op::LocalId, Op::GlobalId, Op::GroupId});
      const u32 staying = id == Op::GroupId ? 0 : random_.below(d_.data.workgroup.x);
      test = d_.emit(Op::And, {test, d_.apply(Op::Gt, d_.id(id), staying)});
    }
    d_.emit(Op::If, {test});
    if (is_trap) {
      d_.trap();
    } else {
      if (random_.percent(80)) store_checksum();
      d_.emit(Op::Return);
    }
    d_.emit(Op::End);
  }

  Draft& d_;
  Random& random_;
  Regions regions_;
  u32 executions_;
  u32 row_budget_;
  Level barrier_scope_;  ///< The widest barrier in this program; `Varying` for none.
  SymbolId checksums_ = 0;
  SymbolId checksum_ = 0;
  std::vector<Block> blocks_;
  std::vector<SymbolId> local_arrays_;
};

}  // namespace

Trial random_program(u64 seed, u32 number) {
  if (number % 5 == 2) return random_source_program(seed, number).trial;
  Draft draft(seed, "program." + std::to_string(number));
  const u32 kind = draft.random.below(100);
  if (number % 5 == 4) {
    write_expressions(draft, number / 5);
  } else if (kind < 20) {
    write_elementwise(draft);
  } else if (kind < 32) {
    write_probes(draft);
  } else {
    const u32 invocations = write_header(draft);
    BodyWriter(draft, invocations).write();
  }
  Trial trial = draft.finish();
  return number % 10 == 3 ? with_deferred_writes(std::move(trial), draft.random) : trial;
}

}  // namespace lockstep::conform
