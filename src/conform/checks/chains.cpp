// Runs specs in a row, a launch for each step. The device and the reference each feed on their own results.
#include <fmt/core.h>
#include <lockstep/text.h>

#include "conform/batch.h"
#include "conform/checks/checks.h"
#include "conform/codes.h"
#include "conform/expected.h"
#include "conform/launch.h"
#include "conform/random.h"
#include "conform/spec_rules.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

/// The cases of one step: the previous results, if there are any, and then the chain's inputs from
/// `first_input`.
Columns step_cases(const Spec& step, const ValueList& previous, const Columns& all, std::size_t first_input) {
  Columns cases(step.signature.inputs);
  cases.start_run(0);
  for (u32 index = 0; index < all.size(); ++index) {
    cases.append([&](std::size_t input) -> u64 {
      if (input >= previous.size()) return all.column(first_input + input - previous.size()).bits(index);
      const u64 bits = previous[0].bits(index);
      return step.signature.inputs[0].type == Type::Bool ? u64{bits != 0} : bits;
    });
  }
  return cases;
}

/// The versions of steps are only ever raised, so their sum changes when any of them does.
u32 chain_version(const Suite& suite, const Chain& chain) {
  u32 version = 1;
  for (const std::string& step : chain.steps) version += suite.find(step)->version - 1;
  return version;
}

class ChainChecker {
 public:
  ChainChecker(const Context& context, const Chain& chain, const Columns& cases, u32 workgroup, Tally& tally)
      : context_(context), chain_(chain), cases_(cases), workgroup_(workgroup), tally_(tally) {}

  void check() {
    for (std::size_t i = 0; i < chain_.steps.size(); ++i) {
      step_ = context_.suite.find(chain_.steps[i]);
      place_ = fmt::format("step {} of {}, {}", i + 1, in_quotes(chain_.id), in_quotes(step_->id));
      if (!take_step()) return;
    }
    place_ = "the whole of " + in_quotes(chain_.id);
    if (chain_.reference && expect(chain_.reference, cases_)) compare();
  }

 private:
  Failure& fail(u32 index, const std::string& message) {
    Case test = cases_.at(index);
    test.workgroup = workgroup_;
    Failure failure =
        failure_of(chain_.id, chain_version(context_.suite, chain_), test, place_ + ": " + message);
    failure.copies = cases_.size();
    failure.program = print(*step_->program);
    return tally_.findings.emplace_back(Finding{std::move(failure)}).failure;
  }

  bool expect(const Reference& reference, const Columns& cases) {
    const auto fault = expect_columns(reference, step_->signature.outputs, cases,
                                      context_.options.reference_budget, expected_);
    if (fault) fail(fault->index, fault->message);
    return !fault;
  }

  bool compare() {
    const std::optional<u32> index = first_difference(expected_[0], actual_[0]);
    if (!index) {
      tally_.cases += cases_.size();
      return true;
    }
    const Outcome expected{.outputs = elements_at(expected_, *index)};
    const Outcome actual{.outputs = elements_at(actual_, *index)};
    Failure& failure = fail(*index, describe_difference(context_.device, expected, actual));
    failure.expected = expected.outputs;
    failure.actual = actual.outputs;
    return false;
  }

  bool take_step() {
    const Columns for_device = step_cases(*step_, actual_, cases_, next_input_);
    const Columns for_reference = step_cases(*step_, expected_, cases_, next_input_);
    next_input_ += step_->signature.inputs.size() - actual_.size();
    if (!expect(step_->reference, for_reference)) return false;

    Outcome outcome =
        run_trial(context_.device, make_batch(std::array{BatchPart{step_, &for_device}}, workgroup_));
    if (outcome.kind == Outcome::Kind::Refused) {
      tally_.refused.push_back({chain_.id, place_ + ": " + outcome.text});
    } else if (!outcome.is_done()) {
      fail(0, describe_difference(context_.device, {}, outcome));
    }
    if (!outcome.is_done()) return false;
    actual_ = std::move(outcome.outputs);
    tally_.witness(fmt::format("{} {}", place_, workgroup_), actual_);
    return compare();
  }

  const Context& context_;
  const Chain& chain_;
  const Columns& cases_;
  u32 workgroup_;
  Tally& tally_;

  const Spec* step_ = nullptr;
  std::string place_;
  std::size_t next_input_ = 0;
  ValueList expected_;
  ValueList actual_;
};

}  // namespace

std::vector<Operand> chain_inputs(const Suite& suite, const Chain& chain) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(codes::bad_spec, fmt::format("the chain {} {}", in_quotes(chain.id), problem),
                "list elementwise specs with one output, each of which takes the previous result as its "
                "first input.");
  };
  if (chain.steps.empty()) refuse("has no steps");
  std::vector<Operand> inputs;
  std::optional<Type> previous;
  for (const std::string& id : chain.steps) {
    const Spec* step = suite.find(id);
    if (step == nullptr || !step->is_elementwise || step->signature.outputs.size() != 1) {
      refuse(fmt::format("has the step {}, which is no elementwise spec with one output", in_quotes(id)));
    }
    const std::vector<Operand>& own = step->signature.inputs;
    if (previous &&
        (own.empty() || own[0].shape != Operand::Shape::Scalar || !can_feed(*previous, own[0].type))) {
      refuse(
          fmt::format("gives a {} to {}, which does not take one first", name_of(*previous), in_quotes(id)));
    }
    inputs.insert(inputs.end(), own.begin() + (previous ? 1 : 0), own.end());
    previous = step->signature.outputs[0];
  }
  return inputs;
}

void check_chain(const Context& context, const Chain& chain, Tally& tally) {
  // The steps have had the whole sweep of workgroups and the level's cases, each by itself.
  const Columns cases =
      buffer_cases(chain.id, chain_inputs(context.suite, chain), {.seed = context.options.seed});
  const u32 workgroup =
      Random(context.options.seed, chain.id).pick(context.suite.find(chain.steps[0])->workgroups);
  ChainChecker(context, chain, cases, workgroup, tally).check();
}

void recheck_chain(const Context& context, const Chain& chain, const Failure& saved, Tally& tally) {
  require_version(saved, chain_version(context.suite, chain));
  const std::vector<Operand> inputs = chain_inputs(context.suite, chain);
  const Columns cases = repeated_case(inputs, saved_case(saved, inputs), 0, saved.copies);
  ChainChecker(context, chain, cases, saved.workgroup, tally).check();
}

}  // namespace lockstep::conform
