// Pattern sets and matchers. Python lets one thread at a time use a matcher.
#include <lockstep/match.h>

#include <algorithm>

#include "findings.h"
#include "library/match/old_patterns.h"

namespace lockstep::python {
namespace {

using namespace match;

enum class ScanMode : u8 { Spans, Ends, Occurrences, Counts };

/// Results one after another without padding, in the order of the fields that _matcher.py names.
class Records {
 public:
  void add(const Span& span) { append(span.file, span.pattern, span.start, span.end); }
  void add(const Match& match) { append(match.file, match.pattern, match.end); }
  void add(const Occurrence& occurrence) { append(occurrence.file, occurrence.pattern); }
  void add(u64 count) { append(count); }
  template <class Result>
  void add(const std::vector<Result>& results) {
    bytes_.reserve(results.size() * sizeof(Result));
    for (const Result& result : results) add(result);
  }

  Receiver receiver(ScanMode mode) {
    if (mode == ScanMode::Spans) return [this](const Span& span) { add(span); };
    if (mode == ScanMode::Ends) return [this](const Match& match) { add(match); };
    if (mode == ScanMode::Occurrences) return [this](const Occurrence& occurrence) { add(occurrence); };
    return [this](std::span<const u64> counts) { add(std::vector(counts.begin(), counts.end())); };
  }

  nb::object take() { return array_of(std::move(bytes_)); }

 private:
  template <class... Fields>
  void append(Fields... fields) {
    bytes_.resize(bytes_.size() + (sizeof fields + ...));
    std::byte* to = std::to_address(bytes_.end()) - (sizeof fields + ...);
    ((std::memcpy(to, &fields, sizeof fields), to += sizeof fields), ...);
  }

  std::vector<std::byte> bytes_;
};

PatternSet compile_patterns(const nb::list& given, bool is_old_dialect) {
  std::vector<Pattern> patterns;
  for (const nb::handle pattern : given) {
    patterns.push_back({.text = string_of(nb::cast<nb::bytes>(pattern[0])),
                        .is_literal = nb::cast<bool>(pattern[1]),
                        .ignores_case = nb::cast<bool>(pattern[2])});
  }
  const WithoutGil released;
  if (is_old_dialect) std::ranges::transform(patterns, patterns.begin(), rewrite_old_pattern);
  return PatternSet(patterns);
}

PatternSet compile_file(const nb::bytes& path, bool is_literal, bool ignores_case) {
  return interruptibly([&, name = string_of(path)] {
    return PatternSet(read_patterns(name, {.is_literal = is_literal, .ignores_case = ignores_case}));
  });
}

nb::list given_patterns(const PatternSet& set) {
  nb::list rows;
  for (const Pattern& pattern : set.patterns())
    rows.append(nb::make_tuple(text_of(pattern.text), pattern.is_literal, pattern.ignores_case));
  return rows;
}

Records scan_text(Matcher& matcher, const Text& text, ScanMode mode) {
  const Interruptible released;
  Records records;
  if (mode == ScanMode::Spans) records.add(matcher.spans(text));
  if (mode == ScanMode::Ends) records.add(matcher.ends(text));
  if (mode == ScanMode::Occurrences) records.add(matcher.occurrences(text));
  if (mode == ScanMode::Counts) records.add(matcher.counts(text));
  return records;
}

nb::object scan(Matcher& matcher, nb::handle data, u8 mode) {
  if (nb::isinstance<AnyBuffer>(data))
    return scan_text(matcher, Buffer<u8>(*nb::inst_ptr<AnyBuffer>(data)), ScanMode{mode}).take();
  const HostBytes bytes(data);
  return scan_text(matcher, std::string_view(bytes.as<char>().data(), bytes.as().size()), ScanMode{mode})
      .take();
}

nb::object scan_files(Matcher& matcher, const nb::list& given, u8 mode, bool is_raw) {
  const std::vector<std::string> paths = strings_of(given);
  Records records;
  interruptibly([&] {
    Stream stream(matcher, records.receiver(ScanMode{mode}));
    for (const std::string& path : paths) stream.add_file(path, {.is_raw = is_raw});
    stream.finish();
  });
  return records.take();
}

}  // namespace

void bind_matcher(nb::module_& module) {
  nb::class_<PatternSet>(module, "PatternSet")
      .def_static("compile", &compile_patterns)
      .def_static("compile_file", &compile_file)
      .def_static("load",
                  [](const nb::bytes& path) {
                    return interruptibly([name = string_of(path)] { return PatternSet::load(name); });
                  })
      .def("save",
           [](const PatternSet& self, const nb::bytes& path) {
             const std::string name = string_of(path);
             const WithoutGil released;
             self.save(name);
           })
      .def("patterns", &given_patterns);
  nb::class_<Matcher> matchers(module, "Matcher");
  matchers
      .def_static(
          "place", [](const Device& device, const PatternSet& patterns) { return Matcher(device, patterns); },
          nb::call_guard<Interruptible>())
      .def("scan", &scan)
      .def("scan_files", &scan_files);
  nb::class_<RuleMatcher> rule_matchers = bind_rules(module);
  bind_findings(module, matchers, rule_matchers);
}

}  // namespace lockstep::python
