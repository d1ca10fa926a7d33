#include "samples.h"

#include <lockstep/random.h>
#include <mpfr.h>

#include <bit>
#include <cmath>
#include <numbers>

namespace lockstep::maths {
namespace {

using std::numbers::ln2;
using std::numbers::pi;
using std::numbers::sqrt2;

f64 as(Type type, f64 x) { return type == Type::F32 ? static_cast<f32>(x) : x; }

template <class T>
std::vector<f64> special_values() {
  using Limits = std::numeric_limits<T>;
  return {0,
          Limits::denorm_min(),
          Limits::min(),
          0.5,
          1,
          1.5,
          2,
          3,
          10,
          1 / Limits::epsilon(),
          2 / Limits::epsilon(),
          Limits::max(),
          Limits::infinity(),
          Limits::quiet_NaN()};
}

/// Where a function overflows, underflows, stops changing or changes its method.
constexpr std::array landmarks = {
    0x1p-54,    0x1p-27,    ln2 / 2,
    sqrt2 - 1,  0.5,        1 - sqrt2 / 2,
    sqrt2 / 2,  pi / 4,     1.0,
    1.5 * ln2,  sqrt2,      pi / 2,
    2.0,        pi,         5.9,
    6.0,        20.0,       26.55,
    27.22,      27 * ln2,   53 * ln2,
    54 * ln2,   1022 * ln2, 1024 * ln2,
    1025 * ln2, 1074 * ln2, 1075 * ln2,
    1022.0,     1024.0,     1075.0,
    0x1p32,     0x1p-900,   0x1.6ac5b262ca1ffp849};  // The nearest f64 to a multiple of pi / 2.

std::vector<f64> with_neighbours_and_negatives(Type type, const std::vector<f64>& values) {
  std::vector<f64> all;
  for (const f64 value : values) {
    for (const f64 toward : {0.0, value, HUGE_VAL}) {
      const f64 x = type == Type::F32 ? std::nextafter(static_cast<f32>(value), static_cast<f32>(toward))
                                      : std::nextafter(value, toward);
      all.insert(all.end(), {x, -x});
    }
  }
  return all;
}

/// Correctly rounded, and so the same with every C library.
f64 log2_of(f64 x) {
  MPFR_DECL_INIT(value, 53);
  mpfr_set_d(value, x, MPFR_RNDN);
  mpfr_log2(value, value, MPFR_RNDN);
  return mpfr_get_d(value, MPFR_RNDN);
}

/// Each draw stands in a statement of its own, since C++ leaves the order of operands open.
class Sampler {
 public:
  Sampler(Type type, u64 seed) : type_(type), random_(seed, 0) {}

  Arguments arguments(const Function& function) {
    const f64 x = number();
    if (function.form == Form::Scaling) return {x, std::trunc(spread(12))};
    if (function.form != Form::Binary) return {x};
    if (random_.below(4U) == 0) return {x, number()};
    if (function.name != "pow") return {x, as(type_, x * spread(-2 + integer(integer(2) == 0 ? 8 : 70)))};

    // The result may have any exponent, and the base is often where its logarithm is hardest.
    const f64 base = integer(2) == 0 ? x : as(type_, 1.1 + 0.4 * spread(0));
    const f64 power = (type_ == Type::F32 ? 152 : 1080) * spread(0) / log2_of(std::abs(base));
    return {base, as(type_, base < 0 ? std::trunc(power) : power)};
  }

 private:
  int integer(u32 end) { return static_cast<int>(random_.below(end)); }

  /// Evenly within 2^exponent of 0.
  f64 spread(int exponent) {
    return std::ldexp(static_cast<f64>(static_cast<i64>(random_.bits64())), exponent - 63);
  }

  f64 near(f64 centre) {
    const int closeness = integer(integer(2) == 0 ? 8 : 54);
    const f64 x = centre * (1 + spread(-closeness));
    return integer(2) == 0 ? x : -x;
  }

  f64 number() {
    switch (integer(8)) {
      case 0:
      case 1:
        return type_ == Type::F32 ? std::bit_cast<f32>(random_.bits()) : std::bit_cast<f64>(random_.bits64());
      case 2: return as(type_, spread(integer(100) - 60));
      case 3: return as(type_, spread(integer(60) - (type_ == Type::F32 ? 149 : 1074)));
      case 4: return as(type_, near(landmarks[integer(landmarks.size())]));
      case 5: return as(type_, integer(2) == 0 ? spread(0) : std::trunc(spread(integer(40))) * (pi / 2));
      default: return as(type_, spread(integer(12) - 1));
    }
  }

  Type type_;
  HostRandom random_;
};

}  // namespace

std::vector<Arguments> edge_arguments(const Function& function, Type type) {
  std::vector<f64> values = type == Type::F32 ? special_values<f32>() : special_values<f64>();
  if (function.form != Form::Binary) values.insert(values.end(), landmarks.begin(), landmarks.end());
  const std::vector<f64> firsts = with_neighbours_and_negatives(type, values);
  std::vector<f64> seconds = {0};
  if (function.form == Form::Binary) seconds = firsts;
  if (function.form == Form::Scaling) {
    for (const f64 n : {1, 23, 127, 128, 149, 150, 277, 1023, 1024, 1074, 1075, 2098, INT32_MAX - 1})
      seconds.insert(seconds.end(), {n, -n, -n - 2});
  }
  std::vector<Arguments> all;
  for (const f64 first : firsts) {
    for (const f64 second : seconds) all.push_back({first, second});
  }
  return all;
}

std::vector<Arguments> random_arguments(const Function& function, Type type, u32 count, u64 seed) {
  Sampler sampler(type, seed);
  std::vector<Arguments> all(count);
  for (Arguments& arguments : all) arguments = sampler.arguments(function);
  return all;
}

}  // namespace lockstep::maths
