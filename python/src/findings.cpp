#include "findings.h"

#include <algorithm>
#include <mutex>

#include "library/match/codes.h"
#include "library/match/file_feed.h"

namespace lockstep::python {
namespace {

using namespace match;

nb::bytes bytes_from(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// A stream of either kind, and the findings that its thread has left for Python.
class FindingStream {
 public:
  explicit FindingStream(Matcher& matcher) {
    stream_.emplace<Stream>(matcher, [this](const Excerpt& found) {
      add({found, found.text, found.span.start, found.span.end});
    });
  }
  explicit FindingStream(RuleMatcher& matcher) : rules_(&matcher.rules()) {
    stream_.emplace<RuleStream>(matcher, [this](const Detection& found) { add(found); });
  }

  /// Calls `work` with the stream, whichever kind it is.
  template <class Work>
  void use(const Work& work) {
    rules_ != nullptr ? work(std::get<RuleStream>(stream_)) : work(std::get<Stream>(stream_));
  }

  void name_file(const std::string& path) {
    paths_.push_back(path);
    if (rules_ != nullptr) std::get<RuleStream>(stream_).name_file(path);
  }

  bool skips(std::string_view path) const { return rules_ != nullptr && rules_->skips(path); }
  u64 files() const { return paths_.size(); }

  nb::list take() {
    std::vector<Row> taken;
    {
      const std::scoped_lock lock(mutex_);
      taken.swap(rows_);
    }
    nb::list list;
    for (const auto& [span, line, column, text, before, after, match_start, match_end, entropy] : taken) {
      list.append(nb::make_tuple(span.file, text_of(paths_[span.file]), span.pattern, line, column,
                                 span.start, span.end, bytes_from(text), bytes_from(before),
                                 bytes_from(after), match_start, match_end, entropy));
    }
    return list;
  }

 private:
  struct Row {
    Span span;
    u64 line, column;
    std::string text, before, after;
    u64 match_start, match_end;
    double entropy;
  };

  void add(const Detection& detection) {
    const Excerpt& found = detection.excerpt;
    const std::scoped_lock lock(mutex_);
    rows_.push_back({found.span, found.line, found.column, std::string(detection.secret),
                     std::string(found.before), std::string(found.after), detection.match_start,
                     detection.match_end, detection.entropy});
  }

  const RuleSet* rules_ = nullptr;
  std::vector<std::string> paths_;
  std::mutex mutex_;
  std::vector<Row> rows_;
  std::variant<std::monostate, Stream, RuleStream> stream_;  // Last, so that its thread ends first.
};

template <class AnyMatcher>
nb::list find_in_texts(AnyMatcher& matcher, const nb::list& given, const nb::list& given_paths) {
  std::vector<HostBytes> texts;
  for (const nb::handle text : given) texts.emplace_back(text);
  const std::vector<std::string> paths = strings_of(given_paths);
  FindingStream findings(matcher);
  interruptibly([&] {
    findings.use([&](auto& stream) {
      for (std::size_t i = 0; i < texts.size(); ++i) {
        findings.name_file(paths[i]);
        stream.write({texts[i].as<char>().data(), texts[i].as().size()});
        stream.end_file();
      }
      stream.finish();
    });
  });
  return findings.take();
}

template <class AnyMatcher>
nb::tuple find_in_files(AnyMatcher& matcher, const nb::list& given, const nb::list& included,
                        const nb::list& excluded, bool is_raw) {
  std::vector<std::string> paths = strings_of(given);
  std::ranges::replace(paths, "-", "./-");
  FindingStream findings(matcher);
  std::vector<std::pair<std::string, Error>> failures;
  u64 skipped = 0;
  const FileFeed feed{
      .filter = {strings_of(included), strings_of(excluded)},
      .reading = {.is_raw = is_raw},
      .skips = [&](std::string_view path) { return findings.skips(path); },
      .begin_file = [&](const std::string& path) { findings.name_file(path); },
      .complain = [&](const std::string& path, const Error& error) { failures.emplace_back(path, error); }};
  interruptibly([&] {
    findings.use([&](auto& stream) {
      skipped = feed_files(stream, matcher.device(), paths, feed);
      stream.finish();
    });
  });
  if (!paths.empty() && findings.files() == 0 && failures.empty() && skipped == 0) {
    throw Error(
        codes::no_file_found, "the paths and globs select no file",
        "name a folder that has regular files, and write globs as paths below it, like `src/**` or `*.js`.");
  }
  nb::list unreadable;
  for (const auto& [path, error] : failures)
    unreadable.append(
        nb::make_tuple(text_of(path), text_of(error.code()), text_of(error.message()), text_of(error.fix())));
  return nb::make_tuple(findings.take(), findings.files(), skipped, unreadable);
}

template <class AnyMatcher>
void add_methods(nb::class_<AnyMatcher>& matchers) {
  const auto open = [](AnyMatcher& matcher, const nb::bytes& path) {
    auto findings = std::make_unique<FindingStream>(matcher);
    findings->name_file(string_of(path));
    return findings.release();
  };
  matchers.def("find", &find_in_texts<AnyMatcher>).def("find_in_files", &find_in_files<AnyMatcher>);
  matchers.def("stream", open, nb::keep_alive<0, 1>());
}

template <class Work>
nb::list after(FindingStream& findings, const Work& work) {
  interruptibly([&] { findings.use(work); });
  return findings.take();
}

}  // namespace

std::vector<std::string> strings_of(nb::handle list) {
  std::vector<std::string> strings;
  for (const nb::handle item : list) strings.push_back(string_of(nb::cast<nb::bytes>(item)));
  return strings;
}

void bind_findings(nb::module_& module, nb::class_<Matcher>& matchers,
                   nb::class_<RuleMatcher>& rule_matchers) {
  nb::class_<FindingStream>(module, "FindingStream")
      .def("write",
           [](FindingStream& self, const nb::bytes& given) {
             const std::string_view text(given.c_str(), given.size());
             return after(self, [&](auto& stream) { stream.write(text); });
           })
      .def("flush", [](FindingStream& self) { return after(self, [](auto& stream) { stream.flush(); }); })
      .def("finish", [](FindingStream& self) { return after(self, [](auto& stream) { stream.finish(); }); })
      .def("end_file", [](FindingStream& self, const nb::bytes& next_path) {
        interruptibly([&] { self.use([](auto& stream) { stream.end_file(); }); });
        self.name_file(string_of(next_path));
      });
  add_methods(matchers);
  add_methods(rule_matchers);
}

}  // namespace lockstep::python
