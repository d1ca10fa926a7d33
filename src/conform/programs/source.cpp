#include "conform/programs/source.h"

#include <fmt/format.h>
#include <lockstep/text.h>

#include <algorithm>

#include "conform/programs/source_values.h"
#include "conform/samples.h"

namespace lockstep::conform {
namespace {

constexpr std::string_view preamble = R"(import "std/bits";
import "std/hash_set";
import "std/search";
import "std/vector";
import "std/workgroup";
const PRIMES: u32[9] = [2, 3, 5, 7, 11, 23, 37, 53, 61];
)";

// These keep the log from filling, and shared arrays within their limit.
constexpr u32 most_prints = 2;
constexpr u32 most_shared_arrays = 2;
constexpr u32 deepest_block = 2;

enum class Launch : u8 { Over, Checked, Unchecked };

struct SourceArray {
  std::string name;
  const SourceType* element;
  std::vector<u32> extents;
};

/// An index, and how far it may reach if it is an unsigned one that the writer can follow.
struct Coordinate {
  std::string text;
  std::optional<u32> end;
};

class SourceWriter {
 public:
  explicit SourceWriter(Random& random)
      : random_(random),
        types_(random),
        values_(random, types_),
        launch_(random.one_of(
            {Launch::Over, Launch::Over, Launch::Checked, Launch::Unchecked, Launch::Unchecked})),
        may_fail_(random.percent(launch_ == Launch::Unchecked ? 10 : 25)) {}

  std::string write() {
    const std::string header = write_header();
    for (u32 left = random_.between(4, 10); left > 0; --left) statement();
    for (const SourceArray& result : results_) store(result);
    line(joined({"sums[", own_position(), "] = checksum;"}));
    return fmt::format("{}{}{}{} {{\n{}}}\n", preamble, types_.declarations(), functions_, header, body_);
  }

  std::map<std::string, std::vector<u32>> input_extents;

 private:
  std::string write_header() {
    const u32 axes = random_.one_of({1, 2, 2, 3});
    for (u32 axis = 1; axis < axes; ++axis) space_.push_back(random_.between(1, axes == 2 ? 9 : 4));
    space_.push_back(random_.percent(20) ? random_.between(1, 20)
                                         : random_.between(30, axes == 1 ? 300 : 70));
    workgroup_ = {random_.one_of({16U, 32U, 32U, 7U, 24U})};
    for (u32 axis = 1; axis < axes; ++axis) workgroup_.push_back(random_.between(1, 2));

    std::vector<std::string> parameters = {input("in", space_, readable_)};
    for (u32 left = random_.between(1, 2); left > 0; --left)
      parameters.push_back(input("in", other_extents(), readable_));
    if (random_.percent(50)) parameters.push_back(input("inout", space_, results_));
    std::vector<std::string> bounds;
    std::vector<std::string> ranges;
    for (u32 axis = 0; axis < axes; ++axis) {
      const std::string name(1, "ijk"[axis]);
      bounds.push_back(fmt::format("len(a0, {})", axis));
      ranges.push_back(name + " < " + bounds.back());
      positions_.push_back({name, space_[axis]});
      values_.variables.push_back({name, &types_.scalar(Type::U32)});
      if (launch_ != Launch::Over) line(fmt::format("let {} = gid.{};", name, "xyz"[axes - 1 - axis]));
    }
    is_inside_ = fmt::format("{}", fmt::join(ranges, " && "));
    if (launch_ == Launch::Checked) line("if !(" + is_inside_ + ") { return; }");
    line("var checksum = i;");

    const SourceType& element = types_.any();
    results_.push_back({"result", &element, space_});
    parameters.push_back(fmt::format("result: out {}[{}]", element_text(element), fmt::join(bounds, ", ")));
    parameters.push_back(fmt::format("sums: out u32[{}], slots: out u32[101]", fmt::join(bounds, ", ")));
    values_.variables.push_back({"given", &types_.any(1)});
    parameters.push_back("given: " + values_.variables.back().type->name);

    std::ranges::reverse(bounds);
    const std::string launch = launch_ == Launch::Over
                                   ? fmt::format("over({})", fmt::join(ranges, ", "))
                                   : fmt::format("threads({}){}", fmt::join(bounds, ", "),
                                                 launch_ == Launch::Checked ? " checked" : "");
    return fmt::format("kernel forms({}) workgroup({}) {}", fmt::join(parameters, ", "),
                       fmt::join(workgroup_, ", "), launch);
  }

