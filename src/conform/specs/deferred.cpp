// `accumulate`, its minimum and maximum, and `append`.
#include <fmt/core.h>

#include <bit>

#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/oracle.h"
#include "library/parallel/serial.h"

namespace lockstep::conform {
namespace {

/// `terms` are the bits of an element's old value, and then of all that it is given.
u64 accumulated(Op op, Type type, std::span<const u64> terms) {
  if (op == Op::Accumulate && is_float(type)) {
    std::vector<f64> numbers;
    for (const u64 bits : terms)
      numbers.push_back(type == Type::F64 ? std::bit_cast<f64>(bits)
                                          : std::bit_cast<f32>(static_cast<u32>(bits)));
    const f64 sum = parallel::serial::exact_sum(numbers, type);
    if (terms.size() == 1) return terms[0];
    return canonical(type,
                     type == Type::F64 ? std::bit_cast<u64>(sum) : std::bit_cast<u32>(static_cast<f32>(sum)));
  }
  const Op combining = op == Op::Accumulate ? Op::Add : (op == Op::AccumulateMin ? Op::Min : Op::Max);
  u64 result = terms[0];
  for (const u64 term : terms.subspan(1)) {
    const bool is_nan = is_float(type) && canonical(type, term) == canonical_nan(type);
    if (!is_nan) result = oracle::compute(combining, type, result, term);
  }
  return result;
}

/// The elements of `near` are given none to three values, and the first two of `few` all the others.
Spec accumulation_spec(Op op, Type type) {
  const std::string source = fmt::format(R"(
    kernel op(near: inout {0}[], v: in {0}[], few: inout {0}[]) threads(len(v)) {{
      if gid.x < len(v) {{
        {1}(near[gid.x & ~(gid.x >> 2 & 1)], v[gid.x]);
        if gid.x % 3 == 0 {{ {1}(near[gid.x + 1], v[gid.x]); }}
        {1}(few[gid.x % 2], v[gid.x]);
      }}
    }})",
                                         name_of(type), info(op).spelling);
  Spec spec = kernel_spec(spec_id(op, type), source, [op, type](const Case& test) {
    const Values& v = test.inputs[1];
    std::array<std::vector<std::vector<u64>>, 2> terms;
    for (u32 i = 0; i < v.size(); ++i) {
      terms[0].push_back({test.inputs[0].bits(i)});
      terms[1].push_back({test.inputs[2].bits(i)});
    }
    for (u32 i = 0; i < v.size(); ++i) {
      terms[0][i & ~(i >> 2 & 1)].push_back(v.bits(i));
      if (i % 3 == 0 && i + 1 < v.size()) terms[0][i + 1].push_back(v.bits(i));
      terms[1][i % 2].push_back(v.bits(i));
    }
    return ValueList{tabulate(type, v.size(), [&](u32 i) { return accumulated(op, type, terms[0][i]); }),
                     tabulate(type, v.size(), [&](u32 i) { return accumulated(op, type, terms[1][i]); })};
  });
  // Each workgroup costs several compilations.
  spec.workgroups = {size_of(type) == 4 ? 256U : 7U};
  return spec;
}

/// Each invocation appends none to three elements, and to a second list at most one.
Spec append_spec(Type type) {
  Spec spec = kernel_spec(spec_id(Op::Append, type),
                          with_type(R"(
    kernel op(list: inout $T[], counts: in u32[], odd: out $T[]) threads(len(counts)) {
      if counts[gid.x] % 2 == 1 { append(odd, list[gid.x]); }
      for k in 0..counts[gid.x] % 4 { append(list, list[gid.x + k]); }
    })",
                                    type),
                          [type](const Case& test) {
                            const Values& old = test.inputs[0];
                            std::vector<u64> list(old.size());
                            std::vector<u64> odd;
                            for (u32 i = 0; i < old.size(); ++i) list[i] = old.bits(i);
                            for (u32 i = 0; i < old.size(); ++i) {
                              const u64 count = test.inputs[1].bits(i);
                              if (count % 2 == 1) odd.push_back(canonical(type, old.bits(i)));
                              for (u32 k = 0; k < count % 4; ++k)
                                list.push_back(canonical(type, bits_or_zero(old, i + k)));
                            }
                            return ValueList{tabulate(type, list.size(), [&](u32 i) { return list[i]; }),
                                             tabulate(type, odd.size(), [&](u32 i) { return odd[i]; })};
                          });
  spec.workgroups = {is_signed(type) ? 7U : 256U};
  return spec;
}

}  // namespace

std::vector<Spec> deferred_specs() {
  std::vector<Spec> specs;
  for (const Type type : value_types) {
    if (type == Type::Bool) continue;
    for (const Op op : {Op::Accumulate, Op::AccumulateMin, Op::AccumulateMax})
      specs.push_back(accumulation_spec(op, type));
    specs.push_back(append_spec(type));
  }
  return specs;
}

}  // namespace lockstep::conform
