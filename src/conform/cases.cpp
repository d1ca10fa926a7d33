#include "conform/cases.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "conform/codes.h"
#include "conform/samples.h"
#include "conform/spec_rules.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

using Shape = Operand::Shape;

struct Amounts {
  u32 edge_combinations;  ///< With more than this, a sample.
  u32 exhaustive;
  u32 random;
  u32 all_constant;
  u32 one_constant;
  u32 random_arrays;
};

Amounts amounts_of(const Options& options) {
  if (options.level == Options::Level::Full) return {120'000, 4096, 28'000, 12, 4, 24};
  return {2500, 256, 400, 3, 1, 4};
}

constexpr std::array<u8, 6> pattern_bytes = {0x00, 0xFF, 0x55, 0xAA, 0x80, 0x7F};
/// One more than a subgroup, so that a run has full and partial vectors.
constexpr u32 cases_with_one_constant = 33;

u64 repeated(u8 byte, Type type) { return (byte * u64{0x0101010101010101}) & all_ones(type); }

/// Every combination of `domains`, or `most` random ones if there are more.
void append_product(Columns& columns, const std::vector<std::vector<u64>>& domains, u32 most,
                    Random& random) {
  u64 total = 1;
  for (const auto& domain : domains)
    total = std::min<u64>(total * std::max<std::size_t>(domain.size(), 1), u64{most} + 1);
  for (u32 i = 0; i < std::min<u64>(total, most); ++i) {
    u64 rest = i;
    columns.append([&](std::size_t input) {
      const std::vector<u64>& domain = domains[input];
      if (total > most) return random.pick(domain);
      const u64 value = domain[rest % domain.size()];
      rest /= domain.size();
      return value;
    });
  }
}

/// As many small values of each scalar input as keep their combinations within `most`.
std::vector<std::vector<u64>> small_domains(const std::vector<Operand>& operands, u32 most) {
  std::vector<std::vector<u64>> domains(operands.size());
  for (u32 index = 0; index < most; ++index) {
    const auto grows = [&](const Operand& o) {
      return o.shape == Shape::Scalar && index <= all_ones(o.type);
    };
    u64 total = 1;
    for (std::size_t i = 0; i < operands.size() && total <= most; ++i) {
      total *= std::max<std::size_t>(domains[i].size() + (grows(operands[i]) ? 1 : 0), 1);
    }
    if (total > most && index > 0) break;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (grows(operands[i])) domains[i].push_back(small_value(operands[i].type, index));
    }
  }
  return domains;
}

std::vector<Case> own_cases(const Spec& spec, u32 count, const Options& options) {
  std::vector<Case> cases = spec.generator(Random(options.seed, spec.id).next(), count);
  if (cases.empty()) {
    throw Error(codes::bad_case, fmt::format("the generator of {} gave no cases", in_quotes(spec.id)),
                "give at least one.");
  }
  for (const Case& test : cases) check_case(spec.id, spec.signature.inputs, test);
  return cases;
}

}  // namespace

Columns::Columns(std::vector<Operand> operands) : operands_(std::move(operands)) {
  for (const Operand& operand : operands_) columns_.push_back({operand.type, {}});
}

void Columns::append(const std::function<u64(std::size_t input)>& bits) {
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (operands_[i].shape != Shape::Scalar) continue;
    columns_[i].bytes.resize(columns_[i].bytes.size() + size_of(columns_[i].type));
    columns_[i].set_bits(size_, bits(i));
  }
  ++size_;
  ++runs_.back().count;
}

void Columns::append(const Case& test) {
  start_label(test.label);
  append([&](std::size_t input) { return test.inputs[input].bits(); });
}

const Columns::Run& Columns::run_of(u32 index) const {
  return *std::find_if(runs_.begin(), runs_.end(),
                       [&](const Run& run) { return index < run.first + run.count; });
}

void Columns::read(u32 index, Case& test) const {
  if (test.inputs.empty()) {
    for (const Operand& operand : operands_) {
      test.inputs.push_back(operand.shape == Shape::Table ? operand.table : Values::zeros(operand.type, 1));
    }
  }
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (operands_[i].shape == Shape::Scalar) test.inputs[i].set_bits(0, columns_[i].bits(index));
  }
}

std::string Columns::label(u32 index) const {
  const auto next =
      std::partition_point(labels_.begin(), labels_.end(), [&](const auto& l) { return l.first <= index; });
  const auto& [first, text] = *(next - 1);
  const bool is_alone = (next == labels_.end() ? size_ : next->first) == first + 1;
  return is_alone && !text.ends_with('/') ? text : text + std::to_string(index - first);
}

Case Columns::at(u32 index) const {
  Case test{label(index), {}};
  read(index, test);
  return test;
}

Columns Columns::slice(u32 first, u32 count) const {
  Columns part(operands_);
  for (u32 index = first; index < first + count; ++index) {
    const Run& run = run_of(index);
    if (index == first || index == run.first) part.start_run(run.constant_inputs);
    part.start_label(label(index));
    part.append([&](std::size_t input) { return columns_[input].bits(index); });
  }
  return part;
}

Columns repeated_case(const std::vector<Operand>& operands, const Case& test, u32 constant_inputs,
                      u32 copies) {
  Columns columns(operands);
  columns.start_run(constant_inputs);
  for (u32 i = 0; i < copies; ++i) columns.append(test);
  return columns;
}

