#include "library/match/lazy_search.h"

#include <unordered_map>
#include <utility>

namespace lockstep::match {
namespace {

using Instruction = LazyProgram::Instruction;
using Kind = Instruction::Kind;

class Emitter {
 public:
  explicit Emitter(LazyProgram& program) : program_(program) {}

  u32 add(const Instruction& instruction) {
    program_.instructions.push_back(instruction);
    return static_cast<u32>(program_.instructions.size() - 1);
  }

  /// Gives the entry of instructions that match the node and then go to `next`.
  u32 emit(const Node& node, u32 next) {
    switch (node.kind) {
      case Node::Kind::Bytes: return add({Kind::Byte, next, index_of(node.bytes)});
      case Node::Kind::Assertion: return add({Kind::Assertion, next, node.condition});
      case Node::Kind::Choice: return choice(node, next);
      case Node::Kind::Repeat: return repeat(node, next);
      case Node::Kind::Sequence: break;
    }
    for (std::size_t i = node.children.size(); i-- > 0;) next = emit(node.children[i], next);
    return next;
  }

 private:
  u32 index_of(const ByteSet& set) {
    const auto [entry, is_new] = indices_.try_emplace(set, program_.byte_sets.size());
    if (is_new) program_.byte_sets.push_back(set);
    return entry->second;
  }

  u32 choice(const Node& node, u32 next) {
    u32 entry = emit(node.children.back(), next);
    for (std::size_t i = node.children.size() - 1; i-- > 0;)
      entry = add({Kind::Fork, emit(node.children[i], next), entry});
    return entry;
  }

  u32 repeat(const Node& node, u32 next) {
    const Node& body = node.children.front();
    const auto fork = [&](u32 again) {
      return node.is_lazy ? Instruction{Kind::Fork, next, again} : Instruction{Kind::Fork, again, next};
    };
    u32 entry = next;
    u32 required = node.least;
    if (node.most == unbounded) {
      const u32 loop = add({});
      const u32 again = emit(body, loop);
      program_.instructions[loop] = fork(again);
      entry = required == 0 ? loop : again;
      if (required != 0) --required;
    } else {
      for (u32 count = node.least; count < node.most; ++count) entry = add(fork(emit(body, entry)));
    }
    for (; required > 0; --required) entry = emit(body, entry);
    return entry;
  }

  LazyProgram& program_;
  std::unordered_map<ByteSet, u32> indices_;
};

}  // namespace

LazyProgram::LazyProgram(u32 number, const Node& root, const Automaton& automaton) : pattern(number) {
  Emitter emitter(*this);
  entry = emitter.emit(root, emitter.add({Kind::Accept}));
  for (const Edge& edge : automaton.starts) first_bytes |= automaton.bytes[edge.state];
}

void LazySearch::restart(u64 position) {
  threads_.clear();
  position_ = position;
}

std::optional<u64> LazySearch::run(const FilePiece& piece, u64 end) {
  visits_.resize(program_.instructions.size());
  const auto next_byte = [&] { return static_cast<u8>(piece.bytes[position_ - piece.origin]); };
  const auto pass = [&](const ByteSet& bytes) {
    const char* at = piece.bytes.data() + (position_ - piece.origin);
    const char* const stop = at + (end - position_);
    while (at != stop && bytes[static_cast<u8>(*at)]) ++at;
    position_ = end - (stop - at);
  };
  while (position_ < end) {
    if (threads_.empty()) pass(~program_.first_bytes);
    if (position_ == end) break;
    const u8 byte = next_byte();
    const std::optional<u64> start = step(piece);
    if (position_ == end) return start;
    // A step that changed nothing, as most inside `.*?`, need not be repeated for bytes of the same kind.
    if (!start && !has_read_context_ && !program_.first_bytes[byte] && threads_ == previous_threads_)
      pass(bytes_that_act_like(byte));
  }
  return std::nullopt;
}

ByteSet LazySearch::bytes_that_act_like(u8 byte) const {
  ByteSet alike = ~program_.first_bytes;
  for (const Thread& thread : threads_) {
    const ByteSet& set = program_.byte_sets[program_.instructions[thread.instruction].operand];
    alike &= set[byte] ? set : ~set;
  }
  return alike;
}

std::optional<u64> LazySearch::step(const FilePiece& piece) {
  const auto byte = static_cast<u8>(piece.bytes[position_ - piece.origin]);
  has_read_context_ = false;
  if (program_.first_bytes[byte]) {
    ++round_;
    follow({program_.entry, position_}, piece);
  }

  ++position_;
  ++round_;
  threads_.swap(previous_threads_);
  threads_.clear();
  for (const Thread& thread : previous_threads_) {
    const Instruction& instruction = program_.instructions[thread.instruction];
    if (program_.byte_sets[instruction.operand][byte] && follow({instruction.next, thread.start}, piece))
      return thread.start;
  }
  return std::nullopt;
}

// Adds the threads that `from` becomes without reading, in the order of their priority, up to one that
// accepts. Tells whether one did.
bool LazySearch::follow(Thread from, const FilePiece& piece) {
  pending_.clear();
  for (u32 at = from.instruction;;) {
    const Instruction& instruction = program_.instructions[at];
    bool goes_on = false;
    if (std::exchange(visits_[at], round_) != round_) {
      switch (instruction.kind) {
        case Kind::Accept: return true;
        case Kind::Byte: threads_.push_back({at, from.start}); break;
        case Kind::Assertion:
          has_read_context_ = true;
          goes_on = (instruction.operand & context_at(piece.bytes, position_ - piece.origin)) != 0;
          break;
        case Kind::Fork:
          pending_.push_back(instruction.operand);
          goes_on = true;
          break;
      }
    }
    if (!goes_on && pending_.empty()) return false;
    at = goes_on ? instruction.next : pending_.back();
    if (!goes_on) pending_.pop_back();
  }
}

}  // namespace lockstep::match
