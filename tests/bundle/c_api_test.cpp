#include <gmock/gmock.h>
#include <lockstep/c_api.h>

#include <array>
#include <span>

namespace {

using ::testing::ElementsAre;

std::string code_of(lockstep_error* error) {
  std::string code = error != nullptr ? lockstep_error_code(error) : "no error";
  if (error != nullptr) {
    EXPECT_THAT(lockstep_error_message(error), ::testing::HasSubstr("\nFix: "));
  }
  lockstep_error_free(error);
  return code;
}

void succeed(lockstep_error* error) {
  EXPECT_EQ(error, nullptr) << lockstep_error_message(error);
  lockstep_error_free(error);
}

class CApi : public ::testing::Test {
 protected:
  CApi() { succeed(lockstep_device_open("cpu", 1, &device)); }
  ~CApi() override {
    lockstep_device_free(device);
    lockstep_kernel_free(kernel);
    lockstep_results_free(results);
  }

  void load(const char* name, const char* path = "tests/stored/kernels-1.lkb") {
    lockstep_bundle* bundle = nullptr;
    succeed(lockstep_bundle_open(path, &bundle));
    succeed(lockstep_kernel_load(bundle, name, device, &kernel));
    lockstep_bundle_free(bundle);
  }

  lockstep_error* run(std::initializer_list<lockstep_argument> arguments,
                      lockstep_results** to = nullptr) const {
    return lockstep_kernel_run(kernel, arguments.begin(), arguments.size(), to);
  }

  lockstep_device* device = nullptr;
  lockstep_kernel* kernel = nullptr;
  lockstep_results* results = nullptr;
};

TEST_F(CApi, TakesShapesAndGivesResultsWithTheirs) {
  load("scale");
  const std::array<float, 4> a = {4, 16, 36, 64};
  const float by = 2;
  succeed(
      run({{.name = "by", .type = LOCKSTEP_F32, .data = &by},
           {.name = "a", .type = LOCKSTEP_F32, .data = a.data(), .length = 4, .axes = 2, .extents = {2, 2}}},
          &results));
  lockstep_array b{};
  succeed(lockstep_results_get(results, "b", &b));
  EXPECT_EQ(b.type, LOCKSTEP_F32);
  EXPECT_THAT(std::span(b.extents, b.axes), ElementsAre(2, 2));
  EXPECT_THAT(std::span(static_cast<const float*>(b.data), b.length), ElementsAre(1, 3, 3, 5));
  EXPECT_EQ(code_of(lockstep_results_get(results, "c", &b)), "R010");
}

TEST_F(CApi, KeepsBuffersOnTheDeviceAndTakesAGrid) {
  load("halve");
  std::vector<uint32_t> numbers(300, 8);
  lockstep_buffer* buffer = nullptr;
  succeed(lockstep_buffer_new(device, LOCKSTEP_U32, numbers.size(), &buffer));
  succeed(lockstep_buffer_write(buffer, numbers.data(), numbers.size()));
  const lockstep_argument a{.name = "a", .buffer = buffer};
  succeed(run({a}));
  succeed(lockstep_kernel_run_grid(kernel, std::array<uint32_t, 3>{1, 1, 1}.data(), &a, 1, nullptr));
  EXPECT_EQ(code_of(lockstep_buffer_read(buffer, numbers.data(), 299)), "R004");
  succeed(lockstep_buffer_read(buffer, numbers.data(), lockstep_buffer_length(buffer)));
  EXPECT_THAT(std::span(numbers).subspan(255, 2), ElementsAre(2, 4));
  lockstep_buffer_free(buffer);
}

TEST_F(CApi, GivesAListThatGrewOnTheDevice) {
  load(nullptr, "tests/stored/python-1.lkb");
  int64_t n = 2;
  lockstep_buffer* empty = nullptr;
  lockstep_buffer* grown = nullptr;
  succeed(lockstep_buffer_new(device, LOCKSTEP_I64, 0, &empty));
  succeed(run(
      {{.name = "n", .type = LOCKSTEP_I64, .storage = &n, .length = 1}, {.name = "peaks", .buffer = empty}},
      &results));
  succeed(lockstep_results_list(results, "peaks", &grown));
  EXPECT_EQ(lockstep_buffer_length(grown), 2U);
  lockstep_buffer_free(empty);
  lockstep_buffer_free(grown);
}

TEST_F(CApi, RefusesMistakesWithoutRunning) {
  load("halve");
  uint32_t a = 8;
  EXPECT_EQ(code_of(run({{.name = "a", .type = LOCKSTEP_U32, .data = &a, .length = 1}})), "R019");
  EXPECT_EQ(code_of(run({{.name = "a", .storage = &a, .length = 1}})), "R019");
  EXPECT_EQ(code_of(run({{.name = "a", .type = 256 + LOCKSTEP_U32, .storage = &a, .length = 1}})), "R019");
  EXPECT_EQ(code_of(run({{.name = "a", .type = LOCKSTEP_U32, .data = &a, .storage = &a, .length = 1}})),
            "R019");
  EXPECT_EQ(code_of(run({{.name = "a", .type = LOCKSTEP_U32, .length = 1}})), "R019");
  EXPECT_EQ(code_of(run({{.type = LOCKSTEP_U32, .storage = &a, .length = 1}})), "R019");
  EXPECT_EQ(code_of(run({{.name = "b", .type = LOCKSTEP_U32, .storage = &a, .length = 1}})), "R002");
  EXPECT_EQ(code_of(run({{.name = "a", .type = LOCKSTEP_F32, .storage = &a, .length = 1}})), "R003");
  EXPECT_EQ(code_of(run({{.name = "a", .type = LOCKSTEP_U32, .storage = &a, .length = 1, .axes = 257}})),
            "R014");
  EXPECT_EQ(code_of(run({})), "R001");
  EXPECT_EQ(a, 8U);

  auto* bundle = reinterpret_cast<lockstep_bundle*>(&a);
  EXPECT_EQ(code_of(lockstep_bundle_from_bytes("kernel", 6, &bundle)), "F050");
  EXPECT_EQ(bundle, nullptr);
  EXPECT_EQ(code_of(lockstep_bundle_open(nullptr, &bundle)), "R019");
  EXPECT_EQ(code_of(lockstep_device_open("cpu", 0, nullptr)), "R019");
}

}  // namespace
