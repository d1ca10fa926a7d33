// Searching bytes for many literals and regular expressions at once, with the same results on every device.
// docs/scanning.md is the manual.
#pragma once

#include <lockstep/parallel.h>

namespace lockstep {
class Audience;
}

namespace lockstep::match {

/// An expression that is only a string, like `foo\.bar`, counts as a literal.
inline constexpr u32 max_literals = 100'000;
inline constexpr u32 max_regexes = 5'000;
inline constexpr u32 max_pattern_bytes = 65'535;
/// The bytes and classes of an expression, once its counted repetitions are written out.
inline constexpr u32 max_regex_states = 4'096;
inline constexpr u32 max_excerpt_bytes = 512;
inline constexpr u32 max_context_bytes = 256;
/// Enough for the number of any pattern.
inline constexpr u32 pattern_bits = 17;

struct Pattern {
  std::string text;
  bool is_literal = false;
  bool ignores_case = false;
  /// Where it was written, for errors. Without a line, its place in the set stands in, counted from 1.
  std::string file;
  u32 line = 0;
  /// Who may read the file that it came from. Nobody else may read a saved set that holds it.
  std::shared_ptr<const Audience> audience;
};

/// One pattern a line, with the flags of `like`. A byte order mark, any line ending and blank lines are fine.
/// White space at the end of a line is refused.
std::vector<Pattern> read_patterns(const std::string& path, const Pattern& like = {});

/// Several patterns or rules of a set are refused. As an `Error` it is the first, and `what()` reports them
/// all.
class SeveralErrors : public Error {
 public:
  explicit SeveralErrors(std::vector<Error> errors);

  const char* what() const noexcept override;
  std::span<const Error> errors() const noexcept;

 private:
  struct All;
  std::shared_ptr<const All> all_;
};

struct Tables;
class Engine;
class RuleSet;
struct Tuning;

/// Compiled patterns, numbered from 0, which suit any device. Copies are cheap.
class PatternSet {
 public:
  /// Throws `Error` for a bad pattern, and `SeveralErrors` for more than one.
  explicit PatternSet(std::span<const Pattern> patterns);

  /// Replaces no file but a saved set.
  void save(const std::string& path) const;
  static PatternSet load(const std::string& path);

  u32 size() const;
  std::string_view text(u32 pattern) const;
  /// As they were given or loaded, without their places.
  std::vector<Pattern> patterns() const;

 private:
  friend Engine;
  friend RuleSet;
  explicit PatternSet(std::shared_ptr<const Tables> tables) : tables_(std::move(tables)) {}

  std::shared_ptr<const Tables> tables_;
};

// Files are numbered from 0. Offsets count from the start of their file, and `end` is after the last byte.

struct Match {
  u64 file = 0;
  u64 end = 0;
  u32 pattern = 0;
  friend auto operator<=>(const Match&, const Match&) = default;
};

struct Span {
  u64 file = 0;
  u64 end = 0;
  u32 pattern = 0;
  u64 start = 0;
  friend auto operator<=>(const Span&, const Span&) = default;
};

struct Occurrence {
  u64 file = 0;
  u32 pattern = 0;
  friend auto operator<=>(const Occurrence&, const Occurrence&) = default;
};

/// A span with the line and byte column of its start, which count from 1.
struct Excerpt {
  Span span;
  u64 line = 0;
  u64 column = 0;
  std::string_view text;  ///< Its first `max_excerpt_bytes`. They last until the receiver returns.
  /// The rest of its first and its last line, up to `max_context_bytes` each. They last as long as `text`.
  /// `after` is empty if `text` is cut, and at a flush it has only what has been written.
  std::string_view before, after;
};

/// The work that a pattern has caused, beyond the pass over the text that all patterns share.
struct PatternCost {
  u64 places = 0;      ///< At which it was tried.
  u64 bytes = 0;       ///< That its automata read from there.
  double seconds = 0;  ///< What those would take one thread of a CPU: an estimate.
};

/// One file, or several that lie one after another, in the host's memory or on the device. It owns no memory
/// of the host's. `file_ends` has the offset after each file.
struct Text {
  Text(std::string_view host, std::span<const u64> ends = {}) : bytes(host), file_ends(ends) {}
  Text(const std::string& host, std::span<const u64> ends = {}) : Text(std::string_view(host), ends) {}
  Text(const char* host) : Text(std::string_view(host)) {}
  Text(Buffer<u8> resident, std::span<const u64> ends = {}) : bytes(std::move(resident)), file_ends(ends) {}

