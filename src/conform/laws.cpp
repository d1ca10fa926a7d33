#include "conform/laws.h"

#include <fmt/core.h>

#include "conform/codes.h"
#include "conform/inliner.h"
#include "conform/samples.h"
#include "conform/spec_rules.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

using Kind = Law::Kind;

class LawWriter {
 public:
  LawWriter(const Suite& suite, const Spec& spec, const Law& law)
      : suite_(suite), spec_(spec), law_(law), types_(scalar_types(spec)) {}

  Spec write() {
    if (types_.empty() || types_.size() > 2) refuse("it does not take one or two scalars");
    const auto [left, right] = sides();
    const Type type = spec_.signature.outputs[0];
    const Type stored = law_.kind == Kind::Inverse && types_[0] != Type::Bool ? types_[0] : type;
    for (const RowId side : {left, right}) {
      if (!can_feed(value_type(stored), out_.data.rows.types[side]))
        refuse("its two sides have different types");
      const RowId value = out_.adapt(side, value_type(stored));
      const SymbolId output = out_.add_output(stored, 1);
      out_.data.append(Op::Store, {out_.data.append_constant(Type::U32, 0), value}, output);
    }
    return {.id = spec_.id + "/" + law_name(law_),
            .version = spec_.version,
            .signature = {out_.inputs, {stored, stored}},
            .program = Program(std::move(out_.data)),
            .is_elementwise = true};
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw Error(
        codes::bad_spec,
        fmt::format("{} cannot have the law {}: {}", in_quotes(spec_.id), in_quotes(law_name(law_)), reason),
        "remove the law, or correct the specs that it names.");
  }

  RowId unknown(const char* name, Type type) {
    return out_.data.append(Op::Scalar, {}, out_.add_input({name, type}, SymbolKind::Scalar));
  }

  RowId element(Type type) { return out_.data.append_constant(type, canonical(type, law_.element)); }

  RowId call(const Spec& spec, const std::vector<RowId>& arguments) {
    const std::vector<Type> types = scalar_types(spec);
    if (types.size() != arguments.size())
      refuse(fmt::format("{} takes {} scalars", in_quotes(spec.id), types.size()));
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (!can_feed(out_.data.rows.types[arguments[i]], types[i])) refuse("the types do not fit");
    }
    return out_.call(spec, arguments)[0];
  }

  RowId f(const std::vector<RowId>& arguments) { return call(spec_, arguments); }

  RowId other(const std::vector<RowId>& arguments) {
    const Spec* spec = suite_.find(law_.other);
    if (spec == nullptr || !spec->is_elementwise) refuse("there is no such elementwise spec");
    return call(*spec, arguments);
  }

  std::array<RowId, 2> sides() {
    const bool is_unary = types_.size() == 1;
    const RowId x = unknown("x", types_[0]);
    const auto y = [&] { return unknown("y", types_.back()); };
    const auto z = [&] { return unknown("z", types_.back()); };
    switch (law_.kind) {
      case Kind::Commutative: {
        const RowId second = y();
        return {f({x, second}), f({second, x})};
      }
      case Kind::Associative: {
        const std::array v{y(), z()};
        return {f({f({x, v[0]}), v[1]}), f({x, f({v[0], v[1]})})};
      }
      case Kind::Distributive: {
        const std::array v{y(), z()};
        return {f({x, other({v[0], v[1]})}), other({f({x, v[0]}), f({x, v[1]})})};
      }
      case Kind::Identity: return {f({x, element(types_.back())}), x};
      case Kind::Absorbing: return {f({x, element(types_.back())}), element(types_.back())};
      case Kind::Idempotent: return is_unary ? std::array{f({f({x})}), f({x})} : std::array{f({x, x}), x};
      case Kind::SelfInverse: return {f({x, x}), element(value_type(spec_.signature.outputs[0]))};
      case Kind::Involution: return {f({f({x})}), x};
      case Kind::Inverse: break;
    }
    if (is_unary) return {other({f({x})}), x};
    const RowId second = y();
    return {other({f({x, second}), second}), x};
  }

  const Suite& suite_;
  const Spec& spec_;
  const Law& law_;
  std::vector<Type> types_;
  Inliner out_;
};

}  // namespace

std::string law_name(const Law& law) {
  constexpr std::array names = {"commutative",  "associative", "identity",     "absorbing", "idempotent",
                                "self-inverse", "involution",  "distributive", "inverse"};
  return names.at(static_cast<std::size_t>(law.kind)) + (law.other.empty() ? "" : ":" + law.other);
}

Spec law_spec(const Suite& suite, const Spec& spec, const Law& law) {
  return LawWriter(suite, spec, law).write();
}

}  // namespace lockstep::conform
