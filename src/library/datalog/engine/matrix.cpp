#include "library/datalog/engine/matrix.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace lockstep::datalog {
namespace {

constexpr u32 block_bits = 5;
constexpr u64 fewest_slots = 16;
constexpr u64 small_slots = 1 << 18;
constexpr double slot_bytes = 16;

Interval digits_of(const Box& box, u32 column, u32 packed) {
  const u32 shift = column == packed ? block_bits : 0;
  return {box[column].lowest >> shift, box[column].highest >> shift};
}

/// A listing is in the order of its table's hashes. Another table with the same hash would get it in one long
/// cluster.
u64 next_salt() {
  static std::atomic<u64> made = 0;
  return ++made * 0xD1B54A32D192ED03;
}

}  // namespace

bool Matrix::fits(const Box& box) {
  double positions = 1;
  for (const Interval& range : box) positions *= static_cast<double>(range.highest_offset()) + 1;
  // A packed column saves up to five bits, but one of few values saves none.
  const bool has_narrow_column =
      std::ranges::any_of(box, [](const Interval& range) { return range.highest_offset() < 1024; });
  return !box.empty() && box.size() <= most_matrix_columns &&
         positions <= (has_narrow_column ? 0x1p63 : 0x1p67) && std::ranges::none_of(box, &Interval::is_empty);
}

double Matrix::dense_bytes(const Box& box, u32 packed) {
  double cells = 1;
  for (u32 column = 0; column < box.size(); ++column)
    cells *= static_cast<double>(digits_of(box, column, packed).highest_offset()) + 1;
  return cells <= 0x1p31 ? 8 * cells : std::numeric_limits<double>::infinity();
}

Matrix::Matrix(Kernels& kernels, Box box, u32 packed, bool is_dense)
    : kernels_(&kernels), box_(std::move(box)), packed_(packed), log_(kernels, arity() + 1) {
  u64 stride = 1;
  const auto add_digit = [&](u32 column) {
    const Interval digits = digits_of(box_, column, packed);
    std::ranges::copy(std::array{static_cast<u64>(digits.lowest), digits.highest_offset(), stride},
                      &header_words_[matrix_word::Ranges + 3 * column]);
    stride *= digits.highest_offset() + 1;
  };
  add_digit(packed);
  for (u32 column = arity(); column-- > 0;) {
    if (column != packed) add_digit(column);
  }
  header_words_[matrix_word::Packed] = packed;
  header_words_[matrix_word::Salt] = next_salt();
  const bool is_small = dense_bytes(box_, packed) <= static_cast<double>(kernels.tuning().dense_bytes);
  allocate_cells(is_dense || is_small ? Form::Dense : Form::Sparse, fewest_slots);
}

void Matrix::allocate_cells(Form form, u64 slots) {
  const u64 count = form == Form::Sparse ? 2 * slots : static_cast<u64>(dense_bytes(box_, packed_)) / 8;
  words_ = Buffer<u64>(allocate(*kernels_, Type::U64, header_words_.size() + count));
  form_ = form;
  header_ = words_.slice(0, header_words_.size());
  cells_ = words_.slice(header_words_.size(), count);
  header_.write(header_words_);
}

// Few of the candidates need a slot of their own, but all might.
void Matrix::make_room(u64 candidates) {
  // A small table is kept emptier, so that a search for what is absent ends soon.
  const u64 most = taken_slots_ + candidates;
  const u64 needed = std::max({taken_slots_ * 10 / 7, most * 10 / 9, std::min(3 * most, small_slots)}) + 1;
  if (form_ == Form::Dense || needed <= slot_count()) return;
  const u64 slots = (std::max(needed, 2 * slot_count()) / slots_of_a_line + 1) * slots_of_a_line;
  const Buffer<u64> old = cells_;
  allocate_cells(
      dense_bytes(box_, packed_) <= 2 * slot_bytes * static_cast<double>(slots) ? Form::Dense : Form::Sparse,
      slots);
  if (taken_slots_ == 0) return;
  kernels_->record(kernels_->get("matrices.lk", "move_cells"),
                   {{"header", header_}, {"old", old}, {"form", form_}, {"cells", cells_}});
  kernels_->submit();
  if (log_.size() == log_.published()) return;
  kernels_->record(kernels_->get("matrices.lk", "find_cells"),
                   {{"arity", arity()},
                    {"entries", log_.rows(log_.published(), log_.size())},
                    {"header", header_},
                    {"form", form_},
                    {"cells", cells_}});
  kernels_->submit();
}

void Matrix::merge(const AnyBuffer& entries, u64 count) {
  for (u64 first = 0; first < count; first += kernels_->tuning().batch) {
    const auto part = static_cast<u32>(std::min<u64>(count - first, kernels_->tuning().batch));
    make_room(part);
    kernels_->record(kernels_->get("matrices.lk", "merge", {form_, kernels_->arity_constant(arity(), part)}),
                     {{"arity", arity()},
                      {"entries", entries.slice(first * log_.width(), u64{part} * log_.width())},
                      {"count", part},
                      {"header", header_},
                      {"cells", cells_},
                      {"logged", room(part)},
                      {"tally", kernels_->tally()}});
    count_merged(kernels_->submit_for_tally());
  }
}

