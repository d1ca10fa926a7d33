#include "library/graph/search.h"

#include <algorithm>

#include "runtime/codes.h"
#include "support/codes.h"

namespace lockstep::graph {
namespace {

// The records of kernels/search.lk and kernels/batch.lk, which describe their fields.

struct Thresholds {
  u32 alone_edges, thin_edges, pull_factor;
  LOCKSTEP_FIELDS(alone_edges, thin_edges, pull_factor)
};

struct BatchSeeds {
  u64 queries;
  Buffer<u32> sets, pairs;
  LOCKSTEP_FIELDS(queries, sets, pairs)
};

struct BatchPlan {
  u32 max_iters;
  u64 width;
  u32 chunk_keys, pull_factor;
  u64 work_budget;
  LOCKSTEP_FIELDS(max_iters, width, chunk_keys, pull_factor, work_budget)
};

// A filter makes a pull read more edges before it finds one that counts.
u32 pull_factor(u32 factor, const View& view) {
  if (view.against.offsets.empty()) return 0;
  return view.filter == Filter::AllEdges ? factor : factor / 2;
}

// Runs a batch in slices, each in one submission.
class QueryRunner {
 public:
  QueryRunner(Call& call, const QuerySeeds& seeds, u32 max_iters, bool wants_sets)
      : call_(call),
        seeds_(seeds),
        max_iters_(max_iters),
        nodes_(call.node_count()),
        set_words_(bitset_words(nodes_)),
        columns_per_word_(call.schedule().is_scalar() ? 2 : 1),
        wants_sets_(wants_sets),
        summaries_(seeds.count * summary_words),
        sets_(wants_sets ? seeds.count * set_words_ : 0) {}

  BatchReach run() {
    u64 width = seeds_.count < call_.schedule().fewest_batched ? 0 : widest_row();
    for (u64 next = 0; next < seeds_.count;) {
      if (width == 0) {
        run_alone(next++);
        continue;
      }
      first_ = next;
      count_ = std::min(seeds_.count - next, width * queries_per_word());
      if (!try_slice()) {
        width /= 2;
        continue;
      }
      next += count_;
      if (!finish_slice()) width = 0;
    }
    BatchReach result{.frontier_out = std::move(sets_)};
    for (u64 query = 0; query < seeds_.count; ++query) {
      result.summaries.push_back(summary_at(query));
    }
    return result;
  }

 private:
  u64 queries_per_word() const { return 32 * columns_per_word_; }

  // The most words of a row that fit the memory. A batch holds two copies of the rows, and as much again for
  // each of the input and output sets.
  u64 widest_row() const {
    constexpr u64 most_elements = 4'000'000'000;
    const u64 column = std::max<u64>(set_words_ * 32, 1) * columns_per_word_;
    const u64 copies = 2 + (wants_sets_ ? 1 : 0) + (seeds_.sets.empty() ? 0 : 1);
    return std::min({u64{call_.schedule().is_scalar() ? most_scalar_row_words : most_row_words},
                     most_elements / column, call_.schedule().batch_bytes / (copies * column * sizeof(u32))});
  }

  Buffer<u32> upload_sets() {
    if (seeds_.sets.empty()) return {};
    return call_.upload(Role::Seeds, seeds_.sets.subspan(first_ * set_words_, count_ * set_words_));
  }

  void fetch(const Buffer<u32>& summaries, const Buffer<u32>& sets) {
    call_.list().read(std::span(summaries_).subspan(first_ * summary_words, summaries.size()), summaries);
    if (wants_sets_) call_.list().read(std::span(sets_).subspan(first_ * set_words_, sets.size()), sets);
    call_.submit();
  }

  void run_alone(u64 query) {
    first_ = query;
    count_ = 1;
    SearchBuffers buffers =
        buffers_for(call_, seeds_.lists.empty() ? std::span<const u32>() : seeds_.lists[query]);
    buffers.seeds.set = upload_sets();
    record_search(call_.list(), call_.kernels(), call_.schedule(), call_.view(), buffers, max_iters_);
    fetch(buffers.summary, buffers.frontier_out);
  }

  // On a graph of large diameter the queries share little, and a slice runs out of its budget. This runs the
  // unfinished queries one at a time, and tells whether the slice had finished at least half.
  bool finish_slice() {
    const u64 first = first_;
    const u64 count = count_;
    u64 left = 0;
    for (u64 query = first; query < first + count; ++query) {
      const ReachSummary summary = summary_at(query);
      if (summary.converged || summary.hops == max_iters_) continue;
      run_alone(query);
      ++left;
    }
    return 2 * left <= count;
  }

  ReachSummary summary_at(u64 query) const {
    return summary_of(std::span(summaries_).subspan(query * summary_words));
  }

  // The budget is a fraction of what the queries would cost alone, but enough for the few sweeps that a
  // shallow graph takes.
  u64 work_budget() const {
    const double sweeps = call_.schedule().batch_sweeps * static_cast<double>(count_ + 64);
    return sweeps == 0
               ? ~u64{0}
               : static_cast<u64>(sweeps * static_cast<double>(nodes_ + call_.view().along.targets.size()));
  }

