// Range analysis and the interior of a launch, held against the interpreter where integers wrap.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lockstep/text.h>

#include "conform/launch.h"
#include "conform/programs/source_types.h"
#include "conform/samples.h"
#include "helpers/devices.h"

namespace lockstep::conform {
namespace {

/// Few terms, so that later comparisons and indices often repeat those of earlier ones.
class LinearKernel {
 public:
  explicit LinearKernel(u32 number) : random_(number, "ranges") {}

  std::string write() {
    const char* launch =
        random_.one_of({"threads(70, 3)", "threads(70, 3) checked", "over(i < len(a, 0), j < len(a, 1))"});
    for (u32 i = 0; i < 3; ++i) terms_.push_back(sum());
    return joined(
        {"kernel k(n: u32, m: i32, w: i64, a: in u32[,], b: in u32[], out: out u32[4, 96]) workgroup(32, 2) ",
         launch, " { var s = gid.x;\n", block(0), block(0), "out[gid.y, gid.x] = s; }"});
  }

 private:
  Type any_type() { return random_.pick(integer_types); }

  std::string term(Type type) { return joined({std::string(name_of(type)), "(", random_.pick(terms_), ")"}); }

  std::string sum() {
    const Type type = any_type();
    switch (random_.below(9)) {
      case 0:
      case 1:
      case 2:
        return joined({term(type),
                       random_.one_of({" + 1", " - 1", " + 2", " - 2", " * 3", " + 0x7FFFFFF0", " << 30"})});
      case 3:
      case 4:
        return joined({term(type), random_.one_of({" + ", " - ", " - ", " % ", " / ", " & "}), term(type)});
      case 5:
        return joined({random_.one_of({"min(", "max(", "sub_sat("}), term(type), ", ", term(type), ")"});
      case 6:
        return joined(
            {"clamp(", term(type), ", ", random_.percent(50) ? "0" : term(type), ", ", term(type), ")"});
      default: return term(type);
    }
  }

  std::string value(Type type) { return fmt::format("{}({})", name_of(type), sum()); }

  std::string comparison() {
    const Type type = any_type();
    return joined({value(type), random_.one_of({" < ", " < ", " <= ", " > ", " >= ", " >= ", " == ", " != "}),
                   random_.percent(30) ? random_.one_of({"0", "1", "40", "0x7FFFFFFF"}) : term(type)});
  }

  std::string block(u32 depth) {
    std::string text;
    for (u32 left = random_.between(1, 3); left > 0; --left) text += statement(depth) + "\n";
    return text;
  }

  std::string statement(u32 depth) {
    switch (random_.below(depth < 3 ? 11 : 5)) {
      case 0: return joined({"s = s * 31 + a[", random_.percent(70) ? "gid.y" : sum(), ", ", sum(), "];"});
      case 1: return "s = s * 31 + b[" + sum() + "];";
      case 2: return "s = s * 31 + u32(" + comparison() + ");";
      case 3:
        return fmt::format("if {0} >= 0 && u64({0}) < u64(len(b)) {{ s += b[{0}]; }}", "(" + sum() + ")");
      case 4: return joined({"if ", comparison(), " { out[gid.y, gid.x] = s + 1; return; }"});
      case 5:
      case 6: return joined({"if ", comparison(), " && ", comparison(), " {\n", block(depth + 1), "}"});
      case 7:
        return joined(
            {"if ", comparison(), " {\n", block(depth + 1), "} else { s += 7; ", block(depth + 1), "}"});
      case 8: return joined({"if ", comparison(), " { s += 3; ", block(depth + 1), "}"});
      default: return loop(depth);
    }
  }

  std::string loop(u32 depth) {
    const std::string first = term(any_type());
    const std::string counter = fmt::format("c{}", depth);
    terms_.insert(terms_.end(), 3, counter);
    const std::string body = block(depth + 1);
    terms_.resize(terms_.size() - 3);
    return fmt::format("for {} in {}..{} + 3 {{\n{}}}", counter, first, first, body);
  }

  Random random_;
  std::vector<std::string> terms_ = {"gid.x", "gid.x", "gid.x",     "gid.y",  "n",
                                     "m",     "w",     "len(a, 1)", "len(b)", "b[gid.x]"};
};

ValueList random_arguments(const Program& program, Random& random) {
  const std::vector<u32> plane = {random.between(1, 4), random.between(1, 90)};
  ValueList inputs = random_inputs(program, {{"a", plane}, {"b", {random.between(0, 90)}}}, random);
  const auto near_an_edge = [&] {
    const u64 edge =
        random.one_of<u64>({0, 0, 0, 64, u64{1} << 31, u64{1} << 32, u64{1} << 33, u64{1} << 63});
    const u32 reach = random.one_of({2, 40});
    return edge + random.below(2 * reach + 1) - reach;
  };
  for (Values* values : {&inputs[0], &inputs[1], &inputs[2], &inputs[4]}) {
    for (std::size_t i = 0; i < values->size(); ++i) values->set_bits(i, near_an_edge());
  }
  return inputs;
}

class RangeAnalysis : public lockstep::testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(RangeAnalysis);

TEST_P(RangeAnalysis, ChangesNoResultAndNoFailure) {
  const Device interpreter = open_device("reference");
  Random random(1, "arguments");
  for (u32 number = 0; number < 60; ++number) {
    const std::string source = LinearKernel(number).write();
    const Program program = parse(source);
    const Kernel expected = interpreter.load(program);
    const Kernel actual = device().load(program);
    for (u32 run = 0; run < 30; ++run) {
      const ValueList inputs = random_arguments(program, random);
      const Outcome answer = outcome_of([&] { return launch(expected, inputs, false); });
      ASSERT_TRUE(answer.is_answer()) << answer.text;
      const Outcome outcome = outcome_of([&] { return launch(actual, inputs, false); });
      ASSERT_TRUE(outcome == answer) << number << ": " << outcome.text << " for " << answer.text << "\n"
                                     << source;
    }
  }
}

}  // namespace
}  // namespace lockstep::conform
