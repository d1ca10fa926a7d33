// What the maths functions must give, from MPFR and the C library. It shares nothing with src/maths.
#pragma once

#include <lockstep/types.h>
#include <mpfr.h>

#include <span>
#include <vector>

namespace lockstep::maths {

enum class Symmetry : u8 { None, Even, Odd };

struct Oracle {
  std::string_view name;
  Symmetry symmetry;
  double (*estimate)(double);
  int (*precise)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

  /// The bits of the correctly rounded result, from MPFR alone.
  u32 rounded(f32 x) const;

  /// The same for many inputs, and far faster: MPFR settles only those whose `estimate` is near a tie, and
  /// they are appended to `near_ties`.
  void round_all(std::span<const u32> inputs, std::span<u32> results, std::vector<u32>& near_ties) const;

  /// How far the true result is from the nearest tie between two f32, in units of 2^-29 of their spacing. For
  /// a normal f32, that unit is the last place of an f64.
  double distance_to_tie(f32 x) const;

  /// How far `value` is from the true result, in units of its last place.
  double error_of(f32 x, f64 value) const;
};

std::span<const Oracle> oracles();

/// Throws `std::invalid_argument` for an unknown name.
const Oracle& oracle_of(std::string_view name);

inline constexpr u32 sign_bit = 0x8000'0000;

/// The bits of a symmetric function at -x, from those at x.
constexpr u32 mirrored(Symmetry symmetry, u32 result) {
  return symmetry == Symmetry::Odd && result != canonical_nan(Type::F32) ? result ^ sign_bit : result;
}

}  // namespace lockstep::maths
