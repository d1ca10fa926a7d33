// The declared types of a program, and how they contain each other.
#pragma once

#include "library/datalog/core.h"
#include "library/datalog/front/syntax.h"

namespace lockstep::datalog {

/// A union of types that are no unions.
using TypeSet = std::vector<TypeId>;

class Types {
 public:
  /// Fills `table`. The first four types are the built-in ones, in the order of `Kind`.
  Types(const Sources& sources, const std::vector<TypeSyntax>& declared, std::vector<TypeInfo>& table);

  const TypeInfo& operator[](TypeId type) const { return table_[type]; }
  TypeId find(const Name& name) const;
  /// The algebraic type, and the branch's number in it.
  std::pair<TypeId, u32> find_branch(const Name& name) const;
  std::vector<Field> fields(const std::vector<TypedName>& declared) const;

  TypeSet intersection(const TypeSet& a, const TypeSet& b) const;
  bool is_subset(const TypeSet& part, const TypeSet& whole) const;

 private:
  void define(TypeId id, const std::vector<TypeSyntax>& declared, u32 depth);
  bool is_within(TypeId type, const TypeSet& whole) const;

  const Sources& sources_;
  std::vector<TypeInfo>& table_;
  std::map<std::string, TypeId> ids_;
  std::map<std::string, std::pair<TypeId, u32>> branches_;
};

[[noreturn]] void refuse_second_declaration(const Sources& sources, const Name& name);

}  // namespace lockstep::datalog
