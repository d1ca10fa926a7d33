#include "conform/checker/order.h"

#include <fmt/core.h>
#include <lockstep/arrays.h>

#include <algorithm>

#include "conform/checker/elements.h"
#include "ir/codes.h"
#include "ir/signature.h"
#include "runtime/interruption.h"
#include "support/host_memory.h"
#include "support/text.h"

namespace lockstep::checker {
namespace {

using reference::Schedule;

constexpr std::string_view order_fix =
    "remove any race, and let no result depend on which atomic comes first, or on `groups` under "
    "`threads(resident)`.";

u64 bits_at(std::span<const std::byte> bytes, Type type, u64 first_byte) {
  u64 bits = 0;
  std::memcpy(&bits, &bytes[first_byte], size_of(type));
  return bits;
}

std::string value_text(Type type, u64 bits) {
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  return format_number(type, bits);
}

/// The last write to one element of each of some buffers.
class LastWriters : public reference::Observer {
 public:
  explicit LastWriters(const Rows& rows) : rows_(rows) {}

  void access(const reference::Event& event) override {
    const auto element = watched.find(rows_.immediates[event.row]);
    if (element == watched.end() || !writes_memory(rows_.ops[event.row])) return;
    reference::for_each_lane(event.lanes, [&](u32 lane) {
      if (event.indices[lane] == element->second)
        writers[element->first] = {event.row, event.group, event.first + lane};
    });
  }

  std::map<SymbolId, u64> watched;
  std::map<SymbolId, Touch> writers;

