// What is particular to Vulkan. tests/cuda/device_test.cpp has what all GPUs share.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <numeric>

#include "backends/vulkan/backend.h"
#include "backends/vulkan/vulkan_backend.h"
#include "helpers/devices.h"

namespace lockstep::vulkan {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class Action>
std::string report_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::vector<u32> counting(std::size_t count) {
  std::vector<u32> words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

/// A device with its back end in view.
struct Opened {
  explicit Opened(Gpu gpu = find_gpus().front(), const DeviceOptions& options = {})
      : backend(new VulkanBackend(std::move(gpu), options)),
        device(std::unique_ptr<VulkanBackend>(backend)) {}

  VulkanBackend* backend;
  Device device;
};

class Vulkan : public testing::DeviceTest {
 protected:
  /// The kernel changes its one parameter, `a`.
  static void expect_as_interpreted(const Device& device, const std::string& source,
                                    const std::vector<u32>& a) {
    const Program program = parse(source);
    EXPECT_EQ(device.load(program).run(a).get<u32>("a"),
              testing::opened_device("reference").load(program).run(a).get<u32>("a"))
        << source.substr(0, 400);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Vulkan, ::testing::Values("vulkan"),
                         [](const auto& device) { return device.param; });

TEST_P(Vulkan, ChecksHardwareOnceForAllWhoShareACacheAndSoftwareEachTime) {
  const DeviceOptions options{.cache_folder = std::string(std::getenv("LOCKSTEP_CACHE_DIR")) + "/checks"};
  Gpu changed = find_gpus().front();
  changed.profile.is_hardware = true;
  const Opened first(changed, options);
  const Profile& found = first.backend->profile();
  for (const lower::FloatFlaws& flaws : {found.floats.f32, found.floats.f64}) {
    const auto name = [](lower::Exact exact) {
      return std::array{"never", "without subnormals", "always"}[static_cast<std::size_t>(exact)];
    };
    fmt::print("flushes {}; exact /: {}, sqrt: {}, fma: {}\n", flaws.flushes_subnormals, name(flaws.division),
               name(flaws.roots), name(flaws.fma));
  }
  fmt::print("{}: cuts loops {}, folds zeros {}, native subgroups {}\n", first.device.traits().driver,
             found.cuts_loops, found.folds_zeros, found.has_subgroups_of_32);
  // Checked again without this feature, it would find that it has no `f64`.
  changed.features.reset(bit_of(Feature::Float64));
  EXPECT_EQ(Opened(changed, options).backend->profile().floats.has_f64, found.floats.has_f64);
  EXPECT_FALSE(Opened(changed, {.kernel_cache_bytes = 0}).backend->profile().floats.has_f64);
  changed.profile.is_hardware = false;
  const Opened software(changed, options);
  EXPECT_FALSE(software.backend->profile().floats.has_f64);
  EXPECT_NE(software.device.traits().target, first.device.traits().target) << "cached code would be shared";
}

// Only hardware gets streaming code.
TEST_P(Vulkan, StreamingCodeSkipsOnlyArmsThatNoneOfAThreadsInvocationsTakes) {
  Gpu gpu = find_gpus().front();
  gpu.profile.is_hardware = true;
  const Opened hardware(gpu);
  std::string mix;
  for (int step = 1; step < 7; ++step) mix += fmt::format("y = (y ^ y >> {}) * 77 + x;", step);
  for (const std::string body : {"if x % 700 == 0 { MIX }", "if x % 5 < 2 { MIX } else { y += 1; MIX }",
                                 "if x > 300 { if x % 3 == 0 { MIX } a[i] = y; if x % 7 == 0 { return; } }",
                                 "if x % 9 == 0 { return; } if x % 2 == 0 { MIX let unused = y * y; }",
                                 "if x % 4 == 1 { MIX } y += a[i]; if y % 4 == 1 { MIX }",
                                 "if x % 11 == 0 { MIX } y += 1000 / (y | 1);"}) {
    std::string source =
        "kernel k(a: inout u32[]) over(i < len(a)) { let x = a[i]; var y = x; " + body + " a[i] = y; }";
    for (std::size_t at = 0; (at = source.find("MIX")) != std::string::npos;) source.replace(at, 3, mix);
    expect_as_interpreted(hardware.device, source, counting(2500));
  }
}

TEST_P(Vulkan, RefusesOnlyWhatNeedsAMissingFeatureAndNamesIt) {
  Gpu gpu = find_gpus().front();
  gpu.traits.target += " with less";
  for (const Feature feature : {Feature::Float64, Feature::Storage16, Feature::SharedAtomics64})
    gpu.features.reset(bit_of(feature));
  gpu.limits.maxComputeWorkGroupInvocations = 256;
  gpu.limits.maxComputeSharedMemorySize = 16384;
  const Opened poor(gpu);
  for (const auto& [body, name] : std::initializer_list<std::pair<std::string, std::string>>{
           {"(a: inout f64[]) workgroup(1) { a[0] += 1; }", "shaderFloat64"},
           {"(a: inout i16[]) workgroup(1) { a[0] += 1; }", "storageBuffer16BitAccess"},
           {"() workgroup(1) { shared s: u64[1]; atomic_add(s[0], 1); }", "shaderSharedInt64Atomics"},
           {"(a: inout u32[]) workgroup(512) { a[0] = 1; barrier(); }", "maxComputeWorkGroupInvocations"},
           {"(a: inout u32[]) workgroup(1) { shared s: u32[5000]; a[0] = s[a[1]]; }",
            "maxComputeSharedMemorySize"}}) {
    const Program program = parse("kernel k" + body);
    EXPECT_THAT(report_of([&] { poor.device.load(program); }), AllOf(HasSubstr("D005"), HasSubstr(name)));
  }
  expect_as_interpreted(poor.device, R"(kernel k(a: inout u32[]) workgroup(64) {
    let x = f32(a[gid.x]);
    a[gid.x] = bitcast<u32>(fma(x / 7, sqrt(x), -x));
  })",
                        counting(64));
}

TEST_P(Vulkan, ALongLoopIsWholeOrAnError) {
  // No invocation makes 65,535 passes, but two neighbours together do. One also returns from within a loop.
  const Kernel kernel = device().load(parse(R"(kernel k(n: u32, a: out u32[2]) workgroup(2) {
    var x = 0;
    if lid.x == 0 { for i in 0..n { x = x * x + i; } }
    for i in 0..n * lid.x {
      x = x * x + i;
      a[1] = x;
      if i == n - 1 { return; }
    }
    a[lid.x] = x;
  })"));
  for (const u32 passes : {40'000U, 1000U}) {
    u32 right = 0;
    for (u32 i = 0; i < passes; ++i) right = right * right + i;
    try {
      EXPECT_THAT(kernel.run(passes).get<u32>("a"), ElementsAre(right, right));
    } catch (const Error& error) {
      EXPECT_TRUE(passes > 1000 && testing::is_refused_long_loop(device(), error)) << error.what();
    }
  }
}

TEST_P(Vulkan, AShortLoopIsWholeInAWorkgroupOfAnySize) {
  for (const u32 size : {1, 3, 12}) {
    expect_as_interpreted(
        device(),
        fmt::format("kernel k(a: inout u32[]) workgroup({}) {{ while a[gid.x] < 5 {{ a[gid.x] += 2; }} }}",
                    size),
        counting(12));
  }
}

TEST_P(Vulkan, BranchesNestAndReturnMoreOftenThanDriversAllow) {
  std::string chain =
      "kernel k(a: inout u32[]) workgroup(128) { let x = a[gid.x]; var y = 0; if x == 0 { y = 9; }";
  std::string returns = "kernel k(a: inout u32[]) workgroup(128) { let x = a[gid.x];";
  for (int arm = 1; arm < 100; ++arm) {
    const std::string action = arm == 97   ? "for i in 0..x { y += i; if i == 50 { break; } }"
                               : arm == 98 ? "a[gid.x] = 5; return;"
                               : arm == 99 ? "for i in 0..3 { if i != 1 { continue; } y += 4; }"
                                           : fmt::format("y = atomic_add(a[gid.x], {});", arm);
    chain += fmt::format(" else if x == {} {{ {} }}", arm, action);
    returns += fmt::format(" if x == {0} {{ a[gid.x] = 3 * {0}; return; }}", arm);
  }
  expect_as_interpreted(device(), chain + " a[gid.x] += y; }", counting(128));
  expect_as_interpreted(device(), returns + " a[gid.x] = 1; }", counting(128));
}

/// `body` in so many loops, of which a few repeat.
std::string within_loops(u32 depth, const std::string& body) {
  std::string source;
  for (u32 level = 0; level < depth; ++level)
    source += fmt::format("for i{} in 0..{} {{ ", level, level % 23 == 3 ? "two" : "two - 1");
  return source + body + std::string(depth, '}');
}

TEST_P(Vulkan, LoopsNestAndContinueMoreOftenThanDriversAllow) {
  std::string continues;
  for (int arm = 0; arm < 90; ++arm)
    continues += fmt::format("if x % 97 == {0} {{ x += {0}; continue; }} x = 3 * x + 1;", arm);
  const std::string uneven = R"(
    var t: u32[3];
    let y = x % 5;
    for j in 0..y {
      t[j] += x;
      var k = j;
      while k < 3 { k += 1; if (x + k) % 3 == 0 { continue; } else if x % 7 == 0 { break; } x += t[k] + y; }
      if x % 61 == 0 { a[gid.x] = 7; return; }
    }
    x = 5 * x + t[1] + i3;)";
  const std::string meeting =
      "for j in 0..x % 3 { for k in 0..x % 4 { x += k; } } s[lid.x] = x; barrier();"
      "x += s[lid.x ^ 33] + i26; barrier();";
  const std::string both = uneven + "if x % 2 == 0 { x += subgroup_add(x); }" + meeting;
  for (const std::string& body : {within_loops(26, uneven), within_loops(82, meeting), within_loops(27, both),
                                  "for i in 0..3 * two {" + continues + "}"}) {
    expect_as_interpreted(device(),
                          "kernel k(a: inout u32[]) workgroup(64) { shared s: u32[64]; var x = a[gid.x];"
                          "let two = len(a) / 32;" +
                              body + "a[gid.x] = x; }",
                          counting(64));
  }
}

// Where the workgroup does not vote on a branch, its arm runs for no lane.
TEST_P(Vulkan, AnArmThatNoneTakesNeitherLoopsNorLoads) {
  expect_as_interpreted(device(), R"(const T: u32[2] = [1, 2];
  kernel k(a: inout u32[]) workgroup(64) {
    let far = len(a) << 25;
    if (a[gid.x] > 100) & (far < 2) {
      a[gid.x] = subgroup_add(T[far]);
      while far != 0 { a[gid.x] += subgroup_add(lane); }
    }
    if a[gid.x] > 100 {
      while true {
        if far != 0 { continue; }
        if subgroup_max(lane) > lane { break; }
      }
    }
    a[gid.x] += subgroup_prefix_add(lane);
  })",
                        counting(64));
}

