// A random program while it is being written: its rows, the values in scope, and how uniform each one is.
#pragma once

#include "conform/samples.h"
#include "conform/trial.h"
#include "ir/program_data.h"

namespace lockstep::conform {

/// The widest set of invocations that is known to agree on a value, or on reaching a row.
enum class Level : u8 { Grid, Group, Varying };

struct Term {
  RowId row = no_row;
  Type type = Type::Void;
  Level level = Level::Grid;
};

struct Variable {
  SymbolId symbol;
  Level level;  ///< Fixed, so that it holds on every pass of a loop.
};

class Draft {
 public:
  Draft(u64 seed, std::string_view name);

  /// Appends a row. Its level is the least uniform of `level` and its operands'.
  Term emit(Op op, std::initializer_list<Term> operands = {}, u64 immediate = 0, Type named_type = Type::Void,
            Level level = Level::Grid);
  Term constant(Type type, u64 bits);
  Term number(u32 value) { return constant(Type::U32, value); }
  /// `left op value`, with the constant in the type that the op asks for.
  Term apply(Op op, Term left, u64 value);
  Term convert(Term value, Type type);
  Term id(Op op, u32 axis = 0);
  Term length(SymbolId symbol) { return emit(Op::Len, {}, symbol); }
  /// A `u32` that depends on every bit of `value`.
  Term fold(Term value);
  void trap();

  /// An invocation's number within its workgroup or the launch, x fastest, and the size of the launch.
  Term local_number();
  Term global_number();
  Term invocation_count();

  SymbolId add_symbol(std::string_view stem, SymbolKind kind, Type type, u32 length = 0);
  SymbolId add_input(SymbolKind kind, Values input);
  SymbolId add_table(Type type, u32 length);
  const Symbol& symbol(SymbolId id) const { return data.symbols[id]; }

  /// Random values of a type that are at least as uniform as `limit`, from what is in scope.
  Term expression(Type type, Level limit, u32 depth);
  /// A `bool` that is usually true for some invocations and false for others.
  Term condition(Level limit);
  /// A `u32` of the kinds that compilers reason about: affine in the ids, or nearly so.
  Term index_like(Level limit);
  /// An index that is mostly, but not always, below the symbol's length.
  Term index_into(SymbolId array, Level limit);
  /// A load from `array`, of its own type or, from bytes, a wide one.
  Term load(SymbolId array, Term index);
  /// A subgroup op, whose result has this type.
  Term subgroup_op(Type type, u32 depth);
  Type random_type();

  Trial finish();

  Random random;
  ProgramData data;
  std::vector<Term> values;  ///< In scope.
  std::vector<Variable> variables;
  std::vector<SymbolId> scalars;
  std::vector<SymbolId> readable;  ///< What nobody else writes at this point.
  std::vector<SymbolId> bounds;    ///< Buffers whose lengths guards compare with.
  bool uses_subgroups = false;

 private:
  Term leaf(Type type, Level limit);
  Term arithmetic(Type type, Level limit, u32 depth);
  Term position(Level limit);
  Term plain_index(Level limit);
  Term guard(Level limit);
  Term random_constant(Type type);

  ValueList inputs_;
  u32 wild_percent_;
  u32 plain_index_percent_;  ///< A CPU gives up on vectors in a program that mostly gathers.
  std::vector<Type> favoured_types_;
};

}  // namespace lockstep::conform
