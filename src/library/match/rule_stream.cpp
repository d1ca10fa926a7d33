// Packs whole files into batches, since rules look at all of a match, at its lines and at the rest of its
// file. While the caller fills one batch, the one before is scanned.
#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "library/match/codes.h"
#include "library/match/detecting.h"
#include "library/match/file_reader.h"
#include "library/match/narrowing.h"
#include "support/host_memory.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

constexpr u32 overlap_share = 32;
constexpr u32 least_piece_bytes = 1024;
constexpr u32 most_piece_bytes = 1 << 30;
// A batch of whole files is scanned once it has this much, while it is still in the cache.
constexpr u32 batch_bytes = 4 << 20;
constexpr u32 batch_files = 1 << 14;

std::span<char> characters_of(const HostBlock& block) {
  return {reinterpret_cast<char*>(block.bytes().data()), block.bytes().size()};
}

std::size_t character_start(std::string_view text, std::size_t position) {
  for (u32 steps = 0; steps < 3 && position > 0 && is_continuation_byte(text[position]); ++steps) --position;
  return position;
}

}  // namespace

class RuleStream::State final : public FileSink {
 public:
  State(RuleMatcher& matcher, std::function<void(const Detection&)> receiver,
        const RuleStreamOptions& options)
      : matcher_(matcher),
        receiver_(std::move(receiver)),
        detector_(*matcher.rules_.compiled_, options.redacts, matcher.host_seconds_),
        piece_bytes_(std::clamp(options.piece_bytes, least_piece_bytes, most_piece_bytes)),
        filling_(piece_bytes_),
        scanning_(piece_bytes_),
        narrowed_(piece_bytes_) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() override {
    if (scanned_.valid()) scanned_.wait();
  }

  /// Tells whether the file is scanned.
  bool name_file(std::string_view path) {
    require_empty_file();
    current_.path = path;
    is_skipped_ = matcher_.rules_.skips(path);
    return !is_skipped_;
  }

  void begin_file(bool has_utf8_mark) override {
    require_empty_file();
    current_.origin = has_utf8_mark ? utf8_mark.size() : 0;
  }

  std::span<char> room() override {
    require_open();
    return characters_of(filling_).subspan(used_, piece_bytes_ - used_);
  }

  void commit(std::size_t bytes) override {
    if (is_skipped_) return;
    used_ += bytes;
    if (used_ < piece_bytes_) return;
    if (file_start_ != 0) return dispatch(file_start_);
    const std::string_view text = current_text();
    const std::size_t line_end = text.rfind('\n') + 1;
    const bool is_near = text.size() - line_end < piece_bytes_ / overlap_share / 2;
    cut(is_near ? line_end : character_start(text, text.size() - 1));
  }

  void end_file() override {
    require_open();
    const u64 file = current_.file;
    current_.text = characters_of(filling_).subspan(file_start_, used_ - file_start_);
    if (!is_skipped_) pieces_.push_back(std::move(current_));
    current_ = {.file = file + 1};
    is_skipped_ = false;
    file_start_ = used_;
    seen_bytes_ = 0;
    if (used_ >= batch_bytes || pieces_.size() >= batch_files) dispatch(used_);
  }

  void flush() override {
    require_open();
    const std::size_t line_end = current_text().rfind('\n') + 1;
    line_end > seen_bytes_ ? cut(line_end) : dispatch(file_start_);
    wait();
  }

  void finish() {
    end_file();
    dispatch(used_);
    wait();
    is_open_ = false;
  }

  u64 first_open_file() const { return first_open_file_; }

 private:
  std::string_view current_text() const {
    return {characters_of(filling_).data() + file_start_, used_ - file_start_};
  }

  void require_open() const {
    if (!is_open_) throw Error(codes::misused_stream, "the stream has finished or failed", "make a new one.");
  }

  void require_empty_file() const {
    require_open();
    if (used_ == file_start_ && current_.is_first) return;
    throw Error(codes::misused_stream, "a file is added while another has not ended",
                "call `end_file()` first.");
  }

