// Runs elementwise specs in shared kernels, and narrows whatever goes wrong down to one case.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <set>
#include <utility>

#include "conform/batch.h"
#include "conform/checks/checks.h"
#include "conform/codes.h"
#include "conform/expected.h"
#include "conform/launch.h"
#include "conform/laws.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

/// Cases of a spec, or of one of its laws.
struct Subject {
  const Spec* owner;
  std::shared_ptr<const Spec> law;  ///< Its two outputs must be equal.
  std::string law_name;
  Columns cases;
  ValueList expected;  ///< Empty for a law.

  const Spec& spec() const { return law ? *law : *owner; }
};

using Subjects = std::span<const Subject* const>;

Trial batch_of(Subjects subjects, u32 workgroup) {
  std::vector<BatchPart> parts;
  for (const Subject* subject : subjects) parts.push_back({&subject->spec(), &subject->cases});
  return make_batch(parts, workgroup);
}

/// Where a subject's results go wrong, with the right and the wrong outputs of that case.
struct Difference {
  u32 index;
  Outcome expected;
  Outcome actual;
};

std::optional<Difference> compare(const Subject& subject, std::span<const Values> outputs) {
  const std::span<const Values> expected = subject.law ? outputs.last(1) : subject.expected;
  const std::span<const Values> actual = subject.law ? outputs.first(1) : outputs;
  u32 index = subject.cases.size();
  for (std::size_t i = 0; i < actual.size(); ++i)
    index = std::min(index, first_difference(expected[i], actual[i]).value_or(index));
  if (index == subject.cases.size()) return std::nullopt;
  return Difference{
      index, {.outputs = elements_at(expected, index)}, {.outputs = elements_at(actual, index)}};
}

class Checker {
 public:
  Checker(const Context& context, Tally& tally) : context_(context), tally_(tally) {}

  /// Asks the reference for the answers. Gives nothing if that fails.
  std::optional<Subject> subject_of(const Spec& spec, Columns cases) {
    Subject subject{.owner = &spec, .cases = std::move(cases)};
    const auto fault = expect_columns(spec.reference, spec.signature.outputs, subject.cases,
                                      context_.options.reference_budget, subject.expected);
    if (!fault) return subject;
    tally_.findings.push_back({failure_at(subject, fault->index, spec.workgroups[0], fault->message)});
    return std::nullopt;
  }

  /// Runs the subjects in as few kernels as hold them. `source` tells these results from others in the
  /// digest.
  void check(const std::vector<const Subject*>& subjects, u32 workgroup, std::string_view source) {
    workgroup_ = workgroup;
    source_ = source;
    std::vector<const Subject*> batch;
    BatchSize size;
    for (const Subject* subject : subjects) {
      size.add(subject->spec(), subject->cases.runs().size());
      if (!size.fits()) {
        check_batch(std::exchange(batch, {}));
        size = {};
        size.add(subject->spec(), subject->cases.runs().size());
      }
      if (!tally_.has_fault(subject->owner->id)) batch.push_back(subject);
    }
    check_batch(batch);
  }

 private:
  static Failure failure_at(const Subject& subject, u32 index, u32 workgroup, std::string message) {
    Case test = subject.cases.at(index);
    test.workgroup = workgroup;
    if (subject.law)
      message = fmt::format("the law {} does not hold: {}", in_quotes(subject.law_name), message);
    Failure failure = failure_of(subject.owner->id, subject.owner->version, test, std::move(message));
    failure.constant_inputs = subject.cases.run_of(index).constant_inputs;
    failure.misaligned = is_misaligned_batch(workgroup);
    failure.law = subject.law_name;
    failure.program = print(*subject.spec().program);
    return failure;
  }

  Outcome run_alone(const Subject& subject) const {
    return run_trial(context_.device, batch_of(std::array{&subject}, workgroup_));
  }

  void check_batch(Subjects subjects) {
    if (subjects.empty()) return;
    const Trial trial = batch_of(subjects, workgroup_);
    const Outcome outcome = run_trial(context_.device, trial);
    if (outcome.is_done()) return check_outputs(subjects, trial, outcome);

    const bool is_refused = outcome.kind == Outcome::Kind::Refused;
    const std::size_t faults = tally_.fault_count();
    if (subjects.size() > 1) {
      check_batch(subjects.first(subjects.size() / 2));
      check_batch(subjects.subspan(subjects.size() / 2));
    } else if (is_refused) {
      tally_.refused.push_back({subjects[0]->owner->id, outcome.text});
    } else {
      narrow_error(*subjects[0], outcome);
    }
    if (is_refused || tally_.fault_count() > faults) return;
    const std::string message = describe_difference(context_.device, {}, outcome);
    add_program_finding(context_, failure_at(*subjects[0], 0, workgroup_, message), trial, outcome, tally_);
  }

  /// Halves the cases for as long as one half alone brings an error. Reports nothing if it takes several.
  void narrow_error(Subject subject, Outcome outcome) {
    while (subject.cases.size() > 1) {
      const Columns all = subject.cases;
      const u32 half = all.size() / 2;
      subject.cases = all.slice(0, half);
      outcome = run_alone(subject);
      if (!outcome.is_done()) continue;
      subject.cases = all.slice(half, all.size() - half);
      outcome = run_alone(subject);
      if (outcome.is_done()) return;
    }
    tally_.findings.push_back(
        {failure_at(subject, 0, workgroup_, describe_difference(context_.device, {}, outcome))});
  }

