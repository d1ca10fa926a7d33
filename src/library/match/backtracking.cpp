#include "library/match/backtracking.h"

#include <fmt/core.h>

#include <utility>

#include "library/match/codes.h"
#include "support/utf8.h"

namespace lockstep::match {
namespace {

constexpr u32 most_instructions = 200'000;
constexpr u64 most_search_bytes = u64{512} << 20;
// Marks a retry that restores the slot in the other bits.
constexpr u32 restores_slot = 1U << 31;

}  // namespace

BacktrackingProgram::BacktrackingProgram(const Pattern& pattern, const Expression& expression)
    : groups_(expression.groups) {
  for (const CharacterSet& characters : expression.sets) {
    Set& set = sets_.emplace_back(Set{.all = characters});
    for (const auto& [low, high] : characters.ranges()) {
      for (u32 character = low; character <= high && character < set.ascii.size(); ++character)
        set.ascii.set(character);
    }
  }
  entry_ = emit(pattern, expression.root, add(pattern, {}));
  find_first_bytes();
}

u32 BacktrackingProgram::add(const Pattern& pattern, const Instruction& instruction) {
  if (instructions_.size() == most_instructions) {
    refuse(
        pattern, 0, codes::pattern_too_large,
        fmt::format("with its counts written out, the expression has more than {} parts", most_instructions),
        "lower its counts, or use `+` or `*`.");
  }
  instructions_.push_back(instruction);
  return static_cast<u32>(instructions_.size() - 1);
}

// Gives the entry of instructions that match the node and then go to `next`.
u32 BacktrackingProgram::emit(const Pattern& pattern, const Node& node, u32 next) {
  using Kind = Instruction::Kind;
  switch (node.kind) {
    case Node::Kind::Bytes: return add(pattern, {Kind::Character, next, node.set});
    case Node::Kind::Assertion: return add(pattern, {Kind::Assertion, next, node.condition});
    case Node::Kind::Repeat: return emit_repeat(pattern, node, next);
    case Node::Kind::Choice: {
      u32 entry = emit(pattern, node.children.back(), next);
      for (std::size_t i = node.children.size() - 1; i-- > 0;)
        entry = add(pattern, {Kind::Fork, emit(pattern, node.children[i], next), entry});
      return entry;
    }
    case Node::Kind::Sequence: break;
  }
  // An empty sequence takes an instruction too, so that the limit also bounds its repetitions.
  if (node.children.empty()) return add(pattern, {Kind::Assertion, next, always});
  for (std::size_t i = node.children.size(); i-- > 0;) next = emit(pattern, node.children[i], next);
  return next;
}

u32 BacktrackingProgram::emit_repeat(const Pattern& pattern, const Node& node, u32 next) {
  using Kind = Instruction::Kind;
  const Node& body = node.children.front();
  if (node.group != 0) {
    const u32 inside = emit(pattern, body, add(pattern, {Kind::Save, next, 2 * node.group + 1}));
    return add(pattern, {Kind::Save, inside, 2 * node.group});
  }
  const auto fork = [&](u32 again) {
    return node.is_lazy ? Instruction{Kind::Fork, next, again} : Instruction{Kind::Fork, again, next};
  };
  u32 entry = next;
  u32 required = node.least;
  if (node.most == unbounded) {
    // `x*` is `(?:x+)?`, which lets an `x` that is empty match once.
    const u32 loop = add(pattern, {});
    entry = emit(pattern, body, loop);
    instructions_[loop] = fork(entry);
    if (required == 0) return add(pattern, fork(entry));
    --required;
  } else {
    for (u32 count = node.least; count < node.most; ++count)
      entry = add(pattern, fork(emit(pattern, body, entry)));
  }
  for (; required > 0; --required) entry = emit(pattern, body, entry);
  return entry;
}

void BacktrackingProgram::find_first_bytes() {
  std::vector<bool> is_seen(instructions_.size());
  for (std::vector<u32> pending = {entry_}; !pending.empty();) {
    const u32 at = pending.back();
    pending.pop_back();
    if (is_seen[at]) continue;
    is_seen[at] = true;
    const Instruction& instruction = instructions_[at];
    if (instruction.kind == Instruction::Kind::Accept) {
      first_bytes_.set();
    } else if (instruction.kind == Instruction::Kind::Character) {
      const std::bitset<128>& ascii = sets_[instruction.operand].ascii;
      for (u32 byte = 0; byte < first_bytes_.size(); ++byte) {
        if (byte >= ascii.size() || ascii[byte]) first_bytes_.set(byte);
      }
    } else {
      pending.push_back(instruction.next);
      if (instruction.kind == Instruction::Kind::Fork) pending.push_back(instruction.operand);
    }
  }
}

void Backtracker::begin(const BacktrackingProgram& program, std::string_view text) {
  forget(0);
  program_ = &program;
  text_ = text;
  has_reached_end_ = false;
  if (visits_.size() < program.instructions_.size()) visits_.resize(program.instructions_.size());
}

void Backtracker::forget(u32 new_base) {
  constexpr std::size_t most_kept_words = 64;
  for (const u32 fork : visited_forks_) {
    visits_[fork].clear();
    if (visits_[fork].capacity() > most_kept_words) visits_[fork].shrink_to_fit();
  }
  visited_forks_.clear();
  visit_words_ = 0;
  base_ = furthest_ = new_base;
}

void Backtracker::require_room() const {
  if (visit_words_ * sizeof(u64) + retries_.size() * sizeof(Retry) <= most_search_bytes) return;
  throw Error(codes::search_too_large,
              fmt::format("settling a match takes more than {} MiB", most_search_bytes >> 20),
              "bound the rule's repetitions, or keep them within a line.");
}

bool Backtracker::is_first_visit(u32 fork, u32 position) {
  std::vector<u64>& bits = visits_[fork];
  const u32 word = (position - base_) / 64;
  if (word >= bits.size()) {
    if (bits.empty()) visited_forks_.push_back(fork);
    visit_words_ += word + 1 - bits.size();
    require_room();
    bits.resize(word + 1);
  }
  furthest_ = std::max(furthest_, position);
  const u64 bit = u64{1} << (position - base_) % 64;
  return (std::exchange(bits[word], bits[word] | bit) & bit) == 0;
}

// Takes the first way of each fork, and tells whether that leads to a match.
bool Backtracker::follow(Retry from) {
  using Kind = BacktrackingProgram::Instruction::Kind;
  for (auto [at, position] = from;; at = program_->instructions_[at].next) {
    const auto [kind, next, operand] = program_->instructions_[at];
    if (position == text_.size() && (kind == Kind::Character || kind == Kind::Assertion))
      has_reached_end_ = true;
    switch (kind) {
      case Kind::Accept: slots_[1] = position; return true;
      case Kind::Character: {
        if (position == text_.size()) return false;
        const BacktrackingProgram::Set& set = program_->sets_[operand];
        const auto byte = static_cast<u8>(text_[position]);
        const bool is_ascii = byte < set.ascii.size();
        const Utf8Character read =
            is_ascii ? Utf8Character{byte, 1} : first_character(text_.substr(position));
        if (is_ascii ? !set.ascii[byte] : !set.all.contains(read.code)) return false;
        position += read.bytes;
        break;
      }
      case Kind::Assertion:
        if ((operand & context_at(text_, position)) == 0) return false;
        break;
      case Kind::Fork:
        if (!is_first_visit(at, position)) return false;
        retries_.push_back({operand, position});
        break;
      case Kind::Save:
        retries_.push_back({restores_slot | operand, std::exchange(slots_[operand], position)});
        break;
    }
  }
}

bool Backtracker::match_at(u32 start) {
  if (start > furthest_) forget(start);
  slots_[0] = start;
  retries_.clear();
  if (follow({program_->entry_, start})) return true;
  while (!retries_.empty()) {
    const Retry retry = retries_.back();
    retries_.pop_back();
    if ((retry.instruction & restores_slot) != 0) {
      slots_[retry.instruction ^ restores_slot] = retry.position;
    } else if (follow(retry)) {
      return true;
    }
  }
  return false;
}

bool Backtracker::find(u32 from, u32 to) {
  slots_.clear();
  for (u32 group = 0; group <= program_->groups_; ++group)
    slots_.insert(slots_.end(), {Capture().start, Capture().end});
  for (u32 start = from; start < to; ++start) {
    const auto byte = static_cast<u8>(start < text_.size() ? text_[start] : 0);
    if (program_->first_bytes_[byte] && match_at(start)) {
      // The forks on the way to this match have not failed, and the next search may meet those at its end.
      const u32 end = slots_[1] - base_;
      for (const u32 fork : visited_forks_) {
        if (end / 64 < visits_[fork].size()) visits_[fork][end / 64] &= ~(u64{1} << end % 64);
      }
      if (slots_[1] >= furthest_) forget(slots_[1]);
      return true;
    }
    if (byte >= 0x80) start += first_character(text_.substr(start)).bytes - 1;
  }
  return false;
}

bool Backtracker::occurs(const BacktrackingProgram& program, std::string_view text) {
  begin(program, text);
  return find(0, static_cast<u32>(text.size()) + 1);
}

}  // namespace lockstep::match
