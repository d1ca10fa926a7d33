// `fnmatch` matches one name. It knows neither braces nor `**`, so those are done here.
#include "library/match/glob.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "library/match/codes.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

constexpr std::size_t most_alternatives = 1000;
constexpr std::size_t most_glob_bytes = 4096;

[[noreturn]] void refuse(std::string_view glob, std::string_view cause, std::string fix) {
  throw Error(codes::bad_glob, fmt::format("the glob {} {}", in_quotes(glob), cause), std::move(fix));
}

/// The length of the escape, class or byte that `text` starts with, or 0 if that does not end.
std::size_t token_length(std::string_view text) {
  if (text.starts_with('\\')) return text.size() > 1 ? 2 : 0;
  if (!text.starts_with('[')) return 1;
  const std::size_t first_member = text.starts_with("[!") || text.starts_with("[^") ? 2 : 1;
  const std::size_t end = text.find(']', first_member + 1);
  return end == std::string_view::npos ? 0 : end + 1;
}

class BraceExpander {
 public:
  explicit BraceExpander(std::string_view glob) : glob_(glob), rest_(glob) {}

  std::vector<std::string> sequence(bool is_in_braces) {
    std::vector<std::string> texts = {""};
    while (!rest_.empty() && !(is_in_braces && (rest_.starts_with(',') || rest_.starts_with('}')))) {
      const std::vector<std::string> endings = rest_.starts_with('{') ? braces() : std::vector{token()};
      require_few(texts.size() * endings.size());
      std::vector<std::string> longer;
      for (const std::string& text : texts) {
        for (const std::string& ending : endings) longer.push_back(text + ending);
      }
      texts = std::move(longer);
    }
    return texts;
  }

 private:
  std::string token() {
    const std::size_t length = token_length(rest_);
    if (length == 0 || rest_.starts_with('}')) refuse_unpaired(rest_.front());
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return std::string(text);
  }

  std::vector<std::string> braces() {
    std::vector<std::string> texts;
    do {
      rest_.remove_prefix(1);
      std::ranges::move(sequence(true), std::back_inserter(texts));
      require_few(texts.size());
    } while (rest_.starts_with(','));
    if (rest_.empty()) refuse_unpaired('{');
    rest_.remove_prefix(1);
    return texts;
  }

  [[noreturn]] void refuse_unpaired(char mark) const {
    refuse(glob_, fmt::format("has a stray `{}`", mark),
           fmt::format("write `\\{}` for the character.", mark));
  }

  void require_few(std::size_t count) const {
    if (count > most_alternatives)
      refuse(glob_, fmt::format("has more than {} alternatives", most_alternatives), "use `*` or a class.");
  }

  std::string_view glob_;
  std::string_view rest_;
};

std::vector<std::string> split_at_slashes(std::string_view text) {
  std::vector<std::string> parts = {""};
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = token_length(text);
    text.starts_with('/') ? parts.emplace_back() : parts.back().append(text.substr(0, length));
  }
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
}

// `**` takes any number of names, as `*` takes bytes. Only the latest one ever needs to take more.
bool match_names(const std::vector<std::string>& parts, const std::vector<std::string>& names) {
  std::size_t part = 0;
  std::size_t name = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;
  while (name < names.size()) {
    if (part < parts.size() && parts[part] == "**") {
      retry = {++part, name};
    } else if (part < parts.size() && fnmatch(parts[part].c_str(), names[name].c_str(), 0) == 0) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == parts.size();
}

}  // namespace

Glob::Glob(std::string_view text) : needs_folder_(text.ends_with('/')) {
  if (text.size() > most_glob_bytes)
    refuse(text, fmt::format("has more than {} bytes", most_glob_bytes), "give several shorter ones.");
  const bool is_anchored = text.substr(0, text.find_last_not_of('/')).find('/') != std::string_view::npos;
  for (const std::string& alternative : BraceExpander(text).sequence(false)) {
    std::vector<std::string>& parts = alternatives_.emplace_back(split_at_slashes(alternative));
    if (parts.empty()) refuse(text, "names nothing", "give a name, like `*.log`, or a path, like `src/**`.");
    if (!is_anchored) parts.insert(parts.begin(), "**");
  }
}

bool Glob::matches(const std::vector<std::string>& names, bool is_folder) const {
  return (is_folder || !needs_folder_) &&
         std::ranges::any_of(alternatives_, [&](const auto& parts) { return match_names(parts, names); });
}

}  // namespace lockstep::match