  std::variant<std::string_view, Buffer<u8>> bytes;
  std::span<const u64> file_ends;
};

/// A set of patterns that is resident on a device. Results are sorted by file, end and pattern. It runs one
/// scan at a time.
class Matcher {
 public:
  Matcher(const Device& device, const PatternSet& patterns,
          parallel::Schedule schedule = parallel::Schedule::ForDevice);
  /// For Lockstep's own tests.
  Matcher(const Device& device, const PatternSet& patterns, const Tuning& tuning);
  Matcher(Matcher&& other) noexcept;
  Matcher& operator=(Matcher&& other) noexcept;
  ~Matcher();

  const Device& device() const;
  const PatternSet& patterns() const;

  /// Every offset at which a pattern can end.
  std::vector<Match> ends(const Text& text);
  /// For each pattern its leftmost match, and so on from where that one ends. It is the longest, or if the
  /// pattern has a lazy repetition, the first in the order of its alternatives and repetitions.
  std::vector<Span> spans(const Text& text);
  /// How many ends each pattern has.
  std::vector<u64> counts(const Text& text);
  /// Which patterns occur in which file.
  std::vector<Occurrence> occurrences(const Text& text);

  /// These replace the list's contents and use its memory again. For millions of results that is several
  /// times as fast as a new vector.
  void ends(const Text& text, std::vector<Match>& list);
  void spans(const Text& text, std::vector<Span>& list);
  /// The ends, left on the device: each is `end << pattern_bits | pattern`, with `end` counted from the start
  /// of the whole text.
  Buffer<u64> resident_ends(const Text& text);

  /// From now on, scans count each pattern's work, which slows them a little.
  void start_profile();
  /// For each pattern, since `start_profile`.
  std::vector<PatternCost> profile() const;

 private:
  friend class Stream;
  std::unique_ptr<Engine> engine_;
};

using OnMatch = std::function<void(const Match&)>;
using OnSpan = std::function<void(const Span&)>;
using OnExcerpt = std::function<void(const Excerpt&)>;
using OnOccurrence = std::function<void(const Occurrence&)>;
/// Called once, at the end, with each pattern's number of ends.
using OnCounts = std::function<void(std::span<const u64>)>;
/// Its kind says what a stream looks for.
using Receiver = std::variant<OnMatch, OnSpan, OnExcerpt, OnOccurrence, OnCounts>;

/// How `Stream::add_file` reads.
struct FileOptions {
  bool is_raw = false;  ///< The bytes are scanned as they are, with any byte order mark.
  /// Asked before each read. False ends the file there.
  std::function<bool()> wants_more;
  /// Called when a pipe has paused, and the receiver has had all that is settled.
  std::function<void()> after_flush;
};

/// Scans any number of files of any length in bounded memory. While the caller fills one batch, other
/// threads transfer and scan those before, and call the receiver, one at a time and in order. What that
/// throws comes out of a later call here. The matcher must outlast the stream.
class Stream {
 public:
  Stream(Matcher& matcher, Receiver receiver);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  /// Drops the results that `finish` has not delivered.
  ~Stream();

  /// Adds bytes to the current file.
  void write(std::string_view bytes);
  /// The same without a copy: fill the start of `room()`, which is never empty, and `commit` that many bytes.
  std::span<char> room();
  void commit(std::size_t bytes);

  void end_file();

  /// Reads a file or a pipe as the current file, which must be empty, and ends it, also if that throws S003.
  /// A byte order mark says how the text is decoded. Offsets count UTF-8's mark, and columns do not. In
  /// UTF-16 and UTF-32 both count the bytes of the text as UTF-8. A pipe that pauses causes a `flush`.
  void add_file(const std::string& path, const FileOptions& options = {});
  /// The same for one that is open. The name is for errors.
  void add_file(int descriptor, const std::string& name, const FileOptions& options = {});

  /// Waits until the receiver has had the results that no later byte can change, up to the first that one
  /// can.
  void flush();
  /// Ends the current file, and waits until the receiver has had everything.
  void finish();

  /// The receiver will hear no more of the files before this one.
  u64 first_open_file() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::match
