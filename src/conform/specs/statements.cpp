// Specs of ids, parameters, variables, control flow and barriers.
#include <utility>

#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/oracle.h"

namespace lockstep::conform {
namespace {

/// `kernel op(PARAMETERS, r: out T[1]) { BODY r[0] = x; }`, with a `bool` stored as a `u32`.
std::string storing_x(Type type, const std::string& parameters, const std::string& body) {
  const std::string rest =
      type == Type::Bool ? "u32[1]) { " + body + " r[0] = u32(x); }" : "$T[1]) { " + body + " r[0] = x; }";
  return with_type("kernel op(" + parameters + ", r: out " + rest, type);
}

void add_value_specs(std::vector<Spec>& specs, Type type) {
  const auto same = [type](u64 a, u64, u64) { return canonical(type, a); };
  // An elementwise spec also runs with constants for its operands.
  specs.push_back(scalar_spec(spec_id(Op::Const, type), storing_x(type, "a: $T", "let x = a;"), same));
  specs.push_back(scalar_spec(spec_id(Op::Declare, type), storing_x(type, "a: $T", "var x = a;"), same));
  specs.push_back(scalar_spec(spec_id(Op::Get, type),
                              storing_x(type, "a: $T, b: $T", "var v = a; let x = v; v = b;"), same));
  specs.push_back(scalar_spec(spec_id(Op::Set, type),
                              storing_x(type, "a: $T, b: $T, c: bool", "var x = a; if c { x = b; }"),
                              [type](u64 a, u64 b, u64 c) { return canonical(type, c != 0 ? b : a); }));

  const Type result = type == Type::Bool ? Type::U32 : type;
  specs.push_back(kernel_spec(
      spec_id(Op::Scalar, type),
      with_type(with_type("kernel op(pad: bool, a: $T, ", type) + "r: out $T[70]) { r[gid.x] = $T(a); }",
                result),
      [=](const Case& test) {
        return ValueList{tabulate(result, 70, [&](u32) { return canonical(type, test.inputs[1].bits()); })};
      }));
}

void add_control_specs(std::vector<Spec>& specs) {
  const auto add = [&](std::string id, const std::string& body, std::function<u64(u64, u64, u64)> function) {
    specs.push_back(scalar_spec(std::move(id), storing_x(Type::U32, "a: u32, b: u32", "var x = a; " + body),
                                std::move(function)));
  };
  add(spec_id(Op::If, Type::Bool), "if b != 0 { x = a / b; }",
      [](u64 a, u64 b, u64) { return b != 0 ? a / b : a; });
  add(spec_id(Op::Else), "if a < b { x = b - a; } else if a == b { x = 7; } else { x = b; }",
      [](u64 a, u64 b, u64) { return a < b ? b - a : (a == b ? 7 : b); });
  add(spec_id(Op::End), "if a & 1 == 1 { if b & 1 == 1 { x += 10; } x += 100; } x += 1000;",
      [](u64 a, u64 b, u64) { return a + a % 2 * (b % 2 * 10 + 100) + 1000; });
  add(spec_id(Op::Loop), "var y = b; while y != 0 { let rest = x % y; x = y; y = rest; }",
      [](u64 a, u64 b, u64) {
        while (b != 0) a = std::exchange(b, a % b);
        return a;
      });
  add(spec_id(Op::Break),
      "for i in 0..3 { for j in 0..8 { if (b >> (8 * i + j)) & 1 == 1 { break; } x += i + 1; } }",
      [](u64 a, u64 b, u64) {
        for (u32 i = 0; i < 3; ++i) {
          for (u32 j = 0; j < 8 && (b >> (8 * i + j)) % 2 == 0; ++j) a += i + 1;
        }
        return a;
      });
  add(spec_id(Op::Continue), "for i in 0..9 { if (b >> i) & 1 == 1 { continue; } x = x * 3 + i; }",
      [](u64 a, u64 b, u64) {
        for (u32 i = 0; i < 9; ++i) a = (b >> i) % 2 == 1 ? a : a * 3 + i;
        return a;
      });

  for (const Type type : integer_types) {
    const std::string body = "var x: $T = 0; for i in a..a + (b & 7) { x = x * 3 + i; }";
    specs.push_back(
        scalar_spec(spec_id(Op::For, type), storing_x(type, "a: $T, b: $T", body), [type](u64 a, u64 b, u64) {
          const u64 end = (a + b % 8) & all_ones(type);
          u64 x = 0;
          for (u64 i = a; oracle::compute(Op::Lt, type, i, end) != 0; i = (i + 1) & all_ones(type))
            x = x * 3 + i;
          return x;
        }));
  }
}

/// Some drivers stop a loop silently after 65,535 passes.
Spec long_loops_spec() {
  Spec spec = kernel_spec("loop.long", R"(
    kernel op(n: u32, r: out u32[3]) threads(1) {
      if gid.x == 0 {
        var x = 1;
        for i in 0..n { x = x * 3 + i; }
        r[0] = x;
        for i in 0..300 { for j in 0..300 { x = x * 5 + j; } }
        r[1] = x;
        for i in 0..40000 { x = x * 7 + i; }
        for i in 0..40000 { x = x * 9 + i; }
        r[2] = x;
      }
    })",
                          [](const Case& test) {
                            u32 x = 1;
                            const auto run = [&](u32 repeats, u32 passes, u32 factor) {
                              for (u32 i = 0; i < repeats * passes; ++i) x = x * factor + i % passes;
                              return x;
                            };
                            const std::array results{run(1, test.inputs[0].at<u32>(), 3), run(300, 300, 5),
                                                     run(1, 40'000, 7), run(1, 40'000, 9)};
                            return ValueList{Values::of<u32>({results[0], results[1], results[3]})};
                          });
  spec.generator = [](u64, u32) { return std::vector<Case>{{"length/100000", {Values::scalar(100'000U)}}}; };
  return spec;
}

/// The ids along x come from the workgroup sweep; y and z count workgroups.
Spec id_spec(Op op) {
  std::string source = R"(
    kernel op(a: in u8[], r: out u32[len(a) * 6]) threads(len(a), 3, 2) {
      if gid.x < len(a) { r[(gid.z * 3 + gid.y) * len(a) + gid.x] = )";
  const std::string name(info(op).spelling);
  source += op == Op::Lane ? name : name + ".x + (" + name + ".y << 20) + (" + name + ".z << 24)";
  return kernel_spec(spec_id(op), source + "; } }", [op](const Case& test) {
    const auto width = static_cast<u32>(test.inputs[0].size());
    return ValueList{tabulate(Type::U32, std::size_t{width} * 6, [&](u32 i) {
      const u32 x = i % width;
      const u32 y_and_z = (i / width % 3 << 20) + (i / width / 3 << 24);
      if (op == Op::GlobalId) return x + y_and_z;
      if (op == Op::GroupId) return x / test.workgroup + y_and_z;
      if (op == Op::GroupCount)
        return launched(width, test.workgroup) / test.workgroup + (3 << 20) + (2 << 24);
      return op == Op::Lane ? x % test.workgroup % 32 : x % test.workgroup;
    })};
  });
}

void add_exit_specs(std::vector<Spec>& specs) {
  specs.push_back(kernel_spec(spec_id(Op::Return), R"(
    kernel op(a: in u32[], r: out u32[len(a)]) {
      for i in 0..3 {
        if (a[gid.x] >> i) & 1 == 1 { return; }
        r[gid.x] += 5;
      }
    })",
                              [](const Case& test) {
                                const Values& a = test.inputs[0];
                                return ValueList{tabulate(Type::U32, a.size(), [&](u32 i) {
                                  u32 passes = 0;
                                  while (passes < 3 && (a.bits(i) >> passes) % 2 == 0) ++passes;
                                  return passes * 5;
                                })};
                              }));

  specs.push_back(kernel_spec(spec_id(Op::Trap), R"(
    kernel op(a: in u32[], r: out u32[len(a)]) {
      if gid.x + 1 == len(a) && a[gid.x] & 1 == 1 { trap("the last element is odd"); }
      r[gid.x] = a[gid.x];
    })",
                              [](const Case& test) {
                                const Values& a = test.inputs[0];
                                if (a.size() > 0 && a.bits(a.size() - 1) % 2 == 1)
                                  throw ExpectedTrap("the last element is odd");
                                return ValueList{a};
                              }));
}

void add_barrier_specs(std::vector<Spec>& specs) {
  // Each pass takes the next invocation's value. Those past the end have returned, and their slots stay 0.
  specs.push_back(kernel_spec(spec_id(Op::Barrier), R"(
    kernel op(a: in u32[], r: out u32[len(a)]) {
      shared slots: u32[257];
      if gid.x >= len(a) { return; }
      var x = a[gid.x];
      for pass in 0..3 {
        slots[lid.x] = x;
        barrier();
        x = x * 3 + slots[lid.x + 1];
        barrier();
      }
      r[gid.x] = x;
    })",
                              [](const Case& test) {
                                std::vector<u32> x = test.inputs[0].to_vector<u32>();
                                for (u32 pass = 0; pass < 3; ++pass) {
                                  for (std::size_t i = 0; i < x.size(); ++i) {
                                    x[i] = x[i] * 3 +
                                           (i + 1 < x.size() && (i + 1) % test.workgroup != 0 ? x[i + 1] : 0);
                                  }
                                }
                                return ValueList{Values::of(x)};
                              }));

  // A loaded value, a variable, a shared array and who has returned must all outlive the barriers.
  specs.push_back(kernel_spec(spec_id(Op::GridBarrier), R"(
    kernel op(a: inout u32[], r: out u32[len(a)], count: out u32[1]) {
      shared kept: u32[256];
      if gid.x >= len(a) { return; }
      let first = a[0];
      var x = a[len(a) - 1 - gid.x];
      kept[lid.x] = gid.x + 9;
      atomic_add(count[0], 1);
      grid_barrier();
      if gid.x % 2 == 0 { a[gid.x] = x + 1; }
      grid_barrier();
      x += a[len(a) - 1 - gid.x] * 3;
      r[gid.x] = x + first + kept[lid.x] + count[0];
    })",
                              [](const Case& test) {
                                const std::vector<u32> before = test.inputs[0].to_vector<u32>();
                                const auto size = static_cast<u32>(before.size());
                                const Values after = tabulate(Type::U32, size, [&](u32 i) {
                                  return i % 2 == 0 ? before[size - 1 - i] + 1 : before[i];
                                });
                                const Values sums = tabulate(Type::U32, size, [&](u32 i) {
                                  return before[size - 1 - i] + after.bits(size - 1 - i) * 3 + before[0] + i +
                                         9 + size;
                                });
                                return ValueList{after, sums, Values::scalar(size)};
                              }));
}

}  // namespace

std::vector<Spec> statement_specs() {
  std::vector<Spec> specs;
  for (const Type type : value_types) add_value_specs(specs, type);
  add_control_specs(specs);
  specs.push_back(long_loops_spec());
  for (const Op op : {Op::GlobalId, Op::LocalId, Op::GroupId, Op::GroupCount, Op::Lane})
    specs.push_back(id_spec(op));
  add_exit_specs(specs);
  add_barrier_specs(specs);
  return specs;
}

}  // namespace lockstep::conform
