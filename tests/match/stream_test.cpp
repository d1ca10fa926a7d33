// Streams that are flushed, and files with byte order marks.
#include <fcntl.h>

#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "helpers/temporary_folder.h"
#include "library/match/serial.h"
#include "match/helpers.h"
#include "support/files.h"

namespace lockstep::match {
namespace {

using parallel::Schedule;
using ::testing::ElementsAre;
using namespace std::string_literals;

const Device& cpu() { return testing::opened_device("cpu"); }

void write_with_flushes(Stream& stream, const Files& files, RandomCases& random) {
  for (std::string_view rest : files) {
    while (!rest.empty()) {
      const std::string_view piece = rest.substr(0, 1 + random.below(1 << random.below(6)));
      stream.write(piece);
      stream.flush();
      rest.remove_prefix(piece.size());
    }
    stream.end_file();
    if (random.below(2) == 0) stream.flush();
  }
  stream.finish();
}

class Flushes : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Flushes);

TEST_P(Flushes, ChangeNoResult) {
  const bool is_slow = is_slow_device(device());
  for (u32 seed = 0; seed < rounds(is_slow ? 3 : 60) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    Patterns patterns = random.patterns(1 + random.below(6));
    if (seed % 3 == 0) patterns.push_back({random.pick({"\\w$", "a\\s*?$", "\\s$\\s", "[ab]+c1_ aB"})});
    Files files = random.files(is_slow ? 100 : 600);
    for (std::string& file : files) {
      for (std::size_t at = 0; at < file.size(); at += 3 + random.below(30))
        file.insert(at, random.pick({"\r\n", "\r\n", "\r", "abc1_ aB"}));
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(patterns, files));
    Tuning tuning =
        small_tuning(device(), seed % 2 == 0 ? Schedule::Cpu : Schedule::Gpu, 4 + random.below(60), 1000);
    if (seed % 5 == 4) tuning = sweeping(tuning, 1);
    Matcher matcher(device(), PatternSet(patterns), tuning);

    std::vector<Match> ends;
    {
      Stream stream(matcher, [&](const Match& match) { ends.push_back(match); });
      write_with_flushes(stream, files, random);
    }
    EXPECT_EQ(ends, serial::ends(patterns, files));

    std::vector<Span> spans;
    Stream stream(matcher, [&](const Excerpt& found) {
      expect_located(found, files);
      spans.push_back(found.span);
    });
    write_with_flushes(stream, files, random);
    EXPECT_EQ(spans, serial::spans(patterns, files));
  }
}

TEST_P(Flushes, DeliverWhatNoLaterByteCanChange) {
  Matcher matcher(device(), PatternSet(regexes({"abc", "id=\\d+$", "<.*?>", "[xy]{2}"})));
  std::string seen;
  Stream stream(matcher, [&](const Excerpt& found) { seen += std::string(found.text) + ";"; });
  const auto after = [&](std::string_view bytes) {
    stream.write(bytes);
    stream.flush();
    return std::exchange(seen, "");
  };
  EXPECT_EQ(after("abc"), "abc;");
  EXPECT_EQ(after(" id=4"), "");
  EXPECT_EQ(after("2\r"), "");
  EXPECT_EQ(after("\n"), "id=42;");
  EXPECT_EQ(after("<a><b"), "<a>;");
  EXPECT_EQ(after("xy"), "xy;");
  stream.end_file();
  EXPECT_EQ(after(">"), "");
  stream.finish();
}

class MarkedFiles : public ::testing::Test {
 protected:
  std::string path_of(const std::string& contents) {
    std::string path = folder_.path() + "/" + std::to_string(files_++);
    write_file(path, {bytes_of(contents)});
    return path;
  }

  static std::string widened(std::u32string_view text, u32 unit_bytes, bool is_big_endian) {
    std::string bytes;
    const auto put = [&](u32 unit) {
      for (u32 i = 0; i < unit_bytes; ++i)
        bytes += static_cast<char>(unit >> 8 * (is_big_endian ? unit_bytes - 1 - i : i));
    };
    put(0xFEFF);
    for (const u32 character : text) {
      const bool is_pair = unit_bytes == 2 && character > 0xFFFF;
      if (is_pair) put(0xD800 + ((character - 0x10000) >> 10));
      put(is_pair ? 0xDC00 + character % 0x400 : character);
    }
    return bytes;
  }

