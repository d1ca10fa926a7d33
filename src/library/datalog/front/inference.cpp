#include "library/datalog/front/inference.h"

#include <fmt/core.h>

#include <bit>

#include "support/text.h"

namespace lockstep::datalog {

std::string subject_of(const Node& node) {
  switch (node.form) {
    case Node::Form::String: return in_quotes('"' + node.text + '"');
    case Node::Form::Record: return "this record";
    case Node::Form::Call:
    case Node::Form::Aggregate: return "the result of " + in_quotes(node.text);
    case Node::Form::Cast: return "the result of `as`";
    default: return in_quotes(node.text);
  }
}

Variable Inference::add(Kinds kinds) {
  classes_.push_back({size(), kinds});
  return size() - 1;
}

Variable Inference::add_record(std::vector<Variable> fields) {
  const Variable record = add(only(Kind::Record));
  classes_[record].fields = std::move(fields);
  return record;
}

Variable Inference::add_typed(TypeId type) {
  const Variable value = add(only(types_[type].kind));
  classes_[value].structure = types_[type].structure;
  return value;
}

Variable Inference::root_of(Variable value) {
  while (classes_[value].parent != value)
    value = classes_[value].parent = classes_[classes_[value].parent].parent;
  return value;
}

Kind Inference::kind_of(Variable value) {
  return static_cast<Kind>(std::countr_zero(classes_[root_of(value)].kinds));
}

std::string Inference::describe(const Class& type) const {
  if (type.structure != none) return "of the type " + in_quotes(types_[type.structure].name);
  if (type.fields) return fmt::format("a record of {} fields", type.fields->size());
  if (type.kinds == ordered_kinds) return "a number or a symbol";
  if (type.kinds == integers) return "an integer";
  constexpr std::array names = {"a number", "an unsigned", "a float", "a symbol", "a record"};
  return names[std::countr_zero(type.kinds)];
}

void Inference::unify(Variable value, Variable other, const Node& at) {
  std::vector<std::pair<Variable, Variable>> pending = {{value, other}};
  for (bool is_part = false; !pending.empty(); is_part = true) {
    const Variable root = root_of(pending.back().first);
    const Variable other_root = root_of(pending.back().second);
    pending.pop_back();
    if (root == other_root) continue;
    const Class a = classes_[root];
    const Class b = classes_[other_root];
    Class joined{root, a.kinds & b.kinds, std::min(a.structure, b.structure), a.fields ? a.fields : b.fields};
    const TypeInfo* structure = joined.structure == none ? nullptr : &types_[joined.structure];
    const bool suits_structure =
        structure == nullptr || !joined.fields ||
        (!structure->is_algebraic && structure->branches[0].fields.size() == joined.fields->size());
    if (joined.kinds == 0 || !suits_structure ||
        (a.fields && b.fields && a.fields->size() != b.fields->size()) ||
        (a.structure != b.structure && std::max(a.structure, b.structure) != none)) {
      sources_.fail(codes::datalog_type_clash, at.place,
                    fmt::format("{}{} is {}, but here it must be {}", is_part ? "a field of " : "",
                                subject_of(at), describe(a), describe(b)),
                    ((a.kinds | b.kinds) & only(Kind::Record)) != 0 &&
                            (joined.kinds != 0 || a.kinds == only(Kind::Record))
                        ? "write the fields that the declaration has, or change the declaration."
                        : "convert it with `to_number`, `to_unsigned`, `to_float` or `to_string`, or change "
                          "the declaration.");
    }
    for (std::size_t i = 0; a.fields && b.fields && i < a.fields->size(); ++i)
      pending.emplace_back((*a.fields)[i], (*b.fields)[i]);
    if (structure != nullptr && joined.fields) {
      for (std::size_t i = 0; i < joined.fields->size(); ++i)
        pending.emplace_back((*joined.fields)[i], add_typed(structure->branches[0].fields[i].type));
      joined.fields.reset();
    }
    classes_[other_root].parent = root;
    classes_[root] = std::move(joined);
  }
}

}  // namespace lockstep::datalog
