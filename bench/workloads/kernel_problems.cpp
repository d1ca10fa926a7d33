#include "workloads/kernel_problems.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include "peers/kernel_elements.h"

namespace bench {
namespace {

using namespace lockstep;
using ArrayIndex = Problem::ArrayIndex;

u32 random_below(u64 seed, u64 index, u32 limit) {
  return static_cast<u32>((random_bits(seed, index) >> 32) * limit >> 32);
}

f32 random_fraction(u64 seed, u64 index) {
  return static_cast<f32>(random_below(seed, index, 1 << 24)) * 0x1p-24F;
}

template <class T>
std::span<T> elements(const Problem& problem, ArrayIndex array) {
  const std::span<std::byte> bytes = problem.arrays[array.index].memory.bytes();
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
ArrayIndex zeros(Problem& problem, const std::vector<u32>& extents) {
  ArrayShape shape;
  u64 count = 1;
  for (const u32 extent : extents) count *= extent;
  if (extents.size() > 1) {
    shape.axes = static_cast<u8>(extents.size());
    std::ranges::copy(extents, shape.extents.begin());
  }
  problem.arrays.push_back({type_of<T>, shape, HostBlock(count * sizeof(T))});
  return {problem.arrays.size() - 1};
}

template <class T, class Make>
ArrayIndex input(Problem& problem, const std::vector<u32>& extents, const Make& make) {
  const ArrayIndex array = zeros<T>(problem, extents);
  const std::span<T> all = elements<T>(problem, array);
  in_parallel(all.size(), [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) all[i] = static_cast<T>(make(i));
  });
  return array;
}

/// Between -1 and 1.
template <class T = f32>
ArrayIndex noise(Problem& problem, const std::vector<u32>& extents) {
  return input<T>(problem, extents,
                  [seed = problem.arrays.size()](u64 i) { return 2 * random_fraction(seed, i) - 1; });
}

ArrayIndex checked(Problem& problem, ArrayIndex array) {
  problem.arrays[array.index].is_result = true;
  return array;
}

/// It starts with a value that shows where nothing was written.
template <class T = f32>
ArrayIndex result(Problem& problem, const std::vector<u32>& extents) {
  return checked(problem, input<T>(problem, extents, [](u64) { return 99; }));
}

/// Where each of `count` rows starts, and where the last one ends.
std::vector<u32> random_starts(u32 count, u32 shortest, u32 longest) {
  std::vector<u32> starts(count + 1);
  for (u32 i = 0; i < count; ++i)
    starts[i + 1] = starts[i] + shortest + random_below(9, i, longest - shortest + 1);
  return starts;
}

ArrayIndex copy_of(Problem& problem, const std::vector<u32>& words) {
  return input<u32>(problem, {static_cast<u32>(words.size())}, [&](u64 i) { return words[i]; });
}

/// A column in the band around the diagonal. `rows` is a power of two.
u32 column_near(u64 row, u64 entry, u32 rows) {
  return static_cast<u32>(row + random_below(8, entry, 2048) - 1024) & (rows - 1);
}

Problem heat(bool is_large) {
  const u32 n = is_large ? 448 : 256;
  Problem p{{n}};
  p.launches = {{{noise(p, {n * n * n}), n, result(p, {n * n * n})}}};
  return p;
}

Problem wave(bool is_large) {
  const u32 n = is_large ? 8000 : 4000;
  Problem p{{n}};
  p.launches = {{{noise(p, {n, n}), noise(p, {n, n}), result(p, {n, n})}}};
  return p;
}

Problem life(bool is_large) {
  const u32 n = is_large ? 12000 : 4000;
  Problem p{{n}};
  p.launches = {
      {{input<u8>(p, {n, n}, [](u64 i) { return random_below(1, i, 3) == 0; }), result<u8>(p, {n, n})}}};
  return p;
}

template <class T>
Problem sparse_product(u32 rows, u32 mean_length) {
  Problem p{{rows}};
  const std::vector<u32> starts = random_starts(rows, mean_length / 2, mean_length * 3 / 2);
  const auto column = [=](u64 entry) { return column_near(entry / mean_length, entry, rows); };
  p.launches = {{{copy_of(p, starts), input<u32>(p, {starts.back()}, column), noise<T>(p, {starts.back()}),
                  noise<T>(p, {rows}), result<T>(p, {rows})}}};
  return p;
}

Problem csr_rows(bool is_large) { return sparse_product<f32>(is_large ? 1 << 23 : 1 << 21, 8); }

Problem csr_subgroups(bool is_large) { return sparse_product<f64>(is_large ? 1 << 20 : 1 << 18, 64); }

Problem ellpack(bool is_large) {
  constexpr u32 width = 8;
  const u32 rows = is_large ? 1 << 23 : 1 << 21;
  Problem p{{rows, width}};
  const auto column = [=](u64 entry) {
    const u64 row = entry & (rows - 1);
    return entry < u64{rows} * (5 + random_below(1, row, 4)) ? static_cast<i32>(column_near(row, entry, rows))
                                                             : -1;
  };
  p.launches = {
      {{input<i32>(p, {width, rows}, column), noise(p, {width, rows}), noise(p, {rows}), result(p, {rows})}}};
  return p;
}

Problem conjugate_gradients(bool is_large) {
  const u32 n = is_large ? 2048 : 1024;
  const u32 iterations = is_large ? 25 : 10;
  Problem problem{{n, iterations}};
  const ArrayIndex b = noise<f64>(problem, {n * n});
  const ArrayIndex x = result<f64>(problem, {n * n});
  const ArrayIndex r = zeros<f64>(problem, {n * n});
  const ArrayIndex p = zeros<f64>(problem, {n * n});
  const ArrayIndex q = zeros<f64>(problem, {n * n});
  const ArrayIndex parts = zeros<f64>(problem, {n * n / 256});
  const ArrayIndex dots = zeros<f64>(problem, {2 * iterations + 1});
  problem.launches = {{{b, x, r, p, parts}, "begin"}, {{parts, 0U, dots}, "total"}};
  for (u32 slot = 0; slot < 2 * iterations; slot += 2) {
    problem.launches.insert(problem.launches.end(), {{{p, n, q, parts}, "apply"},
                                                     {{parts, slot + 1, dots}, "total"},
                                                     {{p, q, dots, slot, x, r, parts}, "advance"},
                                                     {{parts, slot + 2, dots}, "total"},
                                                     {{r, dots, slot, p}, "turn"}});
  }
  return problem;
}

Problem red_black(bool is_large) {
  constexpr u32 passes = 10;
  const u32 n = is_large ? 6000 : 2000;
  Problem p{{n, passes}};
  const ArrayIndex f = noise(p, {n, n});
  const ArrayIndex u = checked(p, noise(p, {n, n}));
  for (u32 pass = 0; pass < passes; ++pass) p.launches.push_back({{f, pass % 2, u}});
  return p;
}

Problem softmax(bool is_large) {
  constexpr u32 columns = 4000;
  const u32 rows = is_large ? 16384 : 2048;
  Problem p{{rows, columns}};
  p.launches = {{{noise(p, {rows * columns}), columns, result(p, {rows * columns})}}};
  return p;
}

Problem layer_norm(bool is_large) {
  constexpr u32 n = 768;
  const u32 rows = is_large ? 100'000 : 20'000;
  Problem p{{rows, n}};
  p.launches = {{{noise(p, {rows, n}), noise(p, {n}), noise(p, {n}), result(p, {rows, n})}}};
  return p;
}

Problem nearest_centre(bool is_large) {
  constexpr u32 centres = 32;
  constexpr u32 dimensions = 8;
  const u32 n = is_large ? 1 << 22 : 1 << 18;
  Problem p{.sizes = {n, centres, dimensions}, .outliers = 1e-4};
  p.launches = {{{noise(p, {n, dimensions}), noise(p, {centres, dimensions}), result<u32>(p, {n})}}};
  return p;
}

Problem tiled_product(bool is_large) {
  const u32 n = is_large ? 2000 : 720;
  Problem p{{n}};
  p.launches = {{{noise<f64>(p, {n, n}), noise<f64>(p, {n, n}), result<f64>(p, {n, n})}}};
  return p;
}

Problem blocked_product(bool is_large) {
  const u32 n = is_large ? 4096 : 1024;
  Problem p{{n}};
  p.launches = {{{noise(p, {n * n}), noise(p, {n * n}), n, result(p, {n * n})}}};
  return p;
}

Problem n_body(bool is_large) {
  const u32 n = is_large ? 1 << 16 : 1 << 12;
  Problem p{{n}};
  p.launches = {{{input<f32>(p, {4 * n}, [](u64 i) { return random_fraction(1, i); }), result(p, {3 * n})}}};
  return p;
}

Problem transpose(bool is_large) {
  const u32 rows = is_large ? 8000 : 4000;
  const u32 columns = is_large ? 10000 : 5000;
  Problem p{{rows, columns}};
  p.launches = {{{noise(p, {rows * columns}), rows, columns, result(p, {rows * columns})}}};
  return p;
}

Problem image_filter(bool is_large) {
  constexpr u32 side = 5;
  const u32 n = is_large ? 6000 : 1500;
  Problem p{{n, side}};
  p.launches = {{{noise(p, {n, n}), noise(p, {side, side}), result(p, {n, n})}}};
  return p;
}

Problem convolution_layer(bool is_large) {
  const u32 n = is_large ? 514 : 258;
  const u32 channels = is_large ? 64 : 24;
  Problem p{{n, channels}};
  p.launches = {{{noise(p, {channels, n, n}), noise(p, {channels, channels, 3, 3}),
                  result(p, {channels, n - 2, n - 2})}}};
  return p;
}

Problem fft(bool is_large) {
  // An even number of passes ends in the second of the two arrays.
  const u32 n = is_large ? 1 << 24 : 1 << 20;
  Problem p{{n}};
  ArrayIndex from = noise(p, {2 * n});
  const ArrayIndex roots = input<f32>(p, {2 * n}, [](u64 part) {
    const u64 at = std::max<u64>(part / 2, 1);
    const u64 span = std::bit_floor(at);
    const f32 angle = -std::numbers::pi_v<f32> * static_cast<f32>(at - span) / static_cast<f32>(span);
    return part % 2 == 0 ? std::cos(angle) : std::sin(angle);
  });
  const std::array sides = {zeros<f32>(p, {2 * n}), result(p, {2 * n})};
  for (u32 span = 1, pass = 0; span < n; span *= 2, ++pass) {
    p.launches.push_back({{from, roots, span, sides[pass % 2]}});
    from = sides[pass % 2];
  }
  return p;
}

/// Particles that were sorted by cell, and have since moved by a few cells.
template <u32 Axes>
ArrayIndex positions(Problem& problem, u32 count, u32 n) {
  constexpr u32 drift = 4;
  const u32 side = n - 1 - drift;
  const double cells_a_particle = std::pow(side, Axes) / count;
  return input<f32>(problem, {count * Axes}, [=](u64 part) {
    const u64 particle = part / Axes;
    auto cell = static_cast<u32>(static_cast<double>(particle) * cells_a_particle);
    for (u64 axis = 0; axis < part % Axes; ++axis) cell /= side;
    return static_cast<f32>(cell % side) + drift * random_fraction(1, part);
  });
}

Problem deposit(bool is_large) {
  const u32 count = is_large ? 1 << 24 : 1 << 21;
  const u32 n = is_large ? 1024 : 512;
  Problem p{{count, n}};
  p.launches = {
      {{positions<2>(p, count, n), input<f32>(p, {count}, [](u64 i) { return 1 + random_fraction(2, i); }), n,
        result(p, {n, n})}}};
  return p;
}

Problem interpolate(bool is_large) {
  const u32 count = is_large ? 1 << 25 : 1 << 22;
  const u32 n = is_large ? 256 : 128;
  Problem p{{count, n}};
  p.launches = {{{positions<3>(p, count, n), noise(p, {n, n, n}), result(p, {count})}}};
  return p;
}

/// A small box in each cell of a grid over the unit cube, under a complete tree that halves z, y and x in
/// turn.
void build_tree(std::span<BoxNode> nodes, u32 levels) {
  const u32 leaves = 1U << levels;
  const f32 cell = 1 / static_cast<f32>(1U << (levels / 3));
  for (u32 leaf = 0; leaf < leaves; ++leaf) {
    const auto corner = [&](u32 axis) {
      u32 place = 0;
      for (u32 bit = 0; bit < levels / 3; ++bit) place |= (leaf >> (3 * bit + axis) & 1) << bit;
      return (static_cast<f32>(place) + 0.7F * random_fraction(axis, leaf)) * cell;
    };
    const Point low{corner(0), corner(1), corner(2)};
    nodes[leaves - 1 + leaf] = {low, {low.x + 0.3F * cell, low.y + 0.3F * cell, low.z + 0.3F * cell}, 0};
  }
  for (u32 node = leaves - 1; node-- > 0;) {
    const BoxNode& a = nodes[2 * node + 1];
    const BoxNode& b = nodes[2 * node + 2];
    nodes[node] = {{lesser(a.low.x, b.low.x), lesser(a.low.y, b.low.y), lesser(a.low.z, b.low.z)},
                   {greater(a.high.x, b.high.x), greater(a.high.y, b.high.y), greater(a.high.z, b.high.z)},
                   2 * node + 1};
  }
}

Problem ray_cast(bool is_large) {
  constexpr u32 levels = 15;
  const u32 n = is_large ? 2048 : 384;
  Problem p{.sizes = {n}, .outliers = 1e-3};
  const ArrayIndex nodes = zeros<u32>(p, {((2U << levels) - 1) * u32{sizeof(BoxNode) / sizeof(u32)}});
  build_tree(elements<BoxNode>(p, nodes), levels);
  p.launches = {{{nodes, n, result(p, {n, n})}}};
  return p;
}

/// The table is half full, and holds half of the keys that are wanted.
Problem hash_probe(bool is_large) {
  const u32 n = is_large ? 1 << 24 : 1 << 22;
  Problem p{{n}};
  const auto key_of = [](u64 number) { return static_cast<u32>(random_bits(1, number)) | 1; };
  const ArrayIndex keys = zeros<u32>(p, {n});
  const std::span<u32> slots = elements<u32>(p, keys);
  in_parallel(n / 2, [&](u64 begin, u64 end) {
    for (u64 number = begin; number < end; ++number) {
      const u32 key = key_of(number);
      for (u32 slot = home_slot(key, n);; slot = (slot + 1) & (n - 1)) {
        u32 there = 0;
        if (std::atomic_ref(slots[slot]).compare_exchange_strong(there, key) || there == key) break;
      }
    }
  });
  p.launches = {
      {{keys, input<u32>(p, {n}, [&](u64 slot) { return slots[slot] * 3; }),
        input<u32>(p, {n}, [&](u64 i) { return key_of(random_below(2, i, n)); }), result<u32>(p, {n})}}};
  return p;
}

Problem edit_distance(bool is_large) {
  constexpr u32 query_length = 24;
  const u32 count = is_large ? 1 << 21 : 1 << 16;
  Problem p{{count, query_length}};
  p.launches = {
      {{input<u8>(p, {count, longest_word}, [](u64 i) { return 'a' + random_below(1, i, 4); }),
        input<u32>(p, {count}, [](u64 i) { return longest_word - random_below(2, i, longest_word / 2); }),
        input<u8>(p, {query_length}, [](u64 i) { return 'a' + random_below(3, i, 4); }),
        result<u32>(p, {count})}}};
  return p;
}

Problem parse_numbers(bool is_large) {
  const u32 lines = is_large ? 1 << 22 : 1 << 18;
  Problem p{{lines}};
  const std::vector<u32> starts = random_starts(lines, 24, 72);
  constexpr std::string_view letters = "01234567890123456789,,,-";
  const ArrayIndex text =
      input<u8>(p, {starts.back()}, [&](u64 i) { return letters[random_below(1, i, letters.size())]; });
  for (u32 line = 1; line <= lines; ++line) elements<u8>(p, text)[starts[line] - 1] = '\n';
  p.launches = {{{text, copy_of(p, starts), result<i64>(p, {lines})}}};
  return p;
}

}  // namespace

const std::vector<OrdinaryKernel>& ordinary_kernels() {
  static const std::vector<OrdinaryKernel> kernels = {
      {"heat", heat, true},
      {"wave", wave},
      {"life", life},
      {"csr_rows", csr_rows},
      {"csr_subgroups", csr_subgroups},
      {"ellpack", ellpack},
      {"conjugate_gradients", conjugate_gradients},
      {"red_black", red_black},
      {"softmax", softmax},
      {"layer_norm", layer_norm},
      {"nearest_centre", nearest_centre, true},
      {"tiled_product", tiled_product},
      {"blocked_product", blocked_product},
      {"n_body", n_body, true},
      {"transpose", transpose},
      {"image_filter", image_filter, true},
      {"convolution_layer", convolution_layer},
      {"fft", fft},
      {"deposit", deposit},
      {"interpolate", interpolate, true},
      {"ray_cast", ray_cast, true},
      {"hash_probe", hash_probe},
      {"edit_distance", edit_distance},
      {"parse_numbers", parse_numbers},
  };
  return kernels;
}

}  // namespace bench
