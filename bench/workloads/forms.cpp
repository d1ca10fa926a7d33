// What arrays with axes, index checks and wide indices cost. Each kernel is held against a twin that indexes
// flat buffers with `u32` and checks nothing.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>

#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr double least_ratio = 0.9;

/// Each kernel takes `a`, `b` and `out`, and each flat one the last two extents as `n` and `m`.
constexpr const char* kernels = R"(
kernel stencil2_flat(a: in f32[], b: in f32[], n: u32, m: u32, out: out f32[len(a)]) workgroup(32, 8) threads(m, n) {
  let (i, j) = (gid.y, gid.x);
  if i < n && j < m {
    let at = i * m + j;
    var x = b[at];
    if i > 0 && j > 0 && i + 1 < n && j + 1 < m { x += a[at - m] + a[at + m] + a[at - 1] + a[at + 1]; }
    out[i * m + j] = x;
  }
}
fn stencil2<I>(a: in f32[,], b: in f32[,], out: inout f32[,], i: I, j: I) {
  var x = b[i, j];
  if i > 0 && j > 0 && i + 1 < I(len(a, 0)) && j + 1 < I(len(a, 1)) {
    x += a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1];
  }
  out[i, j] = x;
}
kernel stencil2_axes<I>(a: in f32[,], b: in f32[,], out: out f32[len(a, 0), len(a, 1)])
    workgroup(32, 8) threads(len(a, 1), len(a, 0)) { stencil2(a, b, out, I(gid.y), I(gid.x)); }
kernel stencil2_over<I>(a: in f32[,], b: in f32[,], out: out f32[len(a, 0), len(a, 1)])
    over(i < len(a, 0), j < len(a, 1)) { stencil2(a, b, out, I(i), I(j)); }

kernel stencil3_flat(a: in f32[], b: in f32[], n: u32, m: u32, out: out f32[len(a)])
    workgroup(32, 4, 2) threads(m, n, n) {
  let (i, j, k) = (gid.z, gid.y, gid.x);
  if i < n && j < n && k < m {
    let at = (i * n + j) * m + k;
    var x = b[at];
    if i > 0 && j > 0 && k > 0 && i + 1 < n && j + 1 < n && k + 1 < m {
      x += a[at - n * m] + a[at + n * m] + a[at - m] + a[at + m] + a[at - 1] + a[at + 1];
    }
    out[at] = x;
  }
}
fn stencil3<I>(a: in f32[,,], b: in f32[,,], out: inout f32[,,], i: I, j: I, k: I) {
  var x = b[i, j, k];
  if i > 0 && j > 0 && k > 0 && i + 1 < I(len(a, 0)) && j + 1 < I(len(a, 1)) && k + 1 < I(len(a, 2)) {
    x += a[i - 1, j, k] + a[i + 1, j, k] + a[i, j - 1, k] + a[i, j + 1, k] + a[i, j, k - 1] + a[i, j, k + 1];
  }
  out[i, j, k] = x;
}
kernel stencil3_axes<I>(a: in f32[,,], b: in f32[,,], out: out f32[len(a, 0), len(a, 1), len(a, 2)])
    workgroup(32, 4, 2) threads(len(a, 2), len(a, 1), len(a, 0)) { stencil3(a, b, out, I(gid.z), I(gid.y), I(gid.x)); }
kernel stencil3_over<I>(a: in f32[,,], b: in f32[,,], out: out f32[len(a, 0), len(a, 1), len(a, 2)])
    over(i < len(a, 0), j < len(a, 1), k < len(a, 2)) { stencil3(a, b, out, I(i), I(j), I(k)); }

kernel product_flat(a: in f32[], b: in f32[], n: u32, m: u32, out: out f32[len(a)]) workgroup(32, 8) threads(m, n) {
  let (i, j) = (gid.y, gid.x);
  if i < n && j < m {
    var sum: f32 = 0;
    for k in 0..m { sum += a[i * m + k] * b[k * m + j]; }
    out[i * m + j] = sum;
  }
}
fn product<I>(a: in f32[,], b: in f32[,], out: inout f32[,], i: I, j: I) {
  var sum: f32 = 0;
  for k in I(0)..I(len(a, 1)) { sum += a[i, k] * b[k, j]; }
  out[i, j] = sum;
}
kernel product_axes<I>(a: in f32[,], b: in f32[,], out: out f32[len(a, 0), len(b, 1)])
    workgroup(32, 8) threads(len(b, 1), len(a, 0)) { product(a, b, out, I(gid.y), I(gid.x)); }
