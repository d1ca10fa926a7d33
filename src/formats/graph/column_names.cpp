#include "formats/graph/column_names.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace lockstep::formats {
namespace {

constexpr std::string_view source_words = " source src from origin caller sender :start_id ";
constexpr std::string_view target_words =
    " target dst dest destination tgt to callee receiver recipient :end_id ";
constexpr std::string_view pair_words = " tail+head head+tail parent+child child+parent subject+object ";
constexpr std::string_view letter_pairs = " u+v v+w i+j s+t ";
constexpr std::string_view attribute_words =
    " weight w label type kind relation count value cost distance length capacity score rating sign amount"
    " time timestamp date year :type ";

bool is_among(std::string_view words, const std::string& word) {
  return words.find(' ' + word + ' ') != std::string_view::npos;
}

// `Source ID`, `from_node` and `FromNodeId` come down to their first word, and Neo4j's `:END_ID(Film)` to
// `:end_id`.
std::string column_word(std::string_view name) {
  std::string word = lower_case(name);
  for (const char* mark : {":start_id", ":end_id", ":type"}) {
    if (word.find(mark) != std::string::npos) return mark;
  }
  std::erase_if(word, [](char c) { return std::string_view(" _-.:~#").find(c) != std::string_view::npos; });
  for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
    if (word.size() > suffix.size() && word.ends_with(suffix)) word.resize(word.size() - suffix.size());
  }
  return word;
}

bool is_attribute(std::string_view name) { return is_among(attribute_words, column_word(name)); }

std::optional<u32> find_column(const Row& row, std::string_view words) {
  for (u32 column = 0; column < row.fields.size(); ++column) {
    if (is_among(words, column_word(row[column]))) return column;
  }
  return std::nullopt;
}

// `parent child`, or `subject predicate object`. Edges lead from the first to the last.
std::optional<Ends> leading_pair(const Row& row) {
  const u32 first = row_name_columns(row);
  for (const u32 second : {first + 1, first + 2}) {
    if (is_among(pair_words, column_word(row[first]) + '+' + column_word(row[second])))
      return Ends{first, second};
  }
  return std::nullopt;
}

// `u v`, `node1 node2` or `id_a id_b`. Nodes have such names too, so these do not show a row to be a header.
bool are_twins(const std::string& first, const std::string& second) {
  if (is_among(letter_pairs, first + '+' + second)) return true;
  return !first.empty() && std::string_view("01a").find(first.back()) != std::string_view::npos &&
         second == first.substr(0, first.size() - 1) + static_cast<char>(first.back() + 1);
}

// Whether a name starts or ends with one of the words, as `dst_ip`, `CalleeFn` and `user_to` do.
bool has_word_among(std::string_view words, std::string_view name) {
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (!is_letter(name[i])) continue;
    if (i == 0 || !is_letter(name[i - 1]) || (is_capital(name[i]) && !is_capital(name[i - 1])))
      parts.emplace_back();
    parts.back() += name[i];
  }
  return !parts.empty() &&
         (is_among(words, lower_case(parts.front())) || is_among(words, lower_case(parts.back())));
}

}  // namespace

u32 row_name_columns(const Row& header) {
  u32 count = 0;
  while (count + 2 < header.fields.size() &&
         (header[count].empty() || header[count].starts_with("Unnamed: ")))
    ++count;
  return count;
}

bool starts_with_numbers(const Row& row) {
  return row.has_numbers(row_name_columns(row), row_name_columns(row) + 1);
}

bool names_ends(const Row& row) {
  return (find_column(row, source_words) && find_column(row, target_words)) || leading_pair(row);
}

bool names_attribute(const Row& header) { return std::ranges::any_of(header.fields, is_attribute); }

std::optional<Ends> find_ends(const Row& header) {
  const u32 first = row_name_columns(header);
  std::optional<Ends> leading = leading_pair(header);
  if (are_twins(column_word(header[first]), column_word(header[first + 1]))) leading = {first, first + 1};

  const std::optional<u32> source = find_column(header, source_words);
  const std::optional<u32> target = find_column(header, target_words);
  if (source && target) {
    // In `u,v,from,to` and `source,from,to`, some of the words mean something else.
    std::set<std::string> words;
    for (const std::string& name : header.fields) words.insert(column_word(name));
    std::erase_if(words, [](const auto& word) {
      return !is_among(source_words, word) && !is_among(target_words, word);
    });
    if (leading || (words.size() > 2 && std::max(*source, *target) > first + 1)) return std::nullopt;
    return Ends{*source, *target};
  }
  if (leading) return leading;
  const bool has_no_rival =
      std::all_of(header.fields.begin() + first + 2, header.fields.end(), is_attribute) &&
      !is_attribute(header[first]) && !is_attribute(header[first + 1]) && target != first;
  if (header.fields.size() > 2 && !has_no_rival) return std::nullopt;
  // A word within a name may mean something else, as in `valid_to`, so it settles only the order of these
  // two.
  const bool starts_with_target = has_word_among(target_words, header[first]);
  const bool ends_with_source = has_word_among(source_words, header[first + 1]);
  if (starts_with_target != ends_with_source) return std::nullopt;
  return starts_with_target ? Ends{first + 1, first} : Ends{first, first + 1};
}

u32 find_label(const Row& header, const Ends& ends) {
  const auto is_end = [&](u32 column) { return column == ends[0] || column == ends[1]; };
  if (const std::optional<u32> named = find_column(header, " label :type "); named && !is_end(*named))
    return *named;
  u32 label = row_name_columns(header);
  while (is_end(label) || (label < 2 && lower_case(header[label]) == "id")) ++label;
  return label;
}

bool names_label(std::string_view name) {
  return is_among(" label type kind relation predicate :type ", column_word(name));
}

std::optional<u32> find_weight(const Row& header) {
  const std::optional<u32> named = find_column(header, " weight ");
  return named ? named : find_column(header, " cost distance length ");
}

}  // namespace lockstep::formats
