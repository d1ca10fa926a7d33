#include "library/datalog/value_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/codes.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

void append_quoted(std::string& to, std::string_view text) {
  to += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') to += '\\';
    to += letter;
  }
  to += '"';
}

/// Whether `Reader` would take less than all of this symbol as a field of a record.
bool needs_quotes(std::string_view text, char closer) {
  return text.find(',') != std::string_view::npos || text.find(closer) != std::string_view::npos ||
         text.find_first_of("\" \t") == 0;
}

class Reader {
 public:
  Reader(const Core& core, Values& values, std::string_view text)
      : core_(core), values_(values), rest_(text) {}

  bool is_at_end() const { return trimmed(rest_).empty(); }

  bool is_at_wildcard() const { return trimmed(rest_.substr(0, rest_.find_first_of(",)"))) == "_"; }

  bool take(std::string_view mark) {
    skip_blanks();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  /// A bare symbol ends at a comma or at `closer`.
  std::optional<u64> value(TypeId type, char closer) {
    while (true) {
      std::optional<u64> word;
      if (!start(core_.types[type], open_.empty() ? closer : open_.back().closer, word)) return std::nullopt;
      while (!open_.empty()) {
        Open& record = open_.back();
        if (word) record.words.push_back(*word);
        if (record.next < record.fields->size()) break;
        if (!take({&record.closer, 1})) return std::nullopt;
        word = values_.record(record.words);
        open_.pop_back();
      }
      if (open_.empty()) return word;
      if (open_.back().next > 0 && !take(",")) return std::nullopt;
      type = (*open_.back().fields)[open_.back().next++].type;
    }
  }

 private:
  struct Open {
    const std::vector<Field>* fields;
    char closer;
    std::vector<u64> words;
    std::size_t next = 0;
  };

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Reads a value that has no parts into `word`, or opens a record.
  bool start(const TypeInfo& type, char closer, std::optional<u64>& word) {
    skip_blanks();
    const std::string stops = {',', closer};
    if (type.kind == Kind::Record) return start_record(core_.types[type.structure], word);
    if (type.kind != Kind::Symbol) {
      word = values_.parse_number(type.kind, trimmed(take_until(stops)));
    } else {
      word = take("\"") ? quoted_symbol() : values_.symbol(take_until(stops));
    }
    return word.has_value();
  }

  bool start_record(const TypeInfo& type, std::optional<u64>& word) {
    if (!type.is_algebraic) {
      if (take("nil")) word = Values::nil;
      if (!word) open_.push_back({&type.branches[0].fields, ']', {}});
      return word || take("[");
    }
    if (!take("$")) return false;
    const auto branch = std::ranges::find(type.branches, take_until("(),] \t"), &Branch::name);
    if (branch == type.branches.end()) return false;
    const u64 number = branch - type.branches.begin();
    if (take("(")) {
      open_.push_back({&branch->fields, ')', {number}});
      return true;
    }
    word = values_.record({&number, 1});
    return branch->fields.empty();
  }

  std::optional<u64> quoted_symbol() {
    std::string text;
    for (text = take_until("\"\\"); rest_.size() >= 2 && rest_[0] == '\\'; text += take_until("\"\\")) {
      if (rest_[1] != '"' && rest_[1] != '\\') text += '\\';
      text += rest_[1];
      rest_.remove_prefix(2);
    }
    return take("\"") ? std::optional(values_.symbol(text)) : std::nullopt;
  }

  const Core& core_;
  Values& values_;
  std::string_view rest_;
  std::vector<Open> open_;
};

std::optional<std::vector<u64>> parse_arguments(const Core& core, Values& values,
                                                std::span<const TypeId> types, std::string_view text) {
  Reader reader(core, values, text);
  if (!reader.take("(")) return std::nullopt;
  std::vector<u64> words;
  for (const TypeId type : types) {
    if (!words.empty() && !reader.take(",")) return std::nullopt;
    if (reader.is_at_wildcard()) return std::nullopt;
    const std::optional<u64> word = reader.value(type, ')');
    if (!word) return std::nullopt;
    words.push_back(*word);
  }
  if (!reader.take(")")) return std::nullopt;
  reader.take(".");
  return reader.is_at_end() ? std::optional(words) : std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

bool append_value(std::string& to, const Core& core, const Values& values, TypeId type, u64 word,
                  Quoting quoting) {
  struct Open {
    const std::vector<Field>* fields;
    u64 first_field;
    char closer;
    u32 next = 0;
  };
  std::vector<Open> open;
  while (true) {
    const TypeInfo& info = core.types[type];
    // A record's fields are older than it is, which keeps a wrong word from leading round in a circle.
    if (info.kind == Kind::Record && !open.empty() && word >= open.back().first_field) return false;
    if (info.kind == Kind::Symbol) {
      if (word >= values.symbols().size()) return false;
      const bool is_quoted = quoting == Quoting::Always ||
                             (!open.empty() && (quoting == Quoting::InRecords ||
                                                needs_quotes(values.text_of(word), open.back().closer)));
      if (is_quoted) append_quoted(to, values.text_of(word));
      if (!is_quoted) to += values.text_of(word);
    } else if (info.kind != Kind::Record) {
      values.append_number(to, info.kind, word);
    } else if (word == Values::nil) {
      to += "nil";
    } else if (const TypeInfo& structure = core.types[info.structure]; structure.is_algebraic) {
      if (values.field(word, 0) >= structure.branches.size()) return false;
      const Branch& branch = structure.branches[values.field(word, 0)];
      to.append("$").append(branch.name).append(branch.fields.empty() ? "" : "(");
      if (!branch.fields.empty()) open.push_back({&branch.fields, word + 1, ')'});
    } else {
      to += '[';
      open.push_back({&structure.branches[0].fields, word, ']'});
    }
    for (; !open.empty() && open.back().next == open.back().fields->size(); open.pop_back())
      to += open.back().closer;
    if (open.empty()) return true;
    Open& record = open.back();
    if (record.next > 0) to += ", ";
    type = (*record.fields)[record.next].type;
    word = values.field(record.first_field, record.next++);
  }
}

std::optional<u64> parse_value(const Core& core, Values& values, TypeId type, std::string_view text) {
  const Kind kind = core.kind_of(type);
  if (kind == Kind::Symbol) return values.symbol(text);
  if (kind != Kind::Record) return values.parse_number(kind, trimmed(text));
  Reader reader(core, values, text);
  const std::optional<u64> word = reader.value(type, ']');
  return reader.is_at_end() ? word : std::nullopt;
}

std::pair<RelationId, std::vector<u64>> parse_tuple(const Core& core, Values& values, std::string_view text) {
  const std::size_t open = std::min(text.find('('), text.size());
  const RelationId id = core.find_relation(trimmed(text.substr(0, open)));
  if (const auto words = parse_arguments(core, values, core.relations[id].types, text.substr(open)))
    return {id, *words};
  std::string columns;
  for (const Column& column : core.declarations[id].columns)
    columns += fmt::format("{}{}: {}", columns.empty() ? "" : ", ", column.name, column.type);
  throw Error(codes::datalog_bad_fact,
              fmt::format("{} is no tuple of `{}({})`", in_quotes(text), core.relations[id].name, columns),
              "give a constant for each column, and no `_`, with symbols in double quotes.");
}

std::string expected_form(const Core& core, TypeId type) {
  const TypeInfo& info = core.types[type];
  const u64 largest = core.values.wrap(~u64{0});
  switch (info.kind) {
    case Kind::Number: return fmt::format("a whole number from -{} to {}", largest / 2 + 1, largest / 2);
    case Kind::Unsigned: return fmt::format("a whole number from 0 to {}", largest);
    case Kind::Float:
      return fmt::format("a number such as 1.5 that a float of {} bits can hold", core.values.word_bits());
    case Kind::Symbol: return "a text";
    case Kind::Record: break;
  }
  const TypeInfo& structure = core.types[info.structure];
  std::string fields;
  for (const Field& field : structure.branches[0].fields) fields += (fields.empty() ? "" : ", ") + field.name;
  if (!structure.is_algebraic) return fmt::format("`[{}]` or `nil`", fields);
  return fmt::format("a branch such as `${}({})`", structure.branches[0].name, fields);
}

}  // namespace lockstep::datalog