  void check_outputs(Subjects subjects, const Trial& trial, const Outcome& outcome) {
    std::span<const Values> rest = outcome.outputs;
    for (const Subject* subject : subjects) {
      const std::span<const Values> outputs = rest.first(subject->spec().signature.outputs.size());
      rest = rest.subspan(outputs.size());
      tally_.witness(fmt::format("{} {} {}", subject->spec().id, source_, workgroup_), outputs);
      const std::optional<Difference> difference = compare(*subject, outputs);
      if (!difference) tally_.cases += subject->cases.size();
      if (!difference || tally_.has_fault(subject->owner->id)) continue;

      Failure failure =
          failure_at(*subject, difference->index, workgroup_,
                     describe_difference(context_.device, difference->expected, difference->actual));
      failure.expected = difference->expected.outputs;
      failure.actual = difference->actual.outputs;
      failure.copies = copies_that_fail(*subject, *difference);
      if (failure.copies > 0) {
        tally_.findings.push_back({std::move(failure)});
      } else {
        add_program_finding(context_, std::move(failure), trial, outcome, tally_);
      }
    }
  }

  /// How many copies of the case fail with no other case beside them, or 0 if it needs the others.
  u32 copies_that_fail(const Subject& subject, const Difference& difference) const {
    const Columns::Run run = subject.cases.run_of(difference.index);
    const Case test = subject.cases.at(difference.index);
    for (const u32 copies : std::set{1U, difference.index - run.first + 1, run.count}) {
      Subject alone{subject.owner,
                    subject.law,
                    {},
                    repeated_case(subject.cases.operands(), test, run.constant_inputs, copies)};
      for (const Values& answer : difference.expected.outputs) {
        Values& column = alone.expected.emplace_back(Values::zeros(answer.type, copies));
        for (u32 i = 0; i < copies; ++i) column.set_bits(i, answer.bits());
      }
      const Outcome outcome = run_alone(alone);
      if (!outcome.is_done() || compare(alone, outcome.outputs)) return copies;
    }
    return 0;
  }

  const Context& context_;
  Tally& tally_;
  u32 workgroup_ = 1;
  std::string_view source_;
};

Subject law_subject(const Context& context, const Spec& spec, const Law& law) {
  const auto equation = std::make_shared<const Spec>(law_spec(context.suite, spec, law));
  return {&spec, equation, law_name(law), Columns(equation->signature.inputs)};
}

std::vector<const Subject*> addresses_of(const std::vector<Subject>& subjects) {
  std::vector<const Subject*> addresses;
  addresses.reserve(subjects.size());
  for (const Subject& subject : subjects) addresses.push_back(&subject);
  return addresses;
}

}  // namespace

void check_elementwise(const Context& context, std::span<const Spec* const> specs, Tally& tally) {
  Checker checker(context, tally);
  std::vector<Subject> from_buffers;
  std::set<u32> workgroups;
  for (const Spec* spec : specs) {
    workgroups.insert(spec->workgroups.begin(), spec->workgroups.end());
    try {
      auto subject = checker.subject_of(*spec, buffer_cases(*spec, context.options));
      if (subject) from_buffers.push_back(std::move(*subject));
    } catch (const std::exception& error) {
      tally.findings.push_back({generator_failure(*spec, error)});
    }
  }

  for (const u32 workgroup : workgroups) {
    std::vector<const Subject*> swept = addresses_of(from_buffers);
    std::erase_if(swept,
                  [&](const Subject* s) { return std::ranges::count(s->owner->workgroups, workgroup) == 0; });
    checker.check(swept, workgroup, "buffers");

    std::vector<Subject> from_constants;
    for (const Subject* all : swept) {
      const Spec& spec = *all->owner;
      if (tally.has_fault(spec.id)) continue;
      auto subject = checker.subject_of(
          spec, constant_cases(spec, all->cases, workgroup, most_runs(spec), context.options));
      if (subject) from_constants.push_back(std::move(*subject));
    }
    checker.check(addresses_of(from_constants), workgroup, "constants");
  }

  // A law has up to three unknowns, and would take the full level's time from the specs' own cases.
  const Options for_laws{.seed = context.options.seed};
  std::vector<Subject> laws;
  for (const Spec* spec : specs) {
    for (const Law& law : spec->laws) {
      Subject& subject = laws.emplace_back(law_subject(context, *spec, law));
      subject.cases = buffer_cases(*subject.law, for_laws);
    }
  }
  checker.check(addresses_of(laws), 256, "laws");
}

void recheck_elementwise(const Context& context, const Spec& spec, const Failure& saved, Tally& tally) {
  Checker checker(context, tally);
  const auto cases_of = [&](const Spec& checked) {
    const std::vector<Operand>& operands = checked.signature.inputs;
    return repeated_case(operands, saved_case(saved, operands), saved.constant_inputs, saved.copies);
  };
  std::optional<Subject> subject;
  if (saved.law.empty()) {
    subject = checker.subject_of(spec, cases_of(spec));
  } else {
    const auto law = std::ranges::find(spec.laws, saved.law, law_name);
    if (law == spec.laws.end()) {
      throw Error(codes::bad_saved_case,
                  fmt::format("{} has no law {}", in_quotes(spec.id), in_quotes(saved.law)),
                  "delete the file.");
    }
    subject = law_subject(context, spec, *law);
    subject->cases = cases_of(*subject->law);
  }
  if (subject) checker.check({&*subject}, saved.workgroup, "saved");
}

}  // namespace lockstep::conform
