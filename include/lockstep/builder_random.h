// The random numbers of `std/random`, for the builder. docs/random.md defines each draw.
#pragma once

#include <lockstep/builder.h>

#include <concepts>

namespace lockstep {

/// One block of Philox4x32-10.
std::array<Expr<u32>, 4> philox(const std::array<Expr<u32>, 4>& counter, const std::array<Expr<u32>, 2>& key,
                                detail::Site site = {});

/// A stream of each invocation. It lives in variables, until the end of the block.
class Random {
 public:
  Random(Builder& builder, const Operand<u64>& seed, const Operand<u64>& stream);
  /// A copy would look like a snapshot and act as an alias.
  Random(const Random&) = delete;
  Random(Random&&) noexcept = default;

  Expr<u32> bits(detail::Site site = {}) const { return Expr<u32>(draw("bits", Type::U32, nullptr, site)); }
  Expr<u64> bits64(detail::Site site = {}) const { return Expr<u64>(draw("bits", Type::U64, nullptr, site)); }

  template <std::floating_point T = f32>
  Expr<T> uniform(detail::Site site = {}) const {
    return Expr<T>(draw("uniform", type_of<T>, nullptr, site));
  }
  template <std::floating_point T = f32>
  Expr<T> normal(detail::Site site = {}) const {
    return Expr<T>(draw("normal", type_of<T>, nullptr, site));
  }

  Expr<u32> below(const Operand<u32>& n) const { return Expr<u32>(draw("below", Type::U32, &n, n.location)); }
  Expr<u64> below(const Operand<u64>& n) const { return Expr<u64>(draw("below", Type::U64, &n, n.location)); }
  /// A C++ number of 64 bits gives a `u64`, and any other a `u32`.
  template <detail::Integer Literal, class T = std::make_unsigned_t<detail::NaturalType<Literal>>>
  Expr<T> below(Literal n, detail::Site site = {}) const {
    return below(Operand<T>(n, site));
  }

 private:
  detail::Handle draw(std::string_view kind, Type type, const detail::Term* bound,
                      const detail::Site& site) const;

  std::vector<detail::Location> state_;  // The scalars of the record `Random`, in order.
};

}  // namespace lockstep
