// The generators of specs' inputs. What they give depends on the spec's id, its signature, and the seed.
#pragma once

#include <lockstep/conform.h>

namespace lockstep::conform {

/// Many cases of an elementwise spec, with a column for each scalar input.
class Columns {
 public:
  /// Consecutive cases that one statement of the kernel computes, an invocation each.
  struct Run {
    u32 first = 0;
    u32 count = 0;
    u32 constant_inputs =
        0;  ///< A bit for each input that is a constant: the same in all of the run's cases.
  };

  explicit Columns(std::vector<Operand> operands);

  void start_run(u32 constant_inputs) { runs_.push_back({size_, 0, constant_inputs}); }
  /// The cases that follow are labelled with this and their number among them; a lone one has no number.
  void start_label(std::string label) { labels_.emplace_back(size_, std::move(label)); }
  /// `bits` gives the value of each scalar input, by its position in the signature.
  void append(const std::function<u64(std::size_t input)>& bits);
  void append(const Case& test);

  u32 size() const { return size_; }
  const std::vector<Operand>& operands() const { return operands_; }
  /// Empty for a table.
  const Values& column(std::size_t input) const { return columns_[input]; }
  const std::vector<Run>& runs() const { return runs_; }
  const Run& run_of(u32 index) const;

  /// Sets the inputs of `test`, reusing its storage.
  void read(u32 index, Case& test) const;
  std::string label(u32 index) const;
  Case at(u32 index) const;
  /// These cases alone, with their labels and constants.
  Columns slice(u32 first, u32 count) const;

 private:
  std::vector<Operand> operands_;
  ValueList columns_;
  std::vector<Run> runs_;
  std::vector<std::pair<u32, std::string>> labels_;
  u32 size_ = 0;
};

/// `copies` of one case, as one run.
Columns repeated_case(const std::vector<Operand>& operands, const Case& test, u32 constant_inputs,
                      u32 copies);

/// Edge values in all combinations, small domains, byte patterns and random values, all to come from buffers.
Columns buffer_cases(const Spec& spec, const Options& options);
/// The same for inputs that belong to no one spec.
Columns buffer_cases(std::string_view id, const std::vector<Operand>& operands, const Options& options);

/// Some of `all`, with every input or just one a constant. Each workgroup size gets others.
Columns constant_cases(const Spec& spec, const Columns& all, u32 workgroup, u32 most_runs,
                       const Options& options);

/// For a spec that is not elementwise: lengths around workgroup and vector boundaries, patterns and random
/// values.
std::vector<Case> kernel_cases(const Spec& spec, const Options& options);

}  // namespace lockstep::conform
