// Reads the configuration files of gitleaks.
#include <fmt/format.h>
#include <lockstep/rules.h>

// No configuration nests its values deeper, and the library recurses for each level.
#define TOML_MAX_NESTED_VALUES 8
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

#include "library/match/codes.h"
#include "library/match/compiled_rules.h"
#include "library/match/refusals.h"
#include "library/match/text_lines.h"
#include "support/byte_order_mark.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

constexpr u64 most_file_bytes = u64{64} << 20;
// gitleaks follows `[extend]` this many times.
constexpr u32 deepest_extension = 2;
// The library also recurses for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t most_dots = 4000;

using Texts = std::vector<std::string>;

template <class List>
void extend_list(List& list, const List& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// One table of a file. gitleaks takes its keys in any case.
class Table {
 public:
  Table(const toml::table& table, const std::string& file, Refusals& refusals, std::string_view what,
        std::initializer_list<std::string_view> keys)
      : table_(table), file_(file), refusals_(refusals) {
    for (const auto& [key, value] : table) {
      const std::string own = folded(key.str());
      if (std::ranges::count(keys, own, folded) == 0) {
        refuse(key.source(), fmt::format("the key {} is not supported {}", in_quotes(key.str()), what),
               fmt::format("remove it, or correct it. The keys here are {}.", fmt::join(keys, ", ")));
      } else if (find(own) != &value) {
        refuse(key.source(), fmt::format("the key {} comes in two spellings", in_quotes(key.str())),
               "keep one.");
      }
    }
  }

  u32 line() const { return table_.source().begin.line; }
  u32 line_of(std::string_view key) const { return has(key) ? find(key)->source().begin.line : line(); }
  bool has(std::string_view key) const { return find(key) != nullptr; }

  void refuse(std::string_view key, std::string message, std::string fix) const {
    refuse(has(key) ? find(key)->source() : table_.source(), std::move(message), std::move(fix));
  }

  template <class T>
  T value(std::string_view key, std::string_view kind) const {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    const std::optional<T> found =
        node->is_boolean() == std::is_same_v<T, bool> ? node->value<T>() : std::nullopt;
    if (!found) refuse_kind(key, kind);
    return found.value_or(T{});
  }

  std::string text(std::string_view key) const { return value<std::string>(key, "a string, in quotes"); }

  Texts texts(std::string_view key) const {
    Texts all;
    for (const toml::node* node : elements(key)) {
      if (const auto* text = node->as_string()) all.push_back(text->get());
      if (!node->is_string()) refuse_kind(key, R"(a list of strings, like `["a", "b"]`)");
    }
    return all;
  }

  std::vector<const toml::table*> tables(std::string_view key) const {
    std::vector<const toml::table*> all;
    for (const toml::node* node : elements(key)) {
      node->is_table() ? all.push_back(node->as_table())
                       : refuse_kind(key, "a table, under a heading in brackets");
    }
    return all;
  }

 private:
  const toml::node* find(std::string_view key) const {
    for (const auto& [own, value] : table_) {
      if (folded(own.str()) == folded(key)) return &value;
    }
    return nullptr;
  }

  // One value stands for a list of one.
  std::vector<const toml::node*> elements(std::string_view key) const {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> all;
    for (const toml::node& element : *node->as_array()) all.push_back(&element);
    return all;
  }

  void refuse_kind(std::string_view key, std::string_view kind) const {
    refuse(key, fmt::format("`{}` has a value of the wrong kind", key), fmt::format("write {}.", kind));
  }

  void refuse(const toml::source_region& place, std::string message, std::string fix) const {
    refusals_.add({codes::bad_rule_file,
                   std::move(message),
                   std::move(fix),
                   {file_, place.begin.line, place.begin.column}});
  }

  const toml::table& table_;
  const std::string& file_;
  Refusals& refusals_;
};

toml::table parse_file(const std::string& path) {
  const std::string text = without_byte_order_mark(read_file(path, most_file_bytes), path);
  for_each_line(text, [&](std::string_view line, u32 number) {
    if (std::ranges::count(line, '.') <= most_dots) return true;
    throw Error(codes::bad_rule_file, fmt::format("this line has more than {} dots", most_dots),
                "write a long list or expression on several lines.", {path, number});
  });
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(codes::bad_rule_file, fmt::format("this is not TOML: {}", error.description()),
                "check its quotes, which must be straight, and save it as UTF-8 with LF or CRLF. If it is a "
                "list of patterns, give it with `-f`.",
                {path, error.source().begin.line, error.source().begin.column});
  }
}