 private:
  const Rows& rows_;
};

}  // namespace

Finding::Site site_of(const reference::Job& job, const Touch& touch) {
  const Program& program = job.code.program;
  const Extent group = reference::group_id(job.groups, touch.group);
  std::array<u32, 3> id{};
  for (std::size_t axis = 0; axis < id.size(); ++axis)
    id[axis] = group[axis] * program.workgroup()[axis] + job.code.local_ids[axis][touch.place];
  return {program.locate(program.position(touch.row)), id};
}

OrderChecker::OrderChecker(const reference::Job& job)
    : job_(job),
      parameters_(job.code.program.parameters()),
      initial_(parameters_.size()),
      expected_(parameters_.size()) {
  for (SymbolId id = 0; id < parameters_.size(); ++id) {
    if (parameters_[id].kind == SymbolKind::InOut) initial_[id] = copy_of(id);
  }
}

std::span<std::byte> OrderChecker::bytes_of(SymbolId parameter) const {
  const reference::Bound& bound = job_.parameters[parameter];
  return {bound.data, bound.value * size_of(parameters_[parameter].type)};
}

std::span<const std::byte> OrderChecker::result_of(SymbolId parameter) const {
  if (Signature::of(job_.code.program).is_list(parameter)) return (*job_.appended)[parameter];
  return bytes_of(parameter);
}

std::vector<std::byte> OrderChecker::copy_of(SymbolId parameter) const {
  const std::span<const std::byte> bytes = result_of(parameter);
  require_host_memory(bytes.size());
  return {bytes.begin(), bytes.end()};
}

void OrderChecker::restore_inputs() const {
  for (SymbolId id = 0; id < parameters_.size(); ++id) {
    if (parameters_[id].is_zeroed()) std::ranges::fill(bytes_of(id), std::byte{0});
    if (parameters_[id].kind == SymbolKind::InOut) std::ranges::copy(initial_[id], bytes_of(id).begin());
  }
}

void OrderChecker::expect_current_results(u64 steps) {
  steps_ = steps;
  for (SymbolId id = 0; id < parameters_.size(); ++id) {
    if (parameters_[id].is_result()) expected_[id] = copy_of(id);
  }
}

// Smaller teams and more shuffles find more, and cost more steps. A short launch gets single invocations and
// many shuffles for a few hundredths of a second; a long one gets half subgroups and two.
void OrderChecker::try_other_schedules(u64 seed) {
  constexpr u64 cheap_steps = 1 << 18;
  constexpr u64 most_shuffles = 8;
  u32 pieces = subgroup_size;
  while (pieces > 2 && steps_ * pieces > cheap_steps) pieces /= 2;
  const u32 team_size = subgroup_size / pieces;
  const bool is_cheap = steps_ * pieces <= cheap_steps;

  reference::Job job = job_;
  job.step_budget = std::max(job.step_budget, 4 * steps_ * pieces);
  compare_run(job, {Schedule::Order::Reversed, team_size}, "invocations run in reverse");
  for (u32 i = 0; i < (is_cheap ? most_shuffles : 2); ++i) {
    if (!is_cheap && !differences_.empty()) return;
    const u32 longest_turn = (is_cheap ? 2 : 16) << (2 * (i % 4));
    compare_run(job, {Schedule::Order::Shuffled, team_size, longest_turn, seed * most_shuffles + i},
                "invocations take turns at random");
  }
}

void OrderChecker::try_other_grids() {
  for (const u32 groups : {1, 7}) {
    reference::Job job = job_;
    job.groups = {groups, 1, 1};
    compare_run(job, {},
                fmt::format("`threads(resident)` sets `groups.x` to {}, not {}", groups, job_.groups.x));
  }
}

void OrderChecker::compare_run(const reference::Job& job, const Schedule& schedule,
                               const std::string& circumstance) {
  if (failure_) return;
  runtime::Interruption::poll();
  restore_inputs();
  try {
    reference::interpret(job, schedule);
  } catch (const Error& error) {
    if (error.code() != codes::trapped.id && error.code() != codes::out_of_steps.id) throw;
    failure_ = {.kind = Finding::Kind::Order,
                .message = fmt::format("the launch fails if {}: {}", circumstance, error.message()),
                .fix = error.code() == codes::trapped.id ? std::string(order_fix) : error.fix(),
                .site = {error.location()}};
    return;
  }

  for (SymbolId id = 0; id < parameters_.size(); ++id) {
    if (!parameters_[id].is_result() || differences_.contains(id)) continue;
    const std::span<const std::byte> bytes = result_of(id);
    const Type type = parameters_[id].type;
    const u64 length = bytes.size() / size_of(type);
    if (bytes.size() != expected_[id].size()) {
      differences_.try_emplace(id, circumstance, 0, length, 1, true);
      continue;
    }
    if (bytes.empty() || std::memcmp(bytes.data(), expected_[id].data(), bytes.size()) == 0) continue;
    for (u64 index = 0; index < length; ++index) {
      if (bits_at(bytes, type, index * size_of(type)) == bits_at(expected_[id], type, index * size_of(type)))
        continue;
      const auto [entry, is_new] = differences_.try_emplace(id, circumstance, index, 0, 0);
      ++entry->second.count;
      if (!is_new) continue;
      const Element element = element_at_word(job, id, index);
      entry->second.bits = bits_at(bytes, element.type, element.first_byte);
    }
  }
}

std::vector<Finding> OrderChecker::findings() {
  LastWriters last(job_.code.program.data().rows);
  for (const auto& [id, difference] : differences_) last.watched[id] = difference.index;
  if (!differences_.empty()) {
    restore_inputs();
    reference::interpret(job_, {}, &last);
  }
  std::vector<Finding> found;
  found.reserve(differences_.size() + 1);
  for (const auto& [id, difference] : differences_)
    found.push_back(finding_of(id, difference, last.writers[id]));
  if (failure_) found.push_back(*failure_);
  return found;
}

Finding OrderChecker::finding_of(SymbolId parameter, const Difference& difference,
                                 const Touch& writer) const {
  const Symbol& buffer = parameters_[parameter];
  const Program& program = job_.code.program;
  Finding::Site site;
  if (writer.row != no_row) {
    site = site_of(job_, writer);
  } else {
    // Only the other run wrote the element, so some row does write the buffer.
    RowId id = 0;
    while (!writes_memory(program.row(id).op) || program.row(id).symbol() != parameter) ++id;
    site = {program.locate(program.position(id))};
  }
  if (difference.is_length) {
    return {.kind = Finding::Kind::Order,
            .message = fmt::format("{} elements are appended to {}, but {} if {}",
                                   expected_[parameter].size() / size_of(buffer.type), in_quotes(buffer.name),
                                   difference.bits, difference.circumstance),
            .fix = std::string(order_fix),
            .site = site,
            .array = buffer.name};
  }
  const Element element = element_at_word(job_, parameter, difference.index);
  return {.kind = Finding::Kind::Order,
          .message = fmt::format(
              "{} is {}, but {} if {}", element.name,
              value_text(element.type, bits_at(expected_[parameter], element.type, element.first_byte)),
              value_text(element.type, difference.bits), difference.circumstance),
          .fix = std::string(order_fix),
          .site = site,
          .array = buffer.name,
          .index = difference.index,
          .count = difference.count};
}

}  // namespace lockstep::checker
