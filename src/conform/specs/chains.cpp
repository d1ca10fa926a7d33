// The chains of the standard suite.
#include "conform/random.h"
#include "conform/spec_rules.h"
#include "conform/specs/builtin.h"

namespace lockstep::conform {
namespace {

constexpr u32 mixed_chain_count = 12;
constexpr u32 mixed_chain_steps = 4;

template <class T>
Reference first_input_is_result() {
  return [](const Case& test) { return ValueList{Values::scalar(test.inputs[0].at<T>())}; };
}

}  // namespace

std::vector<Chain> fixed_chains() {
  const Reference multiply_add = [](const Case& test) {
    const ValueList& x = test.inputs;
    return ValueList{Values::scalar(x[0].at<u32>() * x[1].at<u32>() + x[2].at<u32>())};
  };
  return {
      {"chain.not_not", {"bit_not.u32", "bit_not.u32"}, first_input_is_result<u32>()},
      {"chain.through_f64",
       {"convert.i32.f64", "neg.f64", "neg.f64", "convert.f64.i32"},
       first_input_is_result<i32>()},
      {"chain.multiply_add", {"mul.u32", "add.u32"}, multiply_add},
      {"chain.norm", {"mul.f32", "fma.f32", "abs.f32", "sqrt.f32", "bitcast.f32.u32"}, {}},
  };
}

std::vector<Chain> mixed_chains(std::span<const Spec> specs) {
  Random random(0, "chains");
  std::vector<Chain> chains;
  for (u32 number = 0; number < mixed_chain_count; ++number) {
    Chain& chain = chains.emplace_back(Chain{.id = "chain.mixed." + std::to_string(number)});
    const Spec* previous = nullptr;
    while (chain.steps.size() < mixed_chain_steps) {
      const Spec& step = specs[random.below(specs.size())];
      if (previous != nullptr && !can_feed(previous->signature.outputs[0], step.signature.inputs[0].type))
        continue;
      chain.steps.push_back(step.id);
      previous = &step;
    }
  }
  return chains;
}

}  // namespace lockstep::conform
