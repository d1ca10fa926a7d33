// Kernels, buffers and command lists, used rightly and wrongly.
#include <cfenv>
#include <thread>

#include "runtime/fixtures.h"
#include "support/host_memory.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <fpu_control.h>
#endif
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

constexpr std::string_view mixed_source = R"(
  kernel mixed(a: in u32[], b: inout u32[], t: scratch u32[len(a)], r: out u32[len(a)], n: u32) {
    t[gid.x] += a[gid.x] * n;
    r[gid.x] += t[gid.x];
    b[gid.x] += 1;
  })";

class Launches : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Launches);

void expect_every_way_of_passing(const Device& device) {
  const Kernel kernel = compile(device, parse(mixed_source));
  const Words a = {1, 2, 3};
  const Words tripled = {3, 6, 9};
  Words b = {7, 8};
  const Results results = kernel.run(a, b, 3);
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results.name(0), "b");
  EXPECT_EQ(results.get<u32>("b"), (Words{8, 9}));
  EXPECT_EQ(unpack<u32>(results["r"].bytes), tripled);
  EXPECT_EQ(results.device_name(), device.name());
  EXPECT_EQ(b, (Words{7, 8}));
  EXPECT_EQ(kernel.run(named("n", u64{3}), named("b", b), a).get<u32>("r"), tripled);

  Words r(3, 99);
  EXPECT_EQ(kernel.run(a, into(b), into(r), 3).size(), 0U);
  EXPECT_EQ(b, (Words{8, 9}));
  EXPECT_EQ(r, tripled);

  const Buffer<u32> memory = device.upload(Words(12, 5));
  kernel.run(a, memory.slice(0, 2), memory.slice(2, 4), memory.slice(7, 3), 3);
  EXPECT_EQ(memory.read(), (Words{6, 6, 3, 6, 9, 5, 5, 3, 6, 9, 5, 5}));

  EXPECT_TRUE(kernel.run(Words{}, Buffer<u32>(), 3).get<u32>("r").empty());
  const LaunchShape shape = kernel.shape(ascending(600), b, 3);
  EXPECT_EQ(shape.lengths, (std::vector<u64>{600, 2, 600, 600, 0}));
  EXPECT_EQ(shape.groups, (Extent{3, 1, 1}));
  EXPECT_EQ(kernel.run(Words(600, 1), Grid{1}, b, 3).get<u32>("r")[256], 0U);
}

TEST_P(Launches, TakeArgumentsInEveryWay) { expect_every_way_of_passing(device()); }

TEST(Launch, TakesArgumentsInEveryWayOnMemoryThatStartsDirty) {
  Probe probe;
  expect_every_way_of_passing(probe.open());
  EXPECT_EQ(probe.open().allocate<u32>(9).read(), Words(9));
}

