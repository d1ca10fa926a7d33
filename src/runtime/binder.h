// Decides which parameter each argument of a call is for. C++, Python and the command line all go by it.
#pragma once

#include <lockstep/program.h>

#include <algorithm>
#include <bitset>

namespace lockstep::runtime {

/// Give it all names first, then the number of the other arguments, and then ask for each of those in turn.
/// It throws R001 and R002, and otherwise allocates nothing.
class Binder {
 public:
  /// How much of a kernel a caller can bind.
  enum class Reach : u8 {
    All,     ///< Positions go to the inputs, or to those and `out` buffers, or to all, as their number fits.
    Inputs,  ///< Positions go only to inputs, an `out` buffer needs its name, and `scratch` takes nothing.
    OnlyInputs,  ///< Neither `out` nor `scratch` takes anything.
  };

  /// The program is valid.
  Binder(const Program& program, Reach reach);

  /// Whether `count` arguments, none of which has a name, go to the first parameters in order and leave no
  /// input open, with `Reach::All`. Such a call needs no `Binder`.
  static bool fills_in_order(std::span<const Symbol> visible, std::size_t count) {
    if (count > visible.size()) return false;
    std::size_t last_rank = 0;
    for (const Symbol& parameter : visible.first(count)) last_rank = std::max(last_rank, rank_of(parameter));
    return std::ranges::all_of(visible.subspan(count),
                               [&](const Symbol& open) { return rank_of(open) > last_rank; });
  }

  bool has_parameter(std::string_view name) const;
  u32 by_name(std::string_view name);
  void expect_positions(std::size_t count);
  u32 next_position() {
    while (is_taken_[next_] || rank_of(parameters_[next_]) > rank_) ++next_;
    is_taken_[next_] = true;
    return next_++;
  }
  /// The first input that has no argument, or null.
  const Symbol* missing() const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (!is_taken_[i] && parameters_[i].is_input()) return &parameters_[i];
    }
    return nullptr;
  }
  /// Throws unless every input has its argument.
  void finish() const {
    if (const Symbol* parameter = missing()) refuse_missing(*parameter);
  }

 private:
  /// Arguments without a name go to the parameters of rank 0, or of ranks 0 and 1, or to all.
  static std::size_t rank_of(const Symbol& parameter) {
    if (parameter.is_input()) return 0;
    return parameter.kind == SymbolKind::Out ? 1 : 2;
  }

  [[noreturn]] void refuse_positions(std::size_t count, std::size_t inputs,
                                     std::size_t inputs_and_outputs) const;
  [[noreturn]] void refuse_missing(const Symbol& parameter) const;
  [[noreturn]] void refuse(const ErrorCode& code, std::string message) const;

  const Program& program_;
  std::span<const Symbol> parameters_;
  Reach reach_;
  std::bitset<256> is_taken_;
  std::size_t rank_ = 0;
  u32 next_ = 0;
};

/// The kernel's name and the parameters that a caller sees, as the kernel language declares them.
std::string signature_text(const Program& program);

}  // namespace lockstep::runtime