TEST_P(Vulkan, InvocationsThatHaveEndedFollowWhatTheLastOneWrites) {
  expect_as_interpreted(device(), R"(kernel k(a: inout u32[]) workgroup(96) threads(96) {
    if lid.x != 70 { return; }
    a[0] = 3;
    for i in 0..a[0] { barrier(); a[1] += subgroup_add(i) + 1; }
  })",
                        counting(2));
}

TEST_P(Vulkan, RunsTheCodeOfOtherDevices) {
  const Opened other;
  Profile profile = other.backend->profile();
  profile.is_hardware = !profile.is_hardware;
  profile.has_subgroups_of_32 = false;
  profile.hides_comparisons = true;
  profile.floats = {};
  other.backend->assume(profile);
  for (const char* body :
       {"if gid.x % 3 != 0 { a[gid.x] = bitcast<u32>(bitcast<f32>(a[gid.x]) * 0.3); }",
        "for i in 0..4 { if i < lid.x { a[gid.x] += wid.x; } }",
        "if a[gid.x] % 3 != 0 { a[gid.x] = subgroup_prefix_add(a[gid.x]) + subgroup_min(lane); }"}) {
    expect_as_interpreted(other.device, fmt::format("kernel k(a: inout u32[]) workgroup(40) {{ {} }}", body),
                          counting(1300));
  }
}

