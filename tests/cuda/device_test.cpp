// What is particular to a GPU's host side. The other suites test what all devices share.
#include <gmock/gmock.h>
#include <lockstep/commands.h>
#include <lockstep/text.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <thread>

#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "runtime/codes.h"

namespace lockstep {
namespace {

using testing::code_of;

using ::testing::Each;
using ::testing::ElementsAre;

std::vector<u32> distinct_words(std::size_t count, u32 first = 1) {
  std::vector<u32> words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

class Gpu : public testing::DeviceTest {
 protected:
  static Kernel load(std::string_view source) { return device().load(parse(source)); }
  static Kernel adder() { return load("kernel add(n: u32, a: inout u32[]) { a[gid.x] += n; }"); }
  static Kernel trapper() {
    return load(R"(kernel stop(n: u32) threads(1) { if n != 0 { trap("stopped"); } })");
  }
};
INSTANTIATE_TEST_SUITE_P(On, Gpu, ::testing::Values("cuda", "vulkan"),
                         [](const auto& device) { return device.param; });

TEST(AbsentGpu, IsAnErrorOfTheDevice) {
  EXPECT_EQ(code_of([] { open_device("cuda:999"); }), codes::device_unavailable.id);
}

TEST_P(Gpu, VectorsMayLieAtAnyElement) {
  const Kernel kernel =
      load(R"(kernel turn(a: in vec<u32, 4>[], b: out vec<u32, 4>[len(a)]) over(i < len(a)) {
    b[i] = [a[i].y, a[i].z, a[i].w, a[i].x];
  })");
  const Buffer<u32> from = device().upload(distinct_words(12));
  for (const auto& [read, written] : {std::pair(0U, 0U), {1, 0}, {0, 2}, {3, 3}, {4, 4}}) {
    const Buffer<u32> to = device().allocate<u32>(12).slice(written, 8);
    kernel.run(from.slice(read, 8), to);
    EXPECT_THAT(to.read(),
                ElementsAre(read + 2, read + 3, read + 4, read + 1, read + 6, read + 7, read + 8, read + 5));
  }
}

TEST_P(Gpu, IndicesMayHaveTheirHighestBitSet) {
  constexpr u32 middle = u32{1} << 31;
  if (device().traits().is_software || device().traits().memory_bytes < u64{4} * middle)
    GTEST_SKIP() << "too little memory";
  const Kernel kernel = load(R"(kernel around(at: u32, a: inout u8[]) workgroup(1) threads(1) {
    (a[at - 1], a[at], a[at + 1]) = (1, 2, 3);
  })");
  const Buffer<u8> bytes = device().allocate<u8>(u64{middle} + 8);
  kernel.run(middle, bytes);
  EXPECT_THAT(bytes.slice(middle - 2, 5).read(), ElementsAre(0, 1, 2, 3, 0));
}

TEST_P(Gpu, AFailedCheckKeepsEarlierReadsAndSkipsLaterCommands) {
  const Kernel look = load("kernel look(at: u32, a: inout u32[]) over(i < 1) { a[at] += 1; }");
  const Kernel sparse = load("kernel sparse(out: out u32[2]) over(i < 1) { out[1] = 5; }");
  const Buffer<u32> counts = device().upload(distinct_words(2));
  const Buffer<u32> later = device().upload(distinct_words(2, 7));
  for (const bool ends_with_a_fill : {false, true}) {
    std::array<u32, 2> before{};
    std::array<u32, 2> after{};
    CommandList list(device());
    list.fill(counts, 0).launch(look, 0, counts).launch(look, 1, counts).read(before, counts);
    list.launch(look, 2, counts).launch(look, 0, later).launch(adder(), 1, later);
    if (ends_with_a_fill) list.launch(sparse, later);
    list.read(after, later);
    EXPECT_EQ(code_of([&] { list.submit(); }), codes::bad_index.id);
    EXPECT_EQ(code_of([&] { list.start().wait(); }), codes::bad_index.id);
    EXPECT_THAT(before, ElementsAre(1, 1));
    EXPECT_THAT(after, ElementsAre(0, 0));
    EXPECT_THAT(later.read(), ElementsAre(7, 8));
  }
}

// The sizes lie around those at which a transfer changes its route or its number of pieces.
TEST_P(Gpu, TransfersKeepEveryByteAndTouchNoOther) {
  constexpr u64 kib = 1024;
  const std::vector<u32> words = distinct_words(16 << 20);
  const std::span source(reinterpret_cast<const u8*>(words.data()), words.size() * sizeof(u32));
  for (const u64 size : {u64{0}, u64{1}, 64 * kib, 64 * kib + 1, 256 * kib, 256 * kib + 1, 2048 * kib - 1,
                         2048 * kib, 60'000 * kib + 3}) {
    const Buffer<u8> buffer = device().allocate<u8>(size + 2);
    buffer.slice(1, size).write(source.subspan(3, size));
    std::vector<u8> back(size + 4, 0xAA);
    buffer.read(std::span(back).subspan(1, size + 2));
    EXPECT_EQ(std::memcmp(back.data() + 2, source.data() + 3, size), 0) << size;
    EXPECT_THAT((std::array{back[0], back[1], back[size + 2], back[size + 3]}), ElementsAre(0xAA, 0, 0, 0xAA))
        << size;
  }
}

TEST_P(Gpu, AnUploadSeesWhatAnEarlierReadWrote) {
  for (const std::size_t length : {4, 40'000, 1'000'000}) {
    const std::vector<u32> words = distinct_words(length);
    const Buffer<u32> to = device().allocate<u32>(length);
    std::vector<u32> between(length);
    CommandList(device()).read(between, device().upload(words)).upload(to, between).submit();
    EXPECT_TRUE(to.read() == words) << length;
  }
}

TEST_P(Gpu, MoreSmallReadsThanTheMailboxHoldsAllArrive) {
  for (const std::size_t piece : {1, 1000}) {
    const std::vector<u32> words = distinct_words(700 * piece);
    const Buffer<u32> buffer = device().upload(words);
    std::vector<u32> back(words.size());
    CommandList list(device());
    for (std::size_t at = 0; at < words.size(); at += piece) {
      list.read(std::span(back).subspan(at, piece), buffer.slice(at, piece));
    }
    list.submit();
    EXPECT_TRUE(back == words) << piece;
  }
}

TEST_P(Gpu, FillsOf64BitsReachExactlyTheirRange) {
  for (const u64 length : {1, 2, 3, 1000}) {
    const Buffer<u64> buffer = device().allocate<u64>(length + 2);
    CommandList(device()).fill(buffer.slice(1, length), 0x0123456789ABCDEF).submit();
    std::vector<u64> expected(length + 2, 0x0123456789ABCDEF);
    expected.front() = expected.back() = 0;
    EXPECT_EQ(buffer.read(), expected);
  }
}

TEST_P(Gpu, WorksAfterRunningOutOfMemory) {
  const std::vector<BufferRequest> requests(device().traits().memory_bytes / (u64{16} << 30) + 1,
                                            {Type::U64, u64{1} << 31});
  const std::string code = code_of([&] { device().allocate_all(requests); });
  // A software driver's memory is the host's, which may run out first.
  if (!device().traits().is_software || code != "S005") {
    EXPECT_EQ(code, codes::out_of_device_memory.id);
  }
  EXPECT_THAT(device().allocate<u32>(1000).read(), Each(0));
}

TEST_P(Gpu, AForkedChildGetsAnErrorAndTheParentGoesOn) {
  const Buffer<u32> buffer = device().upload(distinct_words(3));
  const pid_t child = fork();
  if (child == 0) _exit(code_of([&] { buffer.read(); }) == codes::lost_in_fork.id ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(buffer.read(), ElementsAre(1, 2, 3));
}

TEST_P(Gpu, ATrapKeepsEarlierReadsAndSkipsLaterCommands) {
  const Kernel stop = trapper();
  const Buffer<u32> buffer = device().upload(distinct_words(1, 5));
  std::array<u32, 1> before{};
  std::array<u32, 1> after{};
  CommandList list(device());
  list.read(before, buffer).launch(stop, 1U).read(after, buffer).fill(buffer, 9);
  EXPECT_THROW(list.submit(), Error);
  EXPECT_THROW(list.start().wait(), Error);
  EXPECT_THAT((std::array{before[0], after[0], buffer.read()[0]}), ElementsAre(5, 0, 5));

  CommandList(device()).launch(stop, 0U).fill(buffer, 9).launch(stop, 0U).read(after, buffer).submit();
  EXPECT_EQ(after[0], 9U);
}

// Lists with a transfer run on a thread of their own, and the others go straight to the driver.
TEST_P(Gpu, StartedListsKeepTheirOrder) {
  const Kernel add = adder();
  const Buffer<u32> buffer = device().allocate<u32>(1 << 20);
  std::vector<Submission> started;
  for (u32 round = 0; round < 5; ++round) {
    started.push_back(CommandList(device()).fill(buffer, 0).start());
    started.push_back(CommandList(device()).upload(buffer, distinct_words(buffer.size(), round)).start());
    started.push_back(CommandList(device()).launch(add, 100U, buffer).start());
  }
  EXPECT_TRUE(buffer.read() == distinct_words(buffer.size(), 104));
  for (const Submission& submission : started) EXPECT_TRUE(submission.is_done());
}

TEST_P(Gpu, ThreadsShareItAndKeepTheirOwnTraps) {
  const Kernel add = adder();
  const Kernel stop = trapper();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (u32 id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      for (u32 round = 0; round < 20; ++round) {
        const std::size_t length = round % 4 == 0 ? 600'000 : 100;
        EXPECT_TRUE(add.run(id, distinct_words(length)).get<u32>("a") == distinct_words(length, 1 + id));
        EXPECT_EQ(code_of([&] { stop.run(id % 2); }) == "no error", id % 2 == 0);
      }
    });
  }
}

TEST_P(Gpu, GridsMayExceedTheHardwaresOnEveryAxis) {
  const Kernel ends = load(R"(kernel ends(seen: out u32[4]) workgroup(1) {
    barrier();  // Keeps each workgroup a block of its own.
    if wid.x == groups.x - 1 && wid.y == groups.y - 1 && wid.z == groups.z - 1 {
      atomic_add(seen[0], wid.x);
      atomic_add(seen[1], wid.y);
      atomic_add(seen[2], wid.z);
    }
    if (wid.x | wid.y | wid.z) == 0 { atomic_add(seen[3], 1); }
  })");
  const u32 longest = testing::is_software(device()) ? 140'000 : 0x8000'0002;
  for (const Grid grid : {Grid{2, 140'000, 3}, Grid{3, 2, 65'536}, Grid{longest, 1, 1}}) {
    EXPECT_THAT(ends.run(grid).get<u32>("seen"), ElementsAre(grid.x - 1, grid.y - 1, grid.z - 1, 1));
  }
}

TEST_P(Gpu, AResidentGridKeepsItsBarriersAgainAndAgain) {
  const Kernel count = load(R"(kernel count(total: out u32[1], wrong: out u32[1]) threads(resident) {
    for round in 1..4 {
      if lid.x == 0 { atomic_add(total[0], 1); }
      grid_barrier();
      if atomic_load(total[0]) != round * groups.x { atomic_add(wrong[0], 1); }
      grid_barrier();
    }
  })");
  for (int launch = 0; launch < 3; ++launch) {
    const Results results = count.run();
    EXPECT_GE(results.get<u32>("total")[0], 3 * device().traits().compute_units);
    EXPECT_EQ(results.get<u32>("wrong")[0], 0U);
  }
}

}  // namespace
}  // namespace lockstep
