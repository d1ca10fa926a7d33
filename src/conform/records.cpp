#include "conform/records.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "conform/codes.h"
#include "support/text.h"
#include "text/stored_source.h"

namespace lockstep::conform {
namespace {

using Json = nlohmann::ordered_json;

constexpr u32 entry_format = 2;
constexpr u32 report_format = 1;
constexpr u32 most_copies = 1 << 20;

std::string dump(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

/// Floats are their bits in hexadecimal, which keeps every NaN and both zeros.
Json json_of(const ValueList& list) {
  Json all = Json::array();
  for (const Values& values : list) {
    const u32 unused_bits = 64 - bit_width(values.type);
    Json elements = Json::array();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const u64 bits = values.bits(i);
      elements.push_back(is_float(values.type)    ? Json(fmt::format("{:#x}", bits))
                         : is_signed(values.type) ? Json(static_cast<i64>(bits << unused_bits) >> unused_bits)
                                                  : Json(bits));
    }
    all.push_back({{"type", name_of(values.type)}, {"elements", std::move(elements)}});
  }
  return all;
}

Json json_of(const Failure& failure) {
  return {{"op", failure.op},
          {"version", failure.version},
          {"generator", failure.generator},
          {"label", failure.label},
          {"workgroup", failure.workgroup},
          {"message", failure.message},
          {"law", failure.law},
          {"variant", failure.variant},
          {"constant_inputs", failure.constant_inputs},
          {"copies", failure.copies},
          {"misaligned", failure.misaligned},
          {"inputs", json_of(failure.inputs)},
          {"expected", json_of(failure.expected)},
          {"actual", json_of(failure.actual)}};
}

u64 bits_from(const Json& element, Type type) {
  if (is_float(type) && element.is_string()) {
    const auto& text = element.get_ref<const std::string&>();
    const char* end = text.data() + text.size();
    u64 bits = 0;
    if (text.starts_with("0x") || text.starts_with("0X")) {
      const auto read = std::from_chars(text.data() + 2, end, bits, 16);
      if (read.ec == std::errc() && read.ptr == end && bits <= all_ones(type)) return bits;
    }
  } else if (!is_float(type) && element.is_number_integer()) {
    const u64 bits = element.get<u64>();
    const u64 largest = is_signed(type) ? all_ones(type) / 2 : all_ones(type);
    if (element.is_number_unsigned() ? bits <= largest : is_signed(type) && ~bits <= largest) return bits;
  }
  throw std::invalid_argument(fmt::format("{} is not {} {}", in_quotes(dump(element)),
                                          is_float(type) ? "the hexadecimal bits of an" : "in the range of",
                                          name_of(type)));
}

ValueList values_from(const Json& all) {
  ValueList list;
  for (const Json& json : all) {
    const std::optional<Type> type = type_named(json.at("type").get<std::string>());
    if (!type) throw std::invalid_argument("there is no type " + dump(json.at("type")));
    Values& values = list.emplace_back(Values::zeros(*type, json.at("elements").size()));
    for (std::size_t i = 0; i < values.size(); ++i)
      values.set_bits(i, bits_from(json.at("elements").at(i), *type));
  }
  return list;
}

/// The `// field: JSON` lines that come before any code.
Json read_fields(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  constexpr int deepest_value = 4;
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > deepest_value) throw std::invalid_argument("a field is nested too deeply");
    return true;
  };
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Json fields = Json::object();
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!text.starts_with("//")) return fields;
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    line.remove_prefix(std::min(line.find_first_not_of("/ \t"), line.size()));
    const std::size_t colon = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    if (colon == std::string_view::npos || line[colon] != ':') continue;
    // A value that is no JSON is kept as discarded: an error if the field is needed, and else a remark.
    fields[std::string(line.substr(0, colon))] = Json::parse(line.substr(colon + 1), limit_depth, false);
  }
}