TEST_P(Launches, RefuseMisuse) {
  const Kernel kernel = device().load(parse(mixed_source));
  const Device other = open_device("reference");
  const Words host(4);
  Words storage(4);
  const std::array<u64, 3> aligned{};
  const Buffer<u32> a = device().allocate<u32>(4);
  const Buffer<u32> b = device().allocate<u32>(4);
  const Buffer<u32> table = device().table("t", host);
  CommandList list(device());
  const std::vector<std::pair<std::string_view, std::function<void()>>> misuses = {
      {"R001", [&] { kernel.run(a, b); }},
      {"R001", [&] { list.launch(kernel, a, b, 1); }},
      {"R002", [&] { kernel.run(a, b, 1, 2, 3, 4); }},
      {"R002", [&] { kernel.run(a, b, named("m", 1)); }},
      {"R002", [&] { kernel.run(a, b, named("n", 1), named("n", 1)); }},
      {"R002", [&] { kernel.run(a, b, 1, Grid{}, Grid{}); }},
      {"R003", [&] { kernel.run(std::vector<f32>(4), b, 1); }},
      {"R003", [&] { kernel.run(a.reinterpret<i32>(), b, 1); }},
      {"R003", [&] { kernel.run(1, b, 1); }},
      {"R003", [&] { kernel.run(a, b, a); }},
      {"R003", [&] { kernel.run(a, b, -1); }},
      {"R003", [&] { kernel.run(a, b, u64{1} << 32); }},
      {"R003", [&] { kernel.run(a, b, 1.0F); }},
      {"R003", [&] { kernel.run(a, b, host, 1); }},
      {"R003", [&] { kernel.run(host, host, 1).get<f32>("r"); }},
      {"R003", [&] { list.launch(kernel, host, a, b, 1); }},
      {"R003", [&] { list.fill(AnyBuffer(a), Scalar{Type::F32, 0}); }},
      {"R003", [&] { Buffer<f32>{AnyBuffer(a)}; }},
      {"R003", [&] { device().allocate(Type::Bool, 1); }},
      {"R004", [&] { kernel.run(a, host, b.slice(0, 3), 1); }},
      {"R004", [&] { kernel.run(a, host, named("t", b.slice(0, 3)), 1); }},
      {"R004", [&] { kernel.run(a.slice(0, 3), b, into(storage), 1); }},
      {"R004", [&] { a.write(Words(5)); }},
      {"R004", [&] { list.read(storage, a.slice(0, 3)); }},
      {"R004", [&] { list.copy(a, b.slice(0, 3)); }},
      {"R004", [&] { device().allocate<u8>(u64{1} << 32); }},
      {"R005", [&] { kernel.run(other.allocate<u32>(4), b, 1); }},
      {"R005", [&] { list.fill(other.allocate<u32>(4), 0); }},
      {"R005", [&] { CommandList(other).launch(kernel, a, b, 1); }},
      {"R006", [&] { kernel.run(a, a, 1); }},
      {"R006", [&] { kernel.run(a.slice(0, 2), a.slice(1, 3), 1); }},
      {"R006", [&] { kernel.run(storage, b, into(storage), 1); }},
      {"R006", [&] { list.copy(a.slice(0, 2), a.slice(1, 2)); }},
      {"R007", [&] { a.slice(3, 2); }},
      {"R007", [&] { a.slice(1, ~u64{0}); }},
      {"R007", [&] { a.slice(1, 2).reinterpret<u64>(); }},
      {"R007",
       [&] { kernel.run(HostSpan(Type::U32, std::as_bytes(std::span(aligned)).subspan(1, 16)), b, 1); }},
      {"R008", [&] { kernel.run(a, table, 1); }},
      {"R008", [&] { table.slice(0, 4).write(host); }},
      {"R008", [&] { list.copy(table, a); }},
      {"R010", [&] { kernel.run(a, b, 1).get<u32>("b"); }},
      {"R010", [&] { kernel.run(a, b, 1)[1]; }},
      {"S002", [&] { a.slice(0, 3).reinterpret<u64>(); }},
      {"V021", [&] { kernel.run(a, b, 1, Grid{0}); }},
  };
  for (std::size_t i = 0; i < misuses.size(); ++i)
    EXPECT_EQ(code_of(misuses[i].second), misuses[i].first) << i;
  EXPECT_EQ(list.size(), 0U);
  list.submit();
}

static_assert(!std::is_constructible_v<WritableHostSpan, const Words&>);
static_assert(!std::is_constructible_v<WritableHostSpan, Words>);
static_assert(!std::is_convertible_v<Buffer<f32>, Buffer<u32>>);
static_assert(!Arguments<const char*> && !Arguments<std::vector<std::string>>);

TEST_P(Launches, RunInListsThatHoldTheirBuffers) {
  Words middle(2);
  std::vector<f64> doubles(70001);
  CommandList list(device());
  {
    const Kernel add = device().load(parse(add_source));
    const Buffer<u32> a = device().allocate<u32>(4);
    const Buffer<u32> b = device().allocate<u32>(4);
    const Buffer<f64> wide = device().allocate<f64>(doubles.size());
    list.fill(a, 9)
        .upload(a.slice(0, 2), Words{1, 2})
        .launch(add, a, 10, b)
        .copy(a.slice(2, 1), b.slice(0, 1));
    for (int i = 0; i < 20; ++i) list.launch(add, a, 1, b).launch(add, b, 1, a);
    list.read(middle, a.slice(1, 2)).fill(wide, 0.1).read(doubles, wide);
  }
  for (int i = 0; i < 2; ++i) {
    middle.assign(2, 0);
    list.submit();
    EXPECT_EQ(middle, (Words{42, 51}));
  }
  EXPECT_EQ(doubles, std::vector(70001, 0.1));
}

TEST_P(Launches, StartInOrderAndOutliveTheirList) {
  const Kernel add = device().load(parse(add_source));
  const Buffer<u32> a = device().allocate<u32>(5000);
  const Buffer<u32> b = device().allocate<u32>(5000);
  std::vector<Submission> submissions;
  {
    CommandList list(device());
    for (u32 i = 1; i <= 10; ++i) {
      list.clear();
      submissions.push_back(list.launch(add, a, i, b).copy(a, b).start());
    }
  }
  EXPECT_EQ(a.read(), Words(5000, 55));
  for (Submission& submission : submissions) {
    EXPECT_TRUE(submission.is_done());
    submission.wait();
    submission.wait();
  }
}

