#include "backends/cpu/executable.h"

#include <lockstep/bytes.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "backends/cpu/accumulators.h"
#include "backends/cpu/sum_queue.h"
#include "lower/deferred_writes.h"
#include "lower/row_order.h"
#include "runtime/codes.h"
#include "runtime/host_backend.h"
#include "runtime/interruption.h"
#include "support/host_memory.h"

namespace lockstep::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto long_loop = std::chrono::microseconds(20);
constexpr u64 most_kept_bytes = u64{32} << 20;
constexpr u64 most_accumulator_bytes = u64{1} << 20;
// Clearing and combining this many elements of a thread's copy costs what one locked update does.
constexpr double elements_for_one_lock = 8;
constexpr double updates_in_a_loop = 64;
// Without loops, fewer invocations than this take less time than handing them to another thread.
constexpr u32 invocations_of_a_grain = 2048;
// The fuel for the host's own part of a call into the generated code.
constexpr u64 call_cost = 256;

void load_at_edge(std::byte* base, u32 length, const u32* indices, std::byte* values, u32 lanes,
                  u32 element_bytes, u32 value_bytes) {
  std::memset(values, 0, lanes * value_bytes);
  for (u32 lane = 0; lane < lanes; ++lane) {
    if (indices[lane] >= length) continue;
    const u64 rest = u64{length - indices[lane]} * element_bytes;
    std::memcpy(values + lane * value_bytes, base + u64{indices[lane]} * element_bytes,
                std::min<u64>(rest, value_bytes));
  }
}

void store_at_edge(std::byte* base, u32 length, const u32* indices, std::byte* values, u32 lanes,
                   u32 element_bytes, u32 /*value_bytes*/) {
  for (u32 lane = 0; lane < lanes; ++lane) {
    if (indices[lane] >= length) continue;
    std::memcpy(base + u64{indices[lane]} * element_bytes, values + lane * element_bytes, element_bytes);
  }
}

// The calling thread keeps it from launch to launch, so that a warm launch allocates nothing. A launch takes
// it away meanwhile, because a poll may start another launch on the same thread.
class LaunchMemory {
 public:
  explicit LaunchMemory(u64 bytes) {
    if (bytes <= most_kept_bytes) block_ = std::exchange(kept(), {});
    if (block_.bytes().size() < bytes) block_ = HostBlock(bytes);
  }
  LaunchMemory(const LaunchMemory&) = delete;
  LaunchMemory& operator=(const LaunchMemory&) = delete;
  ~LaunchMemory() {
    if (block_.bytes().size() <= most_kept_bytes) kept() = std::move(block_);
  }

  std::byte* at(u64 offset) const { return block_.bytes().data() + offset; }

 private:
  static HostBlock& kept() {
    thread_local HostBlock block;
    return block;
  }

  HostBlock block_;
};

}  // namespace

// Memory holds a flag for each worker, each worker's arguments with its copies of the accumulators, and the
// workspaces: one for each worker, or with grid barriers one for each workgroup.
//
// Each worker polls when its fuel runs out. The caller, which is worker 0, then asks its thread's
// interruptions whether to go on. The other workers only look at the outcome.
class Executable::Run {
 public:
  Run(const Executable& kernel, const backend::Launch& launch, ThreadPool& pool)
      : kernel_(kernel),
        launch_(launch),
        pool_(pool),
        parameters_(kernel.program_.parameters()),
        walk_{kernel.facts_.row_axis},
        group_size_(kernel.facts_.workgroup.x * kernel.facts_.workgroup.y * kernel.facts_.workgroup.z),
        row_(kernel.facts_.holds_a_row != 0 ? 1 : groups_along(0)),
        rows_in_plane_(groups_along(1)),
        groups_(checked_multiply(row_ * rows_in_plane_, groups_along(2), "the number of workgroups")),
        grain_(kernel.has_loops_ ? 1 : std::max(invocations_of_a_grain / group_size_, 1U)),
        workers_(groups_ <= grain_ ? 1 : pool.size()),
        worker_bytes_(copy_offset(parameters_.size())),
        first_workspace_(aligned(workers_) + workers_ * worker_bytes_),
        memory_(checked_add(first_workspace_,
                            checked_multiply(kernel.facts_.is_resumable != 0 ? groups_ : workers_,
                                             kernel.facts_.workspace_bytes, "the state of the workgroups"))) {
    std::memset(memory_.at(0), 0, workers_);
  }

  void execute() {
    kernel_.facts_.is_resumable != 0 ? run_in_phases() : run_at_once();
    if (interruption_) std::rethrow_exception(interruption_);
    if (const u32 trap = trap_.load(std::memory_order_relaxed); trap != 0)
      throw kernel_.program_.trap_error(trap - 1);
    flush_queues();
    for (u32 worker = 1; worker < workers_; ++worker) {
      for (u32 id = 0; has_started(worker) && id < parameters_.size(); ++id) {
        if (!is_copied(id)) continue;
        accumulate(*kernel_.accumulators_[id], parameters_[id].type,
                   runtime::HostBackend::pointer_to(launch_.bindings[id].range), copy_of(worker, id));
      }
    }
  }