TEST_P(Vulkan, TheLargestLocalArraysTakeTurnsInDeviceMemory) {
  const Opened hardware;
  Profile profile = hardware.backend->profile();
  profile.is_hardware = true;
  hardware.backend->assume(profile);
  // More invocations along x than the pool holds.
  expect_as_interpreted(hardware.device, R"(kernel k(a: inout u32[]) workgroup(64) threads(8500, 2) {
    var wide: u64[2000];
    var narrow: u8[383];
    let at = gid.y * 8512 + gid.x;
    wide[a[at] % 2000] += u64(at);
    narrow[382 - lid.x] += at;
    a[at] = u32(wide[at % 2000] + wide[(at + 1) % 2000]) + narrow[382 - gid.x % 64] + narrow[383];
  })",
                        counting(2 * 8512));
}

TEST_P(Vulkan, ABufferMayExceedTheStorageRange) {
  const u64 range = find_gpus().front().limits.maxStorageBufferRange;
  const u64 length = range / sizeof(u64) + 1000;
  if (length * sizeof(u64) > device().traits().memory_bytes / 2)
    GTEST_SKIP() << "the device has too little memory";
  const Buffer<u64> buffer = device().allocate<u64>(length);
  device()
      .load(parse("kernel k(a: inout u64[]) threads(1) { atomic_add(a[len(a) - 1 - lid.x % 2], 1); }"))
      .run(buffer);
  EXPECT_THAT(buffer.slice(length - 3, 3).read(), ElementsAre(0, 128, 128));
}

