#include "library/match/detecting.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "library/match/locator.h"
#include "library/match/narrowing.h"
#include "support/stopwatch.h"

namespace lockstep::match {
namespace {

// Shannon's, as gitleaks computes it: each character's count is divided by the number of bytes.
double entropy_of(std::string_view text) {
  std::map<u32, u32> counts;
  for (std::string_view rest = text; !rest.empty();) {
    const Utf8Character next = first_character(rest);
    ++counts[next.code];
    rest.remove_prefix(next.bytes);
  }
  double bits = 0;
  for (const auto& [character, count] : counts) {
    const double share = count / static_cast<double>(text.size());
    bits -= share * std::log2(share);
  }
  return bits;
}

bool holds(std::string_view text, std::string_view word) {
  return word.empty() ||
         (!text.empty() && memmem(text.data(), text.size(), word.data(), word.size()) != nullptr);
}

bool holds_any(std::string_view text, std::span<const std::string> words) {
  return std::ranges::any_of(words, [&](const std::string& word) { return holds(text, word); });
}

}  // namespace

std::vector<Detection> Detector::detect(const Piece& piece, std::span<const Span> candidates) {
  begin_piece(piece);
  const std::string_view path = tested_path(piece.path);
  const auto applies = [&](u32 number) {
    const std::optional<BacktrackingProgram>& wanted = rules_.rules[number].path;
    return !wanted || tests_.occurs(*wanted, path);
  };
  std::vector<Detection> detections;
  for (const u32 number : rules_.path_rules) {
    if (!piece.is_first || path.empty() || !applies(number)) continue;
    const CompiledRule& rule = rules_.rules[number];
    const auto allows_path = [&](const CompiledAllowlist& list) {
      return (!list.needs_all || (list.regexes.empty() && list.stop_words.empty())) &&
             any_occurs(tests_, list.paths, path);
    };
    if (has_keyword(rule, {0, 0}) && std::ranges::none_of(rule.allowlists, allows_path))
      detections.push_back({.excerpt = {.span = {.file = piece.file, .pattern = number}}});
  }
  if (candidates.empty()) return detections;

  line_starts_.push_back(0);
  for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string_view::npos;)
    line_starts_.push_back(static_cast<u32>(++at));
  for (const auto& [rule, stretches] : stretches_by_rule(candidates)) {
    const Stopwatch searching;
    if (applies(rule)) search(rule, stretches);
    seconds_[rule] += searching.seconds();
  }
  drop_generic_repeats();
  std::ranges::stable_sort(found_, {}, [](const Found& found) { return found.secret.end; });
  if (redacts_) hide_secrets();
  for (const Found& found : found_) detections.push_back(detection_of(found));
  return detections;
}

void Detector::begin_piece(const Piece& piece) {
  piece_ = &piece;
  text_ = {piece.text.data(), piece.text.size()};
  if (piece.is_first) {
    searched_ends_.clear();
    hidden_.clear();
  }
  found_.clear();
  line_starts_.clear();
  folded_text_.reset();
  line_tests_.clear();
  path_tests_.clear();
}

std::map<u32, std::vector<Capture>> Detector::stretches_by_rule(std::span<const Span> candidates) const {
  std::map<u32, std::vector<Capture>> by_rule;
  for (const Span& span : candidates)
    by_rule[rules_.rule_of_pattern[span.pattern]].push_back(
        {static_cast<u32>(span.start), static_cast<u32>(span.end)});
  std::vector<u32*> offsets;
  for (auto& [rule, stretches] : by_rule) {
    for (Capture& stretch : stretches) offsets.insert(offsets.end(), {&stretch.start, &stretch.end});
  }
  std::ranges::sort(offsets, {}, [](const u32* offset) { return *offset; });
  Widener widener(text_);
  for (u32* offset : offsets) *offset = static_cast<u32>(widener.widen(*offset));
  return by_rule;
}

