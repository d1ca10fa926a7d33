// The builder's maths functions and random numbers, which copy in the same rows as a call in `.lk` does.
#include <fmt/core.h>
#include <lockstep/builder_random.h>

#include <algorithm>
#include <mutex>

#include "ir/builder_draft.h"
#include "text/embedded_program.h"
#include "text/maths_functions.h"

namespace lockstep {
namespace detail {
namespace {

std::vector<Handle> handles_of(Draft& draft, std::span<const NodeId> nodes, Moment since) {
  std::vector<Handle> handles;
  handles.reserve(nodes.size());
  for (const NodeId node : nodes) handles.emplace_back(draft.shared_from_this(), node, since);
  return handles;
}

/// A function of maths/random_calls.lk.
const FunctionRows& random_rows(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, FunctionRows> parsed;
  const std::scoped_lock lock(mutex);
  const auto found = parsed.find(name);
  if (found != parsed.end()) return found->second;
  return parsed.emplace(name, embedded_function("maths/random_calls.lk", name)).first->second;
}

/// Records a call of the rows that `choose` gives for the type of the first operand.
template <class Choose>
std::vector<Handle> record_call(Terms operands, Choose choose) {
  const Moment since = std::ranges::min(operands, {}, &Term::end)->begin;
  const std::vector<Handle> values = values_of(operands);
  Draft& draft = *values[0].draft;
  std::vector<NodeId> arguments(values.size());
  std::ranges::transform(values, arguments.begin(), &Handle::id);
  const FunctionRows& rows = choose(draft.row(arguments[0]).type);
  return handles_of(draft, draft.add_call(rows, arguments, (*operands.begin())->location), since);
}

}  // namespace

std::vector<Handle> apply_maths(std::string_view name, Terms operands) {
  const maths::Function* const function = maths::function_named(name);
  if (function == nullptr) throw InternalError("there is no maths function " + std::string(name));
  return record_call(operands,
                     [&](Type type) -> const FunctionRows& { return maths::rows_of(*function, type); });
}

}  // namespace detail

std::array<Expr<u32>, 4> philox(const std::array<Expr<u32>, 4>& counter, const std::array<Expr<u32>, 2>& key,
                                detail::Site site) {
  const std::array<Operand<u32>, 6> words = {{{counter[0], site},
                                              {counter[1], site},
                                              {counter[2], site},
                                              {counter[3], site},
                                              {key[0], site},
                                              {key[1], site}}};
  std::vector<detail::Handle> block =
      detail::record_call({&words[0], &words[1], &words[2], &words[3], &words[4],
                           &words[5]},  // NOLINT(readability-container-data-pointer)
                          [](Type) -> const FunctionRows& { return detail::random_rows("block"); });
  std::array<Expr<u32>, 4> results;
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = Expr<u32>(std::move(block[i]));
  return results;
}

Random::Random(Builder& builder, const Operand<u64>& seed, const Operand<u64>& stream) {
  const detail::Site site(seed.location);
  // The position orders both operands, and lends them a builder if they are numbers.
  const Operand<u64> position(builder.constant(u64{0}, site), site);
  for (detail::Handle& value : detail::values_of({&seed, &stream, &position}))
    state_.push_back(builder.var(Expr<u64>(std::move(value)), site).location());
  for (int word = 0; word < 4; ++word) state_.push_back(builder.var(u32{0}, site).location());
}

detail::Handle Random::draw(std::string_view kind, Type type, const detail::Term* bound,
                            const detail::Site& site) const {
  detail::Draft& draft = detail::Draft::of(state_[0].symbol.draft, site.location);
  const detail::Moment since = bound != nullptr ? bound->begin : site.moment;
  std::vector<detail::NodeId> arguments;
  if (bound != nullptr) arguments.push_back(draft.resolve(*bound));
  for (const detail::Location& variable : state_) arguments.push_back(detail::read(variable, site).id);
  const std::vector<detail::NodeId> results = draft.add_call(
      detail::random_rows(fmt::format("{}<{}>", kind, name_of(type))), arguments, site.location);
  // The value is followed by the part of the state that changes, which stands last.
  for (std::size_t i = 1; i < results.size(); ++i) {
    const SymbolId variable = state_[state_.size() - results.size() + i].symbol.id;
    draft.add({.op = Op::Set, .operands = {results[i], no_row, no_row}, .immediate = variable},
              site.location);
  }
  return {draft.shared_from_this(), results[0], since};
}

}  // namespace lockstep
