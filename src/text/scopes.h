// What the local names mean at one point of an expansion.
#pragma once

#include <variant>

#include "text/emitter.h"
#include "text/layout.h"
#include "text/syntax.h"

namespace lockstep::text {

/// What an expression gives: a scalar, or a record or array as the rows of its scalars. As a binding, it is
/// a `let`, a loop's counter or a function's argument.
struct Value {
  Value(RowId row = no_row) : first(row) {}
  Value(const Layout& aggregate, u32 first_part) : layout(&aggregate), first(first_part) {}

  bool is_scalar() const { return layout == nullptr; }

  const Layout* layout = nullptr;  ///< Null for a scalar, whose row has its type.
  u32 first;                       ///< A scalar's row, or else an index into the expander's list of parts.
};

struct TupleBinding {
  std::vector<Value> members;
};

/// A kernel's parameter, or an array in memory.
struct SymbolBinding {
  SymbolId id;
  bool is_read_only = false;  ///< By the `in` of a function's parameter or a record's field.
  bool is_flat = false;       ///< By `flat(...)`, which hides its axes and the type of its elements.
};

/// A `var` or an `inout` parameter. Each of its scalars is a variable, and their ids are consecutive.
struct VariableBinding {
  const Layout* layout;
  SymbolId first;
};

/// A function as a generic argument.
struct FunctionBinding {
  const Expr* name;          ///< Where it was first named.
  const Function* function;  ///< Null for a built-in one.
};

/// The bindings that code can see: none of its caller's, and for a constant none that came after it.
struct Window {
  u32 begin = 0;
  u32 end = ~u32{0};
};

/// A `const`, which is expanded anew at each use.
struct ConstBinding {
  const Statement* declaration;
  Window window;
};

/// The last four are generic arguments: a type, a number with no type yet, a number with one, and a function.
using Binding = std::variant<Value, TupleBinding, SymbolBinding, VariableBinding, ConstBinding, const Layout*,
                             Literal, Constant, FunctionBinding>;

/// A stack of bindings, in which looking a name up does not pass over other names.
class Scopes {
 public:
  Window window;

  u32 size() const { return static_cast<u32>(entries_.size()); }

  void bind(Name name, Binding binding) {
    if (name >= latest_.size()) latest_.resize(name + 1, none);
    entries_.push_back({name, latest_[name], std::move(binding)});
    latest_[name] = size() - 1;
  }

  /// Forgets all but the first `size` bindings.
  void unwind(u32 size) {
    for (; entries_.size() > size; entries_.pop_back())
      latest_[entries_.back().name] = entries_.back().hidden;
  }

  /// Null if the name is not bound. The pointer lasts until its binding is forgotten.
  const Binding* find(Name name) const {
    u32 index = name < latest_.size() ? latest_[name] : none;
    while (index != none && index >= window.end) index = entries_[index].hidden;
    return index == none || index < window.begin ? nullptr : &entries_[index].binding;
  }

  /// The innermost first.
  std::vector<Name> visible_names() const {
    std::vector<Name> names;
    for (u32 index = std::min(window.end, size()); index > window.begin; --index) {
      names.push_back(entries_[index - 1].name);
    }
    return names;
  }

 private:
  static constexpr u32 none = ~u32{0};

  struct Entry {
    Name name;
    u32 hidden;  ///< The entry that had this name before.
    Binding binding;
  };

  std::deque<Entry> entries_;
  std::vector<u32> latest_;
};

}  // namespace lockstep::text