void Detector::search(u32 rule, std::span<const Capture> stretches) {
  const CompiledRule& compiled = rules_.rules[rule];
  if (!has_keyword(compiled, stretches.front())) return;
  search_.begin(compiled.pattern.value(), text_);
  u64& searched_end = searched_ends_[rule];
  // The first character of a later piece is there only for assertions to look back at.
  const u32 first_start = piece_->starts_file ? 0 : first_character(text_).bytes;
  u32 from = std::max(first_start, static_cast<u32>(searched_end - std::min(searched_end, piece_->origin)));
  for (const Capture& stretch : stretches) {
    while (search_.find(std::max(from, stretch.start), stretch.end)) {
      const Capture match = search_.group(0);
      const std::optional<u32> next = piece_->next_start;
      const bool is_in_next_piece = next && (match.start > *next || (*next == 0 && piece_->starts_file));
      if (is_in_next_piece && search_.has_reached_end()) return;
      from = match.end;
      searched_end = piece_->origin + match.end;
      const Capture secret = secret_of(rule);
      const Found found{rule, match, secret, entropy_of(text_of(secret))};
      if (is_reported(found)) found_.push_back(found);
    }
  }
}

// Most rules' keywords are a part of their matches, which saves a search of the whole text.
bool Detector::has_keyword(const CompiledRule& rule, Capture match) {
  if (rule.keywords.empty() || holds_any(folded(text_of(match)), rule.keywords)) return true;
  if (!folded_text_) folded_text_ = folded(text_);
  return holds_any(*folded_text_, rule.keywords);
}

Capture Detector::secret_of(u32 rule) const {
  const Capture match = search_.group(0);
  if (const std::optional<u32> group = rules_.given.rules[rule].group) {
    const Capture chosen = search_.group(*group);
    return chosen.start <= chosen.end ? chosen : Capture{match.start, match.start};
  }
  for (u32 group = 1; group <= rules_.rules[rule].pattern.value().groups(); ++group) {
    if (search_.group(group).length() != 0) return search_.group(group);
  }
  return without_line_feeds(match);
}

Capture Detector::without_line_feeds(Capture part) const {
  while (part.start < part.end && text_[part.end - 1] == '\n') --part.end;
  while (part.start < part.end && text_[part.start] == '\n') ++part.start;
  return part;
}

bool Detector::is_reported(const Found& found) {
  const double least = rules_.given.rules[found.rule].entropy;
  if (least != 0 && found.entropy <= least) return false;
  const std::string& mark = rules_.given.allow_mark;
  if (!mark.empty() &&
      test_lines(found.match, &mark, [&](std::string_view lines) { return holds(lines, mark); }))
    return false;
  const auto allows_it = [&](const CompiledAllowlist& list) { return allows(list, found); };
  return std::ranges::none_of(rules_.rules[found.rule].allowlists, allows_it) &&
         std::ranges::none_of(rules_.allowlists, allows_it);
}

bool Detector::allows(const CompiledAllowlist& list, const Found& found) {
  const auto has_regex = [&](std::string_view text) { return any_occurs(tests_, list.regexes, text); };
  // One test that hits decides a list of alternatives, and one that misses decides a list that needs all.
  if (!list.regexes.empty()) {
    const Capture target =
        list.target == Allowlist::Target::Secret ? found.secret : without_line_feeds(found.match);
    const bool hits = list.target == Allowlist::Target::Line ? test_lines(found.match, &list, has_regex)
                                                             : has_regex(text_of(target));
    if (hits != list.needs_all) return hits;
  }
  if (!list.stop_words.empty() && holds_any(folded(text_of(found.secret)), list.stop_words) != list.needs_all)
    return !list.needs_all;
  if (list.paths.empty()) return list.needs_all;
  const std::string_view path = tested_path(piece_->path);
  const auto [known, is_new] = path_tests_.try_emplace(&list);
  if (is_new) known->second = !path.empty() && any_occurs(tests_, list.paths, path);
  return known->second;
}

