#include "oracle.h"

#include <bit>
#include <cmath>
#include <stdexcept>

#include "support/text.h"

namespace lockstep::maths {
namespace {

constexpr mpfr_prec_t precision = 128;

/// The relative error that the C library may have: some 16,000 units in the last place, where it has 1 or 2.
constexpr double estimate_margin = 0x1p-38;

double inverse_root(double x) { return 1 / std::sqrt(x); }

/// MPFR's own gives +inf for -0, and IEEE 754 gives -inf.
int precise_inverse_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t direction) {
  return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, direction) : mpfr_rec_sqrt(result, x, direction);
}

constexpr std::array<Oracle, 20> all_oracles = {{
    {"exp", Symmetry::None, std::exp, mpfr_exp},
    {"exp2", Symmetry::None, std::exp2, mpfr_exp2},
    {"log", Symmetry::None, std::log, mpfr_log},
    {"log2", Symmetry::None, std::log2, mpfr_log2},
    {"sin", Symmetry::Odd, std::sin, mpfr_sin},
    {"cos", Symmetry::Even, std::cos, mpfr_cos},
    {"tan", Symmetry::Odd, std::tan, mpfr_tan},
    {"asin", Symmetry::Odd, std::asin, mpfr_asin},
    {"acos", Symmetry::None, std::acos, mpfr_acos},
    {"atan", Symmetry::Odd, std::atan, mpfr_atan},
    {"sinh", Symmetry::Odd, std::sinh, mpfr_sinh},
    {"cosh", Symmetry::Even, std::cosh, mpfr_cosh},
    {"tanh", Symmetry::Odd, std::tanh, mpfr_tanh},
    {"expm1", Symmetry::None, std::expm1, mpfr_expm1},
    {"log1p", Symmetry::None, std::log1p, mpfr_log1p},
    {"log10", Symmetry::None, std::log10, mpfr_log10},
    {"rsqrt", Symmetry::None, inverse_root, precise_inverse_root},
    {"cbrt", Symmetry::Odd, std::cbrt, mpfr_cbrt},
    {"erf", Symmetry::Odd, std::erf, mpfr_erf},
    {"erfc", Symmetry::None, std::erfc, mpfr_erfc},
}};

/// A function's value, rounded to odd, so that rounding it again to fewer bits is as good as rounding once.
class PreciseValue {
 public:
  PreciseValue(const Oracle& oracle, f32 x) {
    mpfr_init2(value_, precision);
    mpfr_set_flt(value_, x, MPFR_RNDN);
    if (oracle.precise(value_, value_, MPFR_RNDZ) == 0) return;
    mpfr_prec_round(value_, precision + 1, MPFR_RNDN);
    (mpfr_signbit(value_) != 0 ? mpfr_nextbelow : mpfr_nextabove)(value_);
  }
  PreciseValue(const PreciseValue&) = delete;
  PreciseValue& operator=(const PreciseValue&) = delete;
  ~PreciseValue() { mpfr_clear(value_); }

  f32 to_f32(mpfr_rnd_t direction) const { return mpfr_get_flt(value_, direction); }

  double distance_to(double other) && {
    mpfr_sub_d(value_, value_, other, MPFR_RNDN);
    return std::abs(mpfr_get_d(value_, MPFR_RNDN));
  }

 private:
  mpfr_t value_;
};

u32 bits_of(f32 value) { return std::isnan(value) ? canonical_nan(Type::F32) : std::bit_cast<u32>(value); }

}  // namespace

u32 Oracle::rounded(f32 x) const { return bits_of(PreciseValue(*this, x).to_f32(MPFR_RNDN)); }

void Oracle::round_all(std::span<const u32> inputs, std::span<u32> results,
                       std::vector<u32>& near_ties) const {
  // Loops of their own let the calls overlap.
  constexpr std::size_t batch = 512;
  std::array<double, batch> values{};
  for (std::size_t begin = 0; begin < inputs.size(); begin += batch) {
    const std::size_t count = std::min(batch, inputs.size() - begin);
    for (std::size_t i = 0; i < count; ++i) values[i] = std::bit_cast<f32>(inputs[begin + i]);
    for (std::size_t i = 0; i < count; ++i) values[i] = estimate(values[i]);
    std::array<f32, batch> inner;
    std::array<f32, batch> outer;
    for (std::size_t i = 0; i < batch; ++i) {
      inner[i] = static_cast<f32>(values[i] * (1 - estimate_margin));
      outer[i] = static_cast<f32>(values[i] * (1 + estimate_margin));
    }
    for (std::size_t i = 0; i < count; ++i) {
      results[begin + i] = bits_of(inner[i]);
      if (!std::islessgreater(inner[i], outer[i])) continue;
      near_ties.push_back(inputs[begin + i]);
      results[begin + i] = rounded(std::bit_cast<f32>(inputs[begin + i]));
    }
  }
}

double Oracle::distance_to_tie(f32 x) const {
  PreciseValue value(*this, x);
  const f32 inner = value.to_f32(MPFR_RNDZ);
  const f32 outer = std::nextafter(inner, std::copysign(HUGE_VALF, inner));
  const double spacing = std::isinf(outer) ? std::copysign(0x1p104, inner) : double{outer} - inner;
  return std::move(value).distance_to(inner + spacing / 2) / std::abs(spacing) * 0x1p29;
}

double Oracle::error_of(f32 x, f64 value) const {
  const double last_place = std::nextafter(std::abs(value), HUGE_VAL) - std::abs(value);
  return PreciseValue(*this, x).distance_to(value) / last_place;
}

std::span<const Oracle> oracles() { return all_oracles; }

const Oracle& oracle_of(std::string_view name) {
  for (const Oracle& oracle : all_oracles) {
    if (oracle.name == name) return oracle;
  }
  throw std::invalid_argument("there is no correctly rounded function " + in_quotes(name));
}

}  // namespace lockstep::maths
