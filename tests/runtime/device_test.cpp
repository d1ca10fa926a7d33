// Opening and choosing devices, and their two caches.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/auto_device.h"
#include "runtime/codes.h"
#include "runtime/fixtures.h"
#include "support/files.h"

namespace lockstep::testing {
namespace {

Program adding(u32 amount) {
  return parse(
      fmt::format("fn step(x: u32) -> u32 {{ return x + {}; }}\nkernel k(a: inout u32[]) {{ a[gid.x] = "
                  "step(a[gid.x]); }}",
                  amount));
}

bool adds(const Device& device, u32 amount) {
  return device.load(adding(amount)).run(Words{5}).get<u32>("a") == Words{5 + amount};
}

struct stat status_of(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(stat(path.c_str(), &status), 0) << path;
  return status;
}

class KernelCache : public ::testing::Test {
 protected:
  /// Whether a newly opened device had to compile the program.
  bool compiles(u32 amount) {
    const u32 before = probe.compilations;
    EXPECT_TRUE(adds(probe.open(options), amount));
    return probe.compilations != before;
  }

  TemporaryFolder folder;
  DeviceOptions options{.cache_folder = folder.path()};
  Probe probe{.target = "one"};
};

TEST_F(KernelCache, IsKeyedByProgramAndTarget) {
  EXPECT_TRUE(compiles(1));
  EXPECT_FALSE(compiles(1));
  EXPECT_TRUE(compiles(2));
  probe.target = "two";
  EXPECT_TRUE(compiles(1));
  options.kernel_cache_bytes = 0;
  EXPECT_TRUE(compiles(1));
  EXPECT_EQ(folder.files().size(), 3U);
}

TEST_F(KernelCache, ReplacesEntriesThatAreCutDamagedOrMisplaced) {
  compiles(2);
  const std::string other_path = folder.files().at(0);
  const std::string other = read_file(other_path);
  unlink(other_path.c_str());
  compiles(1);
  const std::string path = folder.files().at(0);
  const std::string entry = read_file(path);
  std::vector<std::string> damaged = {other, entry + "x"};
  for (std::size_t at = 0; at < entry.size(); at += 13) {
    damaged.push_back(entry.substr(0, at));
    damaged.emplace_back(entry)[at] ^= 1;
  }
  for (const std::string& contents : damaged) {
    write_file(path, {bytes_of(contents)}, FileAccess::Owner);
    EXPECT_TRUE(compiles(1));
    EXPECT_EQ(read_file(path), entry);
  }
}

TEST_F(KernelCache, IsPrivate) {
  options.cache_folder += "/new/deep";
  compiles(1);
  const std::string path = folder.files().at(0);
  EXPECT_EQ(status_of(options.cache_folder).st_mode & 0777, 0700U);
  EXPECT_EQ(status_of(path).st_mode & 0777, 0600U);
  chmod(path.c_str(), 0666);
  EXPECT_TRUE(compiles(1));
  EXPECT_FALSE(compiles(1));
}

TEST_F(KernelCache, WorksWithoutAWritableFolder) {
  compiles(1);
  chmod(folder.path().c_str(), 0500);
  EXPECT_FALSE(compiles(1));
  EXPECT_TRUE(compiles(2));
  options.cache_folder = folder.files().at(0) + "/below-a-file";  // Which not even root can create.
  EXPECT_TRUE(compiles(3));
  EXPECT_TRUE(compiles(3));
}

TEST_F(KernelCache, StaysWithinItsBoundAndSparesOtherFiles) {
  compiles(0);
  options.kernel_cache_bytes = 8 * static_cast<u64>(status_of(folder.files().at(0)).st_size);
  const std::string notes = folder.path() + "/notes.lkc";
  write_file(notes, {bytes_of("mine")});
  const Device device = probe.open(options);
  for (u32 i = 1; i <= 20; ++i) {
    usleep(5000);  // File times are coarse.
    EXPECT_TRUE(adds(device, i));
    EXPECT_FALSE(compiles(0)) << "the entry in use was evicted";
    EXPECT_LE(folder.files().size(), 8U + 1);
  }
  EXPECT_FALSE(compiles(20));
  EXPECT_TRUE(compiles(1));
  EXPECT_EQ(read_file(notes), "mine");
}

class CachedDevices : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(On, CachedDevices, ::testing::Values("cpu"),
                         [](const auto& name) { return name.param; });

void expect_sixteen_processes_to_share(const TemporaryFolder& folder, const std::function<Device()>& open) {
  std::vector<int> children;
  children.reserve(16);
  for (u32 i = 0; i < 16; ++i) {
    children.push_back(start_child([&] { return adds(open(), 1 + i % 2) && adds(open(), 2 - i % 2); }));
  }
  for (const int child : children) EXPECT_TRUE(succeeded(child));
  EXPECT_EQ(folder.files().size(), 2U);
}

TEST_F(KernelCache, IsFilledBySixteenProcessesAtOnce) {
  expect_sixteen_processes_to_share(folder, [&] { return probe.open(options); });
  EXPECT_FALSE(compiles(1));
  EXPECT_FALSE(compiles(2));
}

TEST_P(CachedDevices, RunCodeThatOtherProcessesCompiled) {
  const TemporaryFolder folder;
  const auto open = [&] { return open_device(GetParam(), {.cache_folder = folder.path()}); };
  expect_sixteen_processes_to_share(folder, open);
  EXPECT_TRUE(adds(open(), 1));
  EXPECT_TRUE(adds(open(), 2));
}

TEST_P(CachedDevices, ReportATrapWhereTheProgramAtHandHasIt) {
  for (const u32 line : {1, 3}) {
    try {
      device().load(parse(std::string(line - 1, '\n') + "kernel k() { trap(\"x\"); }")).run();
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_EQ(error.location().line, line);
    }
  }
}

TEST(TableCache, IsKeyedByContentsAndTag) {
  Probe probe;
  const Device device = probe.open();
  const auto uploads = [&](std::string_view tag, const Words& words) {
    const u64 before = probe.uploaded_bytes;
    EXPECT_EQ(device.table(tag, words).read(), words);
    return probe.uploaded_bytes != before;
  };
  EXPECT_TRUE(uploads("a", {1, 2}));
  EXPECT_FALSE(uploads("a", {1, 2}));
  EXPECT_TRUE(uploads("b", {1, 2}));
  EXPECT_TRUE(uploads("a", {1, 3}));
  EXPECT_TRUE(uploads("a", {1, 2, 0}));
  EXPECT_FALSE(uploads("a", {}));
}

TEST(TableCache, EvictsTheLeastRecentButNothingInUse) {
  Probe probe{.memory_bytes = 2000};
  const Device device = probe.open({.table_cache_bytes = 1200});
  const auto is_cached = [&](u32 value) {
    const u32 before = probe.allocations;
    device.table("t", Words(100, value));
    return probe.allocations == before;
  };
  CommandList holder(device);
  Words held(100);
  holder.read(held, device.table("t", Words(100, 1)));
  for (const u32 value : {2, 3, 2, 4}) is_cached(value);
  EXPECT_EQ(probe.live_bytes, 1200U);
  EXPECT_TRUE(is_cached(1) && is_cached(2) && is_cached(4));

  EXPECT_EQ(device.table("t", Words(201, 9)).size(), 201U) << "idle tables give way when memory is short";
  EXPECT_EQ(probe.live_bytes, 400U) << "a table that cannot fit beside those in use is not kept";
  holder.submit();
  EXPECT_EQ(held, Words(100, 1));
}

TEST(Registry, OpensAndListsBackEnds) {
  static Probe probe{.name = "mine"};
  const backend::Factory factory = [](u32 index, const DeviceOptions&) {
    return index == 2 ? probe.make_backend() : nullptr;
  };
  register_backend("mine", "a back end from outside", factory);
  EXPECT_TRUE(adds(open_device("mine:2"), 1));
  EXPECT_EQ(list_devices().back().description, "a back end from outside");
  EXPECT_EQ(code_of([] { open_device("mine"); }), "R012");
  for (const char* name : {"mine", "reference", "auto", "a:b", ""}) {
    EXPECT_EQ(code_of([&] { register_backend(name, "", factory); }), "R012") << name;
  }
  for (const char* name :
       {"", "gpu", "reference:", "reference:x", "reference:-1", "reference:99999999999", "auto:0"}) {
    EXPECT_EQ(code_of([&] { open_device(name); }), "R011") << name;
  }
  for (const char* name : {"reference:1", "vulkan:999"})
    EXPECT_EQ(code_of([&] { open_device(name); }), "D001") << name;
}

/// Its estimate grows with `passes`, but it ends at once.
constexpr std::string_view long_looking = R"(kernel k(passes: u32, r: out u32[1024]) {
  for i in 0..passes { r[gid.x] = 7; if r[gid.x] == 7 { break; } }
})";