// What a rule sets replaces what it inherits, and its lists are added.
void override_rule(Rule& base, const Rule& own) {
  if (!own.description.empty()) base.description = own.description;
  if (!own.pattern.empty())
    std::tie(base.pattern, base.file, base.line) = std::tie(own.pattern, own.file, own.line);
  if (!own.path.empty())
    std::tie(base.path, base.path_file, base.path_line) = std::tie(own.path, own.path_file, own.path_line);
  if (own.group) base.group = own.group;
  if (own.entropy != 0) base.entropy = own.entropy;
  extend_list(base.keywords, own.keywords);
  extend_list(base.tags, own.tags);
  extend_list(base.allowlists, own.allowlists);
}

class Reader {
 public:
  Reader(std::string path, u32 depth, Refusals& refusals)
      : path_(std::move(path)), depth_(depth), refusals_(refusals) {}

  Rules read() {
    const toml::table root = parse_file(path_);
    const Table top =
        open(root, "at the top of a file",
             {"title", "description", "minVersion", "extend", "rules", "allowlists", "allowlist"});
    for (const toml::table* table : top.tables("extend")) extend(*table);
    all_.files.push_back(path_);
    std::map<std::string, std::size_t> inherited;
    for (const Rule& rule : all_.rules) inherited.emplace(rule.name, inherited.size());
    for (Rule& own : own_rules(top)) {
      const auto base = inherited.extract(own.name);
      base ? override_rule(all_.rules[base.mapped()], own) : all_.rules.push_back(std::move(own));
    }
    for (const toml::table* table : allowlist_tables(top)) add_shared_allowlist(*table);
    return std::move(all_);
  }

 private:
  Table open(const toml::table& table, std::string_view what,
             std::initializer_list<std::string_view> keys) const {
    return {table, path_, refusals_, what, keys};
  }

  void extend(const toml::table& node) {
    const Table table = open(node, "under `[extend]`", {"path", "useDefault", "disabledRules"});
    if (table.value<bool>("useDefault", "`true` or `false`")) {
      return table.refuse(
          "useDefault", "gitleaks' default rules are not a part of Lockstep",
          R"(save its config/gitleaks.toml, and write `path = "gitleaks.toml"` in place of this.)");
    }
    const std::string base = table.text("path");
    if (base.empty()) return;
    if (depth_ == deepest_extension) {
      all_.notices.push_back(
          fmt::format("{} is not read: as in gitleaks, `[extend]` is followed only twice", in_quotes(base)));
      return;
    }
    if (std::error_code ignored; !std::filesystem::exists(base, ignored)) {
      return table.refuse(
          "path", fmt::format("there is no file {}", in_quotes(base)),
          "as in gitleaks, write its path from the working folder, and not from this file's.");
    }
    all_ = Reader(base, depth_ + 1, refusals_).read();
    for (const std::string& name : table.texts("disabledRules")) {
      if (std::erase_if(all_.rules, [&](const Rule& rule) { return rule.name == name; }) == 0)
        all_.notices.push_back(fmt::format("{} has no rule {} to disable", in_quotes(base), in_quotes(name)));
    }
  }

  // As in gitleaks, the last rule with an id replaces the earlier ones.
  std::vector<Rule> own_rules(const Table& top) {
    std::vector<Rule> rules;
    std::map<std::string, std::size_t> places;
    for (const toml::table* table : top.tables("rules")) {
      Rule own = rule(*table);
      if (own.pattern.find('\b') != std::string::npos) {
        all_.notices.push_back(fmt::format(
            "{}:{}: between double quotes `\\b` is a backspace; write the expression between `'''`", path_,
            own.line));
      }
      const auto [place, is_new] = places.try_emplace(own.name, rules.size());
      if (is_new || own.name.empty()) {
        rules.push_back(std::move(own));
        continue;
      }
      all_.notices.push_back(fmt::format("{}:{}: this rule replaces an earlier one with the id {}", path_,
                                         own.line, in_quotes(own.name)));
      rules[place->second] = std::move(own);
    }
    return rules;
  }

