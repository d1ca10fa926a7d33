#include "library/datalog/engine/ranks.h"

#include <algorithm>

#include "library/datalog/plan/domains.h"
#include "runtime/interruption.h"

namespace lockstep::datalog {
namespace {

/// The host does this on one thread, so a domain with more values in its facts stays as it is.
constexpr u64 most_values = u64{1} << 23;
constexpr u64 most_sorted_values = u64{1} << 21;
constexpr u64 direct_keys_of_a_value = 8;

}  // namespace

Ranks::Ranks(Kernels& kernels, const Facts::State& facts)
    : kernels_(kernels), word_bits_(facts.values.word_bits()) {
  std::vector<u64> words(facts.tuples.size());
  for (RelationId id = 0; id < words.size(); ++id) {
    words[id] = facts.tuples[id].words.size();
    for (const AnyBuffer& rows : facts.buffers[id]) words[id] += rows.size();
  }
  if (std::ranges::none_of(words, [&](u64 count) { return count >= kernels.tuning().matrix_rows / 4; }))
    return;
  numbers_ = find_domains(facts.core);
  std::map<u32, u64> values;
  for (RelationId id = 0; id < words.size(); ++id) {
    for (const u32 number : numbers_[id]) values[number] += words[id] / numbers_[id].size();
  }
  for (RelationId id = 0; id < words.size(); ++id) {
    const std::size_t arity = numbers_[id].size();
    const auto is_wanted = [&](u32 number) { return number != none && values[number] <= most_values; };
    if (words[id] == 0 || std::ranges::none_of(numbers_[id], is_wanted)) continue;
    const auto collect = [&](const Words& tuples) {
      for (u32 column = 0; column < arity; ++column) {
        if (!is_wanted(numbers_[id][column])) continue;
        Domain& domain = domains_[numbers_[id][column]];
        domain.sign_bit =
            facts.core.declarations[id].columns[column].kind == Kind::Number ? u64{1} << (word_bits_ - 1) : 0;
        domain.keys.reserve(values[numbers_[id][column]]);
        for (u64 at = column; at < tuples.size(); at += arity)
          domain.keys.push_back(tuples[at] ^ domain.sign_bit);
      }
    };
    collect(facts.tuples[id].words);
    for (const AnyBuffer& rows : facts.buffers[id]) collect(Words(rows));
  }
  for (auto& entry : domains_) settle(entry.second);
  std::erase_if(domains_, [](const auto& entry) {
    const std::vector<u64>& keys = entry.second.keys;
    return keys.empty() || keys.back() - keys.front() < keys.size() + keys.size() / 4;
  });
}

void Ranks::settle(Domain& domain) {
  runtime::Interruption::poll();
  std::vector<u64>& keys = domain.keys;
  const auto [lowest, highest] = std::ranges::minmax(keys);
  if (highest - lowest >= direct_keys_of_a_value * keys.size()) {
    if (keys.size() > most_sorted_values) keys.clear();
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
  } else {
    domain.direct.assign(highest - lowest + 1, none);
    for (const u64 key : keys) domain.direct[key - lowest] = 0;
    keys.clear();
    for (u64 offset = 0; offset < domain.direct.size(); ++offset) {
      if (domain.direct[offset] == none) continue;
      domain.direct[offset] = static_cast<u32>(keys.size());
      keys.push_back(lowest + offset);
    }
  }
  keys.shrink_to_fit();
}

const Ranks::Domain* Ranks::domain_of(RelationId declared, u32 column) const {
  const auto found = domains_.empty() ? domains_.end() : domains_.find(numbers_[declared][column]);
  return found == domains_.end() ? nullptr : &found->second;
}

bool Ranks::has_any(RelationId declared) const {
  return !domains_.empty() &&
         std::ranges::any_of(numbers_[declared], [&](u32 number) { return domains_.contains(number); });
}

std::optional<u64> Ranks::encode(RelationId declared, u32 column, u64 value) const {
  const Domain* domain = domain_of(declared, column);
  if (domain == nullptr) return value;
  const u64 key = value ^ domain->sign_bit;
  if (key < domain->keys.front() || key > domain->keys.back()) return std::nullopt;
  const u64 rank = domain->direct.empty() ? std::ranges::lower_bound(domain->keys, key) - domain->keys.begin()
                                          : domain->direct[key - domain->keys.front()];
  return rank != none && domain->keys[rank] == key ? std::optional(rank) : std::nullopt;
}

Words Ranks::encode(RelationId declared, const Words& tuples) const {
  Words encoded(word_bits_);
  const std::size_t arity = numbers_[declared].size();
  for (u64 first = 0; first < tuples.size(); first += arity) {
    for (u32 column = 0; column < arity; ++column)
      encoded.push_back(*encode(declared, column, tuples[first + column]));
  }
  return encoded;
}

u64 Ranks::decode(RelationId declared, u32 column, u64 word) const {
  const Domain* domain = domain_of(declared, column);
  return domain == nullptr ? word : domain->keys[word] ^ domain->sign_bit;
}

void Ranks::decode(RelationId declared, const AnyBuffer& rows) const {
  if (!has_any(declared) || rows.empty()) return;
  const auto arity = static_cast<u32>(numbers_[declared].size());
  for (u32 column = 0; column < arity; ++column) {
    const Domain* domain = domain_of(declared, column);
    if (domain == nullptr) continue;
    const Buffer<u64> keys = kit::share(kernels_.device(), domain->keys);
    kernels_.record(kernels_.get("columns.lk", "decode"), {{"arity", arity},
                                                           {"column", column},
                                                           {"keys", keys},
                                                           {"sign_bit", domain->sign_bit},
                                                           {"rows", rows}});
    kernels_.submit();
  }
}

}  // namespace lockstep::datalog
