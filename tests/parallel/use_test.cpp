// The building blocks as a user meets them: host arrays, pipelines, known answers, mistakes and memory.
#include <gmock/gmock.h>
#include <lockstep/parallel.h>

#include <cmath>
#include <limits>

#include "helpers/devices.h"
#include "library/parallel/serial.h"

namespace lockstep::parallel {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<u32>;

constexpr f32 infinity = std::numeric_limits<f32>::infinity();
constexpr f32 largest = std::numeric_limits<f32>::max();
const f32 not_a_number = std::nanf("");

class Use : public testing::DeviceTest {
 protected:
  /// Shared by the tests, so that each kernel is compiled once.
  static Algorithms& algorithms() {
    static std::map<std::string, Algorithms> made;
    return made.try_emplace(GetParam(), device()).first->second;
  }
};
LOCKSTEP_ON_EVERY_DEVICE(Use);

TEST_P(Use, HostArraysGiveTheKnownAnswers) {
  Algorithms& on = algorithms();
  const Words values = {3, 1, 4, 1, 1, 9};
  EXPECT_EQ(on.reduce(Reduction::Sum, values), 19);
  EXPECT_EQ(on.reduce(Reduction::Min, std::array{3, -7, 4}), -7);
  EXPECT_THAT(on.prefix_sum(values), ElementsAre(3, 4, 8, 9, 10, 19));
  EXPECT_THAT(on.prefix_sum(values, Prefix::Exclusive), ElementsAre(0, 3, 4, 8, 9, 10));
  EXPECT_THAT(on.reduce_segments(Reduction::Sum, values, Words{0, 2, 2, 6}), ElementsAre(4, 0, 15));
  EXPECT_THAT(on.compact(values, std::vector<u8>{1, 0, 2, 0, 0, 1}), ElementsAre(3, 4, 9));
  EXPECT_THAT(on.unique(values), ElementsAre(3, 1, 4, 1, 9));
  EXPECT_THAT(on.histogram(std::array{-5, -4, -2, 0, 1, -6}, 2, -5, 3), ElementsAre(2, 2));
  EXPECT_THAT(on.gather(values, Words{5, 6, 0}), ElementsAre(9, 0, 3));

  Words target = {7, 7, 7};
  on.scatter(values, Words{2, 0, 2, 3, 0, 2}, target);
  EXPECT_THAT(target, ElementsAre(1, 7, 9));
  Words keys = values;
  on.sort(keys);
  EXPECT_THAT(keys, ElementsAre(1, 1, 1, 3, 4, 9));

  const Words set = on.from_indices(Words{33, 0, 64, 2, 33}, 2);
  EXPECT_THAT(set, ElementsAre(5, 2));
  EXPECT_THAT(on.to_indices(set), ElementsAre(0, 2, 33));
  EXPECT_THAT(on.combine_sets(SetOperation::AndNot, set, Words{4, 1}), ElementsAre(1, 2));
  EXPECT_EQ(on.count_members(set), 3);
  EXPECT_TRUE(on.has_members(set));
  EXPECT_FALSE(on.has_members(Words{0, 0}));
  EXPECT_TRUE(on.is_subset(set, Words{7, 2}));
  EXPECT_FALSE(on.is_subset(set, Words{7, 1}));
}

TEST_P(Use, FloatsHaveOneOrderWithNansLast) {
  std::vector<f32> keys = {-not_a_number, 0.0F, infinity, -0.0F, not_a_number, -infinity, -1.0F, infinity};
  EXPECT_EQ(algorithms().argmin(keys), 5);
  EXPECT_EQ(algorithms().argmax(keys), 2);
  EXPECT_EQ(algorithms().argmin(std::array{0.0F, -0.0F}), 1);
  EXPECT_EQ(algorithms().argmax(std::vector<f32>()), no_index);
  Words positions = {0, 1, 2, 3, 4, 5, 6, 7};
  algorithms().sort(keys, positions);
  EXPECT_THAT(positions, ElementsAre(5, 6, 3, 1, 2, 7, 0, 4));
  EXPECT_TRUE(std::signbit(keys[6]));
}

template <class T>
void expect_sums(Algorithms& algorithms, const std::vector<std::pair<std::vector<T>, T>>& cases) {
  for (const auto& [terms, sum] : cases) {
    EXPECT_EQ(pack_scalar(algorithms.reduce(Reduction::Sum, terms)), pack_scalar(sum))
        << ::testing::PrintToString(terms);
    EXPECT_EQ(pack_scalar(serial::reduce<T>(Reduction::Sum, terms)), pack_scalar(sum));
  }
}

TEST_P(Use, AFloatSumIsRoundedOnce) {
  expect_sums<f32>(algorithms(), {{{}, 0.0F},
                                  {{-0.0F, -0.0F}, 0.0F},
                                  {{1e30F, 1.0F, -1e30F}, 1.0F},
                                  {{0x1p24F, 1.0F}, 0x1p24F},
                                  {{0x1p24F, 3.0F}, 0x1.000004p24F},
                                  {{0x1p24F, 1.0F, 0x1p-149F}, 0x1.000002p24F},
                                  {{-0x1p24F, -3.0F, 0x1p-149F}, -0x1.000002p24F},
                                  {{0x1p-126F, -0x1p-149F}, 0x1.fffffcp-127F},
                                  {{largest, largest, -largest}, largest},
                                  {{largest, 0x1p103F}, infinity},
                                  {{largest, 0x1p103F, -0x1p-149F}, largest},
                                  {{-infinity, largest, largest}, -infinity},
                                  {{infinity, -infinity}, not_a_number},
                                  {{1.0F, -not_a_number}, not_a_number}});
  expect_sums<f64>(algorithms(), {{{1e308, 1e308, 0x1p-1074, -1e308, -1e308}, 0x1p-1074},
                                  {{0x1p53, 1.0, 0x1p-1000}, 0x1.0000000000001p53},
                                  {{0x1p53, 1.0}, 0x1p53},
                                  {std::vector(10, 0.1), 1.0},
                                  {{-1e308, -1e308}, -infinity}});
}

/// 32 terms fit an `f64` if their exponents are 24 apart, and no longer if they are 25.
TEST_P(Use, AFloatSumLosesNoBitOfABlock) {
  const auto lowest_bit_of_sum = [](std::vector<f32> terms, f32 small) {
    const std::size_t count = terms.size();
    const f32 large = terms[0];
    std::fill_n(terms.begin(), 32, small);
    terms.resize(2 * count - 32, -large);
    terms.resize(2 * count, -std::nextafter(small, 0.0F));
    EXPECT_EQ(algorithms().reduce(Reduction::Sum, terms), 32 * (small - std::nextafter(small, 0.0F)))
        << large;
  };
  for (const int gap : {24, 25, 26})
    lowest_bit_of_sum(std::vector(1024, std::ldexp(0x1.fffffep0F, gap)), 0x1.000002p0F);
}

TEST_P(Use, TotalsOfPartsAddWordByWord) {
  const std::vector<f32> terms = {0x1p60F, -3.0F, 0x1p-60F, -0x1p60F, 3.0F};
  std::vector<i64> merged(exact_total_words);
  CommandList list(device());
  for (const auto part : {std::span(terms).first(2), std::span(terms).subspan(2)}) {
    const Buffer<i64> total = device().allocate<i64>(exact_total_words);
    algorithms().add_exactly(list, device().upload(part), total);
    list.submit();
    list.clear();
    std::ranges::transform(merged, total.read(), merged.begin(), std::plus());
  }
  const Buffer<f32> sum = device().allocate<f32>(1);
  algorithms().round_total(list, device().upload(merged), sum);
  list.submit();
  EXPECT_THAT(sum.read(), ElementsAre(0x1p-60F));
}

TEST_P(Use, FloatPrefixSumsArePairwise) {
  // From the left, each 1 would be lost.
  const std::vector<f32> terms = {0x1p24F, 0.0F, 1.0F, 1.0F, 1.0F};
  EXPECT_THAT(algorithms().prefix_sum(terms),
              ElementsAre(0x1p24F, 0x1p24F, 0x1p24F, 0x1p24F + 2, 0x1p24F + 4));
  EXPECT_THAT(algorithms().reduce_segments(Reduction::Sum, terms, Words{0, 4}), ElementsAre(0x1p24F + 2));
}

TEST_P(Use, OneListTakesItsLengthsFromEarlierStepsAndRunsAgain) {
  const Buffer<u32> values = device().upload(Words{9, 2, 9, 5, 2, 7, 9, 1});
  const Buffer<u8> flags = device().allocate<u8>(8);
  const Buffer<u32> kept = device().allocate<u32>(8);
  const Buffer<u32> distinct = device().allocate<u32>(8);
  const Buffer<u32> results = device().allocate<u32>(3);
  CommandList list(device());
  algorithms().compact(list, values, flags, kept, results.slice(0, 1));
  algorithms().sort(list, {kept, results.slice(0, 1)}, kept);
  algorithms().unique(list, {kept, results.slice(0, 1)}, distinct, results.slice(1, 1));
  algorithms().reduce(list, Reduction::Sum, {distinct, results.slice(1, 1)}, results.slice(2, 1));
  algorithms().release_scratch();

  const auto run = [&](const std::vector<u8>& marks) {
    flags.write(marks);
    list.submit();
    return results.read();
  };
  EXPECT_THAT(run({1, 1, 1, 1, 1, 0, 1, 0}), ElementsAre(6, 3, 16));
  EXPECT_THAT(run({0, 0, 0, 0, 0, 1, 0, 1}), ElementsAre(2, 2, 8));
  EXPECT_THAT(run({0, 0, 0, 0, 0, 0, 0, 0}), ElementsAre(0, 0, 0));
}

TEST(Mistakes, AreRefusedAndLeaveTheListAsItWas) {
  const Device& device = testing::opened_device("reference");
  Algorithms on(device);
  CommandList list(device);
  const auto words = [&](u64 length) { return device.allocate<u32>(length); };
  const Buffer<u32> four = words(4);
  const Buffer<u32> one = words(1);
  const Buffer<f32> floats = device.allocate<f32>(4);
  const AnyBuffer huge = device.wrap(Type::U32, u64{1} << 60, max_length + 1);
  const Device other = open_device("reference");

  const std::vector<std::tuple<std::string, std::string, std::function<void()>>> mistakes = {
      {"R004", "the result", [&] { on.prefix_sum(list, four, words(5)); }},
      {"R004", "the result", [&] { on.reduce(list, Reduction::Sum, four, words(2)); }},
      {"R004", "flags", [&] { on.compact(list, four, words(3), words(4), one); }},
      {"R004", "the result", [&] { on.unique(list, four, words(3), one); }},
      {"R004", "values", [&] { on.sort(list, four, words(0), four, words(0)); }},
      {"R004", "offsets", [&] { on.reduce_segments(list, Reduction::Max, four, words(2), words(2)); }},
      {"R004", "the result", [&] { on.gather(list, four, words(2), words(4)); }},
      {"R004", "the input", [&] { on.scatter(list, four, words(2), words(4)); }},
      {"R004", "second set", [&] { on.is_subset(list, four, words(0), one); }},
      {"R004", "second set", [&] { on.combine_sets(SetOperation::Or, Words(2), Words(3)); }},
      {"R004", "count", [&] { on.argmin(list, {four, Buffer<u32>()}, one); }},
      {"R003", "the result", [&] { on.prefix_sum(list, four, floats); }},
      {"R003", "first bin", [&] { on.histogram(list, floats, four, 0.0, 1.0); }},
      {"R005", "the result",
       [&] { on.reduce(list, Reduction::Sum, words(1 << 17), other.allocate<u32>(1)); }},
      {"R005", "command list", [&] { Algorithms(other).argmin(list, four, one); }},
      {"R006", "overlaps", [&] { on.prefix_sum(list, four, four); }},
      {"R006", "overlaps", [&] { on.sort(list, four.slice(0, 3), four.slice(1, 3)); }},
      {"R006", "overlaps", [&] { on.sort(list, four, four, four, four); }},
      {"R006", "overlaps", [&] { on.unique(list, {four, one}, words(4), one); }},
      {"R008", "sorted keys", [&] { on.sort(list, four, device.table("keys", Words(4))); }},
      {"L001", "integers", [&] { on.reduce(Reduction::Xor, std::vector<f64>(2)); }},
      {"L001", "holds u16", [&] { on.prefix_sum(std::vector<u16>(2)); }},
      {"L001", "flags", [&] { on.compact(list, four, floats, words(4), one); }},
      {"L002", "the limit", [&] { on.reduce(list, Reduction::Sum, huge, one); }},
      {"L002", "words", [&] { on.count_members(list, Buffer<u32>(huge.slice(0, max_set_words + 1)), one); }},
      {"L003", "offset 2 is 1", [&] { on.reduce_segments(Reduction::Sum, Words(4), Words{0, 2, 1}); }},
      {"L003", "only 4 values", [&] { on.reduce_segments(Reduction::Sum, Words(4), Words{0, 5}); }},
      {"L004", "wide", [&] { on.histogram(Words(4), 2, 0, 0); }},
      {"L004", "nan", [&] { on.histogram(list, floats, four, not_a_number, 1.0F); }}};
  for (const auto& [code, words_in_message, mistake] : mistakes) {
    try {
      mistake();
      ADD_FAILURE() << "no " << code << " about " << words_in_message;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code) << error.what();
      EXPECT_THAT(error.message(), HasSubstr(words_in_message));
    }
    EXPECT_EQ(list.size(), 0);
  }
}

