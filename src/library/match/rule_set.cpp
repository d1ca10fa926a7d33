// Checks rules and compiles them.
#include <fmt/core.h>
#include <llvm/Support/Unicode.h>

#include <algorithm>
#include <set>
#include <utility>

#include "library/match/codes.h"
#include "library/match/compiled_rules.h"
#include "library/match/refusals.h"
#include "library/match/tables.h"
#include "support/text.h"
#include "support/utf8.h"

namespace lockstep::match {
namespace {

// Lets the tree match more, with fewer states: a count above `most` loses its upper bound.
void relax_counts(Node& node, u32 most) {
  for (Node& child : node.children) relax_counts(child, most);
  if (node.kind != Node::Kind::Repeat || (node.least <= most && node.most <= most)) return;
  node.least = std::min(node.least, most);
  node.most = unbounded;
}

u64 states_of(const Node& node) {
  u64 states = node.kind == Node::Kind::Bytes ? 1 : 0;
  for (const Node& child : node.children) states += states_of(child);
  if (node.kind != Node::Kind::Repeat) return states;
  return states * (node.most == unbounded ? std::max(node.least, 1U) : node.most);
}

class RuleCompiler {
 public:
  explicit RuleCompiler(CompiledRules& compiled) : compiled_(compiled) {}

  Tables compile() {
    for (const Rule& rule : compiled_.given.rules) add(rule);
    subject_.clear();
    for (const Allowlist& list : compiled_.given.allowlists) compiled_.allowlists.push_back(allowlist(list));
    refusals_.throw_if_any();
    return compile_patterns(patterns_, [&](u32 number) { return std::move(trees_[number]); });
  }

 private:
  void add(const Rule& rule) {
    const auto number = static_cast<u32>(compiled_.rules.size());
    CompiledRule& own = compiled_.rules.emplace_back();
    subject_ = rule.name.empty() ? "" : fmt::format("in the rule {}, ", in_quotes(rule.name));
    const u32 line = rule.line != 0 ? rule.line : number + 1;
    refusals_.attempt([&] { check(rule, line); });
    if (rule.pattern.empty()) {
      compiled_.path_rules.push_back(number);
    } else {
      refusals_.attempt([&] { add_pattern(rule, {rule.pattern, false, false, rule.file, line}, own); },
                        subject_);
      compiled_.rule_of_pattern.push_back(number);
    }
    if (!rule.path.empty()) {
      const bool has_own_place = rule.path_line != 0;
      for (BacktrackingProgram& path :
           path_programs({&rule.path, 1}, has_own_place ? rule.path_file : rule.file,
                         has_own_place ? rule.path_line : line))
        own.path = std::move(path);
    }
    std::ranges::transform(rule.keywords, std::back_inserter(own.keywords), folded);
    for (const Allowlist& list : rule.allowlists) own.allowlists.push_back(allowlist(list));
  }

  void check(const Rule& rule, u32 line) {
    const auto refuse_rule = [&](std::string_view cause, const char* fix) {
      throw Error(codes::bad_rule, fmt::format("the rule {} {}", in_quotes(rule.name), cause), fix,
                  {rule.file, line});
    };
    if (rule.name.empty())
      throw Error(codes::bad_rule, "a rule has no name", "give it one: in a file, its `id`.",
                  {rule.file, line});
    if (!names_.insert(rule.name).second) refuse_rule("comes twice", "give each rule a name of its own.");
    if (rule.pattern.empty() && rule.path.empty())
      refuse_rule("has nothing to match",
                  "give it a regular expression or a path, or the exact id of a rule that it inherits.");
    const bool is_possible = rule.entropy >= 0 && rule.entropy < 8;
    if (!is_possible)
      refuse_rule("has an entropy that is not from 0 to below 8",
                  "give the bits for each character, like 3.5.");
  }

  void add_pattern(const Rule& rule, const Pattern& pattern, CompiledRule& own) {
    Expression expression = parse_expression(pattern);
    if (rule.group > expression.groups) {
      refuse(pattern, 0, codes::bad_rule,
             fmt::format("group {} is reported, and the expression has {}", *rule.group, expression.groups),
             "count the opening parentheses from 1, without those of `(?:...)`.");
    }
    own.pattern.emplace(pattern, expression);
    Node tree = tree_for_device(pattern, std::move(expression.root));
    for (u32 most = 256; most != 0 && states_of(tree) > max_regex_states; most /= 4) relax_counts(tree, most);
    trees_.push_back(std::move(tree));
    patterns_.push_back(pattern);
  }

  std::vector<BacktrackingProgram> programs(std::span<const std::string> texts, const std::string& file,
                                            u32 line) {
    std::vector<BacktrackingProgram> all;
    for (const std::string& text : texts) {
      const Pattern pattern{text, false, false, file, line};
      refusals_.attempt([&] { all.emplace_back(pattern, parse_expression(pattern)); }, subject_);
    }
    return all;
  }

