// Scatter-add and a shared list, with OpenMP's `atomic`.
#include "../scatter.h"

#include <algorithm>
#include <vector>

namespace bench {
namespace {

template <class T>
void time_scatter_add(const ScatterCall& call, const Timer& timer) {
  const auto* values = static_cast<const T*>(call.values);
  auto* totals = static_cast<T*>(call.totals);
  const auto run = [&] {
#pragma omp parallel for num_threads(call.threads)
    for (std::size_t i = 0; i < call.count; ++i) {
#pragma omp atomic
      totals[call.indices[i]] += values[i];
    }
  };
  timer(run);
  std::fill_n(totals, call.cells, 0);
  run();
}

}  // namespace

extern "C" void scatter_add_f32(const ScatterCall& call, const Timer& timer) {
  time_scatter_add<float>(call, timer);
}

extern "C" void scatter_add_f64(const ScatterCall& call, const Timer& timer) {
  time_scatter_add<double>(call, timer);
}

extern "C" std::size_t append_below(const std::uint32_t* values, std::size_t count, std::uint32_t limit,
                                    unsigned threads, const Timer& timer) {
  std::vector<std::uint32_t> list(count);
  std::size_t length = 0;
  timer([&] {
    length = 0;
#pragma omp parallel for num_threads(threads)
    for (std::size_t i = 0; i < count; ++i) {
      if (values[i] >= limit) continue;
      std::size_t place = 0;
#pragma omp atomic capture
      place = length++;
      list[place] = values[i];
    }
  });
  return length;
}

}  // namespace bench
