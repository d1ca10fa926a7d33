// A spec for each draw of std/random, against the host's generator.
#include <fmt/core.h>
#include <lockstep/random.h>

#include "conform/specs/builtin.h"

namespace lockstep::conform {
namespace {

/// The kernel first skips up to three words, so that the draw starts anywhere in a block. `n` is a bound.
template <class T>
Spec draw_spec(std::string_view name, std::string_view call, T (*draw)(HostRandom&, u64 n)) {
  const std::string source = fmt::format(
      R"(import "std/random";
      kernel op(seed: u64, stream: u64, n: u64, r: out {}[1]) {{
        var random = random_stream(seed, stream);
        for word in 0..u32(seed ^ stream) & 3 {{ let skipped = random_bits(random); }}
        r[0] = {};
      }})",
      name_of(type_of<T>), call);
  const auto reference = [draw](u64 seed, u64 stream, u64 n) {
    HostRandom random(seed, stream);
    for (u64 word = 0; word < ((seed ^ stream) & 3); ++word) random.bits();
    return Values::scalar(draw(random, n)).bits();
  };
  Spec spec = scalar_spec(fmt::format("{}.{}", name, name_of(type_of<T>)), source, reference);
  spec.workgroups = {64};  // The other specs run its ops in every workgroup.
  return spec;
}

}  // namespace

std::vector<Spec> random_specs() {
  return {
      draw_spec<u32>("random_bits", "random_bits(random)", [](HostRandom& r, u64) { return r.bits(); }),
      draw_spec<u64>("random_bits", "random_bits64(random)", [](HostRandom& r, u64) { return r.bits64(); }),
      draw_spec<f32>("random_uniform", "random_uniform(random)",
                     [](HostRandom& r, u64) { return r.uniform(); }),
      draw_spec<f64>("random_uniform", "random_uniform<f64>(random)",
                     [](HostRandom& r, u64) { return r.uniform<f64>(); }),
      draw_spec<f32>("random_normal", "random_normal(random)", [](HostRandom& r, u64) { return r.normal(); }),
      draw_spec<f64>("random_normal", "random_normal<f64>(random)",
                     [](HostRandom& r, u64) { return r.normal<f64>(); }),
      draw_spec<u32>("random_below", "random_below(random, u32(n))",
                     [](HostRandom& r, u64 n) { return r.below(static_cast<u32>(n)); }),
      draw_spec<u64>("random_below", "random_below(random, n)",
                     [](HostRandom& r, u64 n) { return r.below(n); }),
  };
}

}  // namespace lockstep::conform