class Auto : public ::testing::Test {
 protected:
  Device choose(std::optional<Workload> workload = std::nullopt) {
    return driver::choose_device(open_device("reference", {.threads = 1}), workload, [this] {
      ++starts;
      if (!has_gpu) throw Error(codes::device_unavailable, "absent", "none.");
      return gpu.open();
    });
  }

  static std::string where(const Kernel& kernel, u32 passes) {
    const Results results = kernel.run(passes);
    EXPECT_EQ(results.get<u32>("r"), Words(1024, 7));
    return results.device_name();
  }

  Probe gpu{.name = "gpu"};
  bool has_gpu = true;
  u32 starts = 0;
};

TEST_F(Auto, CountsStartUpAndTransfers) {
  EXPECT_EQ(choose(Workload{.operations = 1e9}).name(), "reference");
  EXPECT_EQ(choose(Workload{.operations = 1e10, .memory_bytes = 1e10, .transfer_bytes = 1e10}).name(),
            "reference");
  EXPECT_EQ(starts, 0U);
  EXPECT_EQ(choose(Workload{.operations = 1e12}).name(), "gpu");
  EXPECT_EQ(choose(Workload{.operations = 1e12, .transfer_bytes = 2e9}).name(), "reference")
      << "it does not fit";
  has_gpu = false;
  EXPECT_EQ(choose(Workload{.operations = 1e12}).name(), "reference");
}

