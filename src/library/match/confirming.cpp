#include "library/match/confirming.h"

#include <bit>

namespace lockstep::match {
namespace {

/// As kernels/confirm.lk describes it.
struct Workers {
  u64 count;
  u32 spacing;
  u64 row_length;
  LOCKSTEP_FIELDS(count, spacing, row_length)
};

}  // namespace

Confirming::Confirming(Workspace& workspace) : work_(workspace) {
  for (u32 regex = 0; regex < work_.tables.regexes(); ++regex) {
    most_words_ = std::max(most_words_, work_.tables.header(regex, field::Words));
    if (work_.tables.has_long_count(regex)) ++long_counts_;
  }
}

void Confirming::record(const Window& window, const WindowBuffers& buffers, const Buffer<u64>& hits,
                        const Limits& limits) {
  const KernelShape& shape = work_.shape;
  const Automata& automata = work_.resident.automata;
  const Buffer<u32> begins = work_.scratch.take<u32>(Slot::Begins, hits.size());
  u64 workers = std::min<u64>(work_.tuning.workers, hits.size());
  work_.record(kit::Launch(work_.kernels.get("confirm.lk", "link", {shape.confirm_group}),
                           {{"window", window},
                            {"automata", automata},
                            {"workers", workers},
                            {"longest_chain", limits.longest_chain},
                            {"probe_every", work_.tuning.probe_every},
                            {"hits", hits},
                            {"begins", begins},
                            {"is_swept", buffers.is_swept},
                            {"totals", buffers.found.totals}}));

  const u64 row_length = window.finds_spans() ? 64 * most_words_ : 0;
  // A device that has more memory for sweeps has it here too, since they share a slot.
  const u64 most_bytes = std::clamp(work_.tuning.most_sweep_bytes, most_start_bytes, 4 * most_start_bytes);
  if (window.finds_spans()) workers = std::min(workers, most_bytes / (run_rows * row_length * sizeof(u64)));
  const auto spacing =
      static_cast<u32>(std::bit_floor(std::min<u64>(work_.tuning.workers / workers, shape.confirm_group)));
  workers = checked_round_up(workers, shape.confirm_group / spacing);
  const Buffer<u64> starts = work_.scratch.take<u64>(Slot::Starts, run_rows * row_length * workers);
  // On a CPU, the states of small expressions then stay in a register.
  const u32 state_words = most_words_ == 1 && !work_.tuning.is_for_gpu ? 1 : most_state_words;
  const u32 running_ahead = window.finds_spans() ? long_counts_ : 0;
  for (const bool runs_ahead : {false, true}) {
    if (running_ahead == (runs_ahead ? 0 : work_.tables.regexes())) continue;
    const Kernel& confirm =
        work_.kernels.get("confirm.lk", "confirm",
                          {shape.confirm_group, shape.stage, state_words, window.finds_spans(), runs_ahead});
    work_.record(kit::Launch(confirm, {{"window", window},
                                       {"automata", automata},
                                       {"workers", Workers{workers, spacing, row_length}},
                                       {"limits", limits},
                                       {"hits", hits},
                                       {"begins", begins},
                                       {"entering", buffers.entering},
                                       {"leaving", buffers.leaving},
                                       {"starts", starts},
                                       {"is_swept", buffers.is_swept},
                                       {"found", buffers.found}}));
  }
}

}  // namespace lockstep::match
