// Runs a spec that is a whole kernel, or an algorithm: one launch or call for each case.
#include <fmt/core.h>
#include <lockstep/text.h>

#include "conform/cases.h"
#include "conform/checks/checks.h"
#include "conform/expected.h"
#include "conform/launch.h"
#include "conform/spec_rules.h"
#include "ir/program_data.h"
#include "support/host_memory.h"

namespace lockstep::conform {
namespace {

Program with_workgroup(const Program& program, u32 size) {
  ProgramData data = program.data();
  if (data.workgroup_invocations() != size) data.workgroup = {size};
  return Program(std::move(data));
}

/// Every other case is misaligned, starting with the first if `starts_misaligned`.
void check_cases(const Context& context, const Spec& spec, std::vector<Case>& cases, u32 workgroup,
                 bool starts_misaligned, Tally& tally) {
  for (Case& test : cases) test.workgroup = workgroup;
  std::vector<Outcome> expected(cases.size());
  const auto fault = call_reference(
      spec.reference, cases.size(), context.options.reference_budget,
      [&](u32 index, Case& test) { test = cases[index]; },
      [&](u32 index, Outcome& outcome) { expected[index] = std::move(outcome); });
  if (fault) {
    tally.findings.push_back({failure_of(spec.id, spec.version, cases[fault->index], fault->message)});
    return;
  }

  std::optional<Kernel> kernel;
  for (u32 index = 0; index < cases.size(); ++index) {
    const Case& test = cases[index];
    const bool misaligned = !spec.runner && (index % 2 == 0) == starts_misaligned;
    const Outcome actual = outcome_of([&] {
      if (spec.runner) return spec.runner(context.device, test);
      if (!kernel) kernel = context.device.load(with_workgroup(*spec.program, workgroup));
      return launch(*kernel, test.inputs, misaligned);
    });
    if (actual.kind == Outcome::Kind::Refused) {
      tally.refused.push_back({spec.id, actual.text});
      return;
    }
    tally.witness(fmt::format("{} {} {}", spec.id, index, workgroup), actual.outputs, actual.text);
    if (actual != expected[index]) {
      Failure failure = failure_of(spec.id, spec.version, test,
                                   describe_difference(context.device, expected[index], actual));
      failure.expected = expected[index].outputs;
      failure.actual = actual.outputs;
      failure.misaligned = misaligned;
      if (spec.program) failure.program = print(with_workgroup(*spec.program, workgroup));
      tally.findings.push_back({std::move(failure)});
      return;
    }
    ++tally.cases;
  }
}

}  // namespace

void check_kernel(const Context& context, const Spec& spec, Tally& tally) {
  std::vector<Case> cases;
  try {
    cases = kernel_cases(spec, context.options);
  } catch (const std::exception& error) {
    tally.findings.push_back({generator_failure(spec, error)});
  }
  for (std::size_t i = 0; i < spec.workgroups.size() && !tally.has_fault(spec.id); ++i) {
    check_cases(context, spec, cases, spec.workgroups[i], i % 2 == 1, tally);
  }
}

void recheck_kernel(const Context& context, const Spec& spec, const Failure& saved, Tally& tally) {
  std::vector cases{saved_case(saved, spec.signature.inputs)};
  check_cases(context, spec, cases, saved.workgroup, saved.misaligned, tally);
}

Case saved_case(const Failure& saved, std::span<const Operand> operands) {
  Case test{saved.generator + "/" + saved.label, saved.inputs, saved.workgroup};
  check_case(saved.op, operands, test);
  return test;
}

Failure generator_failure(const Spec& spec, const std::exception& error) {
  if (is_host_exhausted(error)) throw std::bad_alloc();
  const auto* ours = dynamic_cast<const Error*>(&error);
  return {
      .op = spec.id,
      .version = spec.version,
      .generator = "own",
      .message = fmt::format("the generator failed: {}", ours != nullptr ? ours->message() : error.what())};
}

}  // namespace lockstep::conform
