// The standard modules, against plain C++. Every kernel also goes through the race checker. The arithmetic of
// std/vector is in algebra_test.cpp.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/check.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <numeric>
#include <random>
#include <regex>
#include <set>

#include "helpers/devices.h"
#include "support/files.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Std : public DeviceTest {
 protected:
  /// On the interpreter, the checker must find nothing, not even an access out of bounds.
  template <class... Arguments>
  static auto run(const std::string& source, const std::string& kernel, const Arguments&... arguments) {
    const Program program = parse(source, {.kernel = kernel});
    if (GetParam() == "reference") {
      expect_round_trip(program);
      for (const Finding& finding : check(program, std::array{Argument(arguments)...}).findings)
        ADD_FAILURE() << describe(finding);
    }
    return device().load(program).run(arguments...);
  }

  template <class T>
  static void expect_bit_tricks();
  template <class T>
  static void expect_hash_set(u32 slots, u32 distinct);
};
LOCKSTEP_ON_EVERY_DEVICE(Std);

template <class T>
std::vector<T> expected_bit_tricks(T x, T y, u32 first, u32 count) {
  constexpr u32 width = 8 * sizeof(T);
  const auto bit = [](T value, u32 i) { return i < width ? value >> i & 1 : 0; };
  const auto from_bits = [](auto bit_at) {
    T value = 0;
    for (u32 i = 0; i < width; ++i) value |= static_cast<T>(bit_at(i)) << i;
    return value;
  };
  std::vector<u32> set_bits;
  for (u32 i = 0; i < width; ++i) {
    if (bit(x, i) != 0) set_bits.push_back(i);
  }
  const T lowest = x == 0 ? 0 : T{1} << set_bits[0];
  const T divisor = y | 1;
  const std::array<T, 3> axes = {x, y, first};
  return {width,
          from_bits([&](u32 i) { return i < count; }),
          from_bits([&](u32 i) { return i < count ? bit(x, first + i) : 0; }),
          from_bits([&](u32 i) { return i >= first && i - first < count ? bit(y, i - first) : bit(x, i); }),
          lowest,
          x - lowest,
          std::has_single_bit(x),
          static_cast<T>(std::bit_width(x)),
          x > T{1} << (width - 1) ? 0 : std::bit_ceil(x),
          static_cast<T>((__int128{x} + divisor - 1) / divisor),
          count < set_bits.size() ? set_bits[count] : width,
          from_bits([&](u32 i) { return bit(x, width - 8 - i / 8 * 8 + i % 8); }),
          from_bits([&](u32 i) { return i < 32 ? bit(axes[i % 2], i / 2) : 0; }),
          from_bits([&](u32 i) { return i < 30 ? bit(axes[i % 3], i / 3) : 0; })};
}

template <class T>
void Std::expect_bit_tricks() {
  const std::string source = R"(
    import "std/bits";
    import "std/vector";
    kernel k<T>(cases: in T[], out: out T[len(cases) / 4 * 14]) threads(len(cases) / 4) {
      let (x, y, wide_first, wide_count) = load_vec<4>(cases, gid.x);
      let (first, count) = (u32(wide_first), u32(wide_count));
      store_mat(out, gid.x, [
        [T(bit_count<T>()), low_bits<T>(count), extract_bits(x, first, count), insert_bits(x, y, first, count),
         lowest_bit(x), without_lowest_bit(x), T(is_power_of_two(x))],
        [T(bit_length(x)), next_power_of_two(x), divide_up(x, y | 1), T(nth_set_bit(x, count)), swap_bytes(x),
         T(morton2(u32(x), u32(y))), T(morton3(u32(x), u32(y), first))]]);
    })";
  std::mt19937_64 random(1);
  std::vector<T> cases;
  std::vector<T> expected;
  for (u32 i = 0; i < 1024; ++i) {
    const auto x = static_cast<T>(i < 256 ? (u64{1} << i / 4) + i % 4 - 2 : random());
    const auto y = static_cast<T>(random() >> i % 64);
    const auto first = static_cast<u32>(random() % (8 * sizeof(T) + 3));
    const auto count = static_cast<u32>(random() % (8 * sizeof(T) + 3) >> i % 3);
    cases.insert(cases.end(), {x, y, first, count});
    for (const T result : expected_bit_tricks(x, y, first, count)) expected.push_back(result);
  }
  EXPECT_EQ(run(source, fmt::format("k<{}>", name_of(type_of<T>)), cases).template get<T>("out"), expected);
}

