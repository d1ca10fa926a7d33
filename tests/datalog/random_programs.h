// Seeded random programs, and a naive evaluator that shares no code with the engine or its front end.
#pragma once

#include <lockstep/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace lockstep::testing {

using Tuple = std::vector<i32>;

class RandomProgram {
 public:
  explicit RandomProgram(u32 seed);

  u32 relation_count() const { return static_cast<u32>(relations_.size()); }
  static std::string name_of(u32 relation) { return "r" + std::to_string(relation); }
  std::string source() const;

  /// The tuples of each relation.
  std::vector<std::set<Tuple>> evaluate() const;
  /// For each tuple of each relation, the least height of its proofs.
  std::vector<std::map<Tuple, u32>> heights() const;

  struct Term {
    enum class Form : u8 { Variable, Constant, Wildcard } form;
    i32 value;
  };
  struct Atom {
    u32 relation;
    std::vector<Term> terms;
  };
  /// Conditions come after the atoms that bind their variables.
  struct Literal {
    enum class Form : u8 { Atom, Negation, Less, NotEqual, SumModulo, Range, Count, Sum, Min, Max } form;
    Atom atom;
    i32 a = 0, b = 0, result = 0;  ///< Variables. An aggregate's value is `a`.
  };
  struct Rule {
    Atom head;
    std::vector<Literal> body;
  };
  struct Relation {
    enum class Form : u8 { Plain, Equivalence, Choice, Least } form;
    u32 arity;
    u32 level;  ///< Negations and aggregates read only lower levels.
    std::set<Tuple> facts;
  };

 private:
  std::vector<Relation> relations_;
  std::vector<Rule> rules_;
};

}  // namespace lockstep::testing
