// Sizes, bytes, text, files, host memory and the thread pool.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <latch>
#include <thread>

#include "runtime/fixtures.h"
#include "support/control_group.h"
#include "support/host_memory.h"
#include "support/new_file.h"
#include "support/text.h"
#include "support/thread_pool.h"
#include "support/utf8.h"

namespace lockstep::testing {
namespace {

constexpr u64 largest = ~u64{0};

TEST(Sizes, NeverWrap) {
  EXPECT_EQ(checked_add(largest - 1, 1), largest);
  EXPECT_EQ(checked_multiply(largest / 3, 3), largest);
  EXPECT_EQ(ceil_divide(largest, 2), u64{1} << 63);
  EXPECT_EQ(ceil_divide(0, 7), 0U);
  EXPECT_EQ(checked_round_up(65, 64), 128U);
  EXPECT_EQ(code_of([] { checked_add(largest, 1); }), "S001");
  EXPECT_EQ(code_of([] { checked_multiply(u64{1} << 32, u64{1} << 32); }), "S001");
  EXPECT_EQ(code_of([] { checked_round_up(largest, 2); }), "S001");
  EXPECT_EQ(code_of([] { ceil_divide(1, 0); }), "S001");
}

TEST(Bytes, AreLittleEndianAndExact) {
  EXPECT_EQ(unpack<u8>(pack(Words{0x01020304})), (std::vector<u8>{4, 3, 2, 1}));
  EXPECT_EQ(unpack<u8>(pack(std::array{-2})), (std::vector<u8>{0xFE, 0xFF, 0xFF, 0xFF}));
  EXPECT_EQ(unpack<u32>(pack(std::array{-0.0F, 1.0F}), 2), (Words{0x80000000, 0x3F800000}));
  EXPECT_EQ(pack_scalar(i16{-1}), 0xFFFFU);
  EXPECT_TRUE(unpack<f64>({}).empty());
  EXPECT_EQ(code_of([] { unpack<u32>(bytes_of("abcde")); }), "S002");
  EXPECT_EQ(code_of([] { unpack<u32>(bytes_of("abcd"), 2); }), "S002");
  EXPECT_EQ(code_of([] { unpack<u16>(bytes_of("abcd"), 1); }), "S002");
}

TEST(UsersText, IsSpelledOutWhereItIsAControlOrNotUtf8) {
  const std::string characters = "a \u00A0\u00E9\u0800\uD7FF\U0010FFFF";
  EXPECT_EQ(printable(characters), characters);
  EXPECT_EQ(printable("\x1B\x7F\u009B"), R"(\x1B\x7F\xC2\x9B)");
  EXPECT_EQ(as_utf8("\x1B\u009B\xE9!"), "\x1B\u009B\\xE9!");
  // A stray byte, an overlong form, a surrogate, a code past the last, and a character that is cut short.
  EXPECT_EQ(printable("\x9B \xC0\x9B \xED\xA0\x80 \xF4\x90\x80\x80 \xE2\x82"),
            R"(\x9B \xC0\x9B \xED\xA0\x80 \xF4\x90\x80\x80 \xE2\x82)");
}

TEST(Files, AreReadAndWrittenWhole) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/file";
  write_file(path, {bytes_of("old")});
  write_file(path, {bytes_of("ab"), {}, bytes_of("c")});
  EXPECT_EQ(read_file(path, 3), "abc");
  EXPECT_EQ(MappedFile(path).text(), "abc");
  EXPECT_EQ(code_of([&] { read_file(path, 2); }), "S003");
  EXPECT_EQ(code_of([&] { read_file(path + "s"); }), "S003");
  EXPECT_EQ(code_of([&] { MappedFile{folder.path()}; }), "S003");
  EXPECT_EQ(code_of([&] { write_file(folder.path(), {}); }), "S004");
  EXPECT_EQ(code_of([&] { write_file(path + "/below", {}); }), "S004");
  write_file(path, {});
  EXPECT_EQ(MappedFile(path).text(), "");
  EXPECT_EQ(folder.files(), std::vector{path});
}

TEST(Files, KeepTheirModeAndTheLinksToThem) {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/file";
  const std::string link = folder.path() + "/link";
  const fs::perms mode = fs::perms::owner_all | fs::perms::group_read;
  write_file(path, {bytes_of("old")});
  fs::permissions(path, mode);
  fs::create_symlink("file", link);
  write_file(link, {bytes_of("new")});
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), mode);

  write_file(link, {bytes_of("private")}, FileAccess::Owner);
  EXPECT_EQ(read_file(path), "new") << "a link in the kernel cache must lead no write elsewhere";
}

TEST(Files, AreUnchangedByAWriterThatFailsOrIsKilled) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/file";
  write_file(path, {bytes_of("old")});
  NewFile(path).write(bytes_of("half"));
  require_writable(path + "s");
  EXPECT_EQ(folder.files(), std::vector{path});

  EXPECT_FALSE(succeeded(start_child([&] {
    NewFile file(path);
    file.write(bytes_of("half"));
    return raise(SIGKILL) != 0;
  })));
  EXPECT_EQ(read_file(path), "old");
  const bool has_nameless_files =
      FileDescriptor(open(folder.path().c_str(), O_TMPFILE | O_WRONLY, 0600)).is_open();
  EXPECT_EQ(folder.files().size(), has_nameless_files ? 1U : 2U);
}