TEST_P(Std, BitTricks) {
  expect_bit_tricks<u32>();
  expect_bit_tricks<u64>();
}

TEST_P(Std, BinarySearch) {
  const std::string source = R"(
    import "std/search";
    import "std/vector";
    fn greater(a: i32, b: i32) -> bool = a > b;
    kernel k<fn order>(a: in i16[], out: out u32[32 * 7]) workgroup(32) threads(32) {
      let key = i32(gid.x) - 16;
      let (is_found, at) = binary_search<order>(a, key);
      store_vec(out, gid.x, [lower_bound<order>(a, key), upper_bound<order>(a, key), u32(is_found), at,
                             lower_bound_in<order>(a, len(a) / 3, len(a) / 2, key),
                             upper_bound_in<order>(a, len(a) / 3, len(a) / 2, key), lower_bound_in(a, 5, 2, key)]);
    })";
  const auto expect_searches = [&](const std::string& kernel, auto order, std::size_t length) {
    std::vector<i16> a(length);
    for (std::size_t i = 0; i < length; ++i) a[i] = static_cast<i16>(static_cast<int>(i * i % 23) - 11);
    std::ranges::sort(a, order);
    const std::span part = std::span(a).first(length / 2).subspan(length / 3);
    std::vector<u32> expected;
    for (int key = -16; key < 16; ++key) {
      const auto lower = std::ranges::lower_bound(a, key, order) - a.begin();
      const auto start = static_cast<std::ptrdiff_t>(length / 3);
      for (const std::ptrdiff_t result :
           {lower, std::ranges::upper_bound(a, key, order) - a.begin(),
            std::min<std::ptrdiff_t>(std::ranges::count(a, key), 1), lower,
            std::ranges::lower_bound(part, key, order) - part.begin() + start,
            std::ranges::upper_bound(part, key, order) - part.begin() + start, std::ptrdiff_t{2}})
        expected.push_back(static_cast<u32>(result));
    }
    EXPECT_EQ(run(source, kernel, a).get<u32>("out"), expected) << length;
  };
  for (const std::size_t length : {0, 1, 50}) expect_searches("k<less>", std::less(), length);
  expect_searches("k<greater>", std::greater(), 37);
}

/// The inclusive scan in the order of docs/std.md.
template <class T, class Combine>
std::vector<T> stated_scan(std::vector<T> x, Combine combine) {
  for (std::size_t gap = 1; gap < 32; gap *= 2) {
    for (std::size_t i = x.size(); i-- > 0;) {
      if (i % 32 >= gap) x[i] = combine(x[i - gap], x[i]);
    }
  }
  for (std::size_t i = 32; i < x.size(); ++i) x[i] = combine(x[i / 32 * 32 - 1], x[i]);
  return x;
}

TEST_P(Std, WorkgroupSumsFollowTheStatedOrder) {
  const std::string source = R"(
    import "std/vector";
    import "std/workgroup";
    kernel k<const X, const Y>(x: in f32[], out: out f32[len(x) * 4]) workgroup(X, Y) threads(X, Y) {
      for round in 0..2 {
        let i = round * workgroup_size() + local_index();
        let (before, total) = workgroup_prefix_sum(x[i]);
        store_vec(out, i, [workgroup_scan<add>(x[i]), before, total, workgroup_sum(x[i])]);
      }
    })";
  std::minstd_rand random(1);
  for (const auto& [width, height] : {std::pair(1U, 1U), {10U, 7U}, {256U, 1U}}) {
    std::vector<f32> all;
    std::vector<f32> expected;
    for (u32 round = 0; round < 2; ++round) {
      std::vector<f32> x(std::size_t{width} * height);
      for (f32& one : x) one = all.emplace_back(static_cast<f32>(random() % 20001) / 7 - 1000);
      const std::vector<f32> scan = stated_scan(x, std::plus());
      for (std::size_t i = 0; i < x.size(); ++i)
        expected.insert(expected.end(), {scan[i], i == 0 ? 0 : scan[i - 1], scan.back(), scan.back()});
    }
    EXPECT_EQ(run(source, fmt::format("k<{}, {}>", width, height), all).get<f32>("out"), expected) << width;
  }
}