  // Returns false if other allocations have taken the memory that the schedule counted on.
  bool try_slice() {
    try {
      run_slice();
      return true;
    } catch (const Error& error) {
      if (error.code() != codes::out_of_device_memory.id && error.code() != codes::out_of_host_memory.id)
        throw;
      call_.list().clear();
      return false;
    }
  }

  void run_slice() {
    std::vector<u32> pairs;
    for (u32 query = 0; query < count_ && !seeds_.lists.empty(); ++query) {
      for (const u32 node : seeds_.lists[first_ + query]) {
        std::array<u32, seed_word::Count> pair{};
        pair[seed_word::Query] = query;
        pair[seed_word::Node] = node;
        pairs.insert(pairs.end(), pair.begin(), pair.end());
      }
    }
    const Schedule& schedule = call_.schedule();
    const View& view = call_.view();
    const u64 width = ceil_divide(count_, queries_per_word());
    const u64 returned = wants_sets_ ? count_ : 0;
    const Buffer<u32> rows = call_.buffer(Role::Rows, nodes_ * width * columns_per_word_);
    const AnyBuffer words = rows.reinterpret(schedule.is_scalar() ? Type::U64 : Type::U32);
    const Buffer<u32> summaries = call_.buffer(Role::Summaries, count_ * summary_words);
    const Buffer<u32> sets = call_.buffer(Role::Sets, returned * set_words_);
    const BatchSeeds seeds{
        .queries = count_, .sets = upload_sets(), .pairs = call_.upload(Role::Seeds, pairs)};
    const BatchPlan plan{.max_iters = max_iters_,
                         .width = width,
                         .chunk_keys = schedule.chunk_keys,
                         .pull_factor = pull_factor(schedule.batch_pull_factor, view),
                         .work_budget = work_budget()};

    kit::Launch(call_.kernel(KernelName::Batch),
                {{"view", view}, {"seeds", seeds}, {"plan", plan}, {"seen", words}, {"summaries", summaries}})
        .on(schedule.grid())
        .record(call_.list());

    // In a larger workgroup, an invocation has too few registers to transpose its 32 x 32 bits.
    constexpr u32 largest_collecting_group = 256;
    const u32 group = std::min(schedule.group, largest_collecting_group);
    kit::Launch(call_.kernels().get(KernelName::Collect, group, Filter::AllEdges),
                {{"rows", rows},
                 {"nodes", nodes_},
                 {"columns", width * columns_per_word_},
                 {"returned", returned},
                 {"summaries", summaries},
                 {"frontier_out", sets}})
        .on(schedule.is_scalar() ? schedule.grid() : std::nullopt)
        .record(call_.list());
    fetch(summaries, sets);
  }

  Call& call_;
  const QuerySeeds& seeds_;
  u32 max_iters_;
  u64 nodes_;
  u64 set_words_;
  u64 columns_per_word_;  // A column is 32 queries.
  bool wants_sets_;
  std::vector<u32> summaries_;
  std::vector<u32> sets_;
  u64 first_ = 0;  // The queries of the present slice.
  u64 count_ = 0;
};

}  // namespace

SearchBuffers buffers_for(Call& call, std::span<const u32> seeds) {
  return {.seeds = seeds.size() == 1 ? SearchSeeds{.node = seeds.front()}
                                     : SearchSeeds{.nodes = call.upload(Role::Seeds, seeds)},
          .frontier_out = call.buffer(Role::Sets, bitset_words(call.node_count())),
          .summary = call.buffer(Role::Summaries, summary_words),
          .queue = call.buffer(Role::Queue, queue_words(call.view().along))};
}

void record_search(CommandList& list, Kernels& kernels, const Schedule& schedule, const View& view,
                   const SearchBuffers& buffers, u32 max_iters) {
  const Thresholds limits{.alone_edges = schedule.alone_edges,
                          .thin_edges = schedule.thin_edges,
                          .pull_factor = pull_factor(schedule.pull_factor, view)};
  kit::Launch(kernels.get(KernelName::Search, schedule.group, view.filter),
              {{"view", view},
               {"seeds", buffers.seeds},
               {"max_iters", max_iters},
               {"limits", limits},
               {"frontier_out", buffers.frontier_out},
               {"summary", buffers.summary},
               {"distances", buffers.distances},
               {"queue", buffers.queue.reinterpret<u64>()}})
      .on(schedule.search_grid())
      .record(list);
}

ReachSummary summary_of(std::span<const u32> words) {
  return {words[summary_word::Reached], words[summary_word::Hops], words[summary_word::Changed] != 0,
          words[summary_word::Converged] != 0};
}

BatchReach run_queries(Call& call, const QuerySeeds& seeds, u32 max_iters, bool wants_sets) {
  return QueryRunner(call, seeds, max_iters, wants_sets).run();
}

}  // namespace lockstep::graph
