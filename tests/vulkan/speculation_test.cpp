#include "lower/speculation.h"

#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <cmath>
#include <random>

#include "helpers/devices.h"
#include "ir/rewriter.h"

namespace lockstep::lower {
namespace {

/// As a target runs it whose bare instructions flush.
Program on_flushing_target(const ProgramData& program) {
  Rewriter pass(program);
  ProgramData& out = pass.out;
  const auto flushed = [&](RowId x) {
    const RowId is_tiny =
        out.append(Op::Lt, {out.append(Op::Abs, {x}), out.append_constant(Type::F32, 1 << 23)});
    return out.append(Op::Select, {is_tiny, out.append(Op::Mul, {x, out.append_constant(Type::F32, 0)}), x});
  };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    Row row = pass.translated(id);
    const bool is_arithmetic = info(row.op).group == OpGroup::Arithmetic;
    const bool flushes = is_arithmetic && row.immediate == bare_instruction && row.op != Op::Bitcast;
    if (is_arithmetic) row.immediate = 0;
    for (std::size_t i = 0; flushes && i < row.operand_count(); ++i)
      row.operands[i] = flushed(row.operands[i]);
    const RowId value = out.rows.append(row, {}, mark::named);
    pass.new_row[id] = flushes ? flushed(value) : value;
  }
  return Program(std::move(out));
}

// Each invocation has 16, of about one size. That is anywhere from subnormal to ordinary.
std::vector<f32> operands() {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same cases in every run.
  std::vector<f32> values;
  for (int scale = -152; scale < 8; ++scale) {
    for (int i = 0; i < 4 * 16; ++i) {
      const int exponent = (random() % 4 == 0 || scale % 2 == 0 ? scale : 0) - 23;
      const auto digits = static_cast<f32>(static_cast<int>(random() % (1 << 24)) - (1 << 23));
      values.push_back(random() % 8 == 0 ? 0 : std::ldexp(digits, exponent));
    }
  }
  return values;
}

class Speculation : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Speculation);

constexpr FloatFlaws flushing{.fma = Exact::WithoutSubnormals};

std::vector<u32> result_bits(const Device& device, const Program& program, const std::vector<f32>& x) {
  std::vector<u32> words;
  for (const f32 value : device.load(program).run(x).get<f32>("r"))
    words.push_back(std::bit_cast<u32>(value));
  return words;
}

Program kernel_around(const std::string& body) {
  return parse("kernel k(x: in f32[], r: out f32[len(x) / 16]) { let at = gid.x * 16; var s = x[at + 15];" +
               body + "r[gid.x] = s; }");
}

TEST_P(Speculation, RepeatsTheCodeThatMetATinyValue) {
  const std::vector<f32> x = operands();
  for (const auto& [body, is_speculated] : std::initializer_list<std::pair<std::string, bool>>{
           {"for i in 0..2 { s = fma(x[at + i], x[at + 8 + i], s); }", true},
           {"for i in 0..3 { s = fma(s, x[at], x[at + i + 1]); }", true},
           {"for i in 0..2 { s = fma(x[at + i], x[at + 8], s); s *= x[at + 9]; }", true},
           {"var t: f32[2]; t[1] = s; for j in 0..2 { var u = x[at + j]; for i in 0..2 { if i > j { break; }"
            "t[i] = fma(x[at + 4 + i], u, t[i]); u = fma(u, 3, t[0]); } } s = t[0] + t[1];",
            true},
           {"var n = 0; for i in 0..3 { n += 1; s = fma(x[at + n], 0.5, s); } s += f32(n - 3);", true},
           {"let a = x[at] * x[at + 1]; var b = a * -s; let c = b * 0.1 - a; r[gid.x] = c; s = b / c;", true},
           {"s = s * s * s * 0x1p-30 + 0x1p-140;", true},
           // With a flushed product, these would never end.
           {"var y = abs(s) * 0.5; while y > 0 && y < 1 { y = y * 0x1p20 + y; } s = y;", true},
           {"let a = x[at] * x[at] * 0.5 + 0; let is_lost = (a == 0) & (abs(x[at]) > 0x1p-70);"
            "while is_lost { s += 1; }",
            true},
           {"s = s * x[at] + 1;", false},
           {"for i in 0..2 { r[gid.x] = fma(x[at + i], x[at + 8], r[gid.x]); } s = r[gid.x];", false}}) {
    const Program program = kernel_around(body);
    const Source speculated = speculate_on_subnormals(Source(program.data()), flushing);
    EXPECT_EQ(speculated.rows.size() > program.data().rows.size(), is_speculated) << body;
    const std::vector<u32> right = result_bits(testing::opened_device("reference"), program, x);
    EXPECT_EQ(result_bits(device(), on_flushing_target(speculated), x), right) << body;
    EXPECT_EQ(result_bits(device(), program, x), right) << body;
  }
}

class RandomBody {
 public:
  explicit RandomBody(u32 seed) : random_(seed) {}

  std::string write() {
    std::string body = "var u = x[at + 14]; var t: f32[2]; t[0] = x[at + 13];";
    for (int i = 0; i < 3; ++i) body += statement(2);
    return body + "s = select(gid.x % 2 == 0, s, select(gid.x % 4 == 1, u, t[0]));";
  }

 private:
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::string expression(u32 depth) {
    if (depth == 0 || random_() % 5 == 0)
      return pick({"s", "s", "u", "u", "t[0]", "t[1]", "x[at]", "x[at + 1]", "x[at + 2]", "f32(lid.x % 3)"});
    std::string text = pick({"(@ + @)", "(@ - @)", "(@ * @)", "(@ * @)", "fma(@, @, @)", "(@ * 0.3)", "(-@)",
                             "(@ * 0x1p-33)", "(4 * @)", "min(@, @)"});
    for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@'))
      text.replace(at, 1, expression(depth - 1));
    return text;
  }

  std::string statement(u32 depth) {
    if (depth == 0 || random_() % 2 == 0) {
      const std::string target = pick({"s", "s", "u", "t[0]", "t[lid.x % 2]", "r[gid.x]"});
      return target + " = " + expression(2) + ";";
    }
    std::string text = pick({"for i in 0..2 {", "if s < u {", "for i in 0..1 + u32(s > 0) { let s0 = s;"});
    for (int i = 0; i < 2; ++i) text += statement(depth - 1);
    return text + "}";
  }

  std::mt19937 random_;
};

TEST(TinyTests, LetNoSubnormalThroughInRandomKernels) {
  const std::vector<f32> x = operands();
  const Device& reference = testing::opened_device("reference");
  u32 speculated_kernels = 0;
  for (u32 seed = 0; seed < 300; ++seed) {
    const std::string body = RandomBody(seed).write();
    const Program program = kernel_around(body);
    const Source speculated = speculate_on_subnormals(Source(program.data()), flushing);
    speculated_kernels += speculated.rows.size() > program.data().rows.size() ? 1 : 0;
    ASSERT_EQ(result_bits(reference, on_flushing_target(speculated), x), result_bits(reference, program, x))
        << body;
  }
  EXPECT_GT(speculated_kernels, 250);
}

}  // namespace
}  // namespace lockstep::lower
