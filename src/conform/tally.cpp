#include "conform/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "conform/specs/oracle.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

template <class T>
void move_to_end(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

std::string describe_outputs(const ValueList& expected, const ValueList& actual) {
  if (expected.size() != actual.size())
    return fmt::format("gave {} outputs, not {}", actual.size(), expected.size());
  const std::size_t output = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  const Values& wanted = expected.at(output);
  const Values& got = actual[output];
  if (wanted.type != got.type || wanted.bytes.size() != got.bytes.size()) {
    return fmt::format("gave {} bytes of {} for output {}, not {} of {}", got.bytes.size(), name_of(got.type),
                       output, wanted.bytes.size(), name_of(wanted.type));
  }
  const u32 index = *first_difference(wanted, got);
  const bool is_alone = expected.size() == 1 && wanted.size() == 1;
  return fmt::format("gave {}, not {}{}", describe(got, index), describe(wanted, index),
                     is_alone ? "" : fmt::format(", at element {} of output {}", index, output));
}

}  // namespace

void Tally::witness(std::string_view key, std::span<const Values> outputs, std::string_view trap) {
  Digest whole = digest_of({bytes_of(key), bytes_of(trap)});
  for (const Values& values : outputs) whole = digest_of({whole, values.bytes});
  std::array<u64, 2> hash{};
  std::memcpy(hash.data(), whole.data(), sizeof hash);
  digest = {digest[0] ^ hash[0], digest[1] ^ hash[1]};
}

bool Tally::has_fault(std::string_view op) const {
  return std::ranges::any_of(findings, [&](const Finding& finding) { return finding.failure.op == op; }) ||
         std::ranges::any_of(refused, [&](const Refusal& refusal) { return refusal.op == op; });
}

void Tally::merge(Tally other) {
  cases += other.cases;
  programs += other.programs;
  replayed += other.replayed;
  move_to_end(other.passed_ops, passed_ops);
  move_to_end(other.findings, findings);
  move_to_end(other.refused, refused);
  move_to_end(other.warnings, warnings);
  digest = {digest[0] ^ other.digest[0], digest[1] ^ other.digest[1]};
}

Failure failure_of(std::string op, u32 version, const Case& test, std::string message) {
  const std::size_t slash = test.label.find('/');
  const bool has_generator = slash != std::string::npos;
  return {.op = std::move(op),
          .version = version,
          .generator = has_generator ? test.label.substr(0, slash) : "own",
          .label = has_generator ? test.label.substr(slash + 1) : test.label,
          .workgroup = test.workgroup,
          .message = std::move(message),
          .inputs = test.inputs};
}

std::optional<u32> first_difference(const Values& a, const Values& b) {
  if (a.bytes.empty() || std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0)
    return std::nullopt;
  return (std::ranges::mismatch(a.bytes, b.bytes).in1 - a.bytes.begin()) / size_of(a.type);
}

ValueList elements_at(std::span<const Values> columns, u32 index) {
  ValueList elements;
  for (const Values& column : columns)
    elements.emplace_back(Values::zeros(column.type, 1)).set_bits(0, column.bits(index));
  return elements;
}

std::string describe(const Values& values, std::size_t index) {
  const Type type = values.type;
  if (index >= values.size()) return "part of an element";
  const u64 bits = values.bits(index);
  const u64 value = oracle::loaded(type, bits);
  if (type == Type::F64) return fmt::format("{} ({:#x})", std::bit_cast<f64>(bits), bits);
  if (is_float(type)) return fmt::format("{} ({:#x})", std::bit_cast<f32>(static_cast<u32>(value)), bits);
  if (!is_signed(type)) return std::to_string(bits);
  return std::to_string(static_cast<i64>(oracle::convert(value_type(type), Type::I64, value)));
}

std::string describe_difference(const Device& device, const Outcome& expected, const Outcome& actual) {
  const auto ending = [](const Outcome& outcome) {
    return outcome.is_done() ? "results" : "the trap " + in_quotes(outcome.text);
  };
  if (!actual.is_answer()) return fmt::format("{} failed: {}", device.name(), actual.text);
  if (expected.printed != actual.printed) {
    const std::size_t same =
        std::ranges::mismatch(expected.printed, actual.printed).in1 - expected.printed.begin();
    const std::size_t start = std::string_view(expected.printed).substr(0, same).rfind('\n') + 1;
    const auto line = [&](const Outcome& outcome) {
      return in_quotes(outcome.printed.substr(start, outcome.printed.find('\n', start) - start));
    };
    return fmt::format("{} printed the line {}, not {}", device.name(), line(actual), line(expected));
  }
  if (expected.is_done() && actual.is_done())
    return device.name() + " " + describe_outputs(expected.outputs, actual.outputs);
  return fmt::format("{} gave {}, not {}", device.name(), ending(actual), ending(expected));
}

}  // namespace lockstep::conform
