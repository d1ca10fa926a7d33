// Specs of loads, stores, arrays and atomics.
#include <fmt/core.h>

#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/oracle.h"

namespace lockstep::conform {
namespace {

/// Mostly an element or just past the last one, and sometimes anywhere.
constexpr std::string_view scattered =
    "let k = keys[gid.x]; let i = select(k & 7 == 7, k, k % (len(a) + 2));";

u64 scattered_index(const Case& test, u32 invocation) {
  const u64 key = bits_or_zero(test.inputs[1], invocation);
  return key % 8 == 7 ? key : key % (test.inputs[0].size() + 2);
}

Spec load_spec(Type element) {
  const Type value = value_type(element);
  const std::string source = fmt::format(R"(
    kernel op(a: in {0}[], keys: in u32[], next: out {1}[len(a) + 2], any: out {1}[len(a)]) {{
      {2}
      next[gid.x] = a[gid.x - 1];
      any[gid.x] = a[i];
    }})",
                                         name_of(element), name_of(value), scattered);
  return kernel_spec(spec_id(Op::Load, element), source, [=](const Case& test) {
    const Values& a = test.inputs[0];
    const auto load = [&](u64 index) { return oracle::loaded(element, bits_or_zero(a, index)); };
    return ValueList{tabulate(value, a.size() + 2, [&](u32 i) { return load(i - 1); }),
                     tabulate(value, a.size(), [&](u32 i) { return load(scattered_index(test, i)); })};
  });
}

/// Writes past both ends, and only part of an `inout` and of an `out` buffer.
Spec store_spec(Type element) {
  const std::string source = fmt::format(R"(
    kernel op(a: in {1}[], kept: inout {0}[], reversed: out {0}[len(a)], some: out {0}[len(a)]) threads(len(a) + 1) {{
      reversed[len(a) - 1 - gid.x] = a[gid.x];
      if gid.x % 3 != 1 {{ kept[gid.x] = a[gid.x]; some[gid.x] = a[gid.x]; }}
    }})",
                                         name_of(element), name_of(value_type(element)));
  return kernel_spec(spec_id(Op::Store, element), source, [=](const Case& test) {
    const Values& a = test.inputs[0];
    const auto stored = [&](std::size_t index) { return oracle::stored(element, a.bits(index)); };
    return ValueList{
        tabulate(element, a.size(), [&](u32 i) { return i % 3 != 1 ? stored(i) : test.inputs[1].bits(i); }),
        tabulate(element, a.size(), [&](u32 i) { return stored(a.size() - 1 - i); }),
        tabulate(element, a.size(), [&](u32 i) { return i % 3 != 1 ? stored(i) : 0; })};
  });
}

/// An array declared in a loop starts each pass as zeros.
Spec local_array_spec(Type element) {
  const std::string source = fmt::format(R"(
    kernel op(a: {1}, to: u32, from: u32, r: out {1}[1]) {{
      for pass in 0..2 {{
        var t: {0}[3];
        t[(to + pass) % 4] = a;
        r[0] = t[from % 4];
      }}
    }})",
                                         name_of(element), name_of(value_type(element)));
  return scalar_spec(spec_id(Op::DeclareArray, element), source, [=](u64 a, u64 to, u64 from) {
    return (to + 1) % 4 == from % 4 && from % 4 < 3 ? oracle::loaded(element, oracle::stored(element, a)) : 0;
  });
}

/// Every `f16` or `bf16` through a load, and many `f32`s through a store.
void add_half_specs(std::vector<Spec>& specs, Type element) {
  Spec all =
      kernel_spec(spec_id(Op::Load, element) + ".all",
                  with_type("kernel op(a: in $T[], r: out f32[len(a)]) { r[gid.x] = a[gid.x]; }", element),
                  [=](const Case& test) {
                    const Values& a = test.inputs[0];
                    return ValueList{tabulate(Type::F32, a.size(),
                                              [&](u32 i) { return oracle::loaded(element, a.bits(i)); })};
                  });
  all.generator = [=](u64, u32) {
    return std::vector<Case>{{"exhaustive/all", {tabulate(element, 1 << 16, [](u32 i) { return i; })}}};
  };
  specs.push_back(std::move(all));
  specs.push_back(scalar_spec(spec_id(Op::Store, element) + ".rounding",
                              with_type("kernel op(a: f32, r: out $T[1]) { r[0] = a; }", element),
                              [=](u64 a, u64, u64) { return oracle::stored(element, a); }));
}

Spec wide_load_spec(Type bytes, Type word) {
  const std::string source = fmt::format(R"(
    kernel op(a: in {0}[], keys: in u32[], next: out {1}[len(a) + 9], any: out {1}[len(a)]) {{
      {2}
      next[gid.x] = load<{1}>(a, gid.x - 8);
      any[gid.x] = load<{1}>(a, i);
    }})",
                                         name_of(bytes), name_of(word), scattered);
  return kernel_spec(
      fmt::format("{}.{}", spec_id(Op::LoadWide, bytes), name_of(word)), source, [=](const Case& test) {
        const Values& a = test.inputs[0];
        const auto load = [&](u64 first) {
          u64 value = 0;
          for (u32 i = 0; i < size_of(word); ++i) value |= bits_or_zero(a, first + i) << (8 * i);
          return value;
        };
        return ValueList{tabulate(word, a.size() + 9, [&](u32 i) { return load(i - 8); }),
                         tabulate(word, a.size(), [&](u32 i) { return load(scattered_index(test, i)); })};
      });
}

