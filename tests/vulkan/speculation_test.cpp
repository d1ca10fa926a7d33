#include "lower/speculation.h"

#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <cmath>
#include <random>

#include "helpers/devices.h"
#include "ir/rewriter.h"

namespace lockstep::lower {
namespace {

/// As a target runs it whose bare `fma` flushes.
Program on_flushing_target(const ProgramData& program) {
  Rewriter pass(program);
  ProgramData& out = pass.out;
  const auto flushed = [&](RowId x) {
    const RowId is_tiny =
        out.append(Op::Lt, {out.append(Op::Abs, {x}), out.append_constant(Type::F32, 1 << 23)});
    return out.append(Op::Select, {is_tiny, out.append(Op::Mul, {x, out.append_constant(Type::F32, 0)}), x});
  };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = pass.translated(id);
    if (row.op == Op::Fma && row.immediate == bare_instruction) {
      pass.new_row[id] = flushed(out.append(
          Op::Fma, {flushed(row.operands[0]), flushed(row.operands[1]), flushed(row.operands[2])}));
    } else if (pass.copy(id); row.op == Op::Bitcast || row.op == Op::Fma) {
      out.rows.immediates.back() = 0;
    }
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

TEST_P(Speculation, RepeatsTheLoopsThatMetATinyValue) {
  const std::vector<f32> x = operands();
  const Device& reference = testing::opened_device("reference");
  for (const auto& [body, is_speculated] : std::initializer_list<std::pair<std::string, bool>>{
           {"for i in 0..2 { s = fma(x[at + i], x[at + 8 + i], s); }", true},
           {"for i in 0..3 { s = fma(s, x[at], x[at + i + 1]); }", true},
           {"for i in 0..2 { s = fma(x[at + i], x[at + 8], s); s *= x[at + 9]; }", true},
           {"var t: f32[2]; t[1] = s; for j in 0..2 { var u = x[at + j]; for i in 0..2 { if i > j { break; }"
            "t[i] = fma(x[at + 4 + i], u, t[i]); u = fma(u, 3, t[0]); } } s = t[0] + t[1];",
            true},
           {"var n = 0; for i in 0..3 { n += 1; s = fma(x[at + n], 0.5, s); } s += f32(n - 3);", true},
           {"for i in 0..2 { r[gid.x] = fma(x[at + i], x[at + 8], r[gid.x]); } s = r[gid.x];", false}}) {
    const Program program = parse(
        "kernel k(x: in f32[], r: out f32[len(x) / 16]) { let at = gid.x * 16;"
        "var s = x[at + 15];" +
        body + "r[gid.x] = s; }");
    const ProgramData speculated = speculate_on_fma(program.data());
    EXPECT_EQ(speculated.rows.size() > program.data().rows.size(), is_speculated) << body;
    const auto bits = [&](const Device& on, const Program& one) {
      std::vector<u32> words;
      for (const f32 value : on.load(one).run(x).get<f32>("r")) words.push_back(std::bit_cast<u32>(value));
      return words;
    };
    const std::vector<u32> right = bits(reference, program);
    EXPECT_EQ(bits(device(), on_flushing_target(speculated)), right) << body;
    EXPECT_EQ(bits(device(), program), right) << body;
  }
}

}  // namespace
}  // namespace lockstep::lower