TEST_P(Std, WorkgroupFunctionsKeepTheirOperandsInOrder) {
  const std::string source = R"(
    import "std/vector";
    import "std/workgroup";
    // Composes two maps `a * x + b`, packed in halves, which is associative but not commutative.
    fn compose(f: u64, g: u64) -> u64 = u64(u32(f >> 32) * u32(g >> 32)) << 32 | u64(u32(f) * u32(g >> 32) + u32(g));
    kernel k(x: in u64[], out: out u64[len(x) * 10]) workgroup(100) threads(len(x)) {
      let own = x[gid.x];
      store_vec(out, gid.x, [workgroup_scan<compose>(own), workgroup_reduce<compose>(own), subgroup_scan<compose>(own),
                             workgroup_min(own), workgroup_max(own), workgroup_broadcast(own, 77),
                             workgroup_broadcast(own, 100), workgroup_previous(own, 5), u64(workgroup_any(gid.x == 99)),
                             u64(workgroup_all(gid.x != 99))]);
    })";
  const auto compose = [](u64 f, u64 g) {
    return (f >> 32) * (g >> 32) << 32 | static_cast<u32>(f * (g >> 32) + g);
  };
  std::mt19937_64 random(1);
  std::vector<u64> x(200);
  for (u64& one : x) one = random() | u64{1} << 32;
  std::vector<u64> expected;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::span group = std::span(x).subspan(i / 100 * 100, 100);
    const auto folded = [&](std::size_t first, std::size_t last) {
      return std::accumulate(&group[first] + 1, &group[last] + 1, group[first], compose);
    };
    const std::size_t own = i % 100;
    expected.insert(expected.end(), {folded(0, own), folded(0, 99), folded(own / 32 * 32, own),
                                     std::ranges::min(group), std::ranges::max(group), group[77], 0,
                                     own == 0 ? 5 : group[own - 1], i < 100, i >= 100});
  }
  EXPECT_EQ(run(source, "k", x).get<u64>("out"), expected);
}

TEST_P(Std, ASubgroupScansRecords) {
  const std::string source = R"(
    import "std/workgroup";
    struct Best { score: u32, owner: u32 }
    fn better(a: Best, b: Best) -> Best = select(b.score > a.score, b, a);
    kernel k(scores: in u32[], out: out u32[len(scores)]) workgroup(6) {
      out[gid.x] = subgroup_scan<better>(Best(score: scores[gid.x], owner: gid.x)).owner;
    })";
  EXPECT_THAT(run(source, "k", std::vector<u32>{3, 1, 4, 4, 5, 2}).get<u32>("out"),
              ::testing::ElementsAre(0, 0, 2, 2, 4, 4));
}

const std::string hash_set_source = R"(
  import "std/hash_set";
  kernel k<T>(size: u32, keys: in T[], slots: out T[size], homes: out u32[len(keys)], found: out u32[len(keys)],
              others: out u32[len(keys)]) workgroup(64) threads(len(keys)) {
    if gid.x >= len(keys) { return; }
    let key = keys[gid.x];
    hash_set_insert(slots, key);
    grid_barrier();
    homes[gid.x] = hash_set_home(key, size);
    found[gid.x] = hash_set_find(slots, key);
    others[gid.x] = u32(hash_set_contains(slots, key + 1)) + u32(hash_set_contains(slots, 0)) + 2 * u32(hash_set_contains(slots, key));
  })";