 private:
  void flush_queues() const {
    for (u32 id = 0; id < parameters_.size(); ++id) {
      for (u32 worker = 0; lower::is_sum_queue(parameters_[id]) && worker < workers_; ++worker) {
        if (has_started(worker))
          SumQueue::flush(reinterpret_cast<SumQueue*>(worker_memory(worker) + copy_offset(id)));
      }
    }
  }

  u64 groups_along(u32 axis) const {
    const u32 written = walk_.reordered(kernel_.program_.workgroup())[axis];
    const u32 size = kernel_.facts_.workgroup[axis];
    const u64 groups = walk_.reordered(launch_.groups)[axis];
    return size == written ? groups : ceil_divide(groups * written, size);
  }

  void run_at_once() {
    const u64 most_in_a_call = std::max<u64>(full_fuel / kernel_.facts_.workgroup_fuel, 1);
    const auto body = [&](u64 begin, u64 end, u32 worker) {
      while (begin < end && !is_abandoned()) {
        begin += call(worker, workspace(worker), begin, std::min(end - begin, most_in_a_call));
      }
    };
    if (!kernel_.has_loops_ || workers_ == 1) return pool_.parallel_for(groups_, body, hints(false));
    const bool is_long = timed_loop(body, kernel_.last_run_was_long_.load(std::memory_order_relaxed));
    kernel_.last_run_was_long_.store(is_long, std::memory_order_relaxed);
  }

  void run_in_phases() {
    const auto resume_point = [&](u64 group) { return reinterpret_cast<u32*>(workspace(group)); };
    for (u64 group = 0; group < groups_; ++group) *resume_point(group) = not_started;
    std::atomic<bool> goes_on = true;
    const auto body = [&](u64 begin, u64 end, u32 worker) {
      for (u64 group = begin; group < end && !is_abandoned(); ++group) {
        if (*resume_point(group) == finished) continue;
        call(worker, workspace(group), group, 1);
        if (*resume_point(group) != finished && !goes_on.load(std::memory_order_relaxed)) {
          goes_on.store(true, std::memory_order_relaxed);
        }
      }
    };
    for (bool is_long = false; goes_on && !is_abandoned();) {
      goes_on.store(false, std::memory_order_relaxed);
      is_long = timed_loop(body, is_long);
      // The other workers may have done all the work of this phase.
      spend(0, is_long ? full_fuel : call_cost);
    }
  }

  // The pool can tell that a loop is long only after its first workgroup, which may be a thread's whole
  // share. So the last loop's time stands in for the next one's.
  template <class Body>
  bool timed_loop(const Body& body, bool is_long) {
    const Clock::time_point start = Clock::now();
    pool_.parallel_for(groups_, body, hints(is_long));
    return Clock::now() - start > long_loop;
  }

  /// Runs a part of one row, or whole rows of one plane. Gives the number of workgroups that ran.
  u64 call(u32 worker, std::byte* workspace, u64 first, u64 most) {
    const u64 x = first % row_;
    const u64 y = first / row_ % rows_in_plane_;
    const u64 length = std::min(most, row_ - x);
    const u64 rows = length == row_ ? std::min(most / row_, rows_in_plane_ - y) : 1;
    kernel_.code_.entry()(&header_of(worker), workspace, x, x + length, y, y + rows,
                          first / row_ / rows_in_plane_);
    spend(worker, call_cost + rows * length * kernel_.facts_.workgroup_fuel);
    return rows * length;
  }

  LoopHints hints(bool is_long) const {
    return {.grain = grain_, .is_long = is_long, .while_waiting = &while_waiting_};
  }

  void spend(u32 worker, u64 amount) {
    u64& fuel = header_of(worker).fuel;
    const bool runs_out = fuel <= amount;
    fuel = runs_out ? full_fuel : fuel - amount;
    if (runs_out && worker == 0) poll_as_caller(this);
  }

  bool is_abandoned() const {
    return is_interrupted_.load(std::memory_order_relaxed) || trap_.load(std::memory_order_relaxed) != 0;
  }

  static u32 poll_as_helper(void* context) noexcept {
    return static_cast<Run*>(context)->is_abandoned() ? 1 : 0;
  }

  // An exception cannot pass through the generated code, so it waits until all workers have left that.
  static u32 poll_as_caller(void* context) noexcept {
    Run& run = *static_cast<Run*>(context);
    if (run.is_abandoned()) return 1;
    try {
      const u32 generation = fork_generation();
      runtime::Interruption::poll();
      if (fork_generation() == generation) return 0;
      throw Error(codes::lost_in_fork, "this launch was still running when a signal handler forked",
                  "end the child inside the handler, or run the kernel again in the child.");
    } catch (...) {
      run.interruption_ = std::current_exception();
      run.is_interrupted_.store(true, std::memory_order_relaxed);
      return 1;
    }
  }

  LaunchHeader& header_of(u32 worker) {
    if (!has_started(worker)) start(worker);
    return *reinterpret_cast<LaunchHeader*>(worker_memory(worker));
  }

