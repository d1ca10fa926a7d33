// Random programs on records and arrays, each against its scalar spelling. There every variable is a local
// array of its scalars, and every path into it is arithmetic on an index.
#include <fmt/format.h>

#include <deque>
#include <random>

#include "helpers/devices.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

/// A scalar, an array of equal members, or a record.
struct Shape {
  std::string name;
  std::vector<const Shape*> members;
  bool is_record = false;
  bool is_uniform = true;
  u32 size = 1;
};

/// A value in both spellings.
struct Twin {
  std::string text;
  std::vector<std::string> scalars;
};

struct Path : Twin {
  const Shape* shape;
  u32 variable;
};

class Generator {
 public:
  explicit Generator(u32 seed) : random_(seed) {
    shapes_.push_back({std::array{"u32", "i64", "f32"}[seed % 3]});
    while (shapes_.size() < 7) add_shape();
    for (const Shape& shape : shapes_) {
      for (u32 copy = 0; copy < 2; ++copy) add_variable(shape);
    }
    for (u32 i = 0; i < 20; ++i) statement(0);
    for (u32 variable = 0; variable < variables_.size(); ++variable) store(whole(variable));
  }

  std::string with_values() const { return declarations_ + kernel(values_); }
  std::string with_scalars() const { return kernel(scalars_); }

 private:
  u32 pick(std::size_t count) { return static_cast<u32>(random_() % count); }
  const std::string& scalar() const { return shapes_[0].name; }

  std::string kernel(const std::string& body) const {
    return fmt::format("kernel k(out: out u32[{}]) workgroup(8) threads(8) {{\n{}}}", 8 * stored_, body);
  }

  void both(const std::string& text) {
    values_ += text;
    scalars_ += text;
  }

  void add_shape() {
    Shape shape{.is_record = shapes_.size() > 1 && pick(2) == 0, .size = 0};
    const Shape* member = &shapes_[pick(shapes_.size())];
    std::string fields;
    for (u32 count = 1 + pick(3); count > 0; --count) {
      if (shape.is_record) member = &shapes_[pick(shapes_.size())];
      fields += fmt::format("f{}: {}, ", shape.members.size(), member->name);
      shape.members.push_back(member);
      shape.size += member->size;
    }
    if (shape.size > 18) return;
    shape.is_uniform = !shape.is_record && member->is_uniform;
    shape.name = shape.is_record ? fmt::format("S{}", shapes_.size())
                                 : fmt::format("array<{}, {}>", member->name, shape.members.size());
    if (shape.is_record) declarations_ += fmt::format("struct {} {{ {}}}\n", shape.name, fields);
    shapes_.push_back(shape);
  }

  void add_variable(const Shape& shape) {
    values_ += fmt::format("var v{}: {};\n", variables_.size(), shape.name);
    scalars_ += fmt::format("var v{}: {}[{}];\n", variables_.size(), scalar(), shape.size);
    variables_.push_back(&shape);
    assign({whole(variables_.size() - 1)}, {built(shape, 0)});
  }

  std::string condition() { return fmt::format("(gid.x + {}) % 3 == 0", pick(3)); }

  /// Goes down from a variable until `stops` says so. An index may be out of range on either side.
  template <class Stops>
  Path path(u32 variable, Stops stops) {
    Path result{{fmt::format("v{}", variable)}, variables_[variable], variable};
    std::string offset = "0";
    std::string is_inside = "true";
    while (!result.shape->members.empty() && !stops(*result.shape)) {
      const Shape& outer = *result.shape;
      const u32 member = pick(outer.members.size());
      result.shape = outer.members[member];
      if (outer.is_record || pick(2) == 0) {
        result.text += outer.is_record ? fmt::format(".f{}", member) : fmt::format("[{}]", member);
        for (u32 before = 0; before < member; ++before)
          offset += fmt::format(" + {}", outer.members[before]->size);
        continue;
      }
      const std::string index =
          fmt::format("(i32((gid.x + {}) % {}) - 1)", pick(5), outer.members.size() + 2);
      result.text += "[" + index + "]";
      offset += fmt::format(" + u32({}) * {}", index, result.shape->size);
      is_inside += fmt::format(" && u32({}) < {}", index, outer.members.size());
    }
    for (u32 i = 0; i < result.shape->size; ++i)
      result.scalars.push_back(fmt::format("v{}[select({}, {} + {}, 999)]", variable, is_inside, offset, i));
    return result;
  }

  Path whole(u32 variable) {
    return path(variable, [](const Shape&) { return true; });
  }

  Path path_to(const Shape& shape) {
    while (true) {
      Path found =
          path(pick(variables_.size()), [&](const Shape& inner) { return inner.name == shape.name; });
      if (found.shape->name == shape.name) return found;
    }
  }

  Twin built(const Shape& shape, u32 depth) {
    if (shape.members.empty()) {
      const std::string text = fmt::format("{}(gid.x * {} + {})", scalar(), pick(4), pick(9));
      return {text, {text}};
    }
    Twin result{shape.is_record ? shape.name + "(" : "["};
    for (std::size_t i = 0; i < shape.members.size(); ++i) {
      const Twin member = depth == 0 ? built(*shape.members[i], 0) : value(*shape.members[i], depth - 1);
      result.text += (shape.is_record ? fmt::format("f{}: ", i) : "") + member.text + ", ";
      result.scalars.insert(result.scalars.end(), member.scalars.begin(), member.scalars.end());
    }
    result.text += shape.is_record ? ")" : "]";
    return result;
  }

