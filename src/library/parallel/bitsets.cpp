// Records the launches of bitset.lk.
#include "library/parallel/codes.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

/// The kernels' `rule`, for the operands in either order.
u32 rule_of(SetOperation operation, bool is_swapped) {
  switch (operation) {
    case SetOperation::And: return region::Both;
    case SetOperation::Or: return region::OnlyFirst | region::OnlySecond | region::Both;
    case SetOperation::Xor: return region::OnlyFirst | region::OnlySecond;
    case SetOperation::AndNot: break;
  }
  return is_swapped ? region::OnlySecond : region::OnlyFirst;
}

void require_set(const Buffer<u32>& set) {
  if (set.size() <= max_set_words) return;
  throw Error(codes::too_many_elements,
              "the set has " + std::to_string(set.size()) + " words, and the limit is " +
                  std::to_string(max_set_words),
              "work on slices of it.");
}

/// Gives the buffer with a count for each share.
AnyBuffer count_shares(Engine& engine, CommandList& list, const Buffer<u32>& set, const Buffer<u32>& excluded,
                       u32 shares) {
  const TileShape shape = engine.tuning.streaming;
  AnyBuffer totals = engine.scratch.take(Scratch::Small, Type::U32, shares);
  Launch(engine.kernels.get("bitset.lk", "count_members", {shape.subgroups, shape.rows}),
         {{"set", set}, {"excluded", excluded}, {"totals", totals}})
      .record(list);
  return totals;
}

void ask(Engine& engine, CommandList& list, Question question, const Buffer<u32>& set,
         const Buffer<u32>& excluded, const Buffer<u32>& answer) {
  require_set(set);
  require_length({"the result", answer}, 1);
  engine.check_buffers(list, {{"the set", set}, {"the second set", excluded}}, {{"the result", answer}});
  const AnyBuffer totals = count_shares(engine, list, set, excluded, engine.shares(set.size()));
  Launch(engine.kernels.get("bitset.lk", "answer", {engine.tuning.streaming.subgroups}),
         {{"totals", totals}, {"question", static_cast<u32>(question)}, {"result", answer}})
      .record(list);
}

}  // namespace

void Algorithms::combine_sets(CommandList& list, SetOperation operation, const Buffer<u32>& a,
                              const Buffer<u32>& b, const Buffer<u32>& result) {
  Engine& engine = *engine_;
  require_length({"the second set", b}, a.size());
  require_length({"the result", result}, a.size());
  const bool is_a = engine.is_same_memory(result, a);
  const bool is_b = engine.is_same_memory(result, b);
  engine.check_buffers(
      list, {{"the first set", is_a ? Buffer<u32>() : a}, {"the second set", is_b ? Buffer<u32>() : b}},
      {{"the result", result}});
  if (is_a && is_b) {
    if (operation == SetOperation::Xor || operation == SetOperation::AndNot) list.fill(result, 0);
  } else if (is_a || is_b) {
    Launch(engine.kernels.get("bitset.lk", "update_set"),
           {{"rule", rule_of(operation, is_b)}, {"a", result}, {"b", is_a ? b : a}})
        .record(list);
  } else {
    Launch(engine.kernels.get("bitset.lk", "combine_sets"),
           {{"rule", rule_of(operation, false)}, {"a", a}, {"b", b}, {"result", result}})
        .record(list);
  }
}

void Algorithms::count_members(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& count) {
  ask(*engine_, list, Question::HowMany, set, {}, count);
}

void Algorithms::has_members(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& answer) {
  ask(*engine_, list, Question::WhetherAny, set, {}, answer);
}

void Algorithms::is_subset(CommandList& list, const Buffer<u32>& part, const Buffer<u32>& whole,
                           const Buffer<u32>& answer) {
  require_length({"the second set", whole}, part.size());
  ask(*engine_, list, Question::WhetherNone, part, whole, answer);
}

void Algorithms::to_indices(CommandList& list, const Buffer<u32>& set, const Buffer<u32>& indices,
                            const Buffer<u32>& count) {
  Engine& engine = *engine_;
  require_set(set);
  require_length({"the count", count}, 1);
  engine.check_buffers(list, {{"the set", set}}, {{"the list of indices", indices}, {"the count", count}});
  constexpr u32 cost_of_a_word = 16;  // It may give 32 indices.
  const AnyBuffer totals = count_shares(engine, list, set, {}, engine.shares(set.size(), cost_of_a_word));
  Launch(engine.tuning.is_for_gpu
             ? engine.kernels.get("bitset.lk", "list_together", {engine.tuning.streaming.subgroups})
             : engine.kernels.get("bitset.lk", "list_serially"),
         {{"set", set}, {"totals", totals}, {"indices", indices}, {"members", count}})
      .record(list);
}

void Algorithms::from_indices(CommandList& list, const Input& indices, const Buffer<u32>& set) {
  const Buffer<u32> count = count_of(indices);
  require_elements({"the list of indices", indices.elements}, indices.elements.type() == Type::U32, "u32");
  engine_->check_buffers(list, {{"the list of indices", indices.elements}, {"its count", count}},
                         {{"the set", set}});
  Launch(engine_->kernels.get("bitset.lk", "set_bits"),
         {{"indices", indices.elements}, {"count", count}, {"words", set.size()}, {"set", set}})
      .record(list);
}

}  // namespace lockstep::parallel