  // Scans the first bytes of the current file as a piece, and keeps their end as the start of the next.
  void cut(std::size_t length) {
    const std::string_view text = current_text();
    const std::size_t overlap = std::min<std::size_t>(length, piece_bytes_ / overlap_share);
    const std::string_view dropped = text.substr(0, character_start(text, length - overlap));
    Piece& piece = pieces_.emplace_back(current_);
    piece.text = characters_of(filling_).subspan(file_start_, length);
    piece.next_start = static_cast<u32>(dropped.size());

    const std::size_t line_start = dropped.rfind('\n') + 1;
    current_.origin += dropped.size();
    current_.line += std::ranges::count(dropped, '\n');
    current_.column = (line_start == 0 ? current_.column : 1) + dropped.size() - line_start;
    current_.is_first = false;
    current_.starts_file &= dropped.empty();
    seen_bytes_ = length - dropped.size();
    dispatch(file_start_ + dropped.size());
  }

  void wait() {
    is_open_ = false;
    if (scanned_.valid()) scanned_.get();
    is_open_ = true;
  }

  // Starts the scan of the pieces. The bytes from `kept` on begin the next batch.
  void dispatch(std::size_t kept) {
    wait();
    std::swap(filling_, scanning_);
    std::ranges::copy(characters_of(scanning_).subspan(kept, used_ - kept), characters_of(filling_).begin());
    used_ -= kept;
    file_start_ = 0;
    scanned_ =
        std::async(std::launch::async, [this, pieces = std::exchange(pieces_, {}), next = current_.file] {
          scan(pieces);
          first_open_file_ = next;
        });
  }

  void scan(std::span<const Piece> pieces) {
    char* const text = characters_of(narrowed_).data();
    std::vector<u64> ends;
    std::size_t length = 0;
    for (const Piece& piece : pieces)
      ends.push_back(length += narrow({piece.text.data(), piece.text.size()}, text + length));
    candidates_.clear();
    if (length != 0) matcher_.matcher_.spans({std::string_view(text, length), ends}, candidates_);
    for (u64 index = 0; const Piece& piece : pieces) {
      const auto own = std::ranges::equal_range(candidates_, index++, {}, &Span::file);
      std::ranges::for_each(detector_.detect(piece, own), std::ref(receiver_));
    }
  }

  RuleMatcher& matcher_;
  std::function<void(const Detection&)> receiver_;
  Detector detector_;
  std::size_t piece_bytes_;
  HostBlock filling_, scanning_, narrowed_;
  std::vector<Span> candidates_;
  std::future<void> scanned_;
  std::atomic<u64> first_open_file_ = 0;

  std::vector<Piece> pieces_;  ///< Of the batch that is being filled.
  Piece current_;
  std::size_t file_start_ = 0;
  std::size_t used_ = 0;
  std::size_t seen_bytes_ = 0;  ///< Of the current text, which an earlier piece had too.
  bool is_skipped_ = false;
  bool is_open_ = true;
};

RuleStream::RuleStream(RuleMatcher& matcher, std::function<void(const Detection&)> receiver,
                       const RuleStreamOptions& options)
    : state_(std::make_unique<State>(matcher, std::move(receiver), options)) {}
RuleStream::~RuleStream() = default;

void RuleStream::name_file(std::string_view path) { state_->name_file(path); }
void RuleStream::write(std::string_view bytes) { state_->write(bytes); }
void RuleStream::end_file() { state_->end_file(); }
void RuleStream::flush() { state_->flush(); }
void RuleStream::finish() { state_->finish(); }
u64 RuleStream::first_open_file() const { return state_->first_open_file(); }

void RuleStream::add_file(const std::string& path, const FileOptions& options) {
  state_->name_file(path) ? read_file_into(*state_, path, options) : end_file();
}

void RuleStream::add_file(int descriptor, const std::string& name, const FileOptions& options) {
  state_->name_file(name) ? read_file_into(*state_, descriptor, name, options) : end_file();
}

}  // namespace lockstep::match