  /// The last axes are about as long as those of the launch.
  std::vector<u32> other_extents() {
    std::vector<u32> extents;
    for (u32 from_end = random_.one_of({1, 1, 2, 2, 3, 4}); from_end > 0; --from_end) {
      const u32 base = from_end <= space_.size() ? space_[space_.size() - from_end] : 1;
      extents.push_back(std::max(base + random_.below(4), 2U) - (random_.percent(20) ? 1 : 0));
    }
    return extents;
  }

  std::string element_text(const SourceType& element) {
    return (element.is_record() && random_.percent(50) ? "packed " : "") + element.name;
  }

  std::string input(std::string_view direction, const std::vector<u32>& extents,
                    std::vector<SourceArray>& list) {
    const std::string name = fmt::format("a{}", input_extents.size());
    input_extents[name] = extents;
    list.push_back({name, &types_.any(), extents});
    return joined({name, ": ", std::string(direction), random_.percent(25) ? " strided " : " ",
                   element_text(*list.back().element), "[", std::string(extents.size() - 1, ','), "]"});
  }

  void line(const std::string& text) { body_ += std::string(2 * depth_ + 2, ' ') + text + '\n'; }
  std::string new_name() { return fmt::format("v{}", names_++); }

  void mix(const SourceValue& value) {
    for (u32 left = std::min<u32>(value.type->parts.size(), 2); left > 0; --left) {
      const SourceType::Part part = random_.pick(value.type->parts);
      line("checksum = checksum * 31 + " + SourceValues::hash(value.text + part.path, part.type) + ";");
    }
  }

  SourceValue declare(const SourceValue& value) {
    SourceValue variable{new_name(), value.type};
    line(fmt::format("var {}: {} = {};", variable.text, value.type->name, value.text));
    values_.variables.push_back(variable);
    return variable;
  }

  std::string own_position() {
    std::vector<std::string> indices;
    indices.reserve(space_.size());
    for (std::size_t axis = 0; axis < space_.size(); ++axis)
      indices.push_back(fmt::format("{}({})", name_of(random_.pick(integer_types)), positions_[axis].text));
    return fmt::format("{}", fmt::join(indices, ", "));
  }

  Coordinate coordinate(std::size_t from_end) {
    if (random_.percent(10)) return {values_.scalar(Type::U32, 1) + " % 40", 40};
    if (random_.percent(25) || from_end > space_.size()) return random_.pick(positions_);
    return positions_[space_.size() - from_end];
  }

