// Constants that the host declares, and sources that are parsed once for several kernels.
#include <lockstep/device.h>
#include <lockstep/text.h>

#include <limits>

#include "helpers/error_code.h"
#include "ir/fingerprint.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;

template <Element T>
std::vector<T> result_of(std::string_view source, const ParseOptions& options) {
  return open_device("reference").load(parse(source, options)).run().get<T>("a");
}

/// The bits of each element, once a kernel has copied it from the host's constants.
template <Element T>
void expect_unchanged(const std::vector<T>& elements) {
  const std::string head = "kernel k(a: out " + std::string(name_of(type_of<T>));
  const auto copied =
      result_of<T>(head + "[len(TABLE)]) { a[gid.x] = TABLE[gid.x]; }", {.constants = {{"TABLE", elements}}});
  EXPECT_EQ(pack(copied), pack(elements)) << head;
  if constexpr (is_value(type_of<T>)) {
    for (const T element : elements) {
      EXPECT_EQ(pack_scalar(result_of<T>(head + "[1]) { a[0] = X; }", {.constants = {{"X", element}}}).at(0)),
                pack_scalar(element))
          << head;
    }
  }
}

template <class T>
std::vector<T> extremes() {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer)
    return {0, 1, Limits::min(), Limits::max()};
  else
    return {T(0.1),
            -T(0),
            Limits::denorm_min(),
            Limits::lowest(),
            Limits::infinity(),
            -Limits::infinity(),
            Limits::quiet_NaN()};
}

TEST(HostConstants, KeepTheirBits) {
  expect_unchanged(extremes<u32>());
  expect_unchanged(extremes<i32>());
  expect_unchanged(extremes<u64>());
  expect_unchanged(extremes<i64>());
  expect_unchanged(extremes<f32>());
  expect_unchanged(extremes<f64>());
  expect_unchanged(extremes<u8>());
  expect_unchanged(extremes<i8>());
  expect_unchanged(extremes<i16>());
  expect_unchanged(std::vector<f16>{{0x0001}, {0x3555}, {0xFC00}});
  expect_unchanged(std::vector<bf16>{{0x0001}, {0xBEAB}});
}

TEST(HostConstants, ServeWhereverADeclaredConstantDoes) {
  enum class Colour : u8 { Red, Green };
  const ParseOptions options{
      .kernel = "k<GREEN>",
      .read_import = [](const std::string&) { return "fn scaled(x: u32) -> u32 = x * `the scale`;"; },
      .constants = {{"N", 3U}, {"GREEN", Colour::Green}, {"IS_SCALED", true}, {"the scale", 10U}}};
  EXPECT_THAT(result_of<u32>(R"(
    import "other.lk";
    kernel k<const FIRST>(a: out u32[N]) workgroup(N) {
      const if IS_SCALED { a[gid.x] = scaled(gid.x) + FIRST; }
    })",
                             options),
              ElementsAre(1, 11, 21));
}

TEST(HostConstants, HaveTheirOwnType) {
  EXPECT_EQ(
      code_of([] { validate(parse("kernel k(a: out u64[1]) { a[0] = N; }", {.constants = {{"N", 3U}}})); }),
      "V002");
}

TEST(HostConstants, CannotBeDeclaredAgainInAFile) {
  const ParseOptions options{.file_name = "mine.lk", .constants = {{"N", 3U}}};
  try {
    parse("kernel k(a: out u32[1]) {}\nconst N = 4;", options);
    FAIL() << "the second declaration was accepted";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::StartsWith("mine.lk:2:"));
    EXPECT_THAT(error.message(), ::testing::HasSubstr("the host's constants"));
  }
  EXPECT_THAT(result_of<u32>("kernel k(a: out u32[1]) { let N = N + 1; a[0] = N; }", options),
              ElementsAre(4));
}

TEST(ParsedSources, GiveWhatParseGives) {
  constexpr std::string_view text = R"(
    const TABLE: u32[] = [N, 2];
    kernel fill<T>(a: out T[N]) { a[gid.x] = T(TABLE[gid.x]); }
    kernel clear(a: inout u32[]) { a[gid.x] = 0; })";
  ParsedSource source(text, {.constants = {{"N", 3U}}});
  for (const char* kernel : {"fill<f32>", "clear", "fill<u64>", "fill<f32>"}) {
    EXPECT_TRUE(
        same_program(source.program(kernel), parse(text, {.kernel = kernel, .constants = {{"N", 3U}}})));
    EXPECT_EQ(code_of([&] { source.program("absent"); }), "P011");
  }
}

TEST(ParsedSources, RefuseAnUnknownNameInUnusedCodeEveryTime) {
  ParsedSource source("fn unused() -> u32 = absent; kernel k(a: out u32[1]) {}");
  for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(code_of([&] { source.program(); }), "P004");
}

}  // namespace
}  // namespace lockstep::testing