TEST_P(Launches, StopAtATrapAndRecover) {
  const Kernel kernel = device().load(parse("kernel k(n: u32) {\n if n == 1 { trap(\"one\"); } }"));
  const Buffer<u32> a = device().allocate<u32>(1);
  CommandList list(device());
  list.fill(a, 1).launch(kernel, 1).fill(a, 2);
  EXPECT_EQ(code_of([&] { list.submit(); }), "T001");
  Submission submission = list.start();
  EXPECT_EQ(code_of([&] { submission.wait(); }), "T001");
  std::ignore = list.start();
  kernel.run(0);
  EXPECT_EQ(a.read(), Words{1});
}

TEST_P(Launches, ShareOneKernelBetweenThreads) {
  const Kernel kernel = device().load(parse(mixed_source));
  std::vector<std::jthread> threads;
  for (u32 id = 1; id <= 6; ++id) {
    threads.emplace_back([&, id] {
      const Kernel add = device().load(parse(add_source));
      for (u32 i = 0; i < 10; ++i) {
        const u32 length = 1 + 997 * (i + id);
        const Buffer<u32> ones = device().table("ones", Words(length, 1));
        EXPECT_EQ(kernel.run(ones, Words{}, id).get<u32>("r"), Words(length, id));
        const Buffer<u32> sum = device().allocate<u32>(length);
        CommandList(device()).launch(add, ones, i, sum).start().wait();
        EXPECT_EQ(sum.read(), Words(length, i + 1));
      }
    });
  }
}

TEST_P(Launches, IgnoreAndKeepTheCallersFloatMode) {
  const Program program = parse(R"(kernel k(x: in f32[], r: out f32[200000]) {
    r[gid.x] = select(gid.x % 3 == 0, x[0] * x[1], select(gid.x % 3 == 1, x[2] / x[3], f32(5.0) / f32(3.0)));
  })");
  const std::vector<f32> x = {1e-10F, 1e-30F, 1, 3};
  Words expected(200000);
  for (u32 i = 0; i < expected.size(); ++i)
    expected[i] = std::array{0x000116C2U, 0x3EAAAAABU, 0x3FD55555U}[i % 3];
  const Device fresh = open_device(GetParam(), {.kernel_cache_bytes = 0});
  for (const int rounding : {FE_TOWARDZERO, FE_UPWARD}) {
    std::fesetround(rounding);
#if defined(__x86_64__)
    constexpr unsigned flush_to_zero = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_to_zero);
#elif defined(__aarch64__)
    constexpr u64 odd_modes = 0x7 << 24;  // Flush to zero, default NaN, and the other `f16`.
    u64 control = 0;
    _FPU_GETCW(control);
    _FPU_SETCW(control | odd_modes);
#endif
    const Kernel kernel = fresh.load(program);
    const Results results = kernel.run(x);
    const Buffer<f32> r = fresh.allocate<f32>(expected.size());
    CommandList(fresh).launch(kernel, fresh.upload(x), r).start().wait();
    EXPECT_EQ(std::fegetround(), rounding);
#if defined(__x86_64__)
    EXPECT_EQ(_mm_getcsr() & flush_to_zero, flush_to_zero);
#elif defined(__aarch64__)
    _FPU_GETCW(control);
    EXPECT_EQ(control & odd_modes, odd_modes);
    _FPU_SETCW(u64{0});
#endif
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(unpack<u32>(results["r"].bytes), expected);
    EXPECT_EQ(r.reinterpret<u32>().read(), expected);
  }
}

void expect_no_allocations(const Device& device) {
  const Kernel kernel = device.load(parse(mixed_source));
  const Words a = ascending(200);
  Words b(100);
  Words r(200);
  const Buffer<u32> resident_a = device.upload(a);
  const Buffer<u32> resident_b = device.upload(b);
  const Buffer<u32> resident_r = device.upload(r);
  CommandList list(device);
  const std::function<void()> work = [&] {
    kernel.run(a, into(b), into(r), 2);
    resident_a.write(a);
    resident_r.read(r);
    list.clear();
    list.upload(resident_a, a)
        .launch(kernel, resident_a, resident_b, resident_r, 3)
        .read(r, resident_r)
        .submit();
    list.submit();
  };
  work();
  EXPECT_EQ(allocations_in(work), 0U);
  EXPECT_EQ(r.back(), 597U);
}