Columns buffer_cases(std::string_view id, const std::vector<Operand>& operands, const Options& options) {
  const Amounts amounts = amounts_of(options);
  Random random(options.seed, id);
  Columns columns(operands);
  columns.start_run(0);

  std::vector<std::vector<u64>> edges(operands.size());
  std::vector<std::vector<u64>> patterns(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].shape != Shape::Scalar) continue;
    edges[i] = edge_values(operands[i].type);
    for (const u8 byte : pattern_bytes) patterns[i].push_back(repeated(byte, operands[i].type));
  }
  columns.start_label("edge/");
  append_product(columns, edges, amounts.edge_combinations, random);
  columns.start_label("exhaustive/");
  append_product(columns, small_domains(operands, amounts.exhaustive), amounts.exhaustive, random);
  columns.start_label("pattern/");
  append_product(columns, patterns, 216, random);

  // The length of the launch then varies with the spec, across workgroup and vector boundaries.
  columns.start_label("random/");
  for (u32 count = amounts.random + random.below(256); count > 0; --count) {
    columns.append([&](std::size_t input) { return any_value(operands[input].type, random); });
  }
  return columns;
}

Columns buffer_cases(const Spec& spec, const Options& options) {
  if (!spec.generator) return buffer_cases(spec.id, spec.signature.inputs, options);
  Columns columns(spec.signature.inputs);
  columns.start_run(0);
  for (const Case& test : own_cases(spec, amounts_of(options).random, options)) columns.append(test);
  return columns;
}

Columns constant_cases(const Spec& spec, const Columns& all, u32 workgroup, u32 most_runs,
                       const Options& options) {
  const Amounts amounts = amounts_of(options);
  Random random(options.seed + workgroup, spec.id + "/constants");
  std::vector<u32> scalars;
  u32 every_scalar = 0;
  for (u32 i = 0; i < all.operands().size(); ++i) {
    if (all.operands()[i].shape != Shape::Scalar) continue;
    scalars.push_back(i);
    every_scalar |= 1U << i;
  }
  // The built-in generators put the edges first.
  u64 edges = 1;
  for (const u32 input : scalars)
    edges = std::min<u64>(edges * edge_values(all.operands()[input].type).size(), all.size());
  const auto some_case = [&] {
    return random.below(random.percent(75) && !spec.generator ? edges : all.size());
  };

  Columns columns(all.operands());
  std::set<u32> taken;
  for (u32 i = 0; i < std::min(amounts.all_constant, most_runs - most_runs / 4); ++i) {
    const u32 index = some_case();
    if (!taken.insert(index).second) continue;
    columns.start_run(every_scalar);
    columns.start_label(all.label(index));
    columns.append([&](std::size_t input) { return all.column(input).bits(index); });
  }

  // A spec's own generator may keep to combinations that mixing cases would break.
  for (u32 i = 0; i < std::min(amounts.one_constant, most_runs / 4) && scalars.size() > 1 && !spec.generator;
       ++i) {
    const u32 fixed = random.percent(50) ? scalars.back() : random.pick(scalars);
    const u64 constant = all.column(fixed).bits(some_case());
    columns.start_run(1U << fixed);
    columns.start_label(fmt::format("one-constant/{}.", i));
    for (u32 count = 0; count < cases_with_one_constant; ++count) {
      const u32 index = some_case();
      columns.append(
          [&](std::size_t input) { return input == fixed ? constant : all.column(input).bits(index); });
    }
  }
  return columns;
}

std::vector<Case> kernel_cases(const Spec& spec, const Options& options) {
  const Amounts amounts = amounts_of(options);
  if (spec.generator) return own_cases(spec, 8 * amounts.random_arrays, options);

  const std::vector<Operand>& operands = spec.signature.inputs;
  Random random(options.seed, spec.id);
  u32 shortest = 0;
  for (const Operand& operand : operands) shortest = std::max(shortest, operand.min_length);
  std::vector<Case> cases;
  const auto add = [&](std::string label, u32 length, const std::function<u64(Type)>& element) {
    Case& test = cases.emplace_back(Case{std::move(label), {}});
    for (const Operand& operand : operands) {
      if (operand.shape == Shape::Table) {
        test.inputs.push_back(operand.table);
        continue;
      }
      Values& values = test.inputs.emplace_back(
          Values::zeros(operand.type, operand.shape == Shape::Scalar ? 1 : std::max(length, shortest)));
      for (std::size_t i = 0; i < values.size(); ++i) values.set_bits(i, element(operand.type));
    }
  };
  const auto any = [&](Type type) { return any_value(type, random); };
  const auto ordinary = [&](Type type) { return ordinary_value(type, random); };

  std::set<u32> lengths = {0, 1, 3, 4, 5, 15, 16, 17, 1001, shortest};
  for (const u32 size : spec.workgroups) lengths.insert({size - 1, size, size + 1});
  for (const u32 length : lengths) {
    if (length >= shortest) add(fmt::format("length/{}", length), length, ordinary);
  }
  for (const u8 byte : pattern_bytes) {
    add(fmt::format("pattern/{:02x}", byte), 37, [&](Type type) { return repeated(byte, type); });
  }
  add("edge/mixed", 300, [&](Type type) { return random.pick(edge_values(type)); });
  u32 counter = 0;
  add("exhaustive/small", 256, [&](Type type) { return small_value(type, counter++ % 256); });
  for (u32 i = 0; i < amounts.random_arrays; ++i) {
    const u32 length = random.below(i % 8 == 7 ? 5000 : 400);
    add(fmt::format("random/{}", i), length, any);
  }
  return cases;
}

}  // namespace lockstep::conform
