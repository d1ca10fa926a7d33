// `auto` with a GPU that starts, and then fails.
#include <gtest/gtest.h>
#include <lockstep/text.h>

#include "backends/reference/backend.h"
#include "driver/auto_device.h"
#include "helpers/error_code.h"
#include "runtime/codes.h"

namespace lockstep {
namespace {

enum class Stage : u8 { None, Compile, Load, LoadSplit, Submit };

/// The interpreter under a GPU's name, whose driver reports a failure at one stage.
class FailingGpu final : public backend::Backend {
 public:
  explicit FailingGpu(Stage stage) : stage_(stage) {}

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& program) override {
    reach(Stage::Compile);
    return inner_->compile(program);
  }
  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    reach(Stage::Load);
    if (++loads_ == 2) reach(Stage::LoadSplit);
    return inner_->load(program, code);
  }
  std::unique_ptr<backend::Memory> allocate(u64 bytes) override { return inner_->allocate(bytes); }
  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override {
    inner_->submit(commands, receipt);
    reach(Stage::Submit);
  }

 private:
  void reach(Stage stage) const {
    if (stage == stage_) throw Error(codes::device_failed, "the driver failed", "none.");
  }

  Stage stage_;
  u32 loads_ = 0;
  Traits traits_{.name = "gpu", .kind = DeviceKind::Gpu, .memory_bytes = u64{1} << 30};
  std::unique_ptr<backend::Backend> inner_ = reference::make_backend({});
};

Device auto_with(Stage failure, std::optional<Workload> workload = std::nullopt) {
  return driver::choose_device(open_device("reference", {.threads = 1}), workload,
                               [=] { return Device(std::make_unique<FailingGpu>(failure)); });
}

/// Its estimate calls for a GPU, but it ends at once.
Program long_looking(const std::string& first_statement = "") {
  return parse("kernel k(r: inout u32[]) {" + first_statement +
               "for i in 0..1000000000 { r[gid.x] += 7; if r[gid.x] != 0 { break; } } }");
}

std::string device_of_two_runs(const Kernel& kernel) {
  std::string name;
  for (int run = 0; run < 2; ++run) {
    const Results results = kernel.run(std::vector<u32>(256));
    EXPECT_EQ(results.get<u32>("r"), std::vector<u32>(256, 7));
    name = results.device_name();
  }
  return name;
}

TEST(AutoFailure, LeavesARunOnTheCpu) {
  EXPECT_EQ(device_of_two_runs(auto_with(Stage::None).load(long_looking())), "gpu");
  for (const Stage stage : {Stage::Compile, Stage::Load, Stage::Submit})
    EXPECT_EQ(device_of_two_runs(auto_with(stage).load(long_looking())), "reference");
  EXPECT_EQ(device_of_two_runs(auto_with(Stage::LoadSplit).load(long_looking("grid_barrier();"))),
            "reference");
}

TEST(AutoFailure, IsReportedIfAnInputMayHaveChanged) {
  std::vector<u32> storage(256);
  EXPECT_EQ(auto_with(Stage::Compile).load(long_looking()).run(into(storage)).device_name(), "reference");
  EXPECT_EQ(testing::code_of([&] { auto_with(Stage::Submit).load(long_looking()).run(into(storage)); }),
            codes::device_failed.id);
  EXPECT_EQ(storage, std::vector<u32>(256, 14));
}

TEST(AutoFailure, KeepsAWorkloadOffAGpuThatCannotCompileOrLoad) {
  constexpr Workload endless{.operations = 1e18};
  EXPECT_EQ(auto_with(Stage::None, endless).name(), "gpu");
  EXPECT_EQ(auto_with(Stage::Compile, endless).name(), "reference");
  EXPECT_EQ(auto_with(Stage::Load, endless).name(), "reference");
}

}  // namespace
}  // namespace lockstep