  /// An index that is mostly valid in a checked kernel, once the tests that it adds to `guards` have passed.
  std::string index(const std::string& length, u32 extent, std::size_t from_end,
                    std::vector<std::string>& guards) {
    const std::string type(name_of(random_.percent(40) ? Type::U32 : random_.pick(integer_types)));
    const Coordinate base = coordinate(from_end);
    const i32 offset = random_.one_of({0, 0, 0, 1, 1, -1, -1, 2, -2});
    const std::string step =
        offset == 0 ? "" : fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset));
    std::string plain = random_.percent(75) ? fmt::format("{}({}){}", type, base.text, step)
                                            : fmt::format("{}(i32({}){})", type, base.text, step);
    const bool is_valid = offset >= 0 && base.end && *base.end + offset <= extent;
    const u32 wild_percent = launch_ == Launch::Unchecked ? 60 : (may_fail_ ? 15 : 0);
    if (is_valid ? random_.percent(80) : random_.percent(wild_percent)) return plain;
    const std::string end = fmt::format("{}({})", type, length);
    switch (random_.below(6)) {
      case 0: return fmt::format("min(max({}, 0), {} - 1)", plain, end);
      case 1: return fmt::format("clamp({}, 0, {} - 1)", plain, end);
      case 2: return fmt::format("{}(u64({}) % u64({}))", type, plain, length);
      case 3: guards.push_back(fmt::format("!({0} < 0 || {0} > {1} - 1)", plain, end)); break;
      default: guards.push_back(fmt::format("{0} >= 0 && {0} < {1}", plain, end));
    }
    return plain;
  }

  /// Goes on from a place to some field or element of it, or stays there.
  SourceValue descend(SourceValue place, std::vector<std::string>& guards) {
    while (!place.type->is_scalar() && random_.percent(45)) {
      const auto count = static_cast<u32>(place.type->members.size());
      const u32 member = random_.below(count);
      if (place.type->is_record()) {
        place.text += fmt::format(".f{}", member);
      } else {
        place.text += joined(
            {"[",
             random_.percent(50) ? std::to_string(member) : index(std::to_string(count), count, 1, guards),
             "]"});
      }
      place.type = place.type->members[member];
    }
    return place;
  }

  SourceValue element(const SourceArray& array, std::vector<std::string>& guards) {
    std::vector<std::string> indices;
    indices.reserve(array.extents.size());
    for (std::size_t axis = 0; axis < array.extents.size(); ++axis) {
      indices.push_back(index(fmt::format("len({}, {})", array.name, axis), array.extents[axis],
                              array.extents.size() - axis, guards));
    }
    return descend({fmt::format("{}[{}]", array.name, fmt::join(indices, ", ")), array.element}, guards);
  }

  void guarded(const std::vector<std::string>& guards, const std::string& statement) {
    line(guards.empty() ? statement : fmt::format("if {} {{ {} }}", fmt::join(guards, " && "), statement));
  }

  void read(const SourceValue& place, const std::vector<std::string>& guards) {
    const SourceValue variable{new_name(), place.type};
    line(fmt::format("var {}: {}{};", variable.text, place.type->name,
                     !place.type->is_scalar() ? "" : (place.type->name == "bool" ? " = false" : " = 0")));
    guarded(guards, variable.text + " = " + place.text + ";");
    values_.variables.push_back(variable);
    mix(variable);
  }

  void read(const SourceArray& array) {
    std::vector<std::string> guards;
    const SourceValue place = element(array, guards);
    read(place, guards);
  }

  void assign(const SourceValue& place, const std::vector<std::string>& guards) {
    const bool can_add = !place.type->is_record() && place.type->parts[0].type != Type::Bool;
    guarded(guards, joined({place.text, can_add && random_.percent(30) ? " += " : " = ",
                            values_.value(*place.type), ";"}));
  }

  void store(const SourceArray& result) {
    std::vector<std::string> guards;
    const SourceValue whole{joined({result.name, "[", own_position(), "]"}), result.element};
    assign(random_.percent(70) ? whole : descend(whole, guards), guards);
  }

  void update_a_value() {
    const SourceType& type = types_.any();
    const SourceValue variable = declare({values_.value(type), &type});
    std::vector<std::string> guards;
    const SourceValue place = descend(variable, guards);
    if (random_.percent(50)) {
      assign(place, guards);
    } else {
      const std::string function = "change_" + new_name();
      const SourceType::Part first = random_.pick(place.type->parts);
      const SourceType::Part second = random_.pick(place.type->parts);
      functions_ += fmt::format(
          "fn {}(x: inout {}, y: u32) {{ x{} = {}(y); if y % 3 == 0 {{ return; }} x{} = {}(y % 5); }}\n",
          function, place.type->name, first.path, name_of(first.type), second.path, name_of(second.type));
      guarded(guards, joined({function, "(", place.text, ", ", values_.scalar(Type::U32), ");"}));
    }
    mix(variable);
  }

  void use_local_array() {
    const SourceArray array{new_name(), &types_.any(1), {2, 3}};
    line(fmt::format("var {}: {}[2, 3];", array.name, array.element->name));
    std::vector<std::string> guards;
    const SourceValue place = element(array, guards);
    assign(place, guards);
    read(array);
  }

  void exchange() {
    const SourceArray array{
        new_name(), &types_.any(random_.below(2)), {workgroup_.rbegin(), workgroup_.rend()}};
    if (array.element->parts.size() > 12) return;
    ++shared_arrays_;
    constexpr std::array ids = {"lid.x", "lid.y, lid.x", "lid.z, lid.y, lid.x"};
    line(fmt::format("shared {}: {}[{}];", array.name, array.element->name, fmt::join(array.extents, ", ")));
    assign({fmt::format("{}[{}]", array.name, ids[space_.size() - 1]), array.element}, {});
    line("barrier();");
    const std::vector<Coordinate> outer = positions_;
    for (std::size_t axis = 0; axis < space_.size(); ++axis)
      positions_[axis] = {fmt::format("lid.{}", "xyz"[space_.size() - 1 - axis]), array.extents[axis]};
    read(array);
    positions_ = outer;
    readable_.push_back(array);
  }

  void block(const std::string& opening) {
    const std::size_t variables = values_.variables.size();
    line(opening + " {");
    ++depth_;
    for (u32 left = random_.between(1, 3); left > 0; --left) statement();
    --depth_;
    line("}");
    values_.variables.resize(variables);
  }

  void loop() {
    const Type type = random_.pick(integer_types);
    const std::string counter = new_name();
    const bool is_down = is_signed(type) && random_.percent(40);
    const std::string low = random_.percent(50)
                                ? fmt::format("{}({})", name_of(type), is_signed(type) ? -1 : 0)
                                : fmt::format("{}({} % 3)", name_of(type), random_.pick(positions_).text);
    const std::string high = fmt::format("{}(min(len(a1, 0), {}))", name_of(type), random_.between(2, 5));
    const std::string step = random_.percent(25) ? fmt::format("{}(checksum % 3)", name_of(type))
                                                 : std::to_string(random_.between(1, 3));
    const bool has_step = is_down || random_.percent(50);
    const std::string range = joined({is_down ? high : low, "..", is_down ? low : high,
                                      has_step ? (is_down ? " step -" : " step ") + step : ""});
    positions_.push_back({joined({"(", random_.percent(50) ? positions_[space_.size() - 1].text + " + " : "",
                                  "u32(", counter, "))"}),
                          std::nullopt});
    values_.variables.push_back({counter, &types_.scalar(type)});
    block("for " + counter + " in " + range);
    values_.variables.pop_back();
    positions_.pop_back();
  }

  std::string shown() {
    const SourceValue variable = random_.pick(values_.variables);
    return variable.type->parts.size() <= 8 ? variable.text : "checksum";
  }

  void report() {
    if (prints_ < most_prints && depth_ < deepest_block && random_.percent(35)) {
      ++prints_;
      line(joined({"if ", is_inside_, " && checksum % 8 == 3 { print(\"{} and {}\", ", shown(), ", ", shown(),
                   "); }"}));
    } else {
      const std::string holds = may_fail_ ? "checksum % 64 != 5" : "checksum != 0xDEADBEEF";
      line(joined({"assert(", holds, random_.percent(70) ? ", \"it is {}\", " + shown() : "", ");"}));
    }
  }

  void call_for_workgroup() {
    const SourceType& type = types_.scalar(random_.one_of({Type::U32, Type::I64, Type::F32}));
    const char* function = random_.one_of({"workgroup_sum(", "workgroup_max(", "workgroup_scan<add>("});
    mix(declare({joined({function, values_.value(type), ")"}), &type}));
  }

  void statement() {
    const u32 kind = random_.below(100);
    const bool may_nest = depth_ < deepest_block;
    if (kind < 10 && may_nest) return loop();
    if (kind < 15 && may_nest) return block("if " + values_.scalar(Type::Bool));
    if (kind < 23) return update_a_value();
    if (kind < 30) return mix(declare(values_.algebra()));
    if (kind < 34) return mix(declare(values_.bits_or_search()));
    if (kind < 44) return report();
    if (kind < 47) return use_local_array();
    if (kind < 51) return store(random_.pick(results_));
    if (kind < 52) return line("hash_set_insert(slots, checksum % 60 + 1);");
    if (kind < 57 && depth_ == 0 && shared_arrays_ < most_shared_arrays) return exchange();
    // Those functions need a whole workgroup, of which no invocation has failed.
    if (kind < 60 && depth_ == 0 && launch_ == Launch::Unchecked && !may_fail_) return call_for_workgroup();
    read(random_.pick(readable_));
  }

  Random& random_;
  SourceTypes types_;
  SourceValues values_;
  Launch launch_;
  bool may_fail_;
  std::vector<u32> space_;      // The extents of the launch, the last one fastest.
  std::vector<u32> workgroup_;  // From x on.
  std::string is_inside_;
  std::vector<Coordinate> positions_;  // One for each axis of the launch, and then for each open loop.
  std::vector<SourceArray> readable_;
  std::vector<SourceArray> results_;
  std::string functions_;
  std::string body_;
  u32 depth_ = 0;
  u32 names_ = 0;
  u32 prints_ = 0;
  u32 shared_arrays_ = 0;
};

}  // namespace

SourceTrial random_source_program(u64 seed, u32 number) {
  Random random(seed, "source." + std::to_string(number));
  SourceWriter writer(random);
  std::string source = writer.write();
  const Program program = parse(source, {.file_name = "forms.lk"});
  return {std::move(source),
          {program, random_inputs(program, writer.input_extents, random), random.percent(30)}};
}

}  // namespace lockstep::conform
