// Specs of the subgroup ops, once with every lane present and once with about a quarter absent.
#include <fmt/core.h>

#include <algorithm>

#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/oracle.h"

namespace lockstep::conform {
namespace {

/// Each lane's operand, or nothing if the lane is absent.
using Lanes = std::array<std::optional<u64>, subgroup_size>;

u64 reduce(Op combine, Type type, Lanes lanes) {
  for (u32 distance = 16; distance > 0; distance /= 2) {
    for (u32 i = 0; i < distance; ++i) {
      const std::optional<u64> low = lanes[i];
      const std::optional<u64> high = lanes[i + distance];
      lanes[i] = low && high ? oracle::compute(combine, type, *low, *high) : low ? low : high;
    }
  }
  return lanes[0].value_or(0);
}

using Results = std::array<u64, subgroup_size>;

Results prefix_sums(Type type, const Lanes& lanes) {
  Results sums{};
  for (u32 i = 0; i < subgroup_size; ++i) sums[i] = lanes[i].value_or(0);
  for (u32 distance = 1; distance < subgroup_size; distance *= 2) {
    for (u32 i = subgroup_size; i-- > distance;)
      sums[i] = oracle::compute(Op::Add, type, sums[i], sums[i - distance]);
  }
  std::shift_right(sums.begin(), sums.end(), 1);
  sums[0] = 0;
  return sums;
}

/// `sources` are the lanes that `shuffle` names.
Results results_of(Op op, Type type, const Lanes& lanes, const Results& sources) {
  if (op == Op::SubgroupPrefixAdd) return prefix_sums(type, lanes);
  Results results{};
  if (const std::optional<Op> combine = combining_op(op)) {
    results.fill(reduce(*combine, type, lanes));
  } else if (op == Op::Ballot) {
    u64 mask = 0;
    for (u32 i = 0; i < subgroup_size; ++i) mask |= lanes[i].value_or(0) << i;
    results.fill(mask);
  } else {
    for (u32 i = 0; i < subgroup_size; ++i)
      results[i] = sources[i] < subgroup_size ? lanes[sources[i]].value_or(0) : 0;
  }
  return results;
}

Values expected_results(Op op, Type type, const Case& test, bool is_divergent) {
  const Values& a = test.inputs[0];
  Values all = Values::zeros(a.type, a.size());
  for (u32 first = 0; first < a.size();) {
    const u32 count = std::min(subgroup_size, test.workgroup - first % test.workgroup);
    Lanes lanes;
    Results sources{};
    for (u32 lane = 0; lane < count; ++lane) {
      const u64 key = bits_or_zero(test.inputs[1], first + lane);
      const u64 value = bits_or_zero(a, first + lane);
      if (is_divergent && key % 4 == 0) continue;
      lanes[lane] =
          type == Type::Bool ? static_cast<u64>((value % 16 == 0) != (op == Op::SubgroupAnd)) : value;
      sources[lane] = key / 4 % 35;
    }
    const Results results = results_of(op, type, lanes, sources);
    for (u32 lane = 0; lane < count && first + lane < a.size(); ++lane) {
      if (lanes[lane]) all.set_bits(first + lane, canonical(a.type, results[lane]));
    }
    first += count;
  }
  return all;
}

Spec subgroup_spec(const OpInfo& op, Type type) {
  // Rare truths, and for `subgroup_and` rare falsehoods, leave both results possible.
  const char* test_text = op.op == Op::SubgroupAnd ? " & 15 != 0" : " & 15 == 0";
  const std::string source =
      fmt::format(R"(
    kernel op(a: in {0}[], keys: in u32[], all: out {0}[len(a)], some: out {0}[len(a)]) {{
      let x = a[gid.x]{1};
      let key = keys[gid.x];
      all[gid.x] = {0}({2}(x{3}));
      if key & 3 != 0 {{ some[gid.x] = {0}({2}(x{3})); }}
    }})",
                  type == Type::Bool ? "u32" : name_of(type), type == Type::Bool ? test_text : "",
                  op.spelling, op.op == Op::Shuffle ? ", key / 4 % 35" : "");
  return kernel_spec(spec_id(op.op, type), source, [op = op.op, type](const Case& test) {
    return ValueList{expected_results(op, type, test, false), expected_results(op, type, test, true)};
  });
}

Spec subgroup_barrier_spec() {
  return kernel_spec(spec_id(Op::SubgroupBarrier), R"(
    kernel op(a: in u32[], r: out u32[len(a)]) {
      shared slots: u32[256];
      slots[lid.x] = a[gid.x];
      subgroup_barrier();
      r[gid.x] = slots[lid.x ^ 5];
    })",
                     [](const Case& test) {
                       return ValueList{tabulate(Type::U32, test.inputs[0].size(), [&](u32 i) {
                         const u32 own = i % test.workgroup;
                         return (own ^ 5) < test.workgroup ? bits_or_zero(test.inputs[0], i - own + (own ^ 5))
                                                           : 0;
                       })};
                     });
}

}  // namespace

std::vector<Spec> subgroup_specs() {
  std::vector<Spec> specs = {subgroup_barrier_spec()};
  for (const OpInfo& op : op_table()) {
    for (const Type type : value_types) {
      if (op.group == OpGroup::Subgroup && op.types.contains(type)) specs.push_back(subgroup_spec(op, type));
    }
  }
  return specs;
}

}  // namespace lockstep::conform
