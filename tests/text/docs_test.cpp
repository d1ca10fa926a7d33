// Keeps docs/language.md true and docs/ops.md current.
#include <fmt/core.h>

#include <cstdlib>

#include "support/files.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

TEST(Docs, TheLanguagesExamplesAreValid) {
  const std::string page = read_file("docs/language.md") + read_file("docs/maths.md") +
                           read_file("docs/values.md") + read_file("docs/std.md") +
                           read_file("docs/arrays.md") + read_file("docs/random.md");
  constexpr std::string_view fence = "```lk\n";
  u32 count = 0;
  for (std::size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    expect_round_trip(parse(page.substr(at, page.find("```", at) - at)));
    ++count;
  }
  EXPECT_GE(count, 6);
}

constexpr std::string_view introduction = R"(# Operations

<!-- Generated from include/lockstep/ops.h: LOCKSTEP_WRITE_DOCS=1 build/bin/text-tests -->

Every operation of a program, and how [the kernel language](language.md) writes it. Each is defined for all
operands, and gives the same bits on every device.

In a signature, `T` is one of the listed types, `U` the unsigned integer as wide as `T`, and `R` a type that the
source names. For a buffer or an array, `T` is the type that a load of it gives. *Integers* are `u32`, `i32`, `u64`
and `i64`; *floats* are `f32` and `f64`; *numbers* are both.

`exp`, `sin` and their kin are built from these ops: see [maths.md](maths.md).
)";

std::string type_list(TypeSet types) {
  std::string list;
  if (types.contains(Type::U32)) list = types.contains(Type::F32) ? "numbers" : "integers";
  if (list.empty() && types.contains(Type::F32)) list = "floats";
  if (types.contains(Type::Bool)) list += list.empty() ? "bool" : ", bool";
  return list;
}

std::string letter_name(char letter) {
  if (letter == 'b') return "bool";
  return letter == 'u' ? "u32" : std::string(1, letter);
}

std::string signature(const OpInfo& op) {
  std::string text;
  for (const char letter : op.operands) text += (text.empty() ? "" : ", ") + letter_name(letter);
  return op.result == '-' ? text : text + (text.empty() ? "→ " : " → ") + letter_name(op.result);
}

std::string written(const OpInfo& op) {
  constexpr std::array<std::string_view, 4> arguments = {"", "a", "a, b", "a, b, c"};
  constexpr std::array<std::string_view, 4> atomic_arguments = {"", "a[i]", "a[i], v", "a[i], expected, v"};
  switch (op.notation) {
    case Notation::Infix: return fmt::format("`a {} b`", op.spelling);
    case Notation::Prefix: return fmt::format("`{}a`", op.spelling);
    case Notation::Call: return fmt::format("`{}({})`", op.spelling, arguments[op.operands.size()]);
    case Notation::Atomic: return fmt::format("`{}({})`", op.spelling, atomic_arguments[op.operands.size()]);
    case Notation::Axis: return fmt::format("`{}.x`, `.y`, `.z`", op.spelling);
    case Notation::Special: break;
  }
  return op.spelling.empty() ? "" : fmt::format("`{}`", op.spelling);
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string ops_page() {
  constexpr std::array titles = {"Sources", "Arithmetic", "Variables", "Memory",
                                 "Atomics", "Subgroups",  "Control"};
  std::string page(introduction);
  std::optional<OpGroup> group;
  for (const OpInfo& op : op_table()) {
    if (op.group != group) {
      group = op.group;
      page += fmt::format("\n## {}\n\n| Op | Written | Signature | T | Meaning |\n|---|---|---|---|---|\n",
                          titles[static_cast<std::size_t>(op.group)]);
    }
    page += fmt::format("| {} | {} | {} | {} | {} |\n", op.name, escaped(written(op), "|"), signature(op),
                        type_list(op.types), escaped(op.meaning, "|<"));
  }
  return page;
}

TEST(Docs, TheOpsPageIsCurrent) {
  const std::string page = ops_page();
  if (std::getenv("LOCKSTEP_WRITE_DOCS") != nullptr) write_file("docs/ops.md", {bytes_of(page)});
  EXPECT_TRUE(read_file("docs/ops.md") == page) << "run `LOCKSTEP_WRITE_DOCS=1 build/bin/text-tests`";
}

}  // namespace
}  // namespace lockstep::testing
