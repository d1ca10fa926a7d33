#include "library/match/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "library/match/codes.h"
#include "library/match/keys.h"
#include "library/match/refusals.h"
#include "library/match/regex_tables.h"

namespace lockstep::match {
namespace {

struct Literal {
  std::vector<u8> bytes;
  std::vector<u8> bits_that_matter;
};

// False unless the node is a row of bytes, each alone or with its other case.
bool spell(const Node& node, Literal& literal) {
  if (node.kind == Node::Kind::Sequence)
    return std::ranges::all_of(node.children, [&](const Node& child) { return spell(child, literal); });
  const std::size_t count = node.bytes.count();
  if (node.kind != Node::Kind::Bytes || count == 0 || count > 2) return false;
  u8 byte = 0;
  while (!node.bytes[byte]) ++byte;
  literal.bytes.push_back(byte);
  literal.bits_that_matter.push_back(count == 1 ? 0xFF : ~case_bit);
  return count == 1 || node.bytes[byte ^ case_bit];
}

u64 word_at(const std::vector<u8>& bytes, std::size_t offset) {
  u64 word = 0;
  std::memcpy(&word, bytes.data() + offset, std::min(sizeof word, bytes.size() - offset));
  return word;
}

struct Regex {
  u32 pattern;
  Automaton automaton;
  bool is_lazy;
};

// The states and edges of the expressions that wait for the choice of sieves.
constexpr u64 most_waiting_parts = 200'000;

class Compiler {
 public:
  explicit Compiler(u64 expressions) : expressions_(expressions) {}

  void add(const Pattern& pattern, const Node& root) {
    Literal literal;
    const bool is_literal = spell(root, literal);
    if (is_literal ? tables_.patterns() - regexes_ == max_literals : regexes_ == max_regexes) {
      refuse(pattern, 0, codes::too_many_patterns,
             fmt::format("a set holds at most {} literals and {} regular expressions", max_literals,
                         max_regexes),
             pattern.is_literal && !is_literal ? "split the patterns into several sets. A literal beyond "
                                                 "ASCII that ignores case counts as an expression."
                                               : "split the patterns into several sets.");
    }
    is_literal ? add_literal(literal) : add_expression(root, build_automaton(pattern, root));
    tables_.literal_lengths.push_back(is_literal ? literal.bytes.size() : 0);
    tables_.texts.insert(tables_.texts.end(), pattern.text.begin(), pattern.text.end());
    tables_.text_ends.push_back(static_cast<u32>(tables_.texts.size()));
    tables_.flags.push_back((pattern.is_literal ? flag::IsLiteral : 0) |
                            (pattern.ignores_case ? flag::IgnoresCase : 0));
    if (pattern.audience && std::exchange(latest_audience_, pattern.audience.get()) != pattern.audience.get())
      tables_.audience.limit_to(*pattern.audience);

    constexpr u64 bytes_of_a_key = 32;
    if (tables_.data.size() * sizeof(u64) + keys_.strings.size() * bytes_of_a_key +
            (keys_.fine.keys.size() + keys_.coarse.keys.size()) * sizeof(ClassSamples) +
            tables_.texts.size() + lazy_bytes_ >
        most_table_bytes) {
      refuse(
          pattern, 0, codes::too_many_patterns,
          fmt::format("the patterns up to this one need more than {} MiB of tables", most_table_bytes >> 20),
          "split the patterns into several sets, or shorten them.");
    }
  }

  Tables finish() {
    write_waiting();
    index_keys(tables_, std::move(keys_));
    return std::move(tables_);
  }

 private:
  void fold_case() { tables_.fold = case_bit * 0x01010101U; }

  void add_literal(const Literal& literal) {
    const auto length = static_cast<u32>(literal.bytes.size());
    const Key key{
        {0, std::min(length, widest_gram)}, tables_.patterns(), static_cast<u32>(tables_.data.size())};
    if (length == 1) {
      ClassSamples samples;
      samples.fill(~ByteSet());
      samples[0]
          .reset()
          .set(literal.bytes[0])
          .set(literal.bytes[0] | (case_bit & ~literal.bits_that_matter[0]));
      keys_.fine.add(key, samples);
    } else {
      keys_.strings.push_back(key);
    }
    tables_.data.push_back(length);
    for (u32 offset = 0; offset < length; offset += sizeof(u64)) {
      std::array<u64, block_word::Count> block{};
      block[block_word::Value] = word_at(literal.bytes, offset);
      block[block_word::Mask] = word_at(literal.bits_that_matter, offset);
      tables_.data.insert(tables_.data.end(), block.begin(), block.end());
    }
    if (std::ranges::min(literal.bits_that_matter) != 0xFF) fold_case();
  }

