// Packs files into batches. While the caller fills one, the one before is transferred, and the one before
// that is scanned.
#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "library/match/codes.h"
#include "library/match/collectors.h"
#include "library/match/file_reader.h"
#include "support/fork.h"
#include "support/host_memory.h"

namespace lockstep::match {

class Stream::State final : public FileSink {
 public:
  State(Engine& engine, Receiver receiver)
      : engine_(engine),
        collector_(make_collector(engine, std::move(receiver))),
        scan_(std::in_place, engine, *collector_),
        history_(scan_->history()),
        lookahead_(std::max(lookahead, collector_->future())),
        slots_(engine.has_own_memory() ? 3 : 2) {
    for (Slot& slot : slots_) slot.block = HostBlock(u64{history_} + engine.tuning.batch_bytes + lookahead_);
    // The kernels load while the caller finds and reads the first batch. If that fails, the batch's own
    // attempt gives the error.
    if (!engine.has_scanned() && engine.pool.size() > 1)
      loading_.get(std::async(std::launch::async, [&engine] { engine.load_kernels(); }));
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() override {
    for (const Slot& slot : slots_) {
      if (slot.scanned.valid()) slot.scanned.wait();
    }
  }

  std::span<char> room() override {
    require_open();
    return {slot(batches_).bytes() + used_, batch_.first + engine_.tuning.batch_bytes + lookahead_ - used_};
  }

  void commit(std::size_t count) override {
    const std::size_t most = room().size();
    if (count > most) {
      throw Error(codes::misused_stream, "more bytes are committed than the room holds",
                  "commit at most `room().size()`.");
    }
    used_ += static_cast<u32>(count);
    if (count == most)
      dispatch(preferred_cut<u32>(batch_.first, used_ - lookahead_, batch_.file_ends), history_);
  }

  void begin_file(bool has_utf8_mark) override {
    require_open();
    if (batch_.origin + used_ != current_file_start()) {
      throw Error(codes::misused_stream, "a file is added while another has not ended",
                  "call `end_file()` first.");
    }
    if (has_utf8_mark) batch_.marked_files.push_back(batch_.first_file + batch_.file_ends.size());
  }

  void end_file() override {
    require_open();
    batch_.file_ends.push_back(used_);
    if (batch_.file_ends.size() >= engine_.tuning.batch_files) dispatch(used_, 0);
  }

  void flush() override {
    require_open();
    dispatch(std::max(batch_.first, used_ - undecided_bytes()), history_);
    is_open_ = false;
    slot(batches_ - 1).scanned.get();
    is_open_ = true;
  }

  void finish() {
    end_file();
    dispatch(used_, 0);
    is_open_ = false;
    slot(batches_ - 1).scanned.get();
    if (const auto* loading = loading_.find()) loading->wait();
    scan_.reset();
    collector_->finish();
  }

  u64 first_open_file() const { return first_open_file_; }

 private:
  struct Slot {
    HostBlock block;
    std::shared_future<void> scanned;

    char* bytes() const { return reinterpret_cast<char*>(block.bytes().data()); }
  };

  Slot& slot(u64 batch) { return slots_[batch % slots_.size()]; }

  u64 current_file_start() const { return batch_.file_start(static_cast<u32>(batch_.file_ends.size())); }

  // The last bytes, after each of which the results depend on bytes that have not come yet. `$` holds before
  // `\r` only if `\n` follows.
  u32 undecided_bytes() {
    const u64 in_file = std::min<u64>(batch_.origin + used_ - current_file_start(), used_);
    if (in_file == 0 || engine_.tables.regexes() == 0) return 0;
    const auto last = static_cast<u8>(slot(batches_).bytes()[used_ - 1]);
    if (last == '\r') return static_cast<u32>(std::min<u64>(in_file, 2));
    return engine_.tables.looks_ahead[last] != 0 ? 1 : 0;
  }

  void require_open() const {
    if (!is_open_) throw Error(codes::misused_stream, "the stream has finished or failed", "make a new one.");
  }

  // Scans up to `last`, and starts the next batch `history` bytes before that.
  void dispatch(u32 last, u32 history) {
    is_open_ = false;
    Slot& full = slot(batches_);
    const Slot& following = slot(batches_ + 1);
    if (following.scanned.valid()) following.scanned.get();
    is_open_ = true;

    const u32 dropped = last - std::min(last, history);
    const u32 file = batch_.file_at(dropped);
    Batch next{.first = last - dropped,
               .origin = batch_.origin + dropped,
               .first_file = batch_.first_file + file,
               .first_file_start = batch_.file_start(file)};
    for (const u32 end : std::span(batch_.file_ends).subspan(file)) next.file_ends.push_back(end - dropped);
    next.marked_files.assign(std::ranges::lower_bound(batch_.marked_files, next.first_file),
                             batch_.marked_files.end());
    std::copy(full.bytes() + dropped, full.bytes() + used_, following.bytes());

    batch_.host_text = {full.bytes(), used_};
    batch_.last = last;
    used_ -= dropped;
    full.scanned =
        std::async(std::launch::async, [this, number = batches_, batch = std::move(batch_),
                                        before = slot(batches_ + slots_.size() - 1).scanned]() mutable {
          // Taken out of the closure, which would otherwise keep all earlier batches' closures alive.
          const std::shared_future<void> earlier = std::exchange(before, {});
          if (batch.first < batch.last) batch.text = engine_.resident(batch.host_text, number);
          if (earlier.valid()) earlier.get();
          scan_->run(batch);
          first_open_file_ = batch.first_file + batch.file_at(batch.last);
        });
    ++batches_;
    batch_ = std::move(next);
  }

  Engine& engine_;
  std::unique_ptr<Collector> collector_;
  std::optional<Engine::Scan> scan_;
  u32 history_;
  u32 lookahead_;
  std::vector<Slot> slots_;
  u64 batches_ = 0;  ///< That have been dispatched.
  Batch batch_;
  u32 used_ = 0;
  bool is_open_ = true;
  std::atomic<u64> first_open_file_ = 0;
  PerProcess<std::future<void>> loading_;
};

Stream::Stream(Matcher& matcher, Receiver receiver)
    : state_(std::make_unique<State>(*matcher.engine_, std::move(receiver))) {}
Stream::~Stream() = default;

void Stream::add_file(const std::string& path, const FileOptions& options) {
  read_file_into(*state_, path, options);
}

void Stream::add_file(int descriptor, const std::string& name, const FileOptions& options) {
  read_file_into(*state_, descriptor, name, options);
}

void Stream::write(std::string_view bytes) { state_->write(bytes); }
std::span<char> Stream::room() { return state_->room(); }
void Stream::commit(std::size_t bytes) { state_->commit(bytes); }
void Stream::flush() { state_->flush(); }
void Stream::end_file() { state_->end_file(); }
void Stream::finish() { state_->finish(); }
u64 Stream::first_open_file() const { return state_->first_open_file(); }

}  // namespace lockstep::match
