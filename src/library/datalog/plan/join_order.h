// Orders the body of a rule by the sizes that its relations have now.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// Comparisons that bound a column of an atom, so that sorted rows can be searched for the matches.
struct Span {
  /// Which of the matches the rule needs. With `Any` they only need to exist, or be counted.
  enum class Need : u8 { All, Any, First, Last };

  u32 column = 0;
  Kind kind = Kind::Number;
  u32 lower = none;  ///< An operation of the rule.
  u32 upper = none;
  Need need = Need::All;
};

struct Step {
  enum class Form : u8 { Atom, Operation, Aggregate };

  Form form = Form::Atom;
  u32 index = 0;
  bool is_scan = false;  ///< For the first step: it reads all rows, even if some columns are given.
  double fan_out = 1;    ///< How many frames each frame is expected to become.
  double frames = 1;     ///< How many are expected to come to it.
  std::optional<Span> span;
};

class Statistics {
 public:
  virtual ~Statistics() = default;

  virtual double rows(RelationId relation) = 0;
  virtual double distinct_values(RelationId relation, u32 column) = 0;
  /// The rows that must be listed or indexed before the relation can be searched by these columns.
  virtual double unprepared_rows(RelationId relation, const std::vector<u32>& key) = 0;
  virtual bool is_complete(RelationId relation) = 0;
};

/// If `first_atom` is not `none`, the order starts with a scan of it. Tests come as early as they can.
std::vector<Step> order_body(const Rule& rule, u32 first_atom, Statistics& statistics);

/// For each variable, whether a match only needs to exist for it or be counted, because nothing else uses its
/// value.
std::vector<bool> ignored_variables(const Rule& rule);

/// Calls `visit` for each variable of a step, as often as it occurs.
void for_each_variable(const Rule& rule, const Step& step, const std::function<void(Variable)>& visit);

}  // namespace lockstep::datalog