TEST_P(Use, ASumOf32BitIntegersMayHave64Bits) {
  for (const u32 length : {3U, 100'001U}) {
    const AnyBuffer ones = device().upload(Words(length, ~u32{0}));
    const Buffer<u64> unsigned_sum = device().allocate<u64>(1);
    const Buffer<i64> signed_sum = device().allocate<i64>(1);
    CommandList list(device());
    algorithms().reduce(list, Reduction::Sum, ones, unsigned_sum);
    algorithms().reduce(list, Reduction::Sum, ones.reinterpret(Type::I32), signed_sum);
    EXPECT_THROW(algorithms().reduce(list, Reduction::Sum, ones, signed_sum), Error);
    EXPECT_THROW(algorithms().reduce(list, Reduction::Max, ones, unsigned_sum), Error);
    list.submit();
    EXPECT_THAT(unsigned_sum.read(), ElementsAre(u64{length} * ~u32{0}));
    EXPECT_THAT(signed_sum.read(), ElementsAre(-i64{length}));
  }
}

TEST_P(Use, ResidentOffsetsThatFallOrPassTheEndFailTheSubmission) {
  const auto sums = [&](const Words& offsets, u32 segments) {
    const Buffer<u32> results = device().allocate<u32>(offsets.size() - 1);
    CommandList list(device());
    algorithms().reduce_segments(list, Reduction::Sum, device().upload(Words{1, 2, 3}),
                                 device().upload(offsets), {results, device().upload(Words{segments})});
    list.submit();
    return results.read();
  };
  EXPECT_THROW(sums({0, 2, 1}, 2), Error);
  EXPECT_THROW(sums({0, 2, 4}, 2), Error);
  EXPECT_THAT(sums({0, 2, 1}, 1), ElementsAre(3, 0)) << "offsets past the count are not used";
}

TEST(Scratch, IsBoundedAndReused) {
  constexpr u64 length = 1 << 20;
  const Device& device = testing::opened_device("reference");
  for (const Schedule schedule : {Schedule::Cpu, Schedule::Gpu}) {
    for (const Type type : {Type::U32, Type::I64, Type::F32, Type::F64}) {
      Algorithms on(device, schedule);
      CommandList list(device);
      const AnyBuffer input = device.allocate(type, length);
      const AnyBuffer output = device.allocate(type, length);
      const Buffer<u32> words = device.allocate<u32>(length);
      const Buffer<u32> count = device.allocate<u32>(1);
      on.reduce(list, Reduction::Sum, input, output.slice(0, 1));
      on.argmin(list, input, count);
      on.reduce_segments(list, Reduction::Sum, input, words, output.slice(1, length - 1));
      on.prefix_sum(list, input, output);
      on.compact(list, input, words, output, count);
      EXPECT_LE(on.scratch_bytes(), input.size_bytes() / 50);

      on.sort(list, input, output);
      const u64 after_sort = on.scratch_bytes();
      EXPECT_LE(after_sort, input.size_bytes() * 11 / 10);
      on.sort(list, output, output);
      on.sort(list, input.slice(0, 1000), input.slice(0, 1000));
      EXPECT_EQ(on.scratch_bytes(), after_sort);
      on.sort(list, words, input, words, input);
      EXPECT_LE(on.scratch_bytes(), (words.size_bytes() + input.size_bytes()) * 11 / 10);
    }
  }
}

}  // namespace
}  // namespace lockstep::parallel
