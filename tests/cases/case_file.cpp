#include "cases/case_file.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "ir/evaluate.h"

namespace lockstep::testing {
namespace {

const std::string folder = "tests/cases/";

std::vector<std::string> split(const std::string& text, const std::string& separators) {
  std::vector<std::string> parts;
  for (std::size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

template <class T, class... Base>
T number(std::string_view text, Base... base) {
  T value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value, base...);
  if (problem != std::errc{} || end != text.end())
    throw std::runtime_error(fmt::format("bad number {}", text));
  return value;
}

u64 parse_value(Type type, const std::string& text) {
  if (text.starts_with("0x")) return number<u64>(text.substr(2), 16);
  if (type == Type::F64) return pack_scalar(number<f64>(text));
  if (is_float(type)) return stored_bits(type, pack_scalar(number<f32>(text)));
  return is_signed(type) ? number<i64>(text) & all_ones(type) : number<u64>(text);
}

/// The words on either side of a `->`.
struct Expectation {
  u32 line;
  std::vector<std::string> given;
  std::vector<std::string> expected;
};

/// A `kernel` or `fn`, with the expectations below it.
struct Subject {
  std::string header;
  std::vector<Expectation> expectations;

  std::string name() const { return split(header, " (").at(1); }
};

std::vector<Subject> find_subjects(const std::string& source) {
  std::vector<Subject> subjects;
  std::istringstream lines(source);
  u32 line = 1;
  for (std::string text; std::getline(lines, text); ++line) {
    if (text.starts_with("kernel ") || text.starts_with("fn ")) subjects.push_back({text, {}});
    if (!text.starts_with("//!")) continue;
    const u32 first_line = line;
    for (std::string more; text.ends_with('\\') && std::getline(lines, more); ++line)
      text.replace(text.size() - 1, 1, more.substr(more.find_first_not_of("/! ")));
    for (const std::string& part : split(text.substr(3), ";")) {
      const std::size_t arrow = part.find("->");
      if (arrow == part.npos) throw std::runtime_error(fmt::format("line {} has no `->`", line));
      subjects.at(subjects.size() - 1)
          .expectations.push_back(
              {first_line, split(part.substr(0, arrow), " "), split(part.substr(arrow + 2), " ")});
    }
  }
  return subjects;
}

std::map<std::string, std::string> by_name(const std::vector<std::string>& words) {
  std::map<std::string, std::string> values;
  for (const std::string& word : words)
    values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  return values;
}

void add_kernel_runs(Case& test, const Subject& kernel) {
  for (const Expectation& expectation : kernel.expectations) {
    Run run{expectation.line, by_name(expectation.given), by_name(expectation.expected), {}};
    if (const auto error = run.results.extract("error")) run.error = error.mapped();
    test.runs.push_back(run);
  }
}

/// A `bool` travels as a `u32`.
Type element_for(const std::string& type) { return type == "bool" ? Type::U32 : type_named(type).value(); }

/// Writes a kernel that calls the function on constants, on values that all lanes load alike, and on values
/// that differ from lane to lane: back ends have a path for each.
void add_calling_kernel(Case& test, const Subject& function) {
  // fn NAME (PARAMETER TYPE)... -> TYPE
  const std::vector<std::string> words = split(function.header.substr(0, function.header.find('{')), " (:,)");
  const std::size_t arity = (words.size() - 4) / 2;
  const auto type_of_operand = [&](std::size_t i) { return words[3 + 2 * i]; };
  const std::string_view result = name_of(element_for(words.back()));
  const auto call = [&](const std::string& place, const auto& operand) {
    std::string operands;
    for (std::size_t i = 0; i < arity; ++i)
      operands += fmt::format("{}{}({})", i == 0 ? "" : ", ", type_of_operand(i), operand(i));
    return fmt::format("  {} = {}({}({}));\n", place, result, function.name(), operands);
  };

  Run run{.line = function.expectations.front().line};
  std::string body = call("varying[gid.x]", [](std::size_t i) { return fmt::format("x{}[gid.x]", i); });
  body = "  if gid.x < len(varying) {\n" + body + "  }\n";
  for (std::size_t k = 0; k < function.expectations.size(); ++k) {
    const Expectation& row = function.expectations[k];
    if (row.given.size() != arity || row.expected.size() != 1)
      throw std::runtime_error(fmt::format("line {} has the wrong number of values", row.line));
    for (std::size_t i = 0; i < arity; ++i) run.inputs[fmt::format("x{}", i)] += row.given[i] + ",";
    for (const char* name : {"varying", "uniform", "constant"}) run.results[name] += row.expected[0] + ",";
    body += call(fmt::format("uniform[{}]", k), [&](std::size_t i) { return fmt::format("x{}[{}]", i, k); });
    body += call(fmt::format("constant[{}]", k), [&](std::size_t i) {
      const Type type = element_for(type_of_operand(i));
      return fmt::format("bitcast<{}>({}({}))", name_of(type), name_of(unsigned_type(type)),
                         parse_value(type, row.given[i]));
    });
  }

  std::string inputs;
  for (std::size_t i = 0; i < arity; ++i)
    inputs += fmt::format("x{}: in {}[], ", i, name_of(element_for(type_of_operand(i))));
  test.kernel = "call_" + function.name();
  test.source += fmt::format(
      "kernel {0}({1}varying: out {2}[{3}], uniform: out {2}[{3}], constant: out {2}[{3}]) {{\n{4}}}\n",
      test.kernel, inputs, result, function.expectations.size(), body);
  test.runs.push_back(run);
}

}  // namespace

Program Case::parse() const { return lockstep::parse(source, {.file_name = file, .kernel = kernel}); }

std::vector<std::string> case_files() {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".lk") names.push_back(entry.path().stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<Case> read_cases(const std::string& name) {
  const std::string file = folder + name + ".lk";
  std::ostringstream source;
  source << std::ifstream(file).rdbuf();
  std::vector<Case> cases;
  for (const Subject& subject : find_subjects(source.str())) {
    const bool is_kernel = subject.header.starts_with("kernel");
    if (subject.expectations.empty()) {
      if (is_kernel) throw std::runtime_error("nothing is expected of " + subject.name());
      continue;
    }
    Case& test = cases.emplace_back(Case{file, subject.name(), source.str(), {}});
    (is_kernel ? add_kernel_runs : add_calling_kernel)(test, subject);
  }
  return cases;
}

std::vector<u64> parse_values(Type type, const std::string& list) {
  std::vector<u64> values;
  for (const std::string& item : split(list, ",")) {
    const std::size_t star = item.find('*');
    const std::string once = item.substr(0, star);
    const std::size_t dots = once.find("..");
    for (u32 left = star == item.npos ? 1 : number<u32>(item.substr(star + 1)); left > 0; --left) {
      if (dots == once.npos) {
        values.push_back(parse_value(type, once));
        continue;
      }
      for (i64 i = number<i64>(once.substr(0, dots)); i < number<i64>(once.substr(dots + 2)); ++i)
        values.push_back(parse_value(type, std::to_string(i)));
    }
  }
  return values;
}

Inputs::Inputs(const Program& program, const Run& run) {
  for (const auto& [name, list] : run.inputs) {
    if (name == "grid") {
      const std::vector<u64> counts = parse_values(Type::U32, list + ",1,1");
      arguments.emplace_back(Grid{u32(counts[0]), u32(counts[1]), u32(counts[2])});
      continue;
    }
    const Symbol& parameter = program.parameters()[program.find_parameter(name).value()];
    const std::vector<u64> values = parse_values(parameter.type, list);
    if (!parameter.is_buffer()) {
      arguments.push_back(named(name, Scalar{parameter.type, values.at(0)}));
      continue;
    }
    const u32 size = size_of(parameter.type);
    std::vector<std::byte>& bytes = storage_.emplace_back(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
    arguments.push_back(named(name, HostSpan(parameter.type, bytes)));
  }
}

}  // namespace lockstep::testing
