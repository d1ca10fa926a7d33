// The kit as a library's author meets it, through the public headers alone.
#include <lockstep/kit.h>
#include <lockstep/stop.h>

#include <fstream>
#include <future>

#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "helpers/temporary_folder.h"

namespace lockstep::kit {
namespace {

using testing::code_of;
using ::testing::ElementsAre;
using Words = std::vector<u32>;

constexpr std::string_view source = R"(
  kernel subtract<T, const TWICE: bool>(a: in T[], b: in T[], difference: out T[len(a)], unused: scratch u32[1]) {
    difference[gid.x] = (a[gid.x] - b[gid.x]) * select(TWICE, 2, 1) + T(BIAS);
  }
  struct Range { first: u32, last: u32 }
  struct Slice { elements: in u32[], range: Range }
  kernel ends(of: Slice, extra: u32, both: out u32[2]) over(i < 2) {
    both[i] = of.elements[select(i == 0, of.range.first, of.range.last)] + extra;
  }
  kernel count_groups(count: out u32[1], extra: u32) workgroup(1) threads(1) { atomic_add(count[0], 1 + extra); })";

class Kit : public testing::DeviceTest {
 protected:
  KernelSet make_kernels() {
    const auto read_file = [this](const std::string& path) {
      ++reads_;
      return path == "mine/all.lk" ? std::optional<std::string>(source) : std::nullopt;
    };
    const auto count_load = [this](const Program& program) {
      ++loads_;
      return program;
    };
    return {
        device(),
        {.folder = "mine", .constants = {{"BIAS", 100U}}, .read_file = read_file, .transform = count_load}};
  }