TEST_P(Launches, WithShapesAndChecksAllocateNothingTheSecondTime) {
  if (GetParam() == "reference") GTEST_SKIP() << "the interpreter allocates";
  const Kernel kernel = device().load(
      parse("kernel k(a: in u32[,], r: out u32[len(a, 1)]) over(j < len(r)) { r[j] = a[1, j]; }"));
  const std::vector<u32> a = ascending(6);
  std::vector<u32> r(3);
  const auto work = [&] { kernel.run(shaped(a, {2, 3}), into(r)); };
  work();
  EXPECT_EQ(allocations_in(work), 0U);
  EXPECT_EQ(r, ascending(3, 3));
}

TEST_P(Launches, AllocateNothingTheSecondTime) {
  if (GetParam() != "reference") return expect_no_allocations(device());
  Probe probe;  // Leaves out the interpreter's own allocations.
  expect_no_allocations(probe.open());
  EXPECT_EQ(probe.allocations, 3U + 4 + 1);
}

class HostDevices : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(On, HostDevices, ::testing::Values("reference", "cpu"),
                         [](const auto& name) { return name.param; });

TEST_P(HostDevices, WorkInAChildWhateverOtherThreadsWereDoing) {
  const Device threaded = open_device(GetParam(), {.threads = 3});
  const Kernel add = threaded.load(parse(add_source));
  const auto works = [&](u32 n) {
    const Buffer<u32> a = threaded.table("a", ascending(100000));
    const Buffer<u32> sum = threaded.allocate<u32>(a.size());
    CommandList(threaded).launch(threaded.load(parse(add_source)), a, n, sum).start().wait();
    return sum.read() == ascending(100000, n) && add.run(a, n).get<u32>("sum") == sum.read();
  };
  ASSERT_TRUE(works(1));
  EXPECT_TRUE(
      succeeded(start_child([&] { return works(2) && succeeded(start_child([&] { return works(3); })); })));
#if !defined(LOCKSTEP_SANITIZED)  // Its allocator's locks are not released in a child.
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(works(4));
  });
  for (u32 i = 0; i < 8; ++i) EXPECT_TRUE(succeeded(start_child([&] { return works(i); })));
#endif
}

TEST_P(HostDevices, NeverWaitInAChildForTheParentsSubmission) {
  const Buffer<u32> a = device().allocate<u32>(1 << 20);
  CommandList list(device());
  for (u32 i = 1; i <= 100; ++i) list.fill(a, i);
  Submission submission = list.start();
  EXPECT_TRUE(succeeded(start_child([&] {
    const std::string code = code_of([&] { submission.wait(); });
    return code == "D006" || (code == "no error" && a.read().back() == 100);
  })));
  submission.wait();
  EXPECT_EQ(a.read().back(), 100U);
}

TEST_P(HostDevices, WrapTheCallersMemory) {
  auto words = std::make_shared<Words>(ascending(4));
  const std::weak_ptr<Words> watcher = words;
  const auto address = reinterpret_cast<u64>(words->data());
  const Kernel add = device().load(parse(add_source));
  {
    const AnyBuffer wrapped = device().wrap(Type::U32, address, 4, words);
    EXPECT_EQ(wrapped.slice(1, 1).address(), address + 4);
    add.run(wrapped.slice(0, 2), 5, wrapped.slice(2, 2));
    EXPECT_EQ(*words, (Words{0, 1, 5, 6}));
    EXPECT_EQ(code_of([&] { add.run(*words, 5, wrapped); }), "R006");
    EXPECT_EQ(code_of([&] { device().wrap(Type::U32, address + 1, 1); }), "R007");
    words.reset();
    EXPECT_FALSE(watcher.expired());
  }
  EXPECT_TRUE(watcher.expired());
}