kernel product_over<I>(a: in f32[,], b: in f32[,], out: out f32[len(a, 0), len(b, 1)])
    over(i < len(a, 0), j < len(b, 1)) { product(a, b, out, I(i), I(j)); }

import "std/vector";
type Point = vec<f32, 3>;
fn moved(position: Point, velocity: Point) -> Point {
  let next = position + 0.01 * (velocity + 0.01 * [0, -9.8, 0]);
  return select(next < 0, -next, next);
}
kernel particles_flat(a: in f32[], b: in f32[], n: u32, m: u32, out: out f32[len(a)]) threads(m) {
  store_vec(out, gid.x, moved(load_vec<3>(a, gid.x), load_vec<3>(b, gid.x)));
}
kernel particles_axes<I>(a: in Point[], b: in Point[], out: out Point[len(a)]) threads(len(a)) {
  out[I(gid.x)] = moved(a[I(gid.x)], b[I(gid.x)]);
}
kernel particles_over<I>(a: in Point[], b: in Point[], out: out Point[len(a)]) over(i < len(a)) {
  out[I(i)] = moved(a[I(i)], b[I(i)]);
}
)";

void compare_forms(const Run& run, const std::string& name, const std::vector<u32>& extents, u32 words = 1) {
  ArrayShape shape{.axes = static_cast<u8>(extents.size())};
  std::ranges::copy(extents, shape.extents.begin());
  std::size_t length = words;
  for (const u32 extent : extents) length *= extent;
  std::vector<f32> numbers(length);
  for (std::size_t i = 0; i < length; ++i) numbers[i] = static_cast<f32>(i * 7919 % 1000) / 64;
  const Buffer<f32> a = run.device.allocate<f32>(length);
  const Buffer<f32> b = run.device.allocate<f32>(length);
  const Buffer<f32> out = run.device.allocate<f32>(length);
  a.write(numbers);
  std::ranges::reverse(numbers);
  b.write(numbers);

  const auto load = [&](const std::string& kernel) {
    return compile(run.device, parse(kernels, {.kernel = kernel}));
  };
  const Kernel flat = load(name + "_flat");
  const auto run_flat = [&] { flat.run(a, b, extents[0], extents.back(), out); };
  run_flat();
  const std::vector<f32> expected = out.read();
  for (const auto& [form, index] :
       {std::pair{"axes", "u32"}, {"axes", "i64"}, {"over", "u32"}, {"over", "i32"}, {"over", "i64"}}) {
    const Kernel kernel = load(fmt::format("{}_{}<{}>", name, form, index));
    out.write(numbers);
    const double ours = median_seconds([&] { kernel.run(shaped(a, shape), shaped(b, shape), out); });
    const std::string label = fmt::format("{}, {}, {} indices", name, form, index);
    require_correct(out.read() == expected, "the result of " + label);
    run.add({.workload = label,
             .ours = ours,
             .peer = "its flat twin",
             .theirs = median_seconds(run_flat),
             .least_ratio = least_ratio});
  }
}

// A CPU's sizes stay in its caches, where the cost of indexing shows most.
const Registration stencil2("forms/stencil2", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  compare_forms(run, "stencil2", std::vector<u32>(2, run.on_gpu() ? 8000 : 500));
});
const Registration stencil3("forms/stencil3", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  compare_forms(run, "stencil3", run.on_gpu() ? std::vector<u32>(3, 400) : std::vector<u32>{48, 48, 128});
});
const Registration product("forms/product", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  compare_forms(run, "product", std::vector<u32>(2, run.on_gpu() ? 2000 : 250));
});
const Registration particles("forms/particles", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  compare_forms(run, "particles", {run.on_gpu() ? 20'000'000U : 100'000U}, 3);
});

}  // namespace
}  // namespace bench