  u32 reads_ = 0;
  u32 loads_ = 0;
};
LOCKSTEP_ON_EVERY_DEVICE(Kit);

TEST_P(Kit, ParsesEachFileAndLoadsEachInstanceOnce) {
  KernelSet kernels = make_kernels();
  const auto get = [&] { return &kernels.get("all.lk", "subtract", {Type::U32, false}); };
  std::future<const Kernel*> other_thread = std::async(std::launch::async, get);
  const Kernel* first = get();
  EXPECT_EQ(other_thread.get(), first);
  EXPECT_NE(&kernels.get("all.lk", "subtract", {Type::U32, true}), first);
  EXPECT_EQ(get(), first);
  EXPECT_EQ(reads_, 1);
  EXPECT_EQ(loads_, 2);
  EXPECT_EQ(code_of([&] { kernels.get("absent.lk", "subtract", {Type::U32, false}); }), "P010");
  EXPECT_EQ(code_of([&] { kernels.get("all.lk", "absent"); }), "P011");
}

TEST_P(Kit, ReadsALibraryFromAFolder) {
  const testing::TemporaryFolder folder;
  std::ofstream(folder.path() + "/main.lk")
      << "import \"part.lk\"; kernel k(a: out u32[1]) { a[0] = SEVEN; }";
  std::ofstream(folder.path() + "/part.lk") << "const SEVEN = 7;";
  KernelSet kernels(device(), {.folder = folder.path()});
  EXPECT_THAT(Launch(kernels.get("main.lk", "k")).run().get<u32>("a"), ElementsAre(7));
}

TEST_P(Kit, BindsArgumentsByNameInAnyOrder) {
  KernelSet kernels = make_kernels();
  const Kernel& subtract = kernels.get("all.lk", "subtract", {Type::U32, false});
  const Buffer<u32> a = device().upload(Words{5, 7});
  const Buffer<u32> b = device().upload(Words{1, 2});
  const Buffer<u32> in_order = device().allocate<u32>(2);
  const Buffer<u32> shuffled = device().allocate<u32>(2);
  CommandList list(device());
  Launch(subtract, {{"a", a}, {"b", b}, {"difference", in_order}}).record(list);
  Launch(subtract, {{"b", b}, {"a", a}, {"difference", shuffled}}).record(list);
  list.submit();
  EXPECT_THAT(in_order.read(), ElementsAre(104, 105));
  EXPECT_THAT(shuffled.read(), ElementsAre(104, 105));
  EXPECT_THAT(Launch(subtract, {{"a", a}, {"b", b}}).run().get<u32>("difference"), ElementsAre(104, 105));

  EXPECT_EQ(code_of([&] { Launch(subtract, {{"a", a}, {"c", b}, {"difference", shuffled}}).record(list); }),
            "R002");
  EXPECT_EQ(code_of([&] { Launch(subtract, {{"a", a}, {"a", b}, {"difference", shuffled}}).record(list); }),
            "R002");
  EXPECT_EQ(code_of([&] { Launch(subtract, {{"a", a}, {"difference", shuffled}}).record(list); }), "R001");
}

struct Range {
  u32 first, last;
  LOCKSTEP_FIELDS(first, last)
};
struct Reversed : Range {
  LOCKSTEP_FIELDS(last, first)
};
struct Partial : Range {
  LOCKSTEP_FIELDS(first)
};
template <class Fields>
struct Slice {
  Buffer<u32> elements;
  Fields range;
  LOCKSTEP_FIELDS(elements, range)
};

TEST_P(Kit, BindsTheFieldsOfRecordsByName) {
  enum class Extra : u8 { Ten = 10 };
  KernelSet kernels = make_kernels();
  const Buffer<u32> elements = device().upload(Words{5, 6, 7});
  const auto ends = [&](std::initializer_list<Named> arguments) {
    return Words(Launch(kernels.get("all.lk", "ends"), arguments).run().get<u32>("both"));
  };
  const Slice<Range> slice{elements, {2, 1}};
  EXPECT_THAT(ends({{"of", slice}, {"extra", Extra::Ten}}), ElementsAre(17, 16));
  EXPECT_THAT(ends({{"extra", 0U}, {"of", slice}}), ElementsAre(7, 6));
  EXPECT_THAT(ends({{"of", Slice<Reversed>{elements, {{2, 1}}}}, {"extra", 0U}}), ElementsAre(7, 6));
  EXPECT_THAT(ends({{"of.elements", elements}, {"of.range", slice.range}, {"extra", 0U}}), ElementsAre(7, 6));

  EXPECT_EQ(code_of([&] { ends({{"of", Slice<Partial>{elements, {{2, 1}}}}, {"extra", 0U}}); }), "R001");
  EXPECT_EQ(code_of([&] { ends({{"f", slice}, {"extra", 0U}}); }), "R002");
  EXPECT_EQ(code_of([&] { ends({{"of", slice}, {"of.range.last", 0U}, {"extra", 0U}}); }), "R002");
}

TEST_P(Kit, LaunchesOnTheGridThatItIsGiven) {
  KernelSet kernels = make_kernels();
  const Kernel& count = kernels.get("all.lk", "count_groups");
  EXPECT_THAT(Launch(count, {{"extra", 1U}}).on(Grid{5}).run().get<u32>("count"), ElementsAre(10));
  EXPECT_THAT(Launch(count, {{"extra", 1U}}).on(std::nullopt).run().get<u32>("count"), ElementsAre(2));
  // By position, this one argument would go to the one input.
  EXPECT_EQ(code_of([&] { Launch(count, {{"count", 1U}}).run(); }), "R001");
}

TEST_P(Kit, KeepsScratchMemoryUntilASlotMustGrow) {
  enum class Slot : u8 { First, Second };
  ScratchPool pool(device());
  EXPECT_TRUE(pool.take<f64>(Slot::Second, 0).empty());
  EXPECT_EQ(pool.size_bytes(), 0);

  const Buffer<u32> words = pool.take<u32>(Slot::Second, 3);
  words.write(Words{1, 2, 3});
  EXPECT_THAT(pool.take<u8>(Slot::Second, 5).read(), ElementsAre(1, 0, 0, 0, 2));
  EXPECT_THAT(pool.take<u64>(Slot::Second, 2).read(), ElementsAre(0x200000001, 3));
  EXPECT_EQ(pool.size_bytes(), 16);
  EXPECT_EQ(pool.take<u8>(Slot::First, 1).size(), 1);
  EXPECT_EQ(pool.take<u32>(Slot::Second, 100).size(), 100);
  EXPECT_EQ(pool.size_bytes(), 408);
  EXPECT_EQ(code_of([&] { pool.take<u8>(Slot::First, u64{1} << 32); }), "R004");

  pool.release();
  EXPECT_EQ(pool.size_bytes(), 0);
  EXPECT_THAT(words.read(), ElementsAre(1, 2, 3));

  ScratchPool roomy(device(), ScratchPool::Growth::Spare);
  const Buffer<u64> first = roomy.take<u64>(0, 80);
  EXPECT_TRUE(
      is_same_memory(device(), {"the first", first}, {"the second", roomy.take<u64>(0, 90).slice(0, 80)}));
}

TEST_P(Kit, SharesHostArraysInPlaceWhereItCan) {
  const Words elements = {1, 2, 3};
  const Buffer<u32> shared = share(device(), elements);
  EXPECT_EQ(shared.read(), elements);
  EXPECT_EQ(shared.address() == reinterpret_cast<u64>(elements.data()), device().shares_host_memory());
  EXPECT_EQ(device().shares_host_memory(), !is_for_gpu(device().traits()));
}

TEST_P(Kit, TransfersConcurrently) {
  const Buffer<u32> buffer = device().allocate<u32>(3);
  buffer.slice(1, 2).write_concurrently(Words{8, 9});
  Words elements(3);
  buffer.read_concurrently(elements);
  EXPECT_THAT(elements, ElementsAre(0, 8, 9));
  EXPECT_EQ(code_of([&] { buffer.write_concurrently(Words{1}); }), "R004");
}

TEST_P(Kit, ChecksBuffersBeforeAnythingIsRecorded) {
  const Buffer<u32> all = device().allocate<u32>(8);
  const auto check = [&](const AnyBuffer& read, const AnyBuffer& written) {
    return code_of([&] { check_buffers(device(), {{"the input", read}}, {{"the result", written}}); });
  };
  EXPECT_EQ(check(all.slice(0, 4), all.slice(4, 4)), "no error");
  EXPECT_EQ(check(all.slice(0, 5), all.slice(4, 4)), "R006");
  EXPECT_EQ(check(open_device("reference").allocate<u32>(1), all), "R005");
  EXPECT_EQ(check(all, device().table("a table", Words{1})), "R008");
  EXPECT_EQ(code_of([&] { require_type({"the input", all}, Type::F32); }), "R003");
  EXPECT_EQ(code_of([&] { require_length({"the input", all}, 7); }), "R004");
  EXPECT_EQ(convert("the offset", {Type::I32, pack_scalar(-1)}, Type::I64).bits, ~u64{0});
  EXPECT_EQ(code_of([] { convert("the offset", {Type::I32, pack_scalar(-1)}, Type::U32); }), "R003");
}

TEST_P(Kit, FinishesUnstoppableWork) {
  const Buffer<u32> buffer = device().upload(Words{4});
  const StopWhen stop([] { return true; });
  {
    const Unstoppable to_the_end;
    EXPECT_THAT(buffer.read(), ElementsAre(4));
  }
  EXPECT_THROW(buffer.read(), Stopped);
}

TEST(DeviceClasses, FollowFromTheTraits) {
  const Traits software{.kind = DeviceKind::Gpu, .is_software = true};
  const Traits cpu{.kind = DeviceKind::Cpu};
  EXPECT_EQ(class_of({.kind = DeviceKind::Reference}), DeviceClass::Reference);
  EXPECT_EQ(class_of(cpu), DeviceClass::Cpu);
  EXPECT_EQ(class_of({.description = "Acme, software division", .kind = DeviceKind::Gpu}), DeviceClass::Gpu);
  EXPECT_EQ(class_of(software), DeviceClass::SoftwareGpu);
  EXPECT_TRUE(is_for_gpu(software));
  EXPECT_FALSE(is_for_gpu(software, Schedule::Cpu));
  EXPECT_TRUE(is_for_gpu(cpu, Schedule::Gpu));
}

}  // namespace
}  // namespace lockstep::kit
