#include "library/datalog/front/types.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace lockstep::datalog {
namespace {

constexpr std::array<const char*, 4> built_in_types = {"number", "unsigned", "float", "symbol"};

template <class Map>
auto find_or_refuse(const Sources& sources, const Map& map, const Name& name, std::string_view what) {
  if (const auto found = map.find(name.text); found != map.end()) return found->second;
  std::vector<std::string_view> known;
  known.reserve(map.size());
  for (const auto& entry : map) known.push_back(entry.first);
  sources.fail(
      codes::datalog_unknown_name, name.place,
      fmt::format("the {} {} is not declared", what, in_quotes(name.text)),
      suggest_name(name.text, known,
                   "declare it with `.type`. Built in are `number`, `unsigned`, `float` and `symbol`."));
}

void sort_without_duplicates(TypeSet& set) {
  std::ranges::sort(set);
  set.erase(std::unique(set.begin(), set.end()), set.end());
}

}  // namespace

void refuse_second_declaration(const Sources& sources, const Name& name) {
  sources.fail(codes::datalog_bad_declaration, name.place,
               fmt::format("{} is declared twice", in_quotes(name.text)), "remove or rename one of the two.");
}

Types::Types(const Sources& sources, const std::vector<TypeSyntax>& declared, std::vector<TypeInfo>& table)
    : sources_(sources), table_(table) {
  for (TypeId id = 0; id < built_in_types.size(); ++id) {
    ids_[built_in_types[id]] = id;
    table_.push_back({.name = built_in_types[id], .kind = static_cast<Kind>(id), .members = {id}});
  }
  for (const TypeSyntax& type : declared) {
    if (!ids_.emplace(type.name.text, table_.size()).second) refuse_second_declaration(sources_, type.name);
    table_.push_back({.name = type.name.text});
  }
  for (TypeId id = 0; id < table_.size(); ++id) define(id, declared, 0);
}

void Types::define(TypeId id, const std::vector<TypeSyntax>& declared, u32 depth) {
  TypeInfo& type = table_[id];
  if (!type.members.empty()) return;
  const TypeSyntax& syntax = declared[id - built_in_types.size()];
  const auto refuse = [&](std::string_view fault, std::string fix) {
    sources_.fail(codes::datalog_bad_declaration, syntax.name.place,
                  fmt::format("the type {} {}", in_quotes(type.name), fault), std::move(fix));
  };
  if (depth == deepest_nesting)
    refuse("is defined by itself", "only records and branches may refer to their own type.");
  if (syntax.members.empty()) {
    type = {type.name, Kind::Record, none, {id}, id, {}, syntax.form == TypeSyntax::Form::Algebraic};
    for (const BranchSyntax& branch : syntax.branches) {
      if (type.is_algebraic && !branches_.try_emplace(branch.name.text, id, type.branches.size()).second)
        refuse_second_declaration(sources_, branch.name);
      type.branches.push_back({branch.name.text, fields(branch.fields)});
    }
    return;
  }
  TypeSet members;
  for (const Name& name : syntax.members) {
    const TypeId member = find(name);
    define(member, declared, depth + 1);
    const TypeInfo& part = table_[member];
    if (!members.empty() && (part.kind != type.kind || part.structure != type.structure))
      refuse("joins types of different kinds", "use an algebraic type, with a branch for each kind.");
    type.kind = part.kind;
    type.structure = part.structure;
    members.insert(members.end(), part.members.begin(), part.members.end());
  }
  sort_without_duplicates(members);
  if (syntax.form == TypeSyntax::Form::Subtype) {
    if (members.size() > 1) refuse("is a subtype of a union", "derive it from one member of the union.");
    type.parent = std::exchange(members[0], id);
  }
  type.members = std::move(members);
}

TypeId Types::find(const Name& name) const { return find_or_refuse(sources_, ids_, name, "type"); }

std::pair<TypeId, u32> Types::find_branch(const Name& name) const {
  return find_or_refuse(sources_, branches_, name, "branch");
}

std::vector<Field> Types::fields(const std::vector<TypedName>& declared) const {
  if (declared.size() > most_columns) {
    sources_.fail(codes::datalog_limit, declared[most_columns].name.place,
                  fmt::format("there are more than {} columns or fields", most_columns),
                  "group some into a record.");
  }
  std::vector<Field> list;
  for (const TypedName& field : declared) {
    if (std::ranges::count(list, field.name.text, &Field::name) != 0)
      refuse_second_declaration(sources_, field.name);
    list.push_back({field.name.text, find(field.type)});
  }
  return list;
}

bool Types::is_within(TypeId type, const TypeSet& whole) const {
  while (type != none && !std::ranges::binary_search(whole, type)) type = table_[type].parent;
  return type != none;
}

TypeSet Types::intersection(const TypeSet& a, const TypeSet& b) const {
  TypeSet common;
  std::ranges::copy_if(a, std::back_inserter(common), [&](TypeId type) { return is_within(type, b); });
  std::ranges::copy_if(b, std::back_inserter(common), [&](TypeId type) { return is_within(type, a); });
  sort_without_duplicates(common);
  return common;
}

bool Types::is_subset(const TypeSet& part, const TypeSet& whole) const {
  return std::ranges::all_of(part, [&](TypeId type) { return is_within(type, whole); });
}

}  // namespace lockstep::datalog
