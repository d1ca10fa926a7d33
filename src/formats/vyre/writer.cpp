#include "formats/vyre/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/vyre/codes.h"
#include "support/embedded.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/expression_printer.h"

namespace lockstep::vyre {
namespace {

/// The paragraphs of helpers.lk that define these functions and all that they call. Each calls only earlier
/// ones.
std::string helper_text(const std::set<std::string_view>& wanted) {
  const std::optional<std::string_view> file = embedded_file("formats/vyre/helpers.lk");
  if (!file) throw InternalError("the helpers for Vyre programs are not in the library");
  std::string text;
  for (std::string_view rest = file->substr(0, file->size() - 1); !rest.empty();) {
    const std::size_t gap = rest.rfind("\n\n");
    const std::string_view paragraph = gap == std::string_view::npos ? rest : rest.substr(gap + 2);
    rest = rest.substr(0, gap == std::string_view::npos ? 0 : gap);

    const std::size_t begin = paragraph.find("fn ") + 3;
    const std::string_view name = paragraph.substr(begin, paragraph.find_first_of("(<", begin) - begin);
    if (wanted.contains(name) || text.find(fmt::format("{}(", name)) != std::string::npos)
      text.insert(0, fmt::format("{}\n\n", paragraph));
  }
  return text;
}

}  // namespace

Writer::Writer(const Module& module)
    : module_(module), is_buffer_(module.names.size()), is_builtin_(module.names.size()) {
  for (const Buffer& buffer : module.buffers) is_buffer_[buffer.name] = true;
  for (const std::string_view builtin : text::builtin_value_names()) {
    last_numbers_.emplace(builtin, 0);
    if (const Name name = module.names.find(builtin); name != none) is_builtin_[name] = true;
  }
  last_numbers_.emplace("v", 0);  // So that the first temporary has a number too.
  body_.reserve(8 * module.exprs.size());
}

void Writer::line(std::initializer_list<std::string_view> pieces) {
  body_.append(std::size_t{2} * indent_, ' ');
  for (const std::string_view piece : pieces) body_ += piece;
  body_ += '\n';
  if (body_.size() + declarations_.size() > text::max_source_bytes)
    refuse("makes the kernel's text longer than 128 MiB", "split the program.");
}

void Writer::open(std::initializer_list<std::string_view> pieces) {
  line(pieces);
  body_.insert(body_.size() - 1, pieces.size() == 0 ? "{" : " {");
  ++indent_;
}

void Writer::otherwise() {
  --indent_;
  open({"} else"});
}

void Writer::close() {
  --indent_;
  line({"}"});
}

void Writer::declare(std::string_view declaration) {
  declarations_.append("  ").append(declaration).push_back('\n');
}

std::string Writer::fresh(std::string_view stem) {
  std::string name(stem);
  while (!last_numbers_.try_emplace(name).second || module_.names.find(name) != none)
    name = fmt::format("{}{}{}", stem, stem == "v" ? "" : "_", ++last_numbers_[std::string(stem)]);
  return text::printed_name(name);
}

std::string Writer::variable_name(Name name) {
  const std::string_view spelling = module_.names[name];
  return is_buffer_[name] || is_builtin_[name] ? fresh(spelling) : text::printed_name(spelling);
}

std::string Writer::builtin(std::string_view name) const {
  const Name same = module_.names.find(name);
  return same != none && is_buffer_[same] ? std::string("::").append(name) : std::string(name);
}

std::string_view Writer::helper(std::string_view name) { return *helpers_.insert(name).first; }

Term Writer::named(Term term, std::string_view stem) {
  if (term.is_brief || term.kind == Kind::Failed) return term;
  Term result = name_term(term.kind, fresh(stem));
  result.high = term.high;
  line({"let ", result.text, " = ", term.text, ";"});
  return result;
}

void Writer::trap_if(const std::optional<Term>& condition, std::string_view problem) {
  const std::string trap = text::quote(fmt::format("{}, in {}", problem, module_.place_of(node_)), '"');
  const std::optional<Term> when = both(condition_, condition);
  when ? line({"if ", when->text, " { trap(", trap, "); }"}) : line({"trap(", trap, ");"});
}

Term Writer::fail(std::string_view problem) {
  trap_if(std::nullopt, problem);
  return {};
}

void Writer::refuse(std::string_view problem, std::string fix) const {
  module_.refuse(codes::vyre_unsupported, fmt::format("{} {}", module_.place_of(node_), problem),
                 std::move(fix));
}

std::string Writer::finish(std::string_view header) const {
  std::string source = helper_text(helpers_);
  source.reserve(source.size() + header.size() + declarations_.size() + body_.size() + 2);
  return std::move(source.append(header).append(declarations_).append(body_).append("}\n"));
}

std::string comment(std::string_view text) { return "// " + printable(text); }

}  // namespace lockstep::vyre
