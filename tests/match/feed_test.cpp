// Folders whose files several threads read.
#include <fmt/core.h>
#include <lockstep/stop.h>

#include <filesystem>
#include <fstream>

#include "helpers/devices.h"
#include "helpers/temporary_folder.h"
#include "library/match/file_feed.h"
#include "library/match/read_ahead.h"
#include "match/helpers.h"

namespace lockstep::match {
namespace {

using ::testing::ElementsAre;
using namespace std::string_literals;
using Rows = std::vector<std::string>;

class FedFiles : public ::testing::Test {
 protected:
  std::string path_of(u32 number) const { return fmt::format("{}/{:05}", root(), number); }
  std::string root() const { return folder_.path(); }
  void write(u32 number, const std::string& bytes) const { std::ofstream(path_of(number)) << bytes; }

  void write_tokens(u32 files) const {
    for (u32 number = 0; number < files; ++number) write(number, fmt::format("tk_{}", number));
  }

  Matcher matcher_with_batches(u32 bytes, u32 files) const {
    const Device& device = testing::opened_device("cpu");
    Tuning tuning(device.traits(), parallel::Schedule::Cpu);
    tuning.batch_bytes = bytes;
    tuning.batch_files = files;
    return {device, patterns_, tuning};
  }

  /// The excerpts, and then the paths of the files and the complaints in their order. `on_file` may be empty.
  Rows feed(Matcher& matcher, const Device& bound, const Rows& paths, const FileOptions& reading = {},
            const std::function<void(const std::string&)>& on_file = {}) {
    Rows events;
    found_.clear();
    Stream stream(matcher, [&](const Excerpt& found) {
      found_.push_back(fmt::format("{} {} {}", found.span.file, found.span.start, found.text));
    });
    const auto begin_file = [&](const std::string& path) {
      events.push_back(path);
      if (on_file) on_file(path);
    };
    feed_files(
        stream, bound, paths,
        {.filter = {{}, {}},
         .reading = reading,
         .begin_file = begin_file,
         .complain = [&](const std::string&, const Error& error) { events.push_back(error.message()); }});
    stream.finish();
    events.insert(events.begin(), found_.begin(), found_.end());
    return events;
  }

  const Device one_thread_ = open_device("cpu", {.threads = 1});
  const Device four_threads_ = open_device("cpu", {.threads = 4});
  const PatternSet patterns_{regexes({"tk_\\d+"})};
  Rows found_;

 private:
  testing::TemporaryFolder folder_;
};

TEST_F(FedFiles, GiveWhatOneThreadGives) {
  RandomCases random(1);
  for (u32 number = 0; number < 2200; ++number) {
    const std::string token = fmt::format("tk_{}", number);
    const Rows odd = {
        "",         "\xEF\xBB\xBF" + token,          "\xFF\xFEt\0k\0_\0"s + "1\0"s, "\xFF\xFE\x01\xDC",
        "\xEF\xBB", std::string(30'000, ' ') + token};
    write(number,
          random.below(40) == 0 ? odd[random.below(6)] : std::string(random.below(300), '\n') + token);
  }
  std::filesystem::create_symlink(path_of(1), path_of(3000));
  const Rows paths = {root(), path_of(3000), path_of(4000), path_of(2)};
  // Rounds end when the bytes fill a batch, or are cut short when the files do.
  for (const u32 files : {1000, 37}) {
    Matcher matcher = matcher_with_batches(20'000, files);
    for (const bool is_raw : {false, true}) {
      const Rows expected = feed(matcher, one_thread_, paths, {.is_raw = is_raw});
      EXPECT_GT(found_.size(), 2100U);
      EXPECT_EQ(feed(matcher, four_threads_, paths, {.is_raw = is_raw}), expected);
      EXPECT_EQ(feed(matcher, matcher.device(), paths, {.is_raw = is_raw}), expected);
    }
  }
}

TEST_F(FedFiles, ThatChangeAfterTheyAreMeasuredAreReadWhole) {
  for (u32 number = 0; number < 40; ++number) write(number, std::string(100, ' '));
  write(39, "tk_39");
  const auto change = [&](const std::string& path) {
    if (path != path_of(0)) return;
    write(30, std::string(100, ' ') + "tk_30");
    write(31, "tk_31");
    std::filesystem::remove(path_of(32));
  };
  Matcher matcher = matcher_with_batches(2000, 1000);
  const Rows events = feed(matcher, four_threads_, {root()}, {}, change);
  EXPECT_THAT(found_, ElementsAre("30 100 tk_30", "31 0 tk_31", "38 0 tk_39"));
  EXPECT_THAT(events, ::testing::Contains(::testing::HasSubstr("No such file")));
}

TEST_F(FedFiles, ThatClaimToBeEmptyOrBecomePipesAreNotReadAhead) {
  write(1, "");
  std::vector<QueuedFile> files = {{.path = path_of(1)}, {.path = "/proc/self/status"}};
  ThreadPool pool(2);
  measure_files(files, {}, pool);
  std::filesystem::remove(path_of(1));
  ASSERT_EQ(mkfifo(path_of(1).c_str(), 0600), 0);
  char place = 0;
  read_files(place_files(files, 1), &place, false, pool);
  EXPECT_EQ(files[0].size, 0U);
  EXPECT_FALSE(files[0].is_read);
  EXPECT_FALSE(files[1].is_read);
}

TEST_F(FedFiles, EndWhenNoMoreAreWanted) {
  write_tokens(100);
  Matcher matcher = matcher_with_batches(20'000, 1000);
  u32 begun = 0;
  feed(matcher, four_threads_, {root(), root()}, {.wants_more = [&] { return begun < 50; }},
       [&](const std::string&) { ++begun; });
  EXPECT_EQ(begun, 50U);
}

TEST_F(FedFiles, CanBeInterruptedAndFedAgain) {
  write_tokens(100);
  Matcher matcher = matcher_with_batches(100, 1000);
  {
    bool has_begun = false;
    const StopWhen stop([&] { return has_begun; });
    EXPECT_THROW(feed(matcher, four_threads_, {root()}, {}, [&](const std::string&) { has_begun = true; }),
                 Stopped);
  }
  feed(matcher, four_threads_, {root()});
  EXPECT_EQ(found_.size(), 100U);
}

}  // namespace
}  // namespace lockstep::match
