// The validator's errors name the calls that their place was inlined at.
#include <gmock/gmock.h>
#include <lockstep/device.h>
#include <lockstep/text.h>

namespace lockstep {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

auto is_refused_with(const std::string& text) { return ThrowsMessage<Error>(HasSubstr(text)); }

TEST(CallChains, LeadToTheBarrierThatDiverges) {
  const Program program = parse(R"(fn wait() { barrier(); }
    fn step() { wait(); }
    kernel k() threads(64) {
      step();
      if false { return; barrier(); }
      if gid.x > 3 { step(); }
      step();
    })");
  const std::string chain =
      "within the workgroup (in the call of `wait` on line 2, inlined at the call of `step` on line 6)";
  EXPECT_THAT([&] { validate(program); }, is_refused_with(chain));
  EXPECT_THAT([&] { open_device("cpu").load(program); }, is_refused_with(chain));
}

TEST(CallChains, LeadToTheBlockThatIsTooDeep) {
  const auto nested = [](const std::string& inner) {
    std::string text;
    for (u32 i = 0; i < 130; ++i) text += "if a[0] > 0 {";
    return text + inner + std::string(130, '}');
  };
  const Program program = parse("fn f(a: inout u32[]) {" + nested("a[0] = 1;") +
                                "}\nkernel k(a: inout u32[]) {" + nested("f(a);") + "}");
  EXPECT_THAT([&] { validate(program); }, is_refused_with("deep here (in the call of `f` on line 2)"));
}

}  // namespace
}  // namespace lockstep
