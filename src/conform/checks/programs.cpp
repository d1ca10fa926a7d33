// Holds whole programs on the device against the interpreter, and shrinks those that differ.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cstdio>

#include "conform/checks/checks.h"
#include "conform/checks/variants.h"
#include "conform/codes.h"
#include "conform/launch.h"
#include "conform/programs/generate.h"
#include "conform/programs/promise.h"
#include "conform/programs/shrink.h"
#include "conform/regressions.h"
#include "conform/spec_rules.h"
#include "ir/program_data.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

const Variant& variant_named(std::string_view name) {
  const auto found = std::ranges::find(variants(), name, &Variant::name);
  if (found != variants().end()) return *found;
  throw Error(codes::bad_saved_case, "there is no variant " + in_quotes(name),
              "use the release that saved it.");
}

Outcome run_variant(const Device& device, const Variant& variant, const Trial& trial) {
  return outcome_of(
      [&] { return launch(variant.load(device, trial.program), trial.inputs, trial.misaligned); });
}

/// Puts the trial in the place of whatever case `failure` had.
Failure with_trial(Failure failure, const Trial& trial, const Outcome& expected = {},
                   const Outcome& actual = {}) {
  failure.workgroup = trial.program.data().workgroup_invocations();
  failure.inputs = trial.inputs;
  failure.expected = expected.outputs;
  failure.actual = actual.outputs;
  failure.constant_inputs = 0;
  failure.copies = 1;
  failure.misaligned = trial.misaligned;
  failure.program = print(trial.program);
  return failure;
}

void check_program(const Context& context, Failure identity, const Trial& trial,
                   std::span<const Variant> ways, Tally& tally) {
  const Outcome expected = run_trial(context.interpreter, trial);
  if (!expected.is_answer()) {
    identity.message = describe_difference(context.interpreter, {}, expected);
    tally.findings.push_back({with_trial(std::move(identity), trial)});
    return;
  }
  for (const Variant& variant : ways) {
    if (!variant.applies(trial.program)) continue;
    const Outcome actual = run_variant(context.device, variant, trial);
    if (actual.kind == Outcome::Kind::Refused) {
      tally.refused.push_back({identity.op, actual.text});
      return;
    }
    tally.witness(fmt::format("{} {}", identity.op, variant.name), actual.outputs,
                  actual.text + actual.printed);
    if (actual == expected) continue;
    identity.variant = variant.name;
    identity.message = describe_difference(context.device, expected, actual);
    tally.findings.push_back({with_trial(std::move(identity), trial, expected, actual), trial});
    return;
  }
  ++tally.programs;
}

}  // namespace

void check_random_program(const Context& context, u32 number, Tally& tally) {
  const Trial trial = random_program(context.options.seed, number);
  const Failure identity{.op = fmt::format("program.{}", number),
                         .version = suite_version,
                         .generator = "program",
                         .label = fmt::format("{}.{}", context.options.seed, number),
                         .variant = std::string(variants()[0].name)};
  Failure running;
  if (!context.options.running_folder.empty()) {
    running = with_trial(identity, trial);
    save_failure(context.options.running_folder, running, tally.warnings);
  }
  check_program(context, identity, trial, variants(), tally);
  if (!running.path.empty()) std::remove(running.path.c_str());
}

void recheck_program(const Context& context, const Failure& saved, Tally& tally) {
  const Trial trial{parse(saved.program, {.file_name = saved.path}), saved.inputs, saved.misaligned};
  validate(trial.program);
  saved_case(saved, signature_of(trial.program).inputs);
  const Variant& variant = variant_named(saved.variant);
  check_program(context, saved, trial, {variant.applies(trial.program) ? &variant : variants().data(), 1},
                tally);
}

void add_program_finding(const Context& context, Failure failure, const Trial& trial, const Outcome& actual,
                         Tally& tally) {
  failure.variant = variants()[0].name;
  failure.message += "; the case passes in a kernel of its own";
  tally.findings.push_back(
      {with_trial(std::move(failure), trial, run_trial(context.interpreter, trial), actual), trial});
}

void shrink_finding(const Context& context, Finding& finding) {
  const Device interpreter = open_device("reference", {.threads = 1, .step_budget = shrinking_step_budget});
  const Variant& variant = variant_named(finding.failure.variant);
  const bool is_error = !run_variant(context.device, variant, *finding.trial).is_answer();
  Failure smallest = finding.failure;
  const auto deadline = std::chrono::steady_clock::now() + context.options.shrinking_budget;
  const Trial shrunk = shrink(*finding.trial, [&](const Trial& trial) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    const Outcome expected = run_trial(interpreter, trial);
    if (!expected.is_answer() || !variant.applies(trial.program)) return false;
    const Outcome actual = run_variant(context.device, variant, trial);
    if (actual == expected || actual.kind == Outcome::Kind::Refused || actual.is_answer() == is_error)
      return false;
    if (!keeps_promise(interpreter, trial, expected)) return false;
    smallest = with_trial(std::move(smallest), trial, expected, actual);
    smallest.message = describe_difference(context.device, expected, actual);
    return true;
  });
  // After some errors a device fails whatever it is given, which says nothing of the cause.
  if (!is_error || shrunk.program.row_count() > 0) finding.failure = std::move(smallest);
}

}  // namespace lockstep::conform