  std::vector<BacktrackingProgram> path_programs(std::span<const std::string> texts, const std::string& file,
                                                 u32 line) {
    const auto glob = std::ranges::find_if(texts, [](const std::string& text) {
      return text.starts_with('*') || text.find("/**") != std::string::npos;
    });
    if (glob == texts.end()) return programs(texts, file, line);
    refusals_.add({codes::malformed_pattern,
                   subject_ + "a path is written as a glob",
                   R"(write a regular expression, like `\.txt$` or `(^|/)test/`.)",
                   {file, line, 0, *glob}});
    return {};
  }

  CompiledAllowlist allowlist(const Allowlist& list) {
    CompiledAllowlist own{.regexes = programs(list.regexes, list.file, list.line),
                          .target = list.target,
                          .paths = path_programs(list.paths, list.file, list.line),
                          .needs_all = list.needs_all};
    std::ranges::transform(list.stop_words, std::back_inserter(own.stop_words), folded);
    if (list.regexes.empty() && list.paths.empty() && list.stop_words.empty()) {
      refusals_.add({codes::bad_rule,
                     subject_ + "an allowlist is empty",
                     "give it expressions, paths or stop words, or remove it.",
                     {list.file, list.line}});
    }
    if (std::ranges::count(list.regexes, "") + std::ranges::count(list.paths, "") +
            std::ranges::count(list.stop_words, "") !=
        0) {
      refusals_.add({codes::bad_rule,
                     subject_ + "an allowlist has an empty string, which would allow everything",
                     "remove it.",
                     {list.file, list.line}});
    }
    return own;
  }

  CompiledRules& compiled_;
  Refusals refusals_;
  std::string subject_;
  std::set<std::string_view> names_;
  std::vector<Pattern> patterns_;
  std::vector<Node> trees_;
};

}  // namespace

std::string folded(std::string_view text) {
  std::string result(text);
  u8 bits = 0;
  for (char& byte : result) {
    bits |= static_cast<u8>(byte);
    byte = static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
  }
  if (bits < 0x80) return result;
  const std::string partly = std::exchange(result, {});
  for (std::string_view rest = partly; !rest.empty();) {
    const auto [code, bytes] =
        static_cast<u8>(rest.front()) < 0x80 ? Utf8Character{0, 1} : first_character(rest);
    if (bytes == 1) {
      result += rest.front();
    } else {
      append_utf8(result, llvm::sys::unicode::foldCharSimple(static_cast<int>(code)));
    }
    rest.remove_prefix(bytes);
  }
  return result;
}

std::string_view tested_path(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

bool any_occurs(Backtracker& search, std::span<const BacktrackingProgram> programs, std::string_view text) {
  return std::ranges::any_of(programs, [&](const auto& program) { return search.occurs(program, text); });
}

PatternSet RuleSet::set_of(Tables&& tables) {
  return PatternSet(std::make_shared<const Tables>(std::move(tables)));
}

RuleSet::RuleSet(Rules rules) {
  auto compiled = std::make_shared<CompiledRules>(CompiledRules{.given = std::move(rules)});
  compiled->candidates = set_of(RuleCompiler(*compiled).compile());
  compiled_ = std::move(compiled);
}

u32 RuleSet::size() const { return static_cast<u32>(compiled_->rules.size()); }
const Rule& RuleSet::operator[](u32 rule) const { return compiled_->given.rules.at(rule); }
const Rules& RuleSet::given() const { return compiled_->given; }

bool RuleSet::skips(std::string_view path) const {
  path = tested_path(path);
  if (path.empty()) return false;
  if (std::ranges::count(given().files, path, tested_path) != 0) return true;
  Backtracker search;
  return std::ranges::any_of(compiled_->allowlists, [&](const CompiledAllowlist& list) {
    const bool needs_text = list.needs_all && !(list.regexes.empty() && list.stop_words.empty());
    return !needs_text && any_occurs(search, list.paths, path);
  });
}

RuleMatcher::RuleMatcher(const Device& device, const RuleSet& rules)
    : rules_(rules), matcher_(device, rules.compiled_->candidates.value()), host_seconds_(rules.size()) {}

void RuleMatcher::start_profile() {
  matcher_.start_profile();
  host_seconds_.assign(rules_.size(), 0);
}

std::vector<PatternCost> RuleMatcher::profile() const {
  std::vector<PatternCost> costs(rules_.size());
  for (u32 pattern = 0; const PatternCost& cost : matcher_.profile())
    costs[rules_.compiled_->rule_of_pattern[pattern++]] = cost;
  for (u32 rule = 0; rule < costs.size(); ++rule) costs[rule].seconds += host_seconds_[rule];
  return costs;
}

}  // namespace lockstep::match
