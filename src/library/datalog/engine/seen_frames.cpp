#include "library/datalog/engine/seen_frames.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

constexpr u64 most_waiting_rows = 1 << 22;
/// The frames are forgotten when they take this many batches of rows or slots.
constexpr u64 most_seen_batches = 32;

}  // namespace

SeenFrames::SeenFrames(Kernels& kernels, const Stage& stage, std::function<Box()> find_box)
    : tuning_(kernels.tuning()),
      packed_(stage.packed),
      find_box_(std::move(find_box)),
      seen_(kernels, static_cast<u32>(stage.live.size())) {
  start_again();
}

void SeenFrames::start_again() {
  seen_.clear();
  seen_.allow_matrix(true);
  if (packed_ != none) seen_.become_matrix(find_box_(), packed_, false);
}

void SeenFrames::add(const AnyBuffer& frames, u64 count, const Consumer& consumer) {
  if (unchecked_ > 0) {
    unchecked_ -= std::min(unchecked_, count);
    return consumer(frames, count);
  }
  if (seen_.is_due_for_review()) seen_.review(find_box_(), std::vector<double>(seen_.arity(), 1));
  packed_ == none ? seen_.insert(frames, count) : seen_.matrix()->merge(frames, count);
  offered_ += count;
  if (seen_.own_log().size() - seen_.own_log().published() >=
      std::min(most_waiting_rows, 16 * u64{tuning_.batch}))
    flush(consumer);
}

void SeenFrames::flush(const Consumer& consumer) {
  if (seen_.size() == seen_.published()) return;
  seen_.begin_round();
  seen_.publish();
  const Log& log = seen_.own_log();
  Matrix* const matrix = seen_.matrix();
  if (matrix != nullptr && packed_ == none) {
    matrix->unpack_in_batches(log.rows(log.delta_begin(), log.size()), log.size() - log.delta_begin(),
                              consumer);
    passed_ += seen_.size() - seen_.delta_begin();
  } else {
    consumer(log.rows(log.delta_begin(), log.size()), log.size() - log.delta_begin());
    passed_ += log.size() - log.delta_begin();
  }
  if (offered_ >= 8 * u64{tuning_.batch}) {
    const bool is_useless = 8 * passed_ > 7 * offered_;
    unchecked_ = next_pause_ = is_useless ? 2 * next_pause_ + offered_ : 0;
    offered_ = passed_ = 0;
  }
  const bool is_dense = matrix != nullptr && matrix->set().form == Form::Dense;
  if (!is_dense && (matrix != nullptr ? matrix->blocks() : seen_.size()) > most_seen_batches * tuning_.batch)
    start_again();
}

}  // namespace lockstep::datalog
