#include "backends/reference/deferred_writes.h"

#include <algorithm>
#include <cstring>

#include "support/host_memory.h"

namespace lockstep::reference {
namespace {

/// The host is asked for room once for this many new elements or items.
constexpr u64 entries_between_checks = 1 << 20;

u32 fraction_bits(Type type) { return type == Type::F32 ? 23 : 52; }
u64 sign_bit(Type type) { return u64{1} << (bit_width(type) - 1); }
u64 infinity(Type type) { return (sign_bit(type) - 1) >> fraction_bits(type) << fraction_bits(type); }

/// The binary digits of `sign` times the sum, from the lowest exponent that it has. Nothing if that is
/// negative.
std::optional<std::vector<bool>> digits_of(const std::map<u32, __int128>& significands, int sign) {
  std::vector<bool> digits;
  __int128 rest = 0;
  auto next = significands.begin();
  for (u32 exponent = next->first; next != significands.end() || rest > 0; ++exponent) {
    if (next != significands.end() && next->first == exponent) rest += sign * (next++)->second;
    digits.push_back((rest & 1) != 0);
    rest >>= 1;
  }
  if (rest < 0) return std::nullopt;
  while (!digits.empty() && !digits.back()) digits.pop_back();
  return digits;
}

u64 rounded_sum(const std::map<u32, __int128>& significands, Type type) {
  std::optional<std::vector<bool>> digits = digits_of(significands, 1);
  const u64 sign = digits ? 0 : sign_bit(type);
  if (!digits) digits = digits_of(significands, -1);
  if (digits->empty()) return 0;

  const i64 lowest = significands.begin()->first;
  const i64 end = lowest + std::ssize(*digits);
  const auto digit = [&](i64 exponent) { return exponent >= lowest && (*digits)[exponent - lowest]; };
  const i64 last_kept = std::max<i64>(end - 1 - fraction_bits(type), 1);
  u64 significand = 0;
  for (i64 exponent = end - 1; exponent >= last_kept; --exponent)
    significand = 2 * significand + (digit(exponent) ? 1 : 0);
  bool is_past_half = false;
  for (i64 exponent = lowest; exponent < last_kept - 1; ++exponent) is_past_half |= digit(exponent);
  if (digit(last_kept - 1) && (is_past_half || significand % 2 == 1)) ++significand;
  return sign |
         std::min((static_cast<u64>(last_kept - 1) << fraction_bits(type)) + significand, infinity(type));
}

}  // namespace

void DeferredWrites::add(Total& total, Op op, Type type, u64 value) {
  const u64 magnitude = value & ~sign_bit(type);
  if (op == Op::Accumulate && is_float(type) && magnitude < infinity(type)) {
    const auto exponent = std::max(static_cast<u32>(magnitude >> fraction_bits(type)), 1U);
    const auto significand = static_cast<i64>(magnitude - (u64{exponent - 1} << fraction_bits(type)));
    total.significands[exponent] += magnitude == value ? significand : -significand;
    return;
  }
  const Op combining = op == Op::Accumulate ? Op::Add : (op == Op::AccumulateMin ? Op::Min : Op::Max);
  total.combined =
      total.combined ? evaluate(combining, type, type, *total.combined, value) : canonicalized(type, value);
}

void DeferredWrites::accumulate(Op op, SymbolId buffer, Type type, u64 index, u64 value) {
  const u32 words = size_of(type) / size_of(job_.code.program.symbols()[buffer].type);
  if (index + words > job_.parameters[buffer].value) return;
  const bool is_ignored =
      op != Op::Accumulate && is_float(type) && (value & ~sign_bit(type)) > infinity(type);
  if (is_ignored) return;
  auto& totals = channels_.try_emplace({buffer, type}, op).first->second.totals;
  const auto [entry, is_new] = totals.try_emplace(index);
  if (is_new && totals.size() % entries_between_checks == 0) require_host_memory(entries_between_checks << 9);
  add(entry->second, op, type, value);
}

void DeferredWrites::append(SymbolId list, u64 invocation, u64 value) {
  auto& items = appended_[list];
  items.emplace_back(invocation, value);
  if (items.size() % entries_between_checks == 0) require_host_memory(2 * items.size() * sizeof(items[0]));
}

void DeferredWrites::apply() {
  const std::span<const Symbol> parameters = job_.code.program.parameters();
  for (auto& [key, channel] : channels_) {
    const auto [buffer, type] = key;
    for (auto& [index, total] : channel.totals) {
      std::byte* const element = job_.parameters[buffer].data + index * size_of(parameters[buffer].type);
      u64 bits = 0;
      std::memcpy(&bits, element, size_of(type));
      add(total, channel.op, type, bits);
      bits = total.combined ? *total.combined : rounded_sum(total.significands, type);
      std::memcpy(element, &bits, size_of(type));
    }
  }

  if (job_.appended == nullptr) return;
  job_.appended->assign(parameters.size(), {});
  for (auto& [list, items] : appended_) {
    std::ranges::stable_sort(items, {}, &std::pair<u64, u64>::first);
    const Type type = parameters[list].type;
    std::vector<std::byte>& bytes = (*job_.appended)[list];
    bytes.resize(items.size() * size_of(type));
    for (std::size_t i = 0; i < items.size(); ++i) {
      const u64 bits = stored_bits(type, items[i].second);
      std::memcpy(&bytes[i * size_of(type)], &bits, size_of(type));
    }
  }
}

}  // namespace lockstep::reference