TEST(Files, MayBePipes) {
  const std::vector<std::byte> contents = pack(ascending(700'000));
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const FileDescriptor read_end(ends[0]);
  const std::jthread writer([&] {
    const FileDescriptor write_end(ends[1]);
    write_file(fmt::format("/dev/fd/{}", ends[1]), {contents});
  });
  EXPECT_TRUE(std::ranges::equal(MappedFile(fmt::format("/dev/fd/{}", ends[0])).bytes(), contents));
}

TEST(HostMemory, IsZeroedAlignedAndBounded) {
  for (const u64 size : {1, 1000, 5 << 20}) {
    const HostBlock block(size);
    EXPECT_EQ(reinterpret_cast<u64>(block.bytes().data()) % 64, 0U);
    EXPECT_EQ(unpack<u8>(block.bytes()), std::vector<u8>(size));
  }
  EXPECT_EQ(code_of([] { HostBlock{host_memory_bytes() + 1}; }), "S005");
}

TEST(HostMemory, IsBoundedByEveryControlGroupAboveTheProcess) {
  const TemporaryFolder top;
  const auto put = [&](const std::string& name, std::string_view text) {
    const std::filesystem::path path = top.path() + name;
    std::filesystem::create_directories(path.parent_path());
    write_file(path, {bytes_of(text)});
  };
  const auto memory_in = [&](std::string_view membership) {
    put("/membership", membership);
    const GroupMemory memory = group_memory(top.path() + "/membership", top.path());
    return std::pair(memory.limit, memory.free);
  };
  using ::testing::Pair;
  put("/jobs/memory.max", "9000\n");
  put("/jobs/memory.current", "8000\n");
  put("/jobs/memory.stat", "anon 7700\ninactive_file 100\nactive_file 200\n");
  put("/jobs/mine/memory.max", "5000\n");
  put("/jobs/mine/step/memory.max", "max\n");
  EXPECT_THAT(memory_in("0::/jobs/mine/step\n"), Pair(5000, 1300));
  EXPECT_THAT(memory_in("0::/\n"), Pair(largest, largest));

  put("/memory/memory.limit_in_bytes", "700\n");
  put("/memory/memory.usage_in_bytes", "800\n");
  EXPECT_THAT(memory_in("5:cpu:/jobs\n4:memory:/docker/unseen\n0::/\n"), Pair(700, 0));
}

bool covers_once(ThreadPool& pool, u64 count, LoopHints hints) {
  std::vector<std::atomic<u32>> visits(count);
  std::vector<std::atomic<u32>> inside(pool.size());
  std::atomic<bool> is_sound = true;
  const auto visit = [&](u64 begin, u64 end, u32 worker) {
    if (inside.at(worker)++ != 0 || begin % hints.grain != 0 || begin >= end) is_sound = false;
    for (u64 i = begin; i < end; ++i) ++visits.at(i);
    --inside[worker];
  };
  pool.parallel_for(count, visit, hints);
  return is_sound && std::ranges::all_of(visits, [](const std::atomic<u32>& times) { return times == 1; });
}

TEST(ThreadPools, CoverEachIndexOnceFromManyCallers) {
  ThreadPool pool(4);
  std::vector<std::jthread> callers;
  for (u64 grain = 1; grain <= 3; ++grain) {
    callers.emplace_back([&pool, grain] {
      for (u64 i = 0; i < 300; ++i) EXPECT_TRUE(covers_once(pool, i * i % 3001, {grain, i % 3 == 0}));
    });
  }
}

TEST(ThreadPools, BringEveryWorkerToALongLoopAlsoInAChild) {
  ThreadPool pool(4);
  const auto meet = [&] {
    std::latch all(4);
    pool.parallel_for(4, [&](u64, u64, u32) { all.arrive_and_wait(); }, {.is_long = true});
    return all.try_wait();
  };
  for (u32 pause = 0; pause < 400; pause += 4) {
    ASSERT_TRUE(meet());
    usleep(pause);
  }
  EXPECT_TRUE(succeeded(start_child(meet)));
}

TEST(ThreadPools, NoticeThatALoopIsLong) {
  ThreadPool pool(2);
  std::atomic<bool> was_helped = false;
  pool.parallel_for(10'000, [&](u64 begin, u64 end, u32 worker) {
    if (worker != 0) was_helped = true;
    for (u64 i = begin; i < end && !was_helped; ++i) usleep(1000);
  });
  EXPECT_TRUE(was_helped);
}

TEST(ThreadPools, NestAndPassOnExceptions) {
  ThreadPool pool(3);
  const auto nest = [&](u64, u64, u32) { EXPECT_TRUE(covers_once(pool, 500, {.is_long = true})); };
  const auto fail = [](u64 begin, u64 end, u32) {
    if (begin <= 700 && 700 < end) checked_add(largest, 1);
  };
  for (int i = 0; i < 20; ++i) {
    pool.parallel_for(8, nest, {.is_long = true});
    EXPECT_EQ(code_of([&] { pool.parallel_for(1000, fail, {.is_long = i % 2 == 0}); }), "S001");
  }
}

}  // namespace
}  // namespace lockstep::testing