  Rule rule(const toml::table& node) const {
    const Table table = open(node, "in a rule",
                             {"id", "description", "regex", "secretGroup", "entropy", "path", "keywords",
                              "tags", "allowlists", "allowlist"});
    Rule rule{.name = table.text("id"),
              .pattern = table.text("regex"),
              .keywords = table.texts("keywords"),
              .entropy = table.value<double>("entropy", "a number, like 3.5"),
              .path = table.text("path"),
              .description = table.text("description"),
              .tags = table.texts("tags"),
              .file = path_,
              .line = table.line_of("regex"),
              .path_file = path_,
              .path_line = table.line_of("path")};
    rule.is_generic = folded(rule.name).find("generic") != std::string::npos;
    if (const u32 group = table.value<u32>("secretGroup", "the number of a group")) rule.group = group;
    for (const toml::table* list : allowlist_tables(table)) {
      add_allowlist(rule.allowlists, open(*list, "in a rule's allowlist",
                                          {"description", "condition", "regexTarget", "regexes", "paths",
                                           "stopwords", "commits"}));
    }
    return rule;
  }

  static std::vector<const toml::table*> allowlist_tables(const Table& owner) {
    if (owner.has("allowlist") && owner.has("allowlists"))
      owner.refuse("allowlist", "there are both `allowlist` and `allowlists`",
                   "make it one of the `allowlists`.");
    return owner.tables(owner.has("allowlist") ? "allowlist" : "allowlists");
  }

  void add_shared_allowlist(const toml::table& node) {
    const Table table = open(node, "in an allowlist",
                             {"description", "condition", "regexTarget", "regexes", "paths", "stopwords",
                              "commits", "targetRules"});
    std::vector<Allowlist> lists;
    add_allowlist(lists, table);
    const Texts names = table.texts("targetRules");
    if (names.empty()) extend_list(all_.allowlists, lists);
    for (const std::string& name : names) {
      const auto target = std::ranges::find(all_.rules, name, &Rule::name);
      if (target != all_.rules.end()) {
        extend_list(target->allowlists, lists);
      } else {
        table.refuse("targetRules", fmt::format("there is no rule {}", in_quotes(name)),
                     "name a rule by its `id`.");
      }
    }
  }

  void add_allowlist(std::vector<Allowlist>& lists, const Table& table) const {
    const std::string condition = folded(table.text("condition"));
    const std::string target = table.text("regexTarget");
    Allowlist list{.regexes = table.texts("regexes"),
                   .paths = table.texts("paths"),
                   .stop_words = table.texts("stopwords"),
                   .needs_all = condition == "and" || condition == "&&",
                   .file = path_,
                   .line = table.line()};
    if (!list.needs_all && !condition.empty() && condition != "or" && condition != "||")
      table.refuse("condition", fmt::format("there is no condition {}", in_quotes(table.text("condition"))),
                   R"(write "OR" or "AND".)");
    if (target == "match" || target == "line") {
      list.target = target == "match" ? Allowlist::Target::Match : Allowlist::Target::Line;
    } else if (!target.empty() && target != "secret") {
      table.refuse("regexTarget", fmt::format("there is no target {}", in_quotes(target)),
                   R"(write "secret", "match" or "line".)");
    }
    // A file belongs to no commit, so a list that needs one allows nothing.
    const bool has_other_tests = !list.regexes.empty() || !list.paths.empty() || !list.stop_words.empty();
    if (table.texts("commits").empty() || (has_other_tests && !list.needs_all))
      lists.push_back(std::move(list));
  }

  std::string path_;
  u32 depth_;
  Refusals& refusals_;
  Rules all_;
};

}  // namespace

Rules read_rules(const std::string& path) {
  Refusals refusals;
  Rules rules = Reader(path, 0, refusals).read();
  refusals.throw_if_any();
  if (rules.rules.empty()) {
    throw Error(codes::bad_rule_file, fmt::format("{} holds no rule that is not disabled", in_quotes(path)),
                "write each under `[[rules]]`, with an `id` and a `regex`.");
  }
  rules.allow_mark = "gitleaks:allow";
  return rules;
}

}  // namespace lockstep::match