TEST_F(Auto, HandsOverRunsOnceTheyWouldHavePaidForTheStart) {
  const Device device = choose();
  const Kernel kernel = device.load(parse(long_looking));
  EXPECT_EQ(where(kernel, 1), "reference");
  EXPECT_EQ(where(kernel, 100'000), "reference");
  EXPECT_EQ(starts, 0U);
  for (int i = 0; i < 40; ++i) where(kernel, 100'000);
  EXPECT_EQ(where(kernel, 100'000), "gpu");
  EXPECT_EQ(where(kernel, 1), "reference");
  EXPECT_EQ(kernel.run(100'000, device.allocate<u32>(1024)).device_name(), "reference");
  EXPECT_TRUE(succeeded(start_child([&] { return where(kernel, 100'000'000) == "reference"; })));
  EXPECT_EQ(starts, 1U);
}

TEST_F(Auto, StaysOnTheCpuIfTheGpuCannotHelp) {
  const auto run_twice = [&] {
    const Kernel kernel = choose().load(parse(long_looking));
    for (int i = 0; i < 2; ++i) EXPECT_EQ(where(kernel, 100'000'000), "reference");
  };
  gpu.memory_bytes = 100;
  run_twice();
  gpu.refuses_programs = true;
  run_twice();
  has_gpu = false;
  run_twice();
  EXPECT_EQ(starts, 3U);
}

TEST(Workloads, FollowSizesLoopsAndLaunches) {
  const Words a(1 << 16);
  const std::array arguments = {Argument(a), Argument(1)};
  const Workload once = estimate_workload(parse(add_source), arguments);
  const Workload often = estimate_workload(parse(add_source), arguments, 10);
  EXPECT_EQ(once.transfer_bytes, 8 << 16);
  EXPECT_EQ(often.transfer_bytes, once.transfer_bytes);
  EXPECT_EQ(often.operations, 10 * once.operations);
  const auto operations = [](u32 passes) {
    return estimate_workload(parse(long_looking), std::array{Argument(passes)}).operations;
  };
  EXPECT_NEAR(operations(100'000) / operations(1000), 100, 1);
}

}  // namespace
}  // namespace lockstep::testing
