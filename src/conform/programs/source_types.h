// The types of the random programs that are written as source text, and inputs of those types.
#pragma once

#include <deque>
#include <map>

#include "conform/random.h"
#include "conform/trial.h"

namespace lockstep::conform {

/// Joins texts. The elements of a braced list are evaluated in order, so each may draw random numbers.
std::string joined(std::initializer_list<std::string> parts);

struct SourceType {
  /// One scalar of a value, with the text that selects it, such as `.f1[2]`.
  struct Part {
    std::string path;
    Type type;
  };

  bool is_scalar() const { return members.empty(); }
  bool is_record() const { return !members.empty() && extents.empty(); }

  std::string name;
  std::vector<const SourceType*> members;  ///< The fields `f0`, `f1` and so on, or the elements.
  std::vector<u32> extents;                ///< Of a vector or a matrix.
  std::vector<Part> parts;
};

class SourceTypes {
 public:
  explicit SourceTypes(Random& random) : random_(random) {}

  const SourceType& scalar(Type type);
  /// A vector, or with two extents a matrix.
  const SourceType& fixed(Type type, std::vector<u32> extents);
  const SourceType& any(u32 depth = 0);

  /// Those of the records so far.
  const std::string& declarations() const { return declarations_; }

 private:
  const SourceType& add(SourceType type);
  const SourceType& record(u32 depth);

  Random& random_;
  std::deque<SourceType> types_;
  std::string declarations_;
};

/// Random inputs for a program. `extents` has those of each input buffer, by its name.
ValueList random_inputs(const Program& program, const std::map<std::string, std::vector<u32>>& extents,
                        Random& random);

}  // namespace lockstep::conform