Failure failure_from(const Json& fields) {
  const auto field = [&](const char* name, bool (Json::*is_right)() const noexcept) -> const Json& {
    if (!fields.contains(name))
      throw std::invalid_argument(fmt::format("it has no `// {}:` line before its code", name));
    if (!(fields[name].*is_right)())
      throw std::invalid_argument(fmt::format("its `// {}:` line is malformed", name));
    return fields[name];
  };
  const auto text = [&](const char* name) { return field(name, &Json::is_string).get<std::string>(); };
  const auto number = [&](const char* name, u32 least, u32 most) {
    const u64 value = field(name, &Json::is_number_unsigned).get<u64>();
    if (value >= least && value <= most) return static_cast<u32>(value);
    throw std::invalid_argument(fmt::format("its {} is {}, not from {} to {}", name, value, least, most));
  };
  if (const u32 format = number("format", 0, ~0U); format == 0 || format > entry_format) {
    throw std::invalid_argument(
        fmt::format("it has format {}, and this release reads formats 1 to {}", format, entry_format));
  }
  return {.op = text("op"),
          .version = number("version", 0, ~0U),
          .generator = text("generator"),
          .label = text("label"),
          .workgroup = number("workgroup", 1, limits::workgroup_invocations),
          .inputs = values_from(field("inputs", &Json::is_array)),
          .constant_inputs = number("constant_inputs", 0, ~0U),
          .copies = number("copies", 1, most_copies),
          .misaligned = field("misaligned", &Json::is_boolean).get<bool>(),
          .law = text("law"),
          .variant = text("variant")};
}

/// Format 1 has the kernel language of release 0.1.0. A program with a mistake stays as it is, so that
/// replaying it shows the file's own line.
std::string upgraded_program(const std::string& source) {
  try {
    return text::upgrade_source(source);
  } catch (const Error&) {
    return source;
  }
}

}  // namespace

std::string entry_text(const Failure& failure) {
  std::string text = fmt::format(
      "// A conformance failure. `lockstep conform --replay FILE` runs it again.\n// format: {}\n",
      entry_format);
  const Json fields = json_of(failure);
  for (const auto& [name, value] : fields.items()) text += fmt::format("// {}: {}\n", name, dump(value));
  return text + "\n" + failure.program;
}

Failure parse_entry(const std::string& text, const std::string& path) {
  try {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      throw std::invalid_argument("it is UTF-16, not UTF-8");
    const Json fields = read_fields(text);
    Failure failure = failure_from(fields);
    failure.program = fields["format"] == 1 && !failure.variant.empty() ? upgraded_program(text) : text;
    failure.path = path;
    return failure;
  } catch (const std::exception& problem) {
    throw Error(codes::bad_saved_case,
                fmt::format("{} is no saved failure: {}", in_quotes(path), problem.what()),
                "give a file from the regression folder, as `lockstep conform` wrote it.");
  }
}

std::string Report::to_json() const {
  Json failure_list = Json::array();
  for (const Failure& failure : failures) {
    Json json = json_of(failure);
    json["program"] = failure.program;
    json["path"] = failure.path;
    failure_list.push_back(std::move(json));
  }
  Json refusals = Json::array();
  for (const Refusal& refusal : refused)
    refusals.push_back({{"op", refusal.op}, {"message", refusal.message}});
  return dump({{"format", report_format},
               {"lockstep", LOCKSTEP_VERSION},
               {"suite_version", suite_version},
               {"device", device},
               {"description", description},
               {"driver", driver},
               {"level", options.level == Options::Level::Full ? "full" : "quick"},
               {"seed", options.seed},
               {"ops", options.ops},
               {"first_program", options.first_program},
               {"shard", options.shard},
               {"shard_count", options.shard_count},
               {"passed", passed()},
               {"cases", cases},
               {"programs", programs},
               {"replayed", replayed},
               {"passed_ops", passed_ops.size()},
               {"failures", std::move(failure_list)},
               {"refused", std::move(refusals)},
               {"warnings", warnings},
               {"digest", digest},
               {"seconds", seconds}});
}

}  // namespace lockstep::conform