void Matrix::insert(const AnyBuffer& tuples, u64 count) {
  for (u64 first = 0; first < count; first += kernels_->tuning().batch) {
    const u64 part = std::min<u64>(count - first, kernels_->tuning().batch);
    const AnyBuffer entries =
        kernels_->scratch().take(Scratch::Packed, kernels_->word_type(), part * log_.width());
    kernels_->record(kernels_->get("matrices.lk", "pack"),
                     {{"arity", arity()},
                      {"packed", packed_},
                      {"tuples", tuples.slice(first * arity(), part * arity())},
                      {"entries", entries}});
    kernels_->submit();
    merge(entries, part);
  }
}

std::optional<Sink> Matrix::direct_sink(u64 most_entries, bool come_in_runs) {
  if (form_ != Form::Dense || (cells_.size_bytes() > kernels_->tuning().fused_bytes && !come_in_runs))
    return std::nullopt;
  return Sink{room(most_entries), {}, {}, header_, cells_};
}

void Matrix::count_merged(const Tally& tally) {
  log_.grow(tally[0] >> match_bits);
  tuples_ += tally[0] % (u64{1} << match_bits);
  taken_slots_ += tally[1];
}

void Matrix::publish() {
  // A join goes through every entry, so it pays to unite those that different rounds made for one cell.
  const bool is_fragmented =
      log_.published() > blocks_ + blocks_ / 2 + slot_count() / 16 + kernels_->tuning().matrix_rows;
  if (is_fragmented && !keeps_only_delta_ && log_.delta_begin() == log_.published()) compact();
  const u64 count = log_.size() - log_.published();
  if (count == 0) return;
  kernels_->record(kernels_->get("matrices.lk", "settle"),
                   {{"width", log_.width()},
                    {"entries", log_.rows(log_.published(), log_.size())},
                    {"count", count},
                    {"cells", cells_},
                    {"tally", kernels_->tally()}});
  blocks_ += kernels_->submit_for_tally()[0];
  log_.publish();
}

void Matrix::finish() {
  keeps_only_delta_ = false;
  if (!has_forgotten() && log_.size() <= blocks_ + blocks_ / 4) return;
  log_ = Log(*kernels_, log_.width());
  log_.grow(blocks_);
  log_.publish();
  log_.begin_round();
  log_.forget();
}

void Matrix::compact() {
  const u64 pending = log_.size() - log_.published();
  const AnyBuffer unsettled = log_.rows(log_.published(), log_.size());
  Log log(*kernels_, log_.width());
  if (blocks_ > 0) log.grow(list_cells(0, slot_count(), log.exact_room(blocks_ + pending)));
  log.publish();
  log.begin_round();
  log.append(unsettled, pending);
  log_ = std::move(log);
}

Log& Matrix::whole_log() {
  if (has_forgotten()) compact();
  return log_;
}

u64 Matrix::list_cells(u64 first, u64 count, const AnyBuffer& entries) {
  kernels_->record(kernels_->get("matrices.lk", "list_cells"), {{"arity", arity()},
                                                                {"header", header_},
                                                                {"form", form_},
                                                                {"cells", cells_},
                                                                {"first", first},
                                                                {"count", count},
                                                                {"entries", entries},
                                                                {"tally", kernels_->tally()}});
  return kernels_->submit_for_tally()[0];
}

void Matrix::list_entries(const Consumer& consumer) {
  if (!has_forgotten()) return log_.list_in_batches(0, log_.published(), consumer);
  const u64 batch = kernels_->tuning().batch;
  const u64 room = std::min(2 * batch, blocks_ + std::min(batch, blocks_));
  const AnyBuffer entries = allocate(*kernels_, kernels_->word_type(), room * log_.width());
  u64 found = 0;
  for (u64 first = 0; first < slot_count(); first += batch) {
    found += list_cells(first, std::min(batch, slot_count() - first),
                        entries.slice(found * log_.width(), (room - found) * log_.width()));
    if (found > 0 && (2 * found >= batch || first + batch >= slot_count())) {
      consumer(entries.slice(0, found * log_.width()), found);
      found = 0;
    }
  }
}

u64 Matrix::unpack(const AnyBuffer& entries, const AnyBuffer& tuples) {
  kernels_->record(kernels_->get("matrices.lk", "unpack"), {{"arity", arity()},
                                                            {"packed", packed_},
                                                            {"entries", entries},
                                                            {"tuples", tuples},
                                                            {"tally", kernels_->tally()}});
  return kernels_->submit_for_tally()[0];
}

void Matrix::unpack(u64 begin, u64 end, u64 count, RowStore& to) {
  if (count > 0)
    to.grow(unpack(log_.rows(begin, end), to.size() == 0 ? to.exact_room(count) : to.room(count)));
}

void Matrix::unpack_in_batches(const AnyBuffer& entries, u64 count, const Consumer& consumer) {
  const u64 part = std::max<u64>(kernels_->tuning().batch >> (block_bits - 2), 1);
  const u64 room = std::min(std::min(part, count) << block_bits, tuples_) * arity();
  if (unpacked_.size() < room) unpacked_ = allocate(*kernels_, kernels_->word_type(), room);
  for (u64 first = 0; first < count; first += part) {
    const u64 found =
        unpack(entries.slice(first * log_.width(), std::min(part, count - first) * log_.width()), unpacked_);
    consumer(unpacked_.slice(0, found * arity()), found);
  }
}

void Matrix::list_tuples(const Consumer& consumer) {
  list_entries([&](const AnyBuffer& entries, u64 count) { unpack_in_batches(entries, count, consumer); });
  unpacked_ = {};
}

}  // namespace lockstep::datalog