Spec length_spec() {
  std::string parameters;
  std::string body;
  for (std::size_t i = 0; i < element_types.size(); ++i) {
    parameters += fmt::format("a{}: in {}[], ", i, name_of(element_types[i]));
    body += fmt::format("r[{0}] = len(a{0}); ", i);
  }
  return kernel_spec(
      spec_id(Op::Len),
      fmt::format("kernel op({}r: out u32[{}]) {{ {}}}", parameters, element_types.size(), body),
      [](const Case& test) {
        return ValueList{
            tabulate(Type::U32, test.inputs.size(), [&](u32 i) { return test.inputs[i].size(); })};
      });
}

Spec table_spec() {
  return scalar_spec("load.table",
                     "const PRIMES: i16[5] = [2, -3, 5, -7, 11];"
                     "kernel op(a: u32, r: out i32[1]) { r[0] = PRIMES[a % 7] + PRIMES[a]; }",
                     [](u64 a, u64, u64) {
                       constexpr std::array<i64, 7> primes = {2, -3, 5, -7, 11, 0, 0};
                       return static_cast<u64>(primes[a % 7] + (a < 5 ? primes[a] : 0));
                     });
}

/// What an atomic leaves in an element. `atomic_cas` expects the element at even indices, and else its
/// operand.
u64 after_atomic(Op op, Type type, u64 element, u64 operand, u32 index) {
  if (op == Op::AtomicLoad || (op == Op::AtomicCas && index % 2 == 1)) return element;
  const std::optional<Op> combine = combining_op(op);
  return combine ? oracle::compute(*combine, type, element, operand) : operand;
}

/// Each invocation has an element of a buffer and one of a shared array; commutative atomics also meet in
/// `total`.
Spec atomic_spec(const OpInfo& op, Type type) {
  const auto call = [&](std::string_view place, std::string_view result) {
    std::string operands = op.operands.size() == 1 ? "" : ", v[gid.x]";
    if (op.op == Op::AtomicCas) operands = ", select(gid.x % 2 == 0, x, v[gid.x])" + operands;
    return fmt::format("{}{}({}{});", op.result == '-' ? "" : result, op.spelling, place, operands);
  };
  const std::string source =
      fmt::format(R"(
    kernel op(a: inout {0}[], v: in {0}[], total: inout {0}[], old: out {0}[len(v) + 1],
              shared_old: out {0}[len(v)], shared_new: out {0}[len(v)]) {{
      shared s: {0}[256];
      let x = a[gid.x];
      s[lid.x] = x;
      {1}
      {2}
      shared_new[gid.x] = s[lid.x];
      if gid.x < len(v) {{ {3} }}
    }})",
                  name_of(type), call("a[gid.x]", "old[gid.x] = "), call("s[lid.x]", "shared_old[gid.x] = "),
                  op.is_commutative ? call("total[gid.x % 3]", "") : "");

  return kernel_spec(spec_id(op.op, type), source, [op, type](const Case& test) {
    const Values& a = test.inputs[0];
    const Values& v = test.inputs[1];
    const Values after =
        tabulate(type, a.size(), [&](u32 i) { return after_atomic(op.op, type, a.bits(i), v.bits(i), i); });
    const auto old = [&](u32 i) { return op.result == '-' ? 0 : bits_or_zero(a, i); };
    Values total = test.inputs[2];
    for (u32 i = 0; op.is_commutative && i < v.size(); ++i) {
      total.set_bits(i % 3, after_atomic(op.op, type, total.bits(i % 3), v.bits(i), i));
    }
    return ValueList{after, total, tabulate(type, a.size() + 1, old), tabulate(type, a.size(), old), after};
  });
}

/// A workgroup must not see what another left in its shared array.
Spec shared_array_spec() {
  return kernel_spec("load.shared", R"(
    kernel op(a: in u32[], r: out u32[len(a)]) {
      shared s: u32[200];
      let before = s[lid.x];
      s[lid.x] = a[gid.x];
      r[gid.x] = s[lid.x] + before * 2;
    })",
                     [](const Case& test) {
                       const Values& a = test.inputs[0];
                       return ValueList{tabulate(Type::U32, a.size(), [&](u32 i) {
                         return i % test.workgroup < 200 ? a.bits(i) : 0;
                       })};
                     });
}

}  // namespace

std::vector<Spec> memory_specs() {
  std::vector<Spec> specs = {length_spec(), table_spec(), shared_array_spec()};
  for (const Type element : element_types) {
    specs.insert(specs.end(), {load_spec(element), store_spec(element), local_array_spec(element)});
  }
  for (const Type element : {Type::F16, Type::BF16}) add_half_specs(specs, element);
  for (const Type bytes : {Type::U8, Type::I8}) {
    for (const Type word : {Type::U32, Type::U64}) specs.push_back(wide_load_spec(bytes, word));
  }
  for (const OpInfo& op : op_table()) {
    for (const Type type : integer_types) {
      if (op.group == OpGroup::Atomic) specs.push_back(atomic_spec(op, type));
    }
  }
  return specs;
}

}  // namespace lockstep::conform