u32 Detector::line_index(u32 position) const {
  return static_cast<u32>(std::ranges::upper_bound(line_starts_, position) - line_starts_.begin() - 1);
}

bool Detector::test_lines(Capture match, const void* key, const std::function<bool(std::string_view)>& test) {
  const Capture inner = without_line_feeds(match);
  const u32 first = line_index(inner.start);
  const u32 last = line_index(inner.end);
  const auto [known, is_new] = line_tests_.try_emplace({first, last, key});
  const auto end =
      static_cast<u32>(last + 1 < line_starts_.size() ? line_starts_[last + 1] - 1 : text_.size());
  if (is_new) known->second = test(text_of({line_starts_[first], end}));
  return known->second;
}

void Detector::drop_generic_repeats() {
  const auto is_generic = [&](const Found& found) { return rules_.given.rules[found.rule].is_generic; };
  const auto line_of = [&](const Found& found) { return line_index(without_line_feeds(found.match).start); };
  if (std::ranges::none_of(found_, is_generic)) return;
  std::map<u32, std::set<std::string_view>> specific;  // By line.
  for (const Found& found : found_) {
    if (!is_generic(found)) specific[line_of(found)].insert(text_of(found.secret));
  }
  std::erase_if(found_, [&](const Found& found) {
    if (!is_generic(found)) return false;
    const std::set<std::string_view>& others = specific[line_of(found)];
    const std::string_view secret = text_of(found.secret);
    return others.contains(secret) ||
           std::ranges::any_of(others, [&](std::string_view other) { return holds(other, secret); });
  });
}

// A secret is also hidden where it comes again nearby, and in the later pieces that overlap it.
void Detector::hide_secrets() {
  const u64 origin = piece_->origin;
  std::erase_if(hidden_, [&](const auto& range) { return range.second <= origin; });
  const auto hide = [&](u64 start, u64 end) {
    for (u64 at = start; at < std::min<u64>(end, text_.size()); ++at)
      piece_->text[at] = text_[at] == '\n' ? '\n' : '*';
  };
  std::vector<std::string> secrets;
  secrets.reserve(found_.size());
  for (const Found& found : found_) {
    secrets.emplace_back(found.secret.length() <= max_context_bytes ? text_of(found.secret) : "");
    hidden_.emplace_back(origin + found.secret.start, origin + found.secret.end);
  }
  for (const auto& [start, end] : hidden_) hide(std::max(start, origin) - origin, end - origin);
  for (std::size_t i = 0; i < found_.size(); ++i) {
    constexpr u32 reach = 2 * max_context_bytes;
    const auto [start, end] = found_[i].secret;
    const std::string& secret = secrets[i];
    const std::string_view near = text_.substr(0, end + reach);
    for (std::size_t at = start - std::min(start, reach);
         !secret.empty() && (at = near.find(secret, at)) != std::string_view::npos; at += secret.size())
      hide(at, at + secret.size());
  }
}

// The text that is still to come may show that some of a piece's lines belong to a secret.
std::string_view Detector::shown(std::string_view context) const {
  static const std::string stars(max_context_bytes, '*');
  return redacts_ && piece_->next_start ? std::string_view(stars).substr(0, context.size()) : context;
}

Detection Detector::detection_of(const Found& found) const {
  const u64 origin = piece_->origin;
  const auto [start, end] = found.secret;
  const u32 line = line_index(start);
  const u64 column = start - line_starts_[line] + (line == 0 ? piece_->column : 1);
  const std::string_view secret = text_of(found.secret);
  return {.excerpt = {.span = {piece_->file, origin + end, found.rule, origin + start},
                      .line = piece_->line + line,
                      .column = column,
                      .text = secret.substr(0, max_excerpt_bytes),
                      .before = shown(context_before(text_.substr(0, start), column)),
                      .after = shown(context_after(secret, text_.substr(end)))},
          .secret = secret,
          .match_start = origin + found.match.start,
          .match_end = origin + found.match.end,
          .entropy = found.entropy};
}

}  // namespace lockstep::match
