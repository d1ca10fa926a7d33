// What the local names mean at one point of an expansion.
#pragma once

#include <variant>

#include "text/emitter.h"
#include "text/syntax.h"

namespace lockstep::text {

/// A `let`, a loop's counter or a function's argument.
struct ValueBinding {
  RowId row;
};

struct TupleBinding {
  std::vector<RowId> rows;
};

/// A kernel's parameter, an array or a variable.
struct SymbolBinding {
  SymbolId id;
  bool is_read_only = false;  ///< By the `in` of a function's parameter.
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

/// The last three are generic arguments: a type, a number with no type yet, and a number with one.
using Binding =
    std::variant<ValueBinding, TupleBinding, SymbolBinding, ConstBinding, Type, Literal, Constant>;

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
