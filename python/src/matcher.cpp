// Pattern sets and matchers. Python lets one thread at a time use a matcher.
#include <fcntl.h>
#include <lockstep/match.h>
#include <unistd.h>

#include "binding.h"
#include "support/codes.h"
#include "support/files.h"
#include "support/text.h"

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

PatternSet compile_patterns(const nb::list& given, const nb::bytes& file) {
  std::vector<Pattern> patterns;
  for (const nb::handle pattern : given) {
    patterns.push_back({.text = string_of(nb::cast<nb::bytes>(pattern[0])),
                        .is_literal = nb::cast<bool>(pattern[1]),
                        .ignores_case = nb::cast<bool>(pattern[2]),
                        .file = string_of(file),
                        .line = nb::cast<u32>(pattern[3])});
  }
  const WithoutGil released;
  return PatternSet(patterns);
}

nb::list read_pattern_lines(const nb::bytes& path) {
  nb::list lines;
  for (const Pattern& pattern : interruptibly([name = string_of(path)] { return read_patterns(name); }))
    lines.append(nb::make_tuple(text_of(pattern.text), pattern.line));
  return lines;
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

void feed(Stream& stream, const std::string& path) {
  const auto refusal = [&] {
    const std::string cause = std::generic_category().message(errno);
    return Error(codes::unreadable_file, "cannot read " + in_quotes(path) + ": " + cause,
                 "name files that exist and that you may read; `Path.rglob` lists those of a folder.");
  };
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw refusal();
  for (;;) {
    runtime::Interruption::poll();
    const std::span<char> room = stream.room();
    const ssize_t count = read(file.get(), room.data(), room.size());
    if (count == 0) return;
    if (count < 0 && errno != EINTR) throw refusal();
    if (count > 0) stream.commit(count);
  }
}

nb::object scan_files(Matcher& matcher, const nb::list& given, u8 mode) {
  std::vector<std::string> paths;
  for (const nb::handle path : given) paths.push_back(string_of(nb::cast<nb::bytes>(path)));
  Records records;
  interruptibly([&] {
    Stream stream(matcher, records.receiver(ScanMode{mode}));
    for (const std::string& path : paths) {
      if (&path != paths.data()) stream.end_file();
      feed(stream, path);
    }
    stream.finish();
  });
  return records.take();
}

}  // namespace

void bind_matcher(nb::module_& module) {
  nb::class_<PatternSet>(module, "PatternSet")
      .def_static("compile", &compile_patterns)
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
  nb::class_<Matcher>(module, "Matcher")
      .def_static(
          "place", [](const Device& device, const PatternSet& patterns) { return Matcher(device, patterns); },
          nb::call_guard<Interruptible>())
      .def("scan", &scan)
      .def("scan_files", &scan_files);
  module.def("read_patterns", &read_pattern_lines);
}

}  // namespace lockstep::python