  Receiver receiver() {
    return [this](const Excerpt& found) {
      rows_.push_back(::testing::PrintToString(found.span) + ", " + std::to_string(found.line) + ":" +
                      std::to_string(found.column) + " " + std::string(found.text));
    };
  }

  // Its batches are so short that they cut marks and characters.
  Matcher matcher_{cpu(), PatternSet(regexes({"^tk_\\d+$", "😀."})),
                   small_tuning(cpu(), Schedule::Cpu, 2, 100)};
  std::vector<std::string> rows_;

 private:
  testing::TemporaryFolder folder_;
  u32 files_ = 0;
};

TEST_F(MarkedFiles, AreDecodedAsTheirMarksSay) {
  std::vector<std::string> expected;
  Stream stream(matcher_, receiver());
  u32 file = 0;
  for (const u32 unit_bytes : {2, 4}) {
    for (const bool is_big_endian : {false, true}) {
      stream.add_file(path_of(widened(U"tk_1\r\nä 😀é", unit_bytes, is_big_endian)));
      expected.push_back("#0 in " + std::to_string(file) + " at 0..4, 1:1 tk_1");
      expected.push_back("#1 in " + std::to_string(file++) + " at 9..15, 2:4 😀é");
    }
  }
  stream.finish();
  EXPECT_EQ(rows_, expected);
}

TEST_F(MarkedFiles, KeepTheOffsetsOfTheFileAfterTheMarkOfUtf8) {
  const std::string marked = path_of("\xEF\xBB\xBFtk_1\ntk_22");
  Stream stream(matcher_, receiver());
  for (const std::string& path :
       {marked, path_of("\xEF\xBB\xBF"), path_of("tk_3"), path_of("\xEF\xBB\ntk_4"), path_of("\xFF")})
    stream.add_file(path);
  stream.add_file(marked, {.is_raw = true});
  stream.finish();
  EXPECT_THAT(rows_, ElementsAre("#0 in 0 at 3..7, 1:1 tk_1", "#0 in 0 at 8..13, 2:1 tk_22",
                                 "#0 in 2 at 0..4, 1:1 tk_3", "#0 in 3 at 3..7, 2:1 tk_4",
                                 "#0 in 5 at 8..13, 2:1 tk_22"));
}

TEST_F(MarkedFiles, ThatCannotBeReadAreReportedAndKeepTheirNumbers) {
  const std::string valid = widened(U"tk_1\n", 2, false);
  Stream stream(matcher_, receiver());
  for (const std::string& path : {path_of(valid + "x"), path_of(valid + "\0\xDC"s), path_of("") + "-absent"})
    EXPECT_EQ(testing::code_of([&] { stream.add_file(path); }), "S003");
  stream.write("tk_");
  EXPECT_EQ(testing::code_of([&] { stream.add_file(path_of("1")); }), "L019");
  stream.write("2");
  stream.finish();
  EXPECT_THAT(rows_, ElementsAre("#0 in 0 at 0..4, 1:1 tk_1", "#0 in 1 at 0..4, 1:1 tk_1",
                                 "#0 in 3 at 0..4, 1:1 tk_2"));
}

// Each flush releases the next byte, so the reader never gets two at once.
TEST_F(MarkedFiles, MayArriveOneByteAtATime) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe2(pipe_ends.data(), O_CLOEXEC), 0);
  const FileDescriptor reading(pipe_ends[0]);
  std::optional<FileDescriptor> writing(std::in_place, pipe_ends[1]);
  const std::string bytes = widened(U"😀a", 2, false);
  std::size_t sent = 0;
  const auto send = [&] {
    if (sent == bytes.size()) return writing.reset();
    ASSERT_EQ(write(writing->get(), &bytes[sent++], 1), 1);
  };
  Stream stream(matcher_, receiver());
  stream.add_file(reading.get(), "the pipe", {.after_flush = send});
  stream.finish();
  EXPECT_THAT(rows_, ElementsAre("#1 in 0 at 0..5, 1:1 😀a"));
}

}  // namespace
}  // namespace lockstep::match