  void start(u32 worker) {
    alignas(8) static std::array<std::byte, 8> stand_in{};
    const Extent groups = walk_.reordered(launch_.groups);
    auto* header = new (worker_memory(worker)) LaunchHeader{{groups.x, groups.y, groups.z},
                                                            reinterpret_cast<u32*>(&trap_),
                                                            load_at_edge,
                                                            store_at_edge,
                                                            worker == 0 ? poll_as_caller : poll_as_helper,
                                                            this,
                                                            full_fuel};
    auto* arguments = reinterpret_cast<Argument*>(header + 1);
    for (u32 id = 0; id < parameters_.size(); ++id) {
      const backend::Binding& binding = launch_.bindings[id];
      std::byte* address =
          binding.range.bytes != 0 ? runtime::HostBackend::pointer_to(binding.range) : stand_in.data();
      // Worker 0 then has the buffer itself to itself.
      if (worker != 0 && is_copied(id)) {
        fill_with_identity(*kernel_.accumulators_[id], parameters_[id].type, copy_of(worker, id));
        address = copy_of(worker, id).data();
      }
      const u64 bytes = binding.value * size_of(parameters_[id].type);
      const bool has_copies = parameters_[id].may_have_copies && binding.range.bytes >= bytes * workers_;
      if (has_copies) address += worker * bytes;
      arguments[id] = {address, binding.value, workers_ == 1 || has_copies || is_copied(id) ? 1U : 0U};
      if (!lower::is_sum_queue(parameters_[id])) continue;
      arguments[id].address = worker_memory(worker) + copy_offset(id);
      new (arguments[id].address) SumQueue(&arguments[id], arguments[arguments[id - 1].value].address);
    }
    *memory_.at(worker) = std::byte{1};
  }

  bool is_copied(u32 id) const {
    const backend::Binding& buffer = launch_.bindings[id];
    if (!kernel_.accumulators_[id] || workers_ == 1 || buffer.range.bytes > most_accumulator_bytes)
      return false;
    // A resident launch has few invocations, each with much to do.
    if (kernel_.program_.threads().resident) return true;
    const double updates =
        static_cast<double>(groups_) * group_size_ * (kernel_.has_loops_ ? updates_in_a_loop : 1);
    return static_cast<double>(buffer.value * workers_) <= updates * elements_for_one_lock;
  }

  u64 copy_offset(u32 parameter) const {
    u64 offset = aligned(sizeof(LaunchHeader) + parameters_.size() * sizeof(Argument));
    for (u32 id = 0; id < parameter; ++id) {
      if (is_copied(id)) offset += aligned(launch_.bindings[id].range.bytes);
      if (lower::is_sum_queue(parameters_[id])) offset += aligned(sizeof(SumQueue));
    }
    return offset;
  }

  std::span<std::byte> copy_of(u32 worker, u32 id) const {
    return {worker_memory(worker) + copy_offset(id), launch_.bindings[id].range.bytes};
  }

  bool has_started(u32 worker) const { return *memory_.at(worker) != std::byte{0}; }
  std::byte* worker_memory(u32 worker) const {
    return memory_.at(aligned(workers_) + worker * worker_bytes_);
  }
  std::byte* workspace(u64 owner) const {
    return memory_.at(first_workspace_ + owner * kernel_.facts_.workspace_bytes);
  }

  const Executable& kernel_;
  const backend::Launch& launch_;
  ThreadPool& pool_;
  std::span<const Symbol> parameters_;
  lower::Walk walk_;
  u32 group_size_;
  u64 row_;
  u64 rows_in_plane_;
  u64 groups_;
  u64 grain_;
  u32 workers_;
  u64 worker_bytes_;
  u64 first_workspace_;
  LaunchMemory memory_;
  std::atomic<u32> trap_ = 0;
  std::atomic<bool> is_interrupted_ = false;
  std::exception_ptr interruption_;
  std::function<void()> while_waiting_ = [this] { poll_as_caller(this); };
};

Executable::Executable(const Program& program, Code code, u32 threads, ShortRows::Compile compile_version)
    : program_(program),
      facts_(code.facts),
      code_(code.image),
      threads_(threads),
      written_prefixes_(std::move(code.written_prefixes)),
      accumulators_(find_accumulators(program.data())),
      has_loops_(program.uses(Op::Loop) || program.uses(Op::For)),
      last_run_was_long_(program.threads().resident) {
  if (compile_version) short_rows_ = std::make_unique<ShortRows>(program, facts_, std::move(compile_version));
}

void Executable::run(const backend::Launch& launch, ThreadPool& pool) const {
  const u32 room = short_rows_ ? short_rows_->room_for_row(launch) : 0;
  const Executable* version = room == 0 ? this : short_rows_->version_for(room);
  if (version != nullptr) return Run(*version, launch, pool).execute();
  const Clock::time_point start = Clock::now();
  Run(*this, launch, pool).execute();
  short_rows_->add_time(room, Clock::now() - start);
}

}  // namespace lockstep::cpu
