#include "library/match/filtering.h"

#include "runtime/codes.h"

namespace lockstep::match {
namespace {

/// As kernels/filter.lk describes it.
struct Chunks {
  u32 from;
  u64 turns;
  u32 rounds;
  Buffer<u8> marks;
  Buffer<u32> taken;
  LOCKSTEP_FIELDS(from, turns, rounds, marks, taken)
};

struct Bloom {
  const Buffer<u32>& bits;
  u32 tiers;
  LOCKSTEP_FIELDS(bits, tiers)
};

/// As kernels/sieve.lk describes it.
struct Sieves {
  Buffer<u64> strings, fine, coarse;
  u32 from, rounds;
  u64 workgroups;
  LOCKSTEP_FIELDS(strings, fine, coarse, from, rounds, workgroups)
};

/// As kernels/places.lk describes it.
struct Hits {
  const Buffer<u32>& is_swept;
  const Buffer<u64>& keys;
  LOCKSTEP_FIELDS(is_swept, keys)
};

}  // namespace

Filtering::Filtering(Workspace& workspace) : work_(workspace) {
  for (const u32 length : work_.tables.literal_lengths) longest_literal_ = std::max(longest_literal_, length);
  const std::vector<u64>& entries = work_.tables.entries;
  for (std::size_t i = entry_word::TagAndRecord; i < entries.size(); i += entry_word::Count) {
    const auto tag = static_cast<u32>(entries[i]);
    const u32 sieve = (tag >> tier_shift) / sieve_buckets;
    if (sieve < members_.size())
      members_[sieve].insert((tag >> is_regex_shift & 1) != 0 ? tag % (1 << pattern_bits) : max_regexes);
  }
}

// A copy of the filter fills all the shared memory that a kernel may have. A device that needs some for its
// subgroup ops refuses that kernel, and then reads the filter from its buffer.
const Kernel& Filtering::search_kernel() {
  try {
    return work_.kernels.get(
        "filter.lk", "search",
        {work_.shape.search_group, !work_.tuning.is_for_gpu, work_.shape.stage, copies_filter_});
  } catch (const Error& error) {
    if (!copies_filter_ || error.code() != codes::unsupported_by_device.id) throw;
  }
  copies_filter_ = false;
  return search_kernel();
}

const Kernel& Filtering::sift_kernel() const {
  const KernelShape& shape = work_.shape;
  const u32 tile_bytes = work_.tuning.tile_bytes;
  if (!work_.tuning.is_for_gpu) return work_.kernels.get("sieve.lk", "sift_tiles", {shape.stage, tile_bytes});
  return work_.kernels.get("sieve.lk", "sift_words", {shape.search_group, shape.stage, tile_bytes});
}

const Kernel& Filtering::seed_kernel() const { return work_.kernels.get("confirm.lk", "seed"); }

void Filtering::load_kernels() const {
  if (std::ranges::any_of(members_, [](const std::set<u32>& sieve) { return !sieve.empty(); })) sift_kernel();
  if (work_.tables.regexes() != 0) seed_kernel();
}

u32 Filtering::start_of(const Window& window) const {
  return window.first - std::min(window.first, longest_literal_ - 1);
}

void Filtering::record_sieves(const Window& window, const WindowBuffers& buffers,
                              std::span<const u32> swept) {
  const Tuning& tuning = work_.tuning;
  const ResidentTables& resident = work_.resident;
  const u32 from = start_of(window);
  const u64 tiles = ceil_divide(window.last - from, tuning.tile_bytes);
  const auto rounds =
      static_cast<u32>(std::clamp<u64>(tiles / (4 * u64{tuning.searchers}), 1, tuning.tile_rounds));
  const auto unless_swept = [&](const Buffer<u64>& table, u32 tiers) {
    return table.slice(0, std::ranges::includes(swept, members_[tiers / sieve_buckets]) ? 0 : table.size());
  };
  const Sieves sieves{unless_swept(resident.string_sieve, first_tier::Strings),
                      unless_swept(resident.fine_sieve, first_tier::Fine),
                      unless_swept(resident.coarse_sieve, first_tier::Coarse),
                      from,
                      rounds,
                      ceil_divide(tiles, rounds)};
  if (sieves.strings.empty() && sieves.fine.empty() && sieves.coarse.empty()) return;
  const Hits hits{buffers.is_swept, buffers.hits};
  const Kernel& sift = sift_kernel();
  if (tuning.is_for_gpu) {
    return work_.record(kit::Launch(sift, {{"window", window},
                                           {"grams", resident.grams},
                                           {"sieves", sieves},
                                           {"hits", hits},
                                           {"found", buffers.found}}));
  }
  work_.record(kit::Launch(sift, {{"window", window},
                                  {"grams", resident.grams},
                                  {"sieves", sieves},
                                  {"hits", hits},
                                  {"found", buffers.found},
                                  {"prefixes", resident.prefixes}}));
}

void Filtering::record_search(const Window& window, const WindowBuffers& buffers) {
  const Tuning& tuning = work_.tuning;
  const u32 from = start_of(window);
  const u64 marks_of_a_chunk = u64{tuning.mark_rounds} * work_.shape.search_group;
  const u64 count = ceil_divide(window.last - from, positions_of_a_mark * marks_of_a_chunk);
  const u64 groups = std::min<u64>(count, tuning.searchers);
  const Chunks chunks{.from = from,
                      .turns = 2 * count / groups,  // A workgroup that is quick may take twice its share.
                      .rounds = tuning.mark_rounds,
                      .marks = work_.scratch.take<u8>(Slot::Marks, groups * marks_of_a_chunk),
                      .taken = work_.scratch.take<u32>(Slot::ChunkTickets, first_ticket + groups)};
  work_.list.fill(chunks.taken.slice(0, first_ticket), 0);
  work_.record(
      kit::Launch(search_kernel(), {{"window", window},
                                    {"grams", work_.resident.grams},
                                    {"bloom", Bloom{work_.resident.filter, work_.tables.bloom_tiers()}},
                                    {"chunks", chunks},
                                    {"hits", Hits{buffers.is_swept, buffers.hits}},
                                    {"found", buffers.found}}));
}

void Filtering::record(const Window& window, const WindowBuffers& buffers, std::span<const u32> swept) {
  record_sieves(window, buffers, swept);
  if (work_.tables.bloom_tiers() != 0) record_search(window, buffers);
  if (work_.tables.regexes() == 0) return;
  const u32 block = work_.tuning.block_bytes;
  work_.record(kit::Launch(seed_kernel(), {{"first", window.first},
                                           {"last", window.last},
                                           {"block", block},
                                           {"blocks", ceil_divide(window.length(), block)},
                                           {"goes_on", window.goes_on},
                                           {"headers", work_.resident.automata.headers},
                                           {"unfiltered", work_.resident.unfiltered},
                                           {"is_swept", buffers.is_swept},
                                           {"carried", buffers.entering.states},
                                           {"hits", buffers.hits},
                                           {"totals", buffers.found.totals}}));
}

}  // namespace lockstep::match
