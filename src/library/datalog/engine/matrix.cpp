#include "library/datalog/engine/matrix.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {
namespace {

constexpr u32 words_of_a_block = 4;
constexpr u32 fewest_blocks = 16;

/// The bits of a column in a sparse position. The last column fills at least a block.
u32 position_bits(const Box& box, std::size_t column) {
  return std::max<u32>(std::bit_width(box[column].highest_offset()), column + 1 == box.size() ? 6 : 0);
}

/// A listing is in the order of its table's hashes. Another table with the same hash would get it in one long
/// cluster.
u32 next_salt() {
  static std::atomic<u32> made = 0;
  return ++made * 0x9E3779B1U;
}

}  // namespace

std::optional<u64> Matrix::dense_bytes(const Box& box) {
  constexpr u64 most = u64{1} << 31;
  const auto is_narrow = [](const Interval& one) { return !one.is_empty() && one.highest_offset() < most; };
  if (box.empty() || box.size() > 2 || !std::ranges::all_of(box, is_narrow)) return std::nullopt;
  const u64 words =
      (box.size() == 2 ? box[0].highest_offset() + 1 : 1) * (box.back().highest_offset() / 32 + 1);
  return words <= most ? std::optional(4 * words) : std::nullopt;
}

bool Matrix::can_be_sparse(const Box& box) {
  u32 bits = 0;
  for (std::size_t column = 0; column < box.size(); ++column) bits += position_bits(box, column);
  return !box.empty() && box.size() <= most_matrix_columns && bits <= 64 &&
         std::ranges::none_of(box, &Interval::is_empty);
}

Matrix::Matrix(Kernels& kernels, Form form, Box box) : kernels_(&kernels), form_(form), box_(std::move(box)) {
  for (u32 column = 0; column < arity(); ++column) {
    const u32 bits = position_bits(box_, column);
    const u64 mask = bits == 0 ? 0 : ~u64{0} >> (64 - bits);
    const std::array range = {static_cast<u64>(box_[column].lowest),
                              form == Form::Sparse ? mask : box_[column].highest_offset()};
    std::memcpy(&header_words_[matrix_word::Ranges + 4 * column], range.data(), sizeof range);
  }
  header_words_[matrix_word::RowWords] = static_cast<u32>(box_.back().highest_offset() / 32 + 1);
  header_words_[matrix_word::Salt] = next_salt();
  allocate_bits(form == Form::Sparse ? fewest_blocks * words_of_a_block : *dense_bytes(box_) / 4);
}

void Matrix::allocate_bits(u64 count) {
  words_ = Buffer<u32>(allocate(*kernels_, Type::U32, header_words_.size() + count));
  header_ = words_.slice(0, header_words_.size());
  bits_ = words_.slice(header_words_.size(), count);
  header_.write(header_words_);
}

// Few of the candidates need a block of their own, but all might.
void Matrix::make_room(u64 candidates) {
  const u64 needed = std::max(blocks_ * 10 / 7, (blocks_ + candidates) * 10 / 9) + 1;
  if (needed * words_of_a_block <= bits_.size()) return;
  const Buffer<u64> old = bits_.reinterpret<u64>();
  allocate_bits(std::bit_ceil(needed) * words_of_a_block);
  if (blocks_ == 0) return;
  kernels_->record(kernels_->get("matrices.lk", "move_blocks"),
                   {{"header", header_}, {"old", old}, {"blocks", bits_.reinterpret<u64>()}});
  kernels_->submit();
}

u64 Matrix::insert(const AnyBuffer& tuples, u32 count, const AnyBuffer& added) {
  const bool is_sparse = form_ == Form::Sparse;
  if (is_sparse) make_room(count);
  kernels_->record(kernels_->get("matrices.lk", is_sparse ? "set_sparse" : "set_dense",
                                 {kernels_->arity_constant(arity(), count)}),
                   {{"arity", arity()},
                    {"candidates", tuples},
                    {"count", count},
                    {"header", header_},
                    {is_sparse ? "blocks" : "bits", bits_.reinterpret(is_sparse ? Type::U64 : Type::U32)},
                    {"added", added},
                    {"tally", kernels_->tally()}});
  const Tally tally = kernels_->submit_for_tally();
  blocks_ += tally[1];
  return tally[0];
}

u64 Matrix::list_part(u64 first, u64 count, const AnyBuffer& rows) {
  if (form_ == Form::Sparse) {
    kernels_->record(kernels_->get("matrices.lk", "list_sparse"),
                     {{"arity", arity()},
                      {"header", header_},
                      {"blocks", bits_.slice(first, count).reinterpret<u64>()},
                      {"rows", rows},
                      {"tally", kernels_->tally()}});
  } else {
    kernels_->record(kernels_->get("matrices.lk", "list_dense"), {{"arity", arity()},
                                                                  {"header", header_},
                                                                  {"first", first},
                                                                  {"bits", bits_.slice(first, count)},
                                                                  {"rows", rows},
                                                                  {"tally", kernels_->tally()}});
  }
  return kernels_->submit_for_tally()[0];
}

void Matrix::list(const AnyBuffer& rows) { list_part(0, bits_.size(), rows); }

// The parts grow and shrink with the density, so that each about fills a batch.
void Matrix::list_in_batches(const Consumer& consumer) {
  const u64 room = std::max<u64>(kernels_->tuning().batch, 32 * words_of_a_block);
  const AnyBuffer rows = allocate(*kernels_, kernels_->word_type(), room * arity());
  u64 part = std::bit_floor(room / 32);
  for (u64 first = 0; first < bits_.size();) {
    const u64 count = std::min(part, bits_.size() - first);
    const u64 found = list_part(first, count, rows);
    if (found > room) {
      part /= 2;
      continue;
    }
    first += count;
    if (found > 0) consumer(rows.slice(0, found * arity()), found);
    if (3 * found < room) part *= 2;
  }
}

}  // namespace lockstep::datalog
