#include "runtime/binder.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/signature.h"
#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep::runtime {

Binder::Binder(const Program& program, Reach reach)
    : program_(program), parameters_(visible_parameters(program)), reach_(reach) {}

bool Binder::has_parameter(std::string_view name) const {
  return std::ranges::find(parameters_, name, &Symbol::name) != parameters_.end();
}

u32 Binder::by_name(std::string_view name) {
  const auto found = std::ranges::find(parameters_, name, &Symbol::name);
  if (found == parameters_.end())
    refuse(codes::surplus_argument, "the kernel has no parameter " + in_quotes(name));
  if (reach_ == Reach::OnlyInputs && found->kind == SymbolKind::Out)
    refuse(
        codes::surplus_argument,
        fmt::format("{} is an `out` buffer, which starts as zeros and takes no argument", in_quotes(name)));
  if (reach_ != Reach::All && found->kind == SymbolKind::Scratch)
    refuse(codes::surplus_argument,
           fmt::format("the `scratch` buffer {} takes no argument", in_quotes(name)));
  const auto index = static_cast<u32>(found - parameters_.begin());
  if (is_taken_[index])
    refuse(codes::surplus_argument, fmt::format("the parameter {} is given twice", in_quotes(name)));
  is_taken_[index] = true;
  return index;
}

void Binder::expect_positions(std::size_t count) {
  std::array<std::size_t, 3> open_up_to{};
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const std::size_t rank = is_taken_[i] ? open_up_to.size() : rank_of(parameters_[i]);
    open_up_to = {open_up_to[0] + (rank == 0), open_up_to[1] + (rank <= 1), open_up_to[2] + (rank <= 2)};
  }
  while (reach_ == Reach::All && rank_ + 1 < open_up_to.size() && open_up_to[rank_] < count) ++rank_;
  if (count > open_up_to[0] && count != open_up_to[rank_])
    refuse_positions(count, open_up_to[0], open_up_to[1]);
}

void Binder::refuse_positions(std::size_t count, std::size_t inputs, std::size_t inputs_and_outputs) const {
  std::size_t position = 0;
  for (std::size_t i = 0; i < parameters_.size() && position < count; ++i) {
    if (!parameters_[i].is_input()) continue;
    if (is_taken_[i]) {
      refuse(codes::surplus_argument, fmt::format("the parameter {} is given twice, by position and by name",
                                                  in_quotes(parameters_[i].name)));
    }
    ++position;
  }
  refuse(codes::surplus_argument,
         fmt::format("{} arguments go by position, where the inputs take {}{}", count, inputs,
                     reach_ == Reach::All
                         ? fmt::format(", and the inputs and `out` buffers {}", inputs_and_outputs)
                         : ""));
}

void Binder::refuse_missing(const Symbol& parameter) const {
  refuse(codes::missing_argument, fmt::format("the parameter {} has no argument", in_quotes(parameter.name)));
}

void Binder::refuse(const ErrorCode& code, std::string message) const {
  throw Error(code, std::move(message),
              fmt::format("give one argument to each input of `{}`.", printable(signature_text(program_))));
}

std::string signature_text(const Program& program) {
  const std::span<const Symbol> parameters = visible_parameters(program);
  std::string list;
  for (u32 i = 0; i < parameters.size(); ++i)
    list += fmt::format("{}{}: {}", i == 0 ? "" : ", ", parameters[i].name, type_text(program, i));
  return fmt::format("{}({})", program.name(), list);
}

}  // namespace lockstep::runtime