TEST_P(Launches, GoOnAfterMemoryRunsOut) {
  const Kernel add = device().load(parse(add_source));
  const Buffer<u32> kept = device().upload(ascending(1000));
  const u64 memory = device().traits().memory_bytes;

  // Each alone fits, and together they do not. A software GPU may hand out all that the host has.
  const u64 length = std::min<u64>(memory / 2 / sizeof(u64), ~u32{0});
  const u64 count = (is_software(device()) ? host_memory_bytes() : memory) / (length * sizeof(u64)) + 1;
  if (count >= limits::parameters) GTEST_SKIP() << "no kernel has enough parameters to exhaust this memory";
  const std::vector<BufferRequest> requests(count, {Type::U64, length});
  std::string source = "kernel greedy(n: u32";
  for (std::size_t i = 0; i < requests.size(); ++i) source += ", s" + std::to_string(i) + ": scratch u64[n]";
  const Kernel greedy = device().load(parse(source + ") {}"));

  const std::function<void()> attempts[] = {
      [&] { device().allocate_all(requests); }, [&] { greedy.run(static_cast<u32>(length)); },
      [&] { CommandList(device()).launch(greedy, static_cast<u32>(length)).submit(); }};
  for (const std::function<void()>& attempt : attempts) {
    EXPECT_THAT(code_of(attempt), ::testing::AnyOf("D003", "S005"));
    EXPECT_EQ(add.run(kept, 5).get<u32>("sum"), ascending(1000, 5));
    EXPECT_EQ(code_of([&] { greedy.run(1 << 16); }), "no error");
  }
}

TEST(Launch, ResultsThatWereMovedAwayNameNoDevice) {
  Results results = open_device("reference").load(parse("kernel k() {}")).run();
  EXPECT_EQ(Results(std::move(results)).device_name(), "reference");
  // NOLINTNEXTLINE(bugprone-use-after-move): that use is what is tested.
  EXPECT_EQ(code_of([&] { results.device_name(); }), "R010");
}

TEST(Launch, AListIsOneSubmission) {
  Probe probe;
  const Device device = probe.open();
  const Kernel add = device.load(parse(add_source));
  const Buffer<u32> a = device.allocate<u32>(4);
  const Buffer<u32> b = device.allocate<u32>(4);
  Words one(1);
  probe.submissions = 0;
  CommandList(device).fill(a, 1).launch(add, a, 1, b).copy(a, b).read(one, a.slice(3, 1)).submit();
  EXPECT_EQ(probe.submissions, 1U);
  EXPECT_EQ(probe.read_bytes, 4U);
  EXPECT_EQ(one, Words{2});
}

TEST(Launch, LeaksNothingWhereverMemoryRunsOut) {
  u32 failures = 0;
  for (u64 limit = 0; limit <= 3200; limit += 200) {
    Probe probe{.memory_bytes = limit};
    {
      const Device device = probe.open();
      const std::vector<BufferRequest> requests(8, {Type::U32, 100});
      EXPECT_EQ(code_of([&] { device.allocate_all(requests); }), limit < 3200 ? "D003" : "no error");
      EXPECT_EQ(probe.live_bytes, 0U);
      const Kernel kernel = device.load(parse(mixed_source));
      if (code_of([&] { kernel.run(Words(100), Words(100), 1); }) == "D003") {
        EXPECT_EQ(probe.live_bytes, 0U);
        ++failures;
      }
    }
    EXPECT_EQ(probe.live_bytes, 0U);
    EXPECT_EQ(probe.live_backends, 0U);
  }
  EXPECT_EQ(failures, 8U);
}

TEST(Launch, HandlesKeepTheirDeviceAndThenLetItGo) {
  Probe first;
  Probe second;
  const auto list_on = [](const Device& device) {
    const auto buffer = [&] { return device.allocate<u32>(4); };
    CommandList list(device);
    list.launch(device.load(parse(mixed_source)), device.table("t", Words(4)), buffer(), buffer(), 1);
    return list;
  };
  CommandList list = list_on(first.open());
  list.submit();
  list = list_on(second.open());
  EXPECT_EQ(first.live_backends + first.live_bytes, 0U);
  list.submit();
  EXPECT_EQ(second.launches, 1U);
}

TEST(Launch, CatchesABackEndThatReturnsTheWrongResults) {
  const std::vector<std::function<void(std::vector<u64>&)>> faults = {
      [](std::vector<u64>& lengths) { ++lengths.back(); },
      [](std::vector<u64>& lengths) { lengths.front() -= 4; },
      [](std::vector<u64>& lengths) { lengths.push_back(4); },
      [](std::vector<u64>& lengths) { lengths.pop_back(); }};
  for (const auto& fault : faults) {
    Probe probe;
    const Device device = probe.open();
    const Buffer<u32> a = device.allocate<u32>(4);
    Words storage(4);
    probe.misreport = fault;
    EXPECT_EQ(code_of([&] { device.load(parse(mixed_source)).run(a, storage, 1); }), "D004");
    EXPECT_EQ(code_of([&] { a.read(); }), "D004");
    EXPECT_EQ(code_of([&] { CommandList(device).read(storage, a).start().wait(); }), "D004");
  }
}

}  // namespace
}  // namespace lockstep::testing