  void add_expression(const Node& root, Automaton automaton) {
    const bool is_lazy = has_lazy_repeat(root);
    if (is_lazy) {
      const LazyProgram& program = tables_.lazy_programs.emplace_back(tables_.patterns(), root, automaton);
      lazy_bytes_ += std::span(program.instructions).size_bytes() + std::span(program.byte_sets).size_bytes();
    }
    ++regexes_;
    Regex regex{tables_.patterns(), std::move(automaton), is_lazy};
    const std::optional<Anchoring> by_grams = choose_anchors(regex.automaton, {});
    if (by_grams && by_grams->cost <= cost_of_a_member) return write(regex, by_grams);
    for (const std::vector<Edge>& edges : regex.automaton.follows) waiting_parts_ += 1 + edges.size();
    waiting_.push_back(std::move(regex));
    if (waiting_parts_ > most_waiting_parts) write_waiting();
  }

  // A class sieve takes time at every position, so whether it pays depends on all that could share it.
  void write_waiting() {
    double least = std::numeric_limits<double>::infinity();
    std::vector<std::optional<Anchoring>> best;
    for (const SievesInUse in_use : {SievesInUse{false, false}, {false, true}, {true, false}, {true, true}}) {
      double cost = (in_use.fine && keys_.fine.keys.empty() ? cost_of_the_fine_sieve : 0) +
                    (in_use.coarse && keys_.coarse.keys.empty() ? cost_of_the_coarse_sieve : 0);
      std::vector<std::optional<Anchoring>> anchorings;
      for (std::size_t i = 0; i < waiting_.size() && cost < least; ++i) {
        const std::optional<Anchoring>& own =
            anchorings.emplace_back(choose_anchors(waiting_[i].automaton, in_use));
        cost += own ? own->cost : cost_of_reading_all;
      }
      if (cost >= least) continue;
      least = cost;
      best = std::move(anchorings);
    }
    for (std::size_t i = 0; i < waiting_.size(); ++i) write(waiting_[i], best[i]);
    waiting_.clear();
    waiting_parts_ = 0;
  }

  void write(const Regex& regex, const std::optional<Anchoring>& anchoring) {
    const u32 number = tables_.regexes();
    const std::vector<u32> glances = add_regex(tables_, regex.pattern, regex.automaton, regex.is_lazy,
                                               anchoring, anchoring ? glance_states(*anchoring) : 0);
    if (!anchoring) return;
    fold_case();
    for (std::size_t i = 0; i < glances.size(); ++i) {
      const Anchor& anchor = anchoring->anchors[i];
      const u32 tag = (anchor.starts_word ? 1U << starts_word_shift : 0) | 1U << is_regex_shift | number;
      for (const Gram& gram : anchor.grams) keys_.strings.push_back({gram, tag, glances[i]});
      if (anchor.stride != 0)
        (anchor.stride == 1 ? keys_.fine : keys_.coarse).add({{}, tag, glances[i]}, anchor.samples);
    }
  }

  // A state takes about a microsecond to make, so only expressions that are tried often get large glances.
  u32 glance_states(const Anchoring& anchoring) const {
    constexpr u64 most_steps = 12 << 20;
    constexpr u64 states_of_a_set = 200'000;
    constexpr double common_share = 2e-6;
    if (tables_.glance_steps.size() > most_steps) return 4;
    double share = 0;
    for (const Anchor& anchor : anchoring.anchors) share += anchor.share;
    return static_cast<u32>(std::clamp<u64>(states_of_a_set / expressions_, 32, 256) *
                            (share > common_share ? 6 : 1));
  }

  Tables tables_;
  u64 expressions_;  ///< At most.
  u32 regexes_ = 0;
  std::vector<Regex> waiting_;  ///< Those whose grams alone would be costly.
  u64 waiting_parts_ = 0;
  Keys keys_;
  u64 lazy_bytes_ = 0;
  const Audience* latest_audience_ = nullptr;
};

}  // namespace

Tables compile_patterns(std::span<const Pattern> patterns, const TreeOf& tree_of) {
  Compiler compiler(std::max<u64>(std::ranges::count(patterns, false, &Pattern::is_literal), 1));
  Refusals refusals;
  for (u32 number = 0; number < patterns.size() && !refusals.is_final(); ++number) {
    Pattern placed = patterns[number];
    if (placed.line == 0) placed.line = number + 1;
    refusals.attempt([&] { compiler.add(placed, tree_of ? tree_of(number) : parse_pattern(placed)); });
  }
  refusals.throw_if_any();
  return compiler.finish();
}

}  // namespace lockstep::match