  /// A scalar on the right stands for each element.
  static Twin combined(const std::string& pattern, const std::string& scalar_pattern, const Twin& a,
                       const Twin& b) {
    Twin result{fmt::format(fmt::runtime(pattern), a.text, b.text)};
    for (std::size_t i = 0; i < a.scalars.size(); ++i)
      result.scalars.push_back(
          fmt::format(fmt::runtime(scalar_pattern), a.scalars[i], b.scalars[i % b.scalars.size()]));
    return result;
  }

  Twin operand(const Shape& shape, u32 depth) {
    if (pick(4) == 0) return {"(5 - 2)", {"(5 - 2)"}};
    return value(pick(2) == 0 ? shapes_[0] : shape, depth);
  }

  Twin value(const Shape& shape, u32 depth) {
    const u32 kind = depth == 0 ? 0 : pick(shape.is_uniform ? 8 : 5);
    if (kind == 0) return path_to(shape);
    if (kind == 1) return built(shape, depth);
    const Twin a = value(shape, depth - 1);
    if (kind > 4) {
      const std::string pattern = std::array{"({0} + {1})", "({1} - {0})", "({0} * {1})", "min({0}, -{0})",
                                             "select({0} < {1}, {0} + 1, {1})"}[pick(5)];
      return combined(pattern, pattern, a, operand(shape, depth - 1));
    }
    const Twin b = value(shape, depth - 1);
    const std::string test = condition();
    const std::array patterns = {"select(" + test + ", {}, {})", "either(" + test + ", {}, {})",
                                 "[{1}, {0}][u32(" + test + ")]"};
    return combined(patterns[kind - 2], patterns[0], a, b);
  }

  void assign_scalars(const std::vector<Path>& targets, const std::vector<Twin>& values) {
    std::string stores;
    u32 count = 0;
    scalars_ += "{ ";
    for (std::size_t k = 0; k < targets.size(); ++k) {
      for (std::size_t i = 0; i < targets[k].scalars.size(); ++i, ++count) {
        scalars_ += fmt::format("let t{} = {}; ", count, values[k].scalars[i]);
        stores += fmt::format("{} = t{}; ", targets[k].scalars[i], count);
      }
    }
    scalars_ += stores + "}\n";
  }

  void assign(const std::vector<Path>& targets, const std::vector<Twin>& values) {
    values_ += targets.size() == 1 ? fmt::format("{} = {};\n", targets[0].text, values[0].text)
                                   : fmt::format("({}, {}) = ({}, {});\n", targets[0].text, targets[1].text,
                                                 values[0].text, values[1].text);
    assign_scalars(targets, values);
  }

  void statement(u32 depth) {
    const u32 kind = pick(depth < 2 ? 7 : 5);
    if (kind >= 5) {
      both(kind == 5 ? "if " + condition() + " {\n" : "for i in gid.x..7 step 3 {\n");
      for (u32 i = 0; i < 2; ++i) statement(depth + 1);
      return both("}\n");
    }
    const Shape& shape = shapes_[pick(shapes_.size())];
    const Path target = path_to(shape);
    const Path other = path_to(shape);
    if (kind == 0) {
      assign({target, other}, {other, target});
    } else if (kind == 1 && target.variable != other.variable) {
      values_ += fmt::format("swap({}, {});\n", target.text, other.text);
      assign_scalars({target, other}, {other, target});
    } else if (kind == 2 && shape.is_uniform) {
      const Twin added = operand(shape, 2);
      values_ += fmt::format("{} += {};\n", target.text, added.text);
      assign_scalars({target}, {combined("", "{} + {}", target, added)});
    } else {
      assign({target}, {value(shape, 2)});
    }
  }

  void store(const Path& variable) {
    std::vector<std::string> parts;
    list_parts(variable.text, *variable.shape, parts);
    const std::string_view bits = scalar() == "f32" ? "bitcast<u32>" : "u32";
    for (std::size_t i = 0; i < parts.size(); ++i, ++stored_) {
      values_ += fmt::format("out[{} + gid.x] = {}({});\n", 8 * stored_, bits, parts[i]);
      scalars_ += fmt::format("out[{} + gid.x] = {}({});\n", 8 * stored_, bits, variable.scalars[i]);
    }
  }

  static void list_parts(const std::string& text, const Shape& shape, std::vector<std::string>& parts) {
    if (shape.members.empty()) parts.push_back(text);
    for (std::size_t i = 0; i < shape.members.size(); ++i)
      list_parts(fmt::format(fmt::runtime(shape.is_record ? "{}.f{}" : "{}[{}]"), text, i), *shape.members[i],
                 parts);
  }

  std::minstd_rand random_;
  std::deque<Shape> shapes_;
  std::vector<const Shape*> variables_;
  std::string declarations_ =
      "fn either<T>(c: bool, a: T, b: T) -> T { if c { return a; } return b; }\n"
      "fn swap<T>(a: inout T, b: inout T) { let old = a; a = b; b = old; }\n";
  std::string values_;
  std::string scalars_;
  u32 stored_ = 0;
};

TEST(RandomValues, AgreeWithTheirScalarSpelling) {
  for (u32 seed = 1; seed <= 150; ++seed) {
    const Generator generator(seed);
    const std::string source = generator.with_values();
    SCOPED_TRACE(source);
    const std::vector<u32> expected =
        opened_device("reference").load(parse(generator.with_scalars())).run().get<u32>("out");
    ASSERT_EQ(run_text(source), expected) << "seed " << seed;
    if (seed > 3) continue;
    ASSERT_EQ(opened_device("cpu").load(parse(source)).run().get<u32>("out"), expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace lockstep::testing
