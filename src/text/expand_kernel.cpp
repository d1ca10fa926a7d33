// A kernel's header: its parameters, their sizes and its launch.
#include <fmt/core.h>

#include <utility>

#include "ir/codes.h"
#include "ir/size.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {
namespace {

/// Room for the deepest expression inside the deepest block, and for calls around them.
constexpr u32 max_nesting = limits::expression_depth + limits::block_depth + 256;

/// The terms that inlining may add to those that are written out.
constexpr u64 max_inlined_terms = 4'000'000;

}  // namespace

Expander::Nesting::Nesting(Expander& expander, SourcePosition at) : expander_(expander) {
  if (expander.nesting_ == max_nesting) {
    expander.sources_.fail(
        codes::expansion_too_large, at,
        fmt::format("calls, constants, blocks and expressions nest more than {} deep here", max_nesting),
        "shorten the chain of functions or constants that use one another.");
  }
  expander.count_work(1, at);
  ++expander.nesting_;
}

void Expander::count_work(u64 terms, SourcePosition at) {
  out_.work += terms;
  if (out_.work <= work_limit_) return;
  sources_.fail(codes::expansion_too_large, at,
                fmt::format("inlining adds more than {} terms to the kernel", max_inlined_terms),
                "each use of a function or constant is a copy of it: use a loop, or `let`.");
}

Expander::Expander(Sources& sources, const Module& module, Origin origin)
    : sources_(sources),
      module_(module),
      out_(sources),
      layouts_(sources),
      work_limit_(max_inlined_terms + (origin == Origin::Translation ? 8 : 2) * module.tree().expressions),
      origin_(origin) {
  if (origin == Origin::Stored) out_.checks = Checks::Off;
  out_.reserve(module.tree().expressions);
}

Program Expander::expand(const Function& kernel, std::span<const Expr* const> generics) && {
  try {
    expand_kernel(kernel, generics);
  } catch (const Error& error) {
    if (frames_.size() < 2) throw;
    // The mistake may lie in the arguments, far from the line that shows it.
    const Expr& call = *frames_[1].call;
    const std::string& file = sources_.files()[call.at.file].name;
    throw Error(
        {error.code(), error.kind(), {}},
        fmt::format("{} (in the call of {} on line {}{})", error.message(), sources_.quoted(call.name),
                    call.at.line, file == error.location().file || file.empty() ? "" : " of " + file),
        error.fix(), error.location());
  }
  if (origin_ == Origin::Translation && statements_ > limits::statements) {
    for (u8& marks : out_.program.rows.marks) marks &= static_cast<u8>(~mark::statement);
  }
  return Program(std::move(out_.program));
}

void Expander::expand_kernel(const Function& kernel, Exprs generics) {
  ProgramData& program = out_.program;
  program.name = sources_.spelling(kernel.name);
  program.position = kernel.at;
  frames_.push_back({.function = &kernel});
  const Signature signature{kernel.name, kernel.generics, kernel.parameters};
  bind_generics(signature, generic_arguments(signature, generics), {}, kernel.at);

  // All are declared first, as a size may name a later parameter.
  std::vector<SymbolId> ids;
  ids.reserve(kernel.parameters.size());
  for (const Declared& parameter : kernel.parameters) ids.push_back(declare_parameter(parameter));
  workgroup_size(kernel);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Expr* const length = kernel.parameters[i].type.length;
    if (length == nullptr) continue;
    SizeExpression elements = size(*length);  // This may add a table, and so move the symbols.
    program.symbols[ids[i]].size = std::move(elements);
  }
  launch_size(kernel);
  block(kernel.body, false);
}

SymbolId Expander::declare_parameter(const Declared& parameter) {
  const TypeSyntax& syntax = parameter.type;
  const std::string name = sources_.quoted(parameter.name);
  if (syntax.is_array && !syntax.access) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "the buffer " + name + " has no direction",
                  "write `in`, `inout`, `out` or `scratch` before its type.");
  }
  if (!syntax.is_array && type(*syntax.element).kind != Layout::Kind::Scalar) {
    sources_.fail(codes::unsupported_type, syntax.element->at,
                  fmt::format("a kernel's parameter cannot be {}", layouts_.name(type(*syntax.element))),
                  "pass its scalars one by one, or in a buffer, and build the value inside the kernel.");
  }
  const SymbolKind kind = syntax.access.value_or(SymbolKind::Scalar);
  const SymbolId id =
      add_symbol(parameter, kind, syntax.is_array ? element_type(*syntax.element) : scalar_type(syntax));
  if (symbol(id).is_zeroed() && syntax.length == nullptr) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "the buffer " + name + " has no size",
                  fmt::format("give one in the brackets, as in `{}[len(a)]`, or make it `inout`.",
                              syntax.element->text));
  }
  if (!symbol(id).is_zeroed() && syntax.length != nullptr) {
    sources_.fail(codes::bad_syntax, syntax.length->at, "the input " + name + " cannot have a size",
                  "leave the brackets empty: it is as long as what the caller passes.");
  }
  scopes_.bind(parameter.name, SymbolBinding{id});
  return id;
}

void Expander::workgroup_size(const Function& kernel) {
  if (!kernel.workgroup.empty()) {
    std::array<u32, 3> sizes = {1, 1, 1};
    for (std::size_t axis = 0; axis < kernel.workgroup.size(); ++axis) {
      sizes[axis] = length(*kernel.workgroup[axis], "a workgroup's size");
    }
    out_.program.workgroup = {sizes[0], sizes[1], sizes[2]};
  }
  has_workgroup_size_ = true;
}

void Expander::launch_size(const Function& kernel) {
  Threads& threads = out_.program.threads;
  for (const Expr* axis : kernel.threads) {
    if (axis->kind != ExprKind::Name || spelling(*axis) != "resident" || find(*axis) != nullptr) {
      threads.axes.push_back(size(*axis));
    } else if (kernel.threads.size() == 1) {
      threads.resident = true;
    } else {
      sources_.fail(codes::bad_size_expression, axis->at, "`resident` stands for the whole launch",
                    "write `threads(resident)`, with no other axis.");
    }
  }
}

SizeExpression Expander::size(const Expr& expr) {
  const bool was_static = std::exchange(is_static_, true);
  const RowId root = out_.with_checks(Checks::Off, [&] { return out_.settle(scalar(expr)); });
  is_static_ = was_static;
  if (!is_integer(out_.type_of(root))) {
    sources_.fail(codes::type_mismatch, expr.at,
                  fmt::format("this size is {}, but must be an integer", name_of(out_.type_of(root))),
                  "write it with integers, as in `len(a) * 3 / 2`.");
  }
  // A function's branches and stores are no operands of its result, and would be lost.
  for (RowId id = 0; id < out_.next_row(); ++id) {
    if (!info(out_.program.rows.ops[id]).has_effect) continue;
    sources_.fail(codes::bad_size_expression, expr.at, "the host cannot compute this size before the launch",
                  "call only functions that have no variable, loop, `if` or store.");
  }
  SizeExpression size = extract_size(out_.program, root);
  out_.truncate(0);
  return size;
}

}  // namespace lockstep::text