TEST_P(Vulkan, TakesAsManyParametersAsTheLanguage) {
  std::string parameters = "a: out u64[1]";
  std::string sum = "0";
  std::vector<std::vector<u64>> buffers(limits::parameters);
  std::vector<Argument> arguments;
  for (u32 i = 1; i < limits::parameters; ++i) {
    parameters += fmt::format(", p{}: in u64[]", i);
    sum += i % 33 == 1 ? fmt::format(" + p{}[0]", i) : "";
    buffers[i] = {u64{i} << 32};
    arguments.emplace_back(buffers[i]);
  }
  const Kernel kernel =
      device().load(parse(fmt::format("kernel k({}) workgroup(1) {{ a[0] = {}; }}", parameters, sum)));
  EXPECT_THAT(kernel.run(arguments).get<u64>("a"),
              ElementsAre(u64{1 + 34 + 67 + 100 + 133 + 166 + 199} << 32));
}

// No test can make a real driver lose its device, so its answer to the wait is replaced.
TEST_P(Vulkan, ALostDeviceIsAnError) {
  const Opened opened;
  const Buffer<u32> buffer = opened.device.upload(counting(4));
  Context& context = opened.backend->context();
  context.GetFenceStatus = [](VkDevice, VkFence) { return VK_ERROR_DEVICE_LOST; };
  context.WaitForFences = [](VkDevice, u32, const VkFence*, VkBool32, u64) { return VK_ERROR_DEVICE_LOST; };
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(report_of([&] { buffer.read(); }), AllOf(HasSubstr("D002"), HasSubstr("the device is lost")));
}

TEST_P(Vulkan, AutoNeverTakesIt) {
  const Device chosen = open_device("auto", {.workload = Workload{.operations = 1e18}});
  EXPECT_FALSE(chosen.traits().name.starts_with("vulkan"));
}

}  // namespace
}  // namespace lockstep::vulkan
