#include "library/match/filtering.h"

#include "runtime/codes.h"

namespace lockstep::match {

Filtering::Filtering(Workspace& workspace) : work_(workspace) {
  for (const u32 length : work_.tables.literal_lengths) longest_literal_ = std::max(longest_literal_, length);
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

void Filtering::record_search(const Window& window, const WindowBuffers& buffers) {
  const Tuning& tuning = work_.tuning;
  const ResidentTables& tables = work_.resident;
  const u32 from = window.first - std::min(window.first, longest_literal_ - 1);
  const u64 marks_of_a_chunk = u64{tuning.mark_rounds} * work_.shape.search_group;
  const u64 chunks = ceil_divide(window.last - from, positions_of_a_mark * marks_of_a_chunk);
  const u64 groups = std::min<u64>(chunks, tuning.searchers);
  const u64 turns = 2 * chunks / groups;  // A workgroup that is quick may take twice its share.
  const Buffer<u8> marks = work_.scratch.take<u8>(Slot::Marks, groups * marks_of_a_chunk);
  const Buffer<u32> taken = work_.scratch.take<u32>(Slot::ChunkTickets, 1 + groups);
  work_.list.fill(taken.slice(0, 1), 0);
  work_.record(kit::Launch(search_kernel(), {{"text", window.batch.text},
                                             {"file_ends", window.file_ends},
                                             {"from", from},
                                             {"first", window.first},
                                             {"last", window.last},
                                             {"turns", turns},
                                             {"rounds", tuning.mark_rounds},
                                             {"mode", static_cast<u32>(window.mode)},
                                             {"fold", work_.tables.fold},
                                             {"is_paired", work_.tables.is_paired()},
                                             {"tier_masks", tables.tier_masks},
                                             {"filter", tables.filter},
                                             {"buckets", tables.buckets},
                                             {"entries", tables.entries},
                                             {"data", tables.data},
                                             {"class_maps", tables.class_maps},
                                             {"is_swept", buffers.is_swept},
                                             {"marks", marks},
                                             {"hits", buffers.hits},
                                             {"results", buffers.results},
                                             {"totals", buffers.totals},
                                             {"counts", buffers.counts},
                                             {"recent", buffers.recent},
                                             {"taken", taken}}));
}

void Filtering::record(const Window& window, const WindowBuffers& buffers) {
  if (!work_.tables.entries.empty()) record_search(window, buffers);
  if (work_.tables.regexes() == 0) return;
  const u32 block = work_.tuning.block_bytes;
  work_.record(
      kit::Launch(work_.kernels.get("confirm.lk", "seed"), {{"first", window.first},
                                                            {"last", window.last},
                                                            {"block", block},
                                                            {"blocks", ceil_divide(window.length(), block)},
                                                            {"goes_on", window.goes_on},
                                                            {"headers", work_.resident.headers},
                                                            {"unfiltered", work_.resident.unfiltered},
                                                            {"is_swept", buffers.is_swept},
                                                            {"carried", buffers.entering.states},
                                                            {"hits", buffers.hits},
                                                            {"totals", buffers.totals}}));
}

}  // namespace lockstep::match
