#include "library/datalog/engine/statistics.h"

#include <algorithm>
#include <cmath>

namespace lockstep::datalog {

Interval column_range(Kernels& kernels, const AnyBuffer& rows, u32 width, u32 column) {
  const AnyBuffer range = kernels.tally().reinterpret(kernels.word_type()).slice(0, 2);
  kernels.record(
      kernels.get("columns.lk", "column_range"),
      {{"rows", rows}, {"arity", width}, {"column", column}, {"kind", Kind::Number}, {"range", range}});
  const Tally keys = kernels.submit_for_tally();
  const Values values(8 * size_of(range.type()));
  const u64 sign_bit = u64{1} << (values.word_bits() - 1);
  return {values.as_number(~keys[0] ^ sign_bit),
          values.as_number((values.word_bits() == 64 ? keys[1] : keys[0] >> 32) ^ sign_bit)};
}

Sketch::Sketch(Kernels& kernels, const std::vector<u32>& columns, u32 blocked)
    : kernels_(kernels),
      columns_(kernels.device().upload(columns)),
      blocked_(blocked),
      ranks_(kernels.device().allocate<u32>(1 << sketch_bits)) {}

void Sketch::add(const AnyBuffer& rows, u32 width, u32 packed) {
  kernels_.record(kernels_.get("columns.lk", "sketch"), {{"rows", rows},
                                                         {"width", width},
                                                         {"packed", packed},
                                                         {"columns", columns_},
                                                         {"blocked", blocked_},
                                                         {"ranks", ranks_}});
  kernels_.submit();
}

double Sketch::estimate() const {
  const std::vector<u32> ranks = ranks_.read();
  const auto cells = static_cast<double>(ranks.size());
  double sum = 0;
  for (const u32 rank : ranks) sum += std::ldexp(1.0, -static_cast<int>(rank));
  const double raw = 0.718 * cells * cells / sum;
  const auto empty = static_cast<double>(std::ranges::count(ranks, 0));
  return std::max(raw < 2.5 * cells && empty > 0 ? cells * std::log(cells / empty) : raw, 1.0);
}

}  // namespace lockstep::datalog
