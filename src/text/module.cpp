#include "text/module.h"

#include <fmt/core.h>

#include <filesystem>
#include <unordered_set>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "support/files.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/lexer.h"
#include "text/literal.h"
#include "text/standard_modules.h"

namespace lockstep::text {
namespace {

namespace fs = std::filesystem;

/// Equal for two ways to one file, such as through a link.
std::string identity(const fs::path& path, const ParseOptions& options) {
  std::error_code failure;
  const fs::path canonical = options.read_import ? fs::path() : fs::canonical(path, failure);
  return canonical.empty() ? path.lexically_normal() : canonical;
}

std::string read_import(const Sources& sources, const std::string& path, const Expr& import,
                        const ParseOptions& options) {
  std::string problem = "there is no file " + in_quotes(path);
  if (!options.read_import) {
    try {
      return read_file(path, max_source_bytes);
    } catch (const Error& error) {
      problem = error.message();
    }
  } else if (std::optional<std::string> text = options.read_import(path)) {
    return std::move(*text);
  }
  sources.fail(codes::bad_import, import.at, problem,
               standard_import_fix(sources.spelling(import.name))
                   .value_or("give the path from the folder of the file that imports it."));
}

/// The host's constants as a file of their own, so that a message can show a declaration like any other.
std::string declarations_of(std::span<const NamedConstant> constants) {
  std::string text;
  for (const auto& [name, type, is_table, bits] : constants) {
    text.append("const ").append(printed_name(name)).append(": ").append(name_of(type));
    text += is_table ? "[] = [" : " = ";
    for (const u64& element : bits) {
      if (&element != bits.data()) text += ", ";
      text += is_table ? literal_text(value_type(type), loaded_value(type, element))
                       : literal_text(type, element);
    }
    text += is_table ? "];\n" : ";\n";
  }
  return text;
}

[[noreturn]] void refuse_duplicate(const Sources& sources, Name name, SourcePosition first,
                                   SourcePosition at) {
  sources.fail(codes::duplicate_name, at,
               fmt::format("{} is already declared on {}", sources.quoted(name), sources.describe(first, at)),
               "rename one of them.");
}

template <class Declaration>
void enter(const Sources& sources, std::unordered_map<Name, const Declaration*>& table, Name name,
           const Declaration& declaration) {
  const auto [entry, is_new] = table.emplace(name, &declaration);
  if (!is_new) refuse_duplicate(sources, name, entry->second->at, declaration.at);
}

void require_distinct(const Sources& sources, std::span<const Generic> generics,
                      std::span<const Declared> others) {
  std::unordered_map<Name, const Declared*> names;
  for (const Declared& generic : generics) enter(sources, names, generic.name, generic);
  for (const Declared& other : others) enter(sources, names, other.name, other);
}

template <class Declaration>
const Declaration* find_in(const std::unordered_map<Name, const Declaration*>& table, Name name) {
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

Module::Module(Sources& sources, std::string_view source, const ParseOptions& options)
    : sources_(sources), root_(sources.add_file(options.file_name, source)) {
  // These come first, so that a second declaration is reported in the user's file.
  if (!options.constants.empty())
    parse_declarations(sources, sources.add_file("the host's constants", declarations_of(options.constants)),
                       tree_);
  parse_declarations(sources, root_, tree_);
  if (!tree_.imports.empty()) read_imports(options);
  const auto space = [&](SourcePosition at) { return is_standard(at) ? 1 : 0; };
  for (const Function& function : tree_.functions) {
    enter(sources, functions_[space(function.at)], function.name, function);
    require_distinct(sources, function.generics, function.parameters);
  }
  for (const Function& kernel : tree_.kernels) {
    enter(sources, kernels_, kernel.name, kernel);
    require_distinct(sources, kernel.generics, kernel.parameters);
  }
  for (const Statement& constant : tree_.constants)
    enter(sources, constants_[space(constant.at)], constant.names[0].name, constant);
  for (const TypeDeclaration& type : tree_.types) {
    enter(sources, types_[space(type.at)], type.name, type);
    require_distinct(sources, type.generics, type.fields);
  }
}

void Module::read_imports(const ParseOptions& options) {
  std::unordered_set<std::string> seen = {identity(options.file_name, options)};
  std::unordered_set<Name> seen_modules;
  for (; !tree_.imports.empty(); tree_.imports.pop_front()) {
    const Expr& import = *tree_.imports.front();
    const std::string_view written = sources_.spelling(import.name);
    if (const std::optional<std::string_view> text = standard_module(written)) {
      if (!seen_modules.insert(import.name).second) continue;
      const u32 file = sources_.add_file(std::string(written), *text);
      is_standard_.resize(file);
      is_standard_.push_back(true);
      parse_declarations(sources_, file, tree_);
      continue;
    }
    const fs::path folder = fs::path(sources_.files()[import.at.file].name).parent_path();
    const std::string path = (folder / written).lexically_normal();
    if (!seen.insert(identity(path, options)).second) continue;
    parse_declarations(sources_, sources_.add_file(path, read_import(sources_, path, import, options)),
                       tree_);
  }
}

template <class Declaration>
const Declaration* Module::look_up(const Tables<Declaration>& tables, Name name, SourcePosition from) const {
  const Declaration* const own = is_standard(from) ? nullptr : find_in(tables[0], name);
  return own != nullptr ? own : find_in(tables[1], name);
}

const Function* Module::function(Name name, SourcePosition from) const {
  return look_up(functions_, name, from);
}

const Statement* Module::constant(Name name, SourcePosition from) const {
  return look_up(constants_, name, from);
}

const TypeDeclaration* Module::type(Name name, SourcePosition from) const {
  return look_up(types_, name, from);
}

Module::Choice Module::choose_kernel(const std::string& choice) {
  const std::deque<Function>& kernels = tree_.kernels;
  if (kernels.empty()) {
    throw Error(codes::no_such_kernel, "the source has no kernel",
                "add one: `kernel name(a: in u32[], b: out u32[len(a)]) { ... }`.",
                {.file = sources_.files()[root_].name});
  }
  if (choice.empty()) {
    // The root file's kernels come first, and imported ones do not compete with them.
    if (kernels.size() == 1 || (kernels[0].at.file == root_ && kernels[1].at.file != root_))
      return {kernels[0], {}};
    refuse_choice("the source has several kernels", "");
  }
  if (const Function* kernel = find_in(kernels_, sources_.intern(choice))) return {*kernel, {}};

  const Expr& call = parse_kernel_choice(sources_, sources_.add_file("--kernel", choice), tree_);
  if (const Function* kernel = find_in(kernels_, call.name)) return {*kernel, call.generics()};
  refuse_choice("the source has no kernel " + sources_.quoted(call.name), sources_.spelling(call.name));
}

std::pair<const Function&, const Expr&> Module::choose_function(const std::string& choice) {
  const Expr& call = parse_kernel_choice(sources_, sources_.add_file("the function", choice), tree_);
  const Function* const chosen = function(call.name, call.at);
  if (chosen == nullptr) throw InternalError("the source has no function " + choice);
  return {*chosen, call};
}

void Module::refuse_choice(const std::string& problem, std::string_view wanted) const {
  constexpr std::size_t most_listed = 20;
  std::vector<std::string_view> names;
  std::string listed;
  for (const Function& kernel : tree_.kernels) {
    names.push_back(sources_.spelling(kernel.name));
    if (names.size() <= most_listed) listed += (listed.empty() ? "" : ", ") + in_quotes(names.back());
  }
  if (names.size() > most_listed) listed += ", ...";
  throw Error(codes::no_such_kernel, problem,
              suggest(wanted, names,
                      fmt::format("choose one with `--kernel` or `ParseOptions::kernel`: {}.", listed)),
              {.file = sources_.files()[root_].name});
}

}  // namespace lockstep::text
