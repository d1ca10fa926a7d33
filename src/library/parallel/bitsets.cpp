// Records bitset.lk.
#include "library/parallel/codes.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

/// Numbered as in the kernel `answer`.
enum class Question : u8 { HowMany, WhetherAny, WhetherNone };

/// The kernels' `rule`, for the operands in either order.
u32 rule_of(SetOperation operation, bool is_swapped) {
  constexpr u32 only_first = 1;
  constexpr u32 only_second = 2;
  constexpr u32 both = 4;
  switch (operation) {
    case SetOperation::And: return both;
    case SetOperation::Or: return only_first | only_second | both;
    case SetOperation::Xor: return only_first | only_second;
    case SetOperation::AndNot: break;
  }
  return is_swapped ? only_second : only_first;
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
  AnyBuffer totals = engine.scratch(Scratch::Small, Type::U32, shares);
  list.launch(engine.kernel("bitset.lk", "count_members", {shape.subgroups, shape.rows}), set, excluded,
              totals);
  return totals;
}

void ask(Engine& engine, CommandList& list, Question question, const Buffer<u32>& set,
         const Buffer<u32>& excluded, const Buffer<u32>& answer) {
  require_set(set);
  require_length({"the result", answer}, 1);
  engine.check_buffers(list, {{"the set", set}, {"the second set", excluded}}, {{"the result", answer}});
  const AnyBuffer totals = count_shares(engine, list, set, excluded, engine.shares(set.size()));
  list.launch(engine.kernel("bitset.lk", "answer", {engine.tuning.streaming.subgroups}), totals,
              static_cast<u32>(question), answer);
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
    list.launch(engine.kernel("bitset.lk", "update_set"), rule_of(operation, is_b), result, is_a ? b : a);
  } else {
    list.launch(engine.kernel("bitset.lk", "combine_sets"), rule_of(operation, false), a, b, result);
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
  list.launch(engine.tuning.is_for_gpu
                  ? engine.kernel("bitset.lk", "list_together", {engine.tuning.streaming.subgroups})
                  : engine.kernel("bitset.lk", "list_serially"),
              set, totals, indices, count);
}

void Algorithms::from_indices(CommandList& list, const Input& indices, const Buffer<u32>& set) {
  const Buffer<u32> count = count_of(indices);
  require_elements({"the list of indices", indices.elements}, indices.elements.type() == Type::U32, "u32");
  engine_->check_buffers(list, {{"the list of indices", indices.elements}, {"its count", count}},
                         {{"the set", set}});
  list.launch(engine_->kernel("bitset.lk", "set_bits"), indices.elements, count, set.size(), set);
}

}  // namespace lockstep::parallel
