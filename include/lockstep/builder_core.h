// The untyped core under the builder's templates. Nothing here is for users: include <lockstep/builder.h>.
#pragma once

#include <lockstep/ops.h>

#include <initializer_list>
#include <memory>
#include <source_location>
#include <vector>

namespace lockstep::detail {

class Draft;

/// A reading of a clock that every event of every builder advances.
using Moment = u64;

/// Where and when the user's code made a call. It is always a default argument.
struct Site {
  Site(std::source_location caller = std::source_location::current());

  std::source_location location;
  Moment moment;
};

/// A value or a symbol of one builder.
class Handle {
 public:
  Handle();
  Handle(std::shared_ptr<Draft> owner, u32 number, Moment start);
  Handle(const Handle& other);
  Handle(Handle&& other) noexcept;
  Handle& operator=(const Handle& other);
  ~Handle();

  std::shared_ptr<Draft> draft;
  u32 id = 0;
  Moment since;  ///< When the C++ expression that made this very object began. A copy is a new object.
};

/// An operand, with the stretch of time in which C++ evaluated it. An op sorts its operands' stretches by
/// position, which is why the C++ compiler's own order does not show.
struct Term {
  /// No operand.
  explicit Term(const Site& site);
  Term(const Handle& source, const Site& site);
  /// Throws unless `literal_type` holds the number exactly.
  Term(Type literal_type, long double literal, const Site& site);

  Handle value;            ///< Empty for a literal.
  Type type = Type::Void;  ///< Of a literal.
  u64 bits = 0;
  std::source_location location;
  Moment begin;
  Moment end;
  bool begin_is_exact = true;
};

using Terms = std::initializer_list<const Term*>;

/// An element of an array or, if `index` is no operand, a variable.
struct Location {
  Handle symbol;
  Term index;
};

/// `named_type` is the R of the op table.
Handle apply(Op op, Terms operands, Type named_type = Type::Void);
Handle apply_to(const Handle& symbol, Op op, Terms operands, Type named_type = Type::Void);
/// The results of a maths function, such as `exp`.
std::vector<Handle> apply_maths(std::string_view name, Terms operands);
/// `And` or `Or`, with the right operand skipped if the left one decides.
Handle short_circuit(Op op, const Term& left, const Term& right);

/// Orders the operands, and gives each one's value. Numbers become constants of the others' builder.
std::vector<Handle> values_of(Terms operands);
/// An index of any integer type as a `u32`, which is out of bounds if the index does not fit.
Term as_index(const Term& index);

Handle length(const Handle& array, const Site& site);
Handle read(const Location& place, const Site& site);
void write(const Location& place, const Term& value);
void update(const Location& place, Op op, const Term& value);

/// A callable that is borrowed for the length of one call.
class Body {
 public:
  template <class Callable>
  explicit Body(const Callable& callable)
      : callable_(&callable), call_([](const void* erased) { (*static_cast<const Callable*>(erased))(); }) {}

  void operator()() const { call_(callable_); }

 private:
  const void* callable_;
  void (*call_)(const void*);
};

}  // namespace lockstep::detail