template <class T>
void Std::expect_hash_set(u32 slots, u32 distinct) {
  std::mt19937_64 random(slots);
  std::vector<T> keys;
  for (u32 i = 0; i < distinct; ++i) keys.insert(keys.end(), 3, static_cast<T>(random() | 1));
  for (u32 round = 0; round < 2; ++round) {
    std::ranges::shuffle(keys, random);
    const auto results = run(hash_set_source, fmt::format("k<{}>", name_of(type_of<T>)), slots, keys);
    const std::vector<u32>& homes = results.template get<u32>("homes");
    std::set<std::pair<T, u32>, std::greater<>> falling;
    for (std::size_t i = 0; i < keys.size(); ++i) falling.emplace(keys[i], homes[i]);
    std::vector<T> expected(slots);
    for (auto [key, at] : falling) {
      while (expected.at(at) != 0) at = (at + 1) % slots;
      expected[at] = key;
    }
    EXPECT_EQ(results.template get<T>("slots"), expected);
    const std::vector<u32>& found = results.template get<u32>("found");
    for (std::size_t i = 0; i < keys.size(); ++i) EXPECT_EQ(expected.at(found[i]), keys[i]);
    EXPECT_EQ(results.template get<u32>("others"), std::vector<u32>(keys.size(), 2));
  }
}

TEST_P(Std, AHashSetHasOneLayoutInEveryOrder) {
  expect_hash_set<u32>(150, 100);
  expect_hash_set<u64>(37, 37);
}

TEST_P(Std, AHashSetRefusesWhatItCannotHold) {
  const Kernel kernel = device().load(parse(hash_set_source, {.kernel = "k<u32>"}));
  const std::vector<u32> keys = {1, 2, 3, 4};
  EXPECT_THAT([&] { kernel.run(3U, keys); }, ThrowsMessage<Error>(HasSubstr("is full")));
  EXPECT_THAT([&] { kernel.run(0U, keys); }, ThrowsMessage<Error>(HasSubstr("is full")));
  EXPECT_THAT([&] { kernel.run(3U, std::vector<u32>{0}); }, ThrowsMessage<Error>(HasSubstr("the key 0")));
  const Kernel with_signed_keys = device().load(parse(hash_set_source, {.kernel = "k<i32>"}));
  EXPECT_THAT([&] { with_signed_keys.run(3U, std::vector<i32>{1}); },
              ThrowsMessage<Error>(HasSubstr("u32 or u64")));
}

TEST(StdImports, KeepTheirNamesApartFromTheUsers) {
  expect_results({
      {R"(import "std/vector"; import "std/vector"; fn dot(x: u32) -> u32 = 7; fn length(x: u32) -> u32 = x + 1;)",
       "out[0] = u32(distance([3.0, 4], [0, 0])); out[1] = length(dot(0));",
       {5, 8}},
  });
  const ParseOptions own_files{.file_name = "a/main.lk", .read_import = [](const std::string& path) {
                                 return path == "a/std/bits.lk" ? std::optional<std::string>("const OWN = 2;")
                                                                : std::nullopt;
                               }};
  EXPECT_EQ(
      run_text(
          R"(import "std/bits.lk"; import "std/bits"; kernel k(out: out u32[1]) { out[0] = low_bits(OWN); })",
          own_files),
      std::vector<u32>{3});
}

TEST(StdImports, AreNamedByTheFixes) {
  expect_errors({
      {"import @\"std/vector.lk\"; kernel k() {}", "P010", "write `import \"std/vector\";`"},
      {"import @\"std/vectors\"; kernel k() {}", "P010", "`std/search`, `std/vector`"},
      {"kernel k() { let v = @normalize([1.0]); }", "P004", "add `import \"std/vector\";`"},
      {"kernel k() { let v = @morton2(1, 2); }", "P004", "add `import \"std/bits\";`"},
  });
}

TEST(StdImports, AreAllInTheManual) {
  const std::string page = read_file("docs/std.md") + read_file("docs/random.md");
  const std::regex heading("\nfn (\\w+)");
  u32 functions = 0;
  for (const auto& file : std::filesystem::directory_iterator("src/std")) {
    const std::string module = "std/" + file.path().stem().string();
    EXPECT_EQ(error_of("import \"" + module + "\"; kernel k() {}").code(), "none") << module;
    const std::string text = read_file(file.path());
    for (std::sregex_iterator found(text.begin(), text.end(), heading), end; found != end;
         ++found, ++functions)
      EXPECT_THAT(page, ::testing::ContainsRegex("`" + found->str(1) + "[<(]"));
  }
  EXPECT_GT(functions, 40);
}

}  // namespace
}  // namespace lockstep::testing
