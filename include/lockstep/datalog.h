// Datalog in Soufflé's language, evaluated by Lockstep programs: the same rows on every device.
// docs/datalog.md is its manual.
#pragma once

#include <lockstep/device.h>

#include <map>

namespace lockstep::datalog {

/// What a column holds, whatever subtype it is declared with. An algebraic type is a `Record`.
enum class Kind : u8 { Number, Unsigned, Float, Symbol, Record };

struct Column {
  std::string name;
  std::string type;  ///< As it is declared.
  Kind kind = Kind::Number;
};

struct Declaration {
  std::string name;
  std::vector<Column> columns;
};

/// An `.input`, `.output` or `.printsize` of one relation.
struct Directive {
  enum class Action : u8 { Input, Output, PrintSize };

  Action action = Action::Input;
  std::string relation;
  std::map<std::string, std::string> options;
  SourceLocation location;
};

struct SourceOptions {
  std::string file_name;  ///< Names the source in messages. Its includes are relative to this path.
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;  ///< Each is `NAME` or `NAME=VALUE`.
  u32 word_bits = 32;               ///< The width of every value: 32 or 64.
  /// Whether the source may include files, and so start the C preprocessor. Turn it off for text from others.
  bool may_include = true;
};

struct Core;
struct Access;

/// A checked program. It belongs to no device, and copies are cheap.
class Rules {
 public:
  /// Both throw `Error`, with its place, for the first fault of the program.
  static Rules parse(std::string_view source, const SourceOptions& options = {});
  static Rules parse_file(const std::string& path, SourceOptions options = {});

  u32 word_bits() const;
  const std::vector<Declaration>& relations() const;
  /// Throws if there is no such relation.
  const Declaration& relation(std::string_view name) const;
  const std::vector<Directive>& directives() const;

 private:
  friend Access;
  explicit Rules(std::shared_ptr<const Core> core) : core_(std::move(core)) {}

  std::shared_ptr<const Core> core_;
};

/// The values of one column: numbers of any type that the column can hold, or texts as a fact file has them.
using ColumnValues = std::variant<HostSpan, std::span<const std::string_view>>;

/// The input of one run. Any relation may be given facts. A call that throws adds none.
class Facts {
 public:
  explicit Facts(const Rules& rules);
  Facts(Facts&& other) noexcept;
  Facts& operator=(Facts&& other) noexcept;
  ~Facts();

  /// One tuple, as the fields of a fact file: `add("edge", {"1", "2"})`.
  void add(std::string_view relation, std::initializer_list<std::string_view> fields);
  /// Many tuples, from columns of one length.
  void add_columns(std::string_view relation, const std::vector<ColumnValues>& columns);
  /// Tuples that are on the engine's device, row by row, for a relation of integers. The elements have the
  /// program's width. The buffer must not change while the model lives.
  void add_rows(std::string_view relation, const AnyBuffer& rows);

  struct State;

 private:
  friend Access;
  std::unique_ptr<State> state_;
};

struct Progress {
  std::string_view relation;  ///< The one that is growing.
  u64 tuples = 0;             ///< Its size so far.
  u64 round = 0;              ///< Of its recursion.
};

struct RunOptions {
  std::function<void(const Progress&)> progress;  ///< Called after every launch.
  /// Whether to free a relation once no output needs it. Asking for it later computes it again.
  bool frees_intermediates = false;
};

struct RuleProfile {
  SourceLocation location;
  std::string relation;
  double seconds = 0;
  u64 tuples = 0;   ///< Those that it was the first to derive.
  u64 matches = 0;  ///< The combinations of tuples that its joins went through.
};

/// One tuple of a proof.
struct ProofStep {
  enum class Reason : u8 { Fact, Rule, Absent };

  std::string tuple;  ///< As a program would write it.
  Reason reason = Reason::Fact;
  u32 height = 0;
  SourceLocation rule;
  std::vector<u32> premises;  ///< Positions in the proof, in the order of the rule's body.
};

/// The relations that a program derives from some facts. They stay on the device. One that no output needs is
/// computed when it is first asked for. One thread at a time may use an engine and its models.
class Model {
 public:
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  const Rules& rules() const;
  u64 size(std::string_view relation);
  /// The tuples in ascending order, row by row, as `u32` or `u64` words. A word holds the bits of a number,
  /// or the number of a symbol or record.
  AnyBuffer rows(std::string_view relation);
  /// A word of that column, as a result file has it.
  std::string text(std::string_view relation, u32 column, u64 word) const;
  /// All tuples in that form.
  std::vector<std::vector<std::string>> table(std::string_view relation);

  /// A proof of least height for a tuple such as `path(1, 5)`, which is the first step. No tuple has two
  /// steps.
  std::vector<ProofStep> explain(std::string_view tuple);
  /// A line for each rule that has run, in the order of the program.
  std::vector<RuleProfile> profile() const;
  /// About variables that occur only once, string functions that had no result, and result files that cannot
  /// be read again.
  std::vector<std::string> warnings() const;

  struct State;

 private:
  friend Access;
  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A proof as an indented tree.
std::string describe(const std::vector<ProofStep>& proof);

class Workshop;

/// The kernels on one device, which are compiled at their first use and serve any programs and facts.
class Engine {
 public:
  explicit Engine(const Device& device);

  const Device& device() const;
  /// Computes the relations that have an `.output` or a `.printsize`.
  Model run(Facts facts, RunOptions options = {});

 private:
  friend Access;
  explicit Engine(std::shared_ptr<Workshop> workshop) : workshop_(std::move(workshop)) {}

  std::shared_ptr<Workshop> workshop_;
};

}  // namespace lockstep::datalog
