// The maths functions against CUDA's own, and on the CPU against SLEEF's.
#include "peers/maths.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <atomic>
#include <bit>
#include <cmath>

#include "harness/data.h"
#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr u32 most_units_apart = 6;  // CUDA's least exact function, `erfc`, is specified to 5.

/// The inputs `x` are spread evenly over a range in which the peer has no slow path, and `y` from -10 to 10.
struct Range {
  std::string_view function;
  float low;
  float high;
  std::string_view call{};  ///< Unless it takes `x` alone.
};

constexpr std::array<Range, 27> ranges = {{{"exp", -10, 10},
                                           {"exp2", -10, 10},
                                           {"expm1", -10, 10},
                                           {"log", 0.001F, 100},
                                           {"log2", 0.001F, 100},
                                           {"log10", 0.001F, 100},
                                           {"log1p", -0.9F, 10},
                                           {"sin", -10, 10},
                                           {"cos", -10, 10},
                                           {"tan", -10, 10},
                                           {"asin", -1, 1},
                                           {"acos", -1, 1},
                                           {"atan", -10, 10},
                                           {"sinh", -10, 10},
                                           {"cosh", -10, 10},
                                           {"tanh", -5, 5},
                                           {"rsqrt", 0.001F, 100},
                                           {"cbrt", -100, 100},
                                           {"erf", -4, 4},
                                           {"erfc", -4, 8},
                                           {"pow", 0.01F, 100, "pow(x, y)"},
                                           {"atan2", -10, 10, "atan2(x, y)"},
                                           {"hypot", -10, 10, "hypot(x, y)"},
                                           {"copysign", -10, 10, "copysign(x, y)"},
                                           {"fmod", -1000, 1000, "fmod(x, y)"},
                                           {"ldexp", -10, 10, "ldexp(x, i32(y))"},
                                           {"frexp", -10, 10, "fraction_plus_exponent(x)"}}};

template <class T>
std::span<T> view_as(const Words& words) {
  return {reinterpret_cast<T*>(words.bytes().data()), words.bytes().size() / sizeof(T)};
}

template <class T>
void spread(std::span<T> values, double low, double high, u64 seed) {
  in_parallel(values.size(), [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i)
      values[i] =
          static_cast<T>(low + static_cast<double>(random_bits(seed, i) >> 11) * 0x1p-53 * (high - low));
  });
}

template <class Bits>
bool nearly_equal(std::span<Bits> ours, std::span<Bits> theirs) {
  std::atomic<bool> holds = true;
  in_parallel(ours.size(), [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) {
      if (std::max(ours[i], theirs[i]) - std::min(ours[i], theirs[i]) > most_units_apart) holds = false;
    }
  });
  return holds;
}

Program map_program(const Range& range, Type type) {
  return parse(fmt::format(R"(
      fn fraction_plus_exponent(x: {0}) -> {0} {{
        let (fraction, exponent) = frexp(x);
        return fraction + {0}(exponent);
      }}
      kernel map(xs: in {0}[], ys: in {0}[], results: out {0}[len(xs)]) {{
        let (x, y) = (xs[gid.x], ys[gid.x]);
        results[gid.x] = {1};
      }})",
                           name_of(type),
                           range.call.empty() ? fmt::format("{}(x)", range.function) : range.call));
}

struct Peer {
  const char* module;
  const char* name;
  double least_ratio;
};

template <class T, class Bits>
void measure_maths(const Run& run, u64 count, const Peer& peer) {
  const u64 words = count * sizeof(T) / sizeof(u32);
  const Words xs(words);
  const Words ys(words);
  const Words ours(words);
  const Words theirs(words);
  const Buffer<T> x = run.device.allocate<T>(count);
  const Buffer<T> y = run.device.allocate<T>(count);
  const Buffer<T> results = run.device.allocate<T>(count);
  spread(view_as<T>(ys), -10, 10, 2);
  y.write(view_as<T>(ys));
  for (const Range& range : ranges) {
    spread(view_as<T>(xs), range.low, range.high, 1);
    x.write(view_as<T>(xs));
    const Kernel kernel = run.device.load(map_program(range, type_of<T>));
    Row row{
        .workload = fmt::format("{} {} 2^{}", range.function, name_of(type_of<T>), std::countr_zero(count)),
        .ours = median_seconds([&] { kernel.run(x, y, results); }),
        .peer = peer.name,
        .least_ratio = peer.least_ratio};
    row.note = rate(static_cast<double>(count), row.ours, "value");
    const MathsCall call{range.function,        sizeof(T) == 8, xs.bytes().data(), ys.bytes().data(),
                         theirs.bytes().data(), count,          run.threads()};
    double seconds = 0;
    if (call_peer<MathsPeer>(peer.module, "maths_map", call, timer_into(seconds))) {
      results.read(view_as<T>(ours));
      require_correct(nearly_equal(view_as<Bits>(ours), view_as<Bits>(theirs)), std::string(range.function));
      row.theirs = seconds;
    }
    run.add(row);
  }
}

// On the CPU the arrays are short, so that memory does not hide the arithmetic.
const Registration narrow_functions("maths/f32", {"cpu", "cuda"}, [](const Run& run) {
  if (run.on_gpu()) return measure_maths<f32, u32>(run, 1 << 28, {"cuda", "CUDA C++", 0.5});
  measure_maths<f32, u32>(run, 1 << 20, {"sleef", "SLEEF", 0.8});
});

const Registration wide_functions("maths/f64", {"cpu", "cuda"}, [](const Run& run) {
  if (run.on_gpu()) return measure_maths<f64, u64>(run, 1 << 27, {"cuda", "CUDA C++", 0.7});
  measure_maths<f64, u64>(run, 1 << 20, {"sleef", "SLEEF", 0.8});
});

}  // namespace
}  // namespace bench
