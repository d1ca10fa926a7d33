// Scanning with named rules, which report a part of each match and filter what they find.
// docs/rules.md is the manual.
#pragma once

#include <lockstep/match.h>

namespace lockstep::match {

/// Says which matches are not reported. All of its expressions are searched for, and need not match a whole
/// text.
struct Allowlist {
  enum class Target : u8 { Secret, Match, Line };

  std::vector<std::string> regexes;
  Target target = Target::Secret;  ///< What `regexes` are searched in.
  std::vector<std::string> paths;
  std::vector<std::string> stop_words;  ///< Searched in the secret, in any case.
  bool needs_all = false;  ///< Each of the three lists that is not empty must hit, and not just one.
  std::string file;        ///< Where it was written, for errors.
  u32 line = 0;
};

/// Its expressions have Go's meaning: UTF-8, leftmost-first, and `^` and `$` at the text's edges.
struct Rule {
  std::string name;
  std::string pattern;  ///< If it is empty, the rule reports each file that `path` matches.
  /// The capture group that is the secret. Without one it is the first that is not empty, or else the match.
  std::optional<u32> group;
  std::vector<std::string> keywords;  ///< The rule applies only to files that hold one of these, in any case.
  double entropy = 0;  ///< If not 0, a secret must have more bits for each character than this.
  std::string path;    ///< The rule applies only to paths in which this expression is found.
  std::vector<Allowlist> allowlists;
  /// Its secret is not reported if a rule that is not generic reports it on the same line.
  bool is_generic = false;
  std::string description;
  std::vector<std::string> tags;
  std::string file;  ///< Where it was written, for errors.
  u32 line = 0;
  std::string path_file;  ///< Where `path` was written, if `path_line` is not 0.
  u32 path_line = 0;
};

struct Rules {
  std::vector<Rule> rules;
  std::vector<Allowlist> allowlists;  ///< They hold for every rule.
  std::string allow_mark;             ///< No match is reported on a line that holds this, unless it is empty.
  std::vector<std::string> files;     ///< Those that were read. They are not scanned.
  std::vector<std::string> notices;   ///< What reading them left out, for the user.
};

/// Reads a configuration of gitleaks, and those that it extends.
Rules read_rules(const std::string& path);

struct CompiledRules;

/// Compiled rules, numbered from 0, which suit any device. Copies are cheap.
class RuleSet {
 public:
  /// Throws `Error` for a bad rule, and `SeveralErrors` for more than one.
  explicit RuleSet(Rules rules);

  u32 size() const;
  const Rule& operator[](u32 rule) const;
  const Rules& given() const;
  /// Whether no rule applies to this file, or to anything below this folder, whatever they hold.
  bool skips(std::string_view path) const;

 private:
  friend class RuleMatcher;
  friend class RuleStream;
  static PatternSet set_of(Tables&& tables);

  std::shared_ptr<const CompiledRules> compiled_;
};

/// A secret. Its texts last until the receiver returns.
struct Detection {
  /// Its `span.pattern` is the rule's number. For a rule without a pattern the span is empty and the line is
  /// 0.
  Excerpt excerpt;
  std::string_view secret;  ///< All of the span's text.
  u64 match_start = 0;      ///< The whole match, as offsets in the file.
  u64 match_end = 0;
  double entropy = 0;  ///< Of the secret, in bits for each character.
};

/// A set of rules that is resident on a device. It runs one scan at a time.
class RuleMatcher {
 public:
  RuleMatcher(const Device& device, const RuleSet& rules);

  const Device& device() const { return matcher_.device(); }
  const RuleSet& rules() const { return rules_; }

  /// As a `Matcher`'s, for each rule. The seconds include the time that its matches took on the host.
  void start_profile();
  std::vector<PatternCost> profile() const;

 private:
  friend class RuleStream;

  RuleSet rules_;
  Matcher matcher_;
  std::vector<double> host_seconds_;
};

struct RuleStreamOptions {
  bool redacts = false;  ///< The bytes of all reported secrets become `*` in the detections' texts.
  /// A longer file is scanned in pieces of this length, each of which starts with the last 1/32 of the one
  /// before.
  u32 piece_bytes = 32 << 20;
};

/// Scans any number of files of any length in bounded memory, as a `Stream` does. Another thread calls the
/// receiver, in the order of files, ends and rules. The matcher must outlast the stream.
class RuleStream {
 public:
  RuleStream(RuleMatcher& matcher, std::function<void(const Detection&)> receiver,
             const RuleStreamOptions& options = {});
  RuleStream(const RuleStream&) = delete;
  RuleStream& operator=(const RuleStream&) = delete;
  /// Drops the detections that `finish` has not delivered.
  ~RuleStream();

  /// Gives the current file, which must be empty, the path that rules and allowlists test.
  void name_file(std::string_view path);
  void write(std::string_view bytes);
  void end_file();

  /// As a `Stream`'s. The path or the name is also the file's path, and a file that the rules skip is not
  /// read.
  void add_file(const std::string& path, const FileOptions& options = {});
  void add_file(int descriptor, const std::string& name, const FileOptions& options = {});

  /// Waits until the receiver has had the detections of the whole lines so far that no later byte can change.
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
