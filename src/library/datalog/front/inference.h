// Infers the types of one rule's values by unification. Every value, named or not, is a variable here.
#pragma once

#include "library/datalog/front/types.h"

namespace lockstep::datalog {

/// A set of `Kind`s, a bit for each.
using Kinds = u32;

constexpr Kinds only(Kind kind) { return 1U << static_cast<u32>(kind); }
inline constexpr Kinds integers = only(Kind::Number) | only(Kind::Unsigned);
inline constexpr Kinds numerics = integers | only(Kind::Float);
inline constexpr Kinds ordered_kinds = numerics | only(Kind::Symbol);
inline constexpr Kinds all_kinds = ordered_kinds | only(Kind::Record);

/// Each method that takes a node throws a type clash there, if what it is told contradicts what it knows.
class Inference {
 public:
  Inference(const Sources& sources, const Types& types) : sources_(sources), types_(types) {}

  Variable add(Kinds kinds = all_kinds);
  /// A value in brackets, whose record type its context may give.
  Variable add_record(std::vector<Variable> fields);
  u32 size() const { return static_cast<u32>(classes_.size()); }

  void require(Variable value, Kinds kinds, const Node& at) { unify(value, add(kinds), at); }
  void require_type(Variable value, TypeId type, const Node& at) { unify(value, add_typed(type), at); }
  void unify(Variable value, Variable other, const Node& at);

  /// The first of the kinds that are still possible, so a plain `1` is a `number`.
  Kind kind_of(Variable value);

 private:
  struct Class {
    Variable parent;
    Kinds kinds;
    TypeId structure = none;
    std::optional<std::vector<Variable>> fields;
  };

  Variable add_typed(TypeId type);
  Variable root_of(Variable value);
  std::string describe(const Class& type) const;

  const Sources& sources_;
  const Types& types_;
  std::vector<Class> classes_;
};

/// How a message names a value.
std::string subject_of(const Node& node);

}  // namespace lockstep::datalog
