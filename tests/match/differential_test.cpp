// Random patterns, texts and chunk sizes, against the serial checker, Hyperscan and the race checker.
#include <hs/hs.h>
#include <lockstep/check.h>

#include <set>

#include "helpers/devices.h"
#include "library/match/serial.h"
#include "match/helpers.h"

namespace lockstep::match {
namespace {

using parallel::Schedule;

// Empty if Hyperscan refuses the pattern.
std::optional<std::vector<Match>> hyperscan_ends(const Pattern& pattern, u32 number, const Files& files) {
  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  const unsigned flags = HS_FLAG_MULTILINE | (pattern.ignores_case ? HS_FLAG_CASELESS : 0);
  if (hs_compile(pattern.text.c_str(), flags, HS_MODE_BLOCK, nullptr, &database, &error) != HS_SUCCESS) {
    hs_free_compile_error(error);
    return std::nullopt;
  }
  hs_scratch_t* scratch = nullptr;
  hs_alloc_scratch(database, &scratch);
  std::vector<Match> matches;
  for (u64 file = 0; file < files.size(); ++file) {
    std::set<u64> ends;
    const auto add = [](unsigned, unsigned long long, unsigned long long end, unsigned, void* all) {
      static_cast<std::set<u64>*>(all)->insert(end);
      return 0;
    };
    EXPECT_EQ(hs_scan(database, files[file].data(), files[file].size(), 0, scratch, add, &ends), HS_SUCCESS);
    for (const u64 end : ends) matches.push_back({file, end, number});
  }
  hs_free_scratch(scratch);
  hs_free_database(database);
  return matches;
}

template <class Result>
std::vector<Result> streamed(Matcher& matcher, const Files& files) {
  std::vector<Result> results;
  Stream stream(matcher, [&](const Result& result) { results.push_back(result); });
  for (const std::string& file : files) {
    stream.write(file);
    stream.end_file();
  }
  stream.finish();
  return results;
}

std::vector<Span> checked_excerpts(Matcher& matcher, const Files& files) {
  std::vector<Span> spans;
  Stream stream(matcher, [&](const Excerpt& found) {
    expect_located(found, files);
    const std::string_view file = files.at(found.span.file);
    if (found.span.end - found.span.start == found.text.size() && !found.text.ends_with('\n')) {
      const std::string_view rest = file.substr(found.span.end, max_context_bytes);
      EXPECT_EQ(found.after, rest.substr(0, std::min(rest.find('\n'), rest.find("\r\n"))));
    }
    spans.push_back(found.span);
  });
  for (const std::string& file : files) {
    stream.write(file);
    stream.end_file();
  }
  stream.finish();
  return spans;
}

void expect_all_modes_right(Matcher& matcher, const Patterns& patterns, const Files& files, bool streams) {
  const std::vector<Match> ends = serial::ends(patterns, files);
  std::vector<u64> counts(patterns.size());
  std::set<Occurrence> occurrences;
  for (const Match& match : ends) {
    ++counts[match.pattern];
    occurrences.insert({match.file, match.pattern});
  }
  const Packed packed(files);
  const Buffer<u8> resident(
      matcher.device().upload(HostSpan(Type::U8, std::as_bytes(std::span(packed.bytes)))));
  ASSERT_EQ(streams ? streamed<Match>(matcher, files) : matcher.ends(packed.text()), ends);
  ASSERT_EQ(streams ? checked_excerpts(matcher, files) : matcher.spans(packed.text()),
            serial::spans(patterns, files));
  ASSERT_EQ(matcher.counts({resident, packed.ends}), counts);
  if (!streams) {
    std::vector<u64> keys;
    keys.reserve(ends.size());
    for (const Match& match : ends)
      keys.push_back((packed.ends[match.file] - files[match.file].size() + match.end) << pattern_bits |
                     match.pattern);
    ASSERT_EQ(matcher.resident_ends(packed.text()).read(), keys);
  }
  ASSERT_EQ(streams ? streamed<Occurrence>(matcher, files) : matcher.occurrences(packed.text()),
            std::vector(occurrences.begin(), occurrences.end()));
}

class RandomScans : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(RandomScans);

TEST_P(RandomScans, AgreeWithTheSerialCheckerInEveryScheduleAndChunking) {
  const bool is_slow = is_slow_device(device());
  for (u32 seed = 0; seed < rounds(is_slow ? 16 : 32) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    const Patterns patterns = random.patterns(1 + random.below(is_slow ? 6 : 16));
    const Files files = random.files(is_slow ? 200 : 2000);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    const u32 window = is_slow ? 20 + random.below(100) : 1 + random.below(1 << random.below(12));
    Tuning tuning = small_tuning(device(), seed % 2 == 0 ? Schedule::Cpu : Schedule::Gpu, window,
                                 is_slow ? 100 : 1 << random.below(14));
    if (seed % 5 == 0 && window > 100) tuning.most_sorted_on_host = 0;
    if (seed % 3 == 0 && !is_slow) tuning = sweeping(tuning, 1 + random.below(8));
    Matcher matcher(device(), PatternSet(patterns), tuning);
    expect_all_modes_right(matcher, patterns, files, seed % 4 < 2);
  }
}

// Those whose guesses fit, those that have several lasting configurations, and those that have too many.
TEST_P(RandomScans, SweepExpressionsThatLiveLong) {
  const bool is_slow = is_slow_device(device());
  const Patterns all =
      regexes({"(?s)a.*b", "(?s)B.*1.*A_", "_[^_]*_", "(?s)c(?:..)*1", "(?s).{7}", "(?s).*1B",
               "(?s)1(?:\\w+\\b|\\W)*B$", "(?s)A.*1.{0,70}B", "(?s)a.*AB|b[^1]*1|c", "(?s)B.*?1_"});
  for (u32 seed = 0; seed < rounds(is_slow ? 1 : 6) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    const Patterns patterns(all.begin(), all.begin() + (is_slow ? 3 : std::ssize(all)));
    const Files files = {random.text(is_slow ? 150 : 700), random.text(random.below(100))};
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    Tuning tuning = sweeping(small_tuning(device(), Schedule::ForDevice, 100 + random.below(600), 4000), 3);
    if (seed % 3 == 2) tuning.most_sweep_bytes = 60'000;
    std::set<std::string> launched;
    tuning.before_launch = [&](const Kernel& kernel, auto) { launched.emplace(kernel.program().name()); };
    Matcher matcher(device(), PatternSet(patterns), tuning);
    expect_all_modes_right(matcher, patterns, files, seed % 2 == 1);
    EXPECT_THAT(launched, ::testing::IsSupersetOf({"sweep", "run_dfa"}));
  }
}

// Quiet bytes are passed several at a time, and a guess passes all but the last file of its segment.
TEST_P(RandomScans, PassLongQuietStretchesAndWholeFiles) {
  const bool is_slow = is_slow_device(device());
  const Patterns patterns = regexes({"(?s)a.*b", "(?i)c.*B", "_[^_]*_", "(?s)\\xE9.*\\x01", "(?s)c.*\\x00",
                                     "(?s)(?:1{70}|A).*[bc1_]", "(?s)B.*[a-c1_]", "(?s)a.*1.*_"});
  // Each of these is one bit from a byte that ends a quiet stretch.
  constexpr std::string_view near_misses = "`#*0^\xC9\xE1!\x80 ";
  for (u32 seed = 0; seed < rounds(is_slow ? 2 : 12) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    Files files(2 + random.below(6));
    for (std::string& file : files) {
      for (u32 parts = random.below(is_slow ? 4 : 40); parts > 0; --parts) {
        file += random.text(1 + random.below(3)) + std::string(random.below(8) / 7, '\0');
        for (u32 length = random.below(40); length > 0; --length)
          file += random.below(4) == 0 ? near_misses[random.below(near_misses.size())] : 'z';
      }
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    Tuning tuning = small_tuning(device(), seed % 4 < 2 ? Schedule::Cpu : Schedule::ForDevice,
                                 200 + random.below(3000), 4000);
    if (seed % 2 == 1) tuning = sweeping(tuning, 10 + random.below(100));
    Matcher matcher(device(), PatternSet(patterns), tuning);
    expect_all_modes_right(matcher, patterns, files, seed % 3 == 2);
  }
}

// Runs of these classes are rare enough for the class sieves, and cross the edges of tiles, windows and
// files.
TEST_P(RandomScans, FindRunsOfClasses) {
  const bool is_slow = is_slow_device(device());
  const Patterns all =
      regexes({"[a-f0-9]{32}", R"(\b[0-9A-F]{20,40}\b)", R"(\d{3}[-:]\d\d[-:]\d)", "[@%]\\w",
               R"([a-z]+[0-9a-f-]{17}$)", R"((?:[0-9a-f]{2}[:-]){3})", "(?i)q", R"(\B\d{9}?[A-F])"});
  for (u32 seed = 0; seed < rounds(is_slow ? 2 : 12) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    Patterns patterns;
    std::ranges::copy_if(all, std::back_inserter(patterns),
                         [&](const Pattern&) { return random.below(2) == 0; });
    patterns.push_back(all[seed % all.size()]);
    Files files(1 + random.below(4));
    for (std::string& file : files) {
      for (u32 runs = random.below(is_slow ? 10 : 100); runs > 0; --runs) {
        const std::string alphabet = random.pick({"09", "0a9f", "1AF", "123-", "0a1:", "xQ@ ", "5b-"});
        for (u32 length = random.below(45); length > 0; --length)
          file += alphabet[random.below(alphabet.size())];
        file += random.pick({" ", "\n", "\r\n", ""});
      }
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    const Schedule schedule = seed % 2 == 0 ? Schedule::Cpu : Schedule::Gpu;
    Matcher matcher(device(), PatternSet(patterns),
                    small_tuning(device(), schedule, 50 + random.below(3000), 4000));
    expect_all_modes_right(matcher, patterns, files, seed % 4 < 2);
  }
}

// Many bytes of a counted class are taken at once. The runs end near the counts, and at the edges of windows
// and files.
TEST_P(RandomScans, FindTheSpansOfCountedClasses) {
  const bool is_slow = is_slow_device(device());
  const Patterns all =
      regexes({"[a-d+]{3,260}=", R"([a-d+]{3,260}\b)", R"([a-d]{2,258}[+k]\B)", "[a-d+]{65}", "[a-d+]{128}",
               "[a-d+]{129}", R"(\b[a-d+]{130}\b)", "[a-d+]{70,}", "[a-d+]{60,200}", "[a-d+]{70,140}={0,2}",
               "[a-d+]{150}==", "k=[a-d+k]{140}", "a[a-d]{70}[b-d+]{70}", "[a-d+]{70,200}?",
               "(?:k|=)[a-d+]{100,}$", "(?:[a-d]{66}|[b-d+]{130})+", R"([a-d+]{70,90}\b)"});
  for (u32 seed = 0; seed < rounds(is_slow ? 3 : 34) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    Patterns patterns = {all[seed % all.size()]};
    for (u32 more = random.below(3); more > 0; --more) patterns.push_back(all[random.below(all.size())]);
    Files files(1 + random.below(3));
    for (std::string& file : files) {
      for (u32 runs = random.below(is_slow ? 4 : 14); runs > 0; --runs) {
        file += random.pick({" ", "\n", "k=", "==", "k", ""});
        const std::string alphabet = random.pick({"abcd", "abcd+", "bc", "b+"});
        for (u32 length = random.below(400); length > 0; --length)
          file += alphabet[random.below(alphabet.size())];
      }
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    Tuning tuning = small_tuning(device(), Schedule::ForDevice, 100 + random.below(3000), 4000);
    if (seed % 3 == 0 && !is_slow) tuning = sweeping(tuning, 10 + random.below(200));
    Matcher matcher(device(), PatternSet(patterns), tuning);
    EXPECT_EQ(matcher.spans(Packed(files).text()), serial::spans(patterns, files));
  }
}

TEST(DelimitedSpans, AreSweptWhereTheyAreDense) {
  const Device& device = testing::opened_device("cpu");
  const Patterns patterns = regexes({R"("[^"]*")", "<[^>\n]*>"});
  for (const bool is_dense : {false, true}) {
    Files files(2, R"(<a> "b" )");
    for (std::string& file : files) {
      while (file.size() < 100'000) file += is_dense ? R"(say "one" <or "two"> )" : "say one or two ";
    }
    Tuning tuning(device.traits(), Schedule::Cpu);
    tuning.lanes = 1;
    bool is_swept = false;
    tuning.before_launch = [&](const Kernel& kernel, auto) {
      is_swept |= kernel.program().name() == "sweep";
    };
    Matcher matcher(device, PatternSet(patterns), tuning);
    const std::vector<Span> spans = matcher.spans(Packed(files).text());
    EXPECT_EQ(spans, serial::spans(patterns, files));
    EXPECT_EQ(is_swept, is_dense);
  }
}

TEST_P(RandomScans, LocateSpansThatOutliveManyBatches) {
  if (device().traits().kind == DeviceKind::Reference) GTEST_SKIP() << "too slow on the interpreter";
  const Patterns patterns =
      regexes({"(?s)<.*>", "<[^!]*!|a", "b\\n?c", "(?s)_.{600}", "(?s)<.*?!|<.*?>", std::string(700, 'z')});
  RandomCases random(1);
  Files files(3);
  for (std::string& file : files) {
    for (const char* mark : {"<", ">", "<", "!", "<", ">"}) file += random.files(900).front() + mark;
    file += std::string(1500, 'z');
  }
  for (const u32 window : is_slow_device(device()) ? std::vector{500U} : std::vector{7U, 300U, 1000U}) {
    Matcher matcher(device(), PatternSet(patterns), small_tuning(device(), Schedule::ForDevice, window, 500));
    try {
      EXPECT_EQ(checked_excerpts(matcher, files), serial::spans(patterns, files));
    } catch (const Error& error) {
      // Hundreds of states live at each byte, and one invocation steps through them all.
      if (testing::is_refused_long_loop(device(), error)) GTEST_SKIP() << error.message();
      throw;
    }
  }
}

TEST(Hyperscan, FindsTheSameEnds) {
  const Device& device = testing::opened_device("cpu");
  u32 compared = 0;
  for (u32 seed = 0; seed < rounds(30) && !HasFailure(); ++seed) {
    RandomCases random(1'000'000 + seed);
    const Patterns patterns = random.patterns(12);
    const Files files = random.files(3000);
    Matcher matcher(device, PatternSet(patterns),
                    small_tuning(device, Schedule::Cpu, 10 + random.below(900), 2000));
    const std::vector<Match> ends = matcher.ends(Packed(files).text());
    for (u32 number = 0; number < patterns.size(); ++number) {
      const std::optional<std::vector<Match>> theirs = hyperscan_ends(patterns[number], number, files);
      if (!theirs) continue;
      std::vector<Match> ours;
      std::ranges::copy_if(ends, std::back_inserter(ours),
                           [&](const Match& match) { return match.pattern == number; });
      ASSERT_EQ(ours, *theirs) << "seed " << seed << "\n" << describe({patterns[number]}, files);
      ++compared;
    }
  }
  EXPECT_GT(compared, rounds(300));
}

// Lists fill in the order of their atomics, and are sorted afterwards. So only races and traps count.
TEST(MatchKernels, HaveNoRaces) {
  const Device& device = testing::opened_device("reference");
  const Patterns patterns = regexes({"ab", "\\bc\\w*", "(?s)a.{0,66}1", ".[^a]", "B_+$", "c.*?b"});
  const Files files = {"ab c1 aB__\nabc cab 1B_", "", "cc ab a\n1 abab aaaa c_ B_ bcbc ab1 caab"};
  std::set<std::string> checked;
  for (const Schedule schedule : {Schedule::Cpu, Schedule::Gpu}) {
    Tuning tuning = small_tuning(device, schedule, 40, 200);
    if (schedule == Schedule::Cpu) tuning.most_sorted_on_host = 30;
    if (schedule == Schedule::Gpu) tuning = sweeping(tuning, 2);
    tuning.before_launch = [&](const Kernel& kernel, std::span<const Argument> resident) {
      std::vector<Argument> arguments(resident.begin(), resident.end());
      std::vector<std::vector<std::byte>> copies;
      for (Argument& argument : arguments) {
        const auto* buffer = std::get_if<const AnyBuffer*>(&argument.value());
        if (buffer == nullptr) continue;
        const Type type = (*buffer)->type();
        std::vector<std::byte>& copy = copies.emplace_back((*buffer)->size_bytes());
        if (!copy.empty()) (*buffer)->read({type, copy});
        argument = HostSpan(type, copy);
      }
      for (const Finding& finding : check(kernel.program(), arguments).findings)
        EXPECT_TRUE(finding.is_warning() || finding.kind == Finding::Kind::Order) << describe(finding);
      checked.emplace(kernel.program().name());
    };
    Matcher matcher(device, PatternSet(patterns), tuning);
    expect_all_modes_right(matcher, patterns, files, false);
  }
  EXPECT_THAT(checked, ::testing::IsSupersetOf({"confirm", "deal", "guess", "link", "merge", "rebase", "seed",
                                                "sweep", "tally", "sift_tiles", "sift_words", "walk",
                                                "guess_states", "follow_guesses", "run_dfa"}));
}

}  // namespace
}  // namespace lockstep::match
