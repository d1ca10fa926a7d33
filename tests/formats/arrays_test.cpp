#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/arrays.h>
#include <unistd.h>

#include <cfenv>
#include <fstream>

#include "support/files.h"

namespace lockstep {
namespace {

using namespace std::string_literals;
using enum Type;

u64 bits_at(const LoadedArray& array, u64 index) {
  u64 bits = 0;
  std::memcpy(&bits, &array.span().bytes[index * size_of(array.type())], size_of(array.type()));
  return bits;
}

std::string path_for(const std::string& name) {
  return fmt::format("{}lockstep-{}-{}", ::testing::TempDir(), getpid(), name);
}

// The numbers of a file with spaces between them, or the code of its error.
std::string numbers_in(const std::string& contents, Type type, const std::string& name = "a.csv") {
  const std::string path = path_for(name);
  std::ofstream(path, std::ios::binary) << contents;
  std::string text;
  try {
    const LoadedArray array = read_array(path, type);
    for (u64 i = 0; i < array.size(); ++i)
      text += (i == 0 ? "" : " ") + format_number(type, bits_at(array, i));
  } catch (const Error& error) {
    EXPECT_EQ(error.location().file, path);
    text = error.code();
  }
  unlink(path.c_str());
  return text;
}

struct Case {
  std::string contents;
  Type type;
  std::string expected;
};

TEST(Numbers, AreRoundedOnce) {
  const std::tuple<const char*, Type, u64> cases[] = {
      {"7.038531e-26", F32, 0x15AE43FD},
      {"1152921573326323713", F32, 0x5D800001},
      {"1e-40", F32, 0x000116C2},
      {"1e-60", F32, 0},
      {"-0", F32, 0x80000000},
      {"0x1.8p-3", F32, 0x3E400000},
      {"-NaN", F32, 0x7FC00000},
      {"-Infinity", F64, 0xFFF0000000000000},
      {"1.00048828125", F16, 0x3C00},
      {"1.00048828125000000001", F16, 0x3C01},
      {"1.00146484374999999999", F16, 0x3C01},
      {"65519.99999999", F16, 0x7BFF},
      {"1.00390625000000001", BF16, 0x3F81},
      {"1.8446744073709551615e19", U64, ~u64{0}},
      {"-128", I8, 0x80},
      {"+0XfF", U8, 0xFF},
      {"010", U32, 10},
  };
  for (const int rounding : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(rounding);
    for (const auto& [text, type, bits] : cases) EXPECT_EQ(bits_at(parse_array(text, type), 0), bits) << text;
    EXPECT_EQ(std::fegetround(), rounding);
  }
}

TEST(Numbers, SixteenBitFloatsSurvivePrinting) {
  for (const Type type : {F16, BF16}) {
    for (u64 bits = 0; bits < 0x10000; bits += 7) {
      const std::string text = format_number(type, bits);
      ASSERT_EQ(bits_at(parse_array(text, type), 0), text == "nan" ? canonical_nan(type) : bits) << text;
    }
  }
  EXPECT_EQ(format_number(F16, 0x2E66), "0.1");
}

TEST(TextFiles, AreReadAsPeopleSaveThem) {
  const Case cases[] = {
      {"1,2,3\n4,5,6\n", U32, "1 2 3 4 5 6"},
      {"\uFEFF1;2\r\n\r\n;\r\n3;4;\r\n", U32, "1 2 3 4"},
      {"1\t2\r3|4", U32, "1 2 3 4"},
      {"Monthly totals\n\nleft,right\n\"1\",\"2\"\n", U32, "1 2"},
      {"# saved by NumPy\n1.000000000000000000e+00 2.5e+01 # end", U32, "1 25"},
      {"[[1, -2],\n [3, \u22124]]", I32, "1 -2 3 -4"},
      {"1.5,2\n3,4\n", F32, "1.5 2 3 4"},
      {"{1, 2,\n 3, 4,\n 5}", U32, "1 2 3 4 5"},
      {"(1, 2, 3)", U32, "1 2 3"},
      {"", U32, ""},
      {"1,2", U8, "49 44 50"},
  };
  for (const Case& good : cases)
    EXPECT_EQ(numbers_in(good.contents, good.type), good.expected) << good.contents;
}

TEST(TextFiles, AreRefusedIfWrongOrAmbiguous) {
  const Case cases[] = {
      {"1\ntwo\n", U32, "F001"},
      {"words alone\n", U32, "F001"},
      {"Totals 2024\n1\n", U32, "F001"},
      {"NA\n1\n", F32, "F001"},
      {"1\n#N/A\n", F32, "F001"},
      {"1.5", I32, "F001"},
      {"1'000", U32, "F001"},
      {"--1", I32, "F001"},
      {"4294967296", U32, "F002"},
      {"-32769", I16, "F002"},
      {"1e39", F32, "F002"},
      {"65520", F16, "F002"},
      {"1e999999999999", U64, "F002"},
      {"1,5;2,5\n", F32, "F003"},
      {"1,5\n2,25\n", F32, "F003"},
      {"1,234\n56\n", U32, "F003"},
      {"1.000\n", U32, "F003"},
      {"1,,3", U32, "F004"},
      {"1,2,3\n4,5,\n6,7,8", U32, "F004"},
      {"1.5,2.5,\"1,234.5\"", F32, "F003"},
      {"1.5,(2.25)", F32, "F003"},
      {"\xFF\xFE"
       "1\0"s,
       U32, "F005"},
  };
  for (const Case& bad : cases) EXPECT_EQ(numbers_in(bad.contents, bad.type), bad.expected) << bad.contents;
}

TEST(TextFiles, NeverLoseAMissingValue) {
  for (const char* text :
       {"v\n1.5\n\"\"\n3.5", "v\n\"\"\n1.5\n", "1.5\n\" \"\r\n", "\"1\" \"\" \"3\"", "1\t2\t3\n4\t\t6\n",
        "1\t\t3\n4\t5\t\n", "\t2\n3\t4\n", "x,y\n1,\n2,\n", "x\ty\n1\t\n2\t\n", "\"\"\n"}) {
    EXPECT_EQ(numbers_in(text, F32), "F004") << text;
  }
  for (const char* text :
       {"v\nmissing\n1.5\n", "2.5\n1.#INF\n", "1\n#SPILL!\n", "v\n\uFF11\uFF12\n3\n", "v\n\u2014\n3\n"}) {
    EXPECT_EQ(numbers_in(text, F32), "F001") << text;
  }
}

TEST(TextFiles, NeverMixUpLabelsAndNumbers) {
  const Case cases[] = {
      {"[1] 1.5 2.5\n[3] 3.5", F32, "F003"},  // R's `print`.
      {" [1,] 7 8\n [2,] 9 10", U32, "F003"},
      {"\"x\"\n\"3\" 1.5\n\"7\" 2.5\n", F32, "F003"},  // R's `write.table`.
      {"\"\",\"x\"\n\"1\",1.5\n", F32, "F004"},        // R's `write.csv`.
      {",v\n0,1.5\n1,2.5\n", F32, "F004"},             // pandas' `to_csv`.
      {"\tmy value\n0\t1.5\n1\t2.5\n", F32, "F003"},
      {"0\n1.5\n2.0\n", F32, "F003"},
      {"0,1\n1.5,2.5\n", F32, "F003"},
      {"0,1,2\n0,0.5,0\n0,2.5,0\n", F32, "F003"},
      {"     v\n0  1.5\n1  2.5\n", F32, "F003"},  // pandas' `print`.
      {"ff\nab\n10", U32, "F003"},
      {"bytes\nDE AD\n10 20", U32, "F003"},
      {"a\nb\n10", U32, "F003"},
  };
  for (const Case& bad : cases) EXPECT_EQ(numbers_in(bad.contents, bad.type), bad.expected) << bad.contents;
}

// These look like the refused files, or are what their fixes lead to.
TEST(TextFiles, AreReadWhereOnlyOneReadingFits) {
  const Case cases[] = {
      {"[1]\n[2]\n", U32, "1 2"},
      {"[[1], [2], [3]]", U32, "1 2 3"},
      {"[1] [2]", U32, "1 2"},
      {"[[1], 2]", U32, "1 2"},
      {"a,b\n1,2\n", U32, "1 2"},
      {"c1,c2\n1.5,2.5\n", F32, "1.5 2.5"},
      {"Report\n\"\"\n\u6570\u91CF\n12\n", U32, "12"},
      {"Report,,\n,,\nx,y,z\n1,2,3\n", U32, "1 2 3"},
      {"x,y\n1,2,\n3,4,\n", U32, "1 2 3 4"},
      {"# ff\n10", U32, "10"},
      {"0xff\n0xab\n0x10", U32, "255 171 16"},
      {"\"the \"\"x\"\"\",\"\"\n\"1\",\"2\"\n", U32, "1 2"},
      {"step,v\n0,1.5\n1,2.5\n", F32, "0 1.5 1 2.5"},
      {"matrix\n1 2\n3 4\n", U32, "1 2 3 4"},
      {"# v\n0 1.5\n1 2.5\n", F32, "0 1.5 1 2.5"},
      {"0.0\n1.5\n2.0\n", F32, "0 1.5 2"},
      {"0\n0.5\n1\n", F32, "0 0.5 1"},
      {"0.0,1,2\n0,0.5,0\n", F32, "0 1 2 0 0.5 0"},
      {"0,1,2\n0,2,3\n", U32, "0 1 2 0 2 3"},
      {"0,1\n1,2.5\n2,4\n", F32, "0 1 1 2.5 2 4"},
      {"1\t\t2\n100000000\t3\n4\t\t5\n", U32, "1 2 100000000 3 4 5"},
      {"\uFEFF1\n\uFEFF2\n", U32, "1 2"},
  };
  for (const Case& good : cases)
    EXPECT_EQ(numbers_in(good.contents, good.type), good.expected) << good.contents;
}

TEST(TextFiles, ShowAFailedCellAcrossTheEndOfAPiece) {
  for (std::size_t before = (1 << 16) - 8; before <= (1 << 16) + 20; ++before) {
    EXPECT_EQ(numbers_in("1" + std::string(before, ' ') + "#DIV/0!", U32), "F001") << before;
  }
}

TEST(TextFiles, MayBeLongerThanOnePiece) {
  std::string text = "0";
  for (u32 i = 1; i < 330'000; ++i) text += " " + std::to_string(i);
  EXPECT_TRUE(numbers_in(text, U32) == text);
}

std::string npy(const std::string& descr, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, order, shape);
  const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

TEST(NpyFiles, AreReadOrRefused) {
  const std::string two = "\1\0\0\2"s;
  const Case cases[] = {
      {npy("'<u2'", "False", "(2,)", two), U16, "1 512"},
      {npy("'<u2'", "False", "(2, )", two), U16, "1 512"},
      {npy("'>u2'", "False", "(2,)", two, 2), U16, "256 2"},
      {npy("'|u1'", "False", "(2, 2)", two, 3), U8, "1 0 0 2"},
      {npy("'|i1'", "True", "(1, 4)", two), I8, "1 0 0 2"},
      {npy("'<u4'", "False", "()", two), U32, "33554433"},
      {npy("'<f8'", "False", "(0, 3)", ""), F64, ""},
      {npy("'|u1'", "True", "(2, 3)", "\1\4\2\5\3\6"), U8, "1 2 3 4 5 6"},
      {npy("'>u2'", "True", "(2, 1, 2)", "\0\1\0\3\0\2\0\4"s), U16, "1 2 3 4"},
      {npy("'<f4'", "True", "(2, 0, 2)", ""), F32, ""},
      {npy("'|b1'", "False", "(3,)", "\1\0\1"s), U8, "1 0 1"},
      {npy("'|b1'", "False", "(4,)", "\1\0\1\0"s), U32, "F007"},
      {npy("'<i4'", "False", "(1,)", two), U32, "F007"},
      {npy("'|O'", "False", "(1,)", two), U32, "F007"},
      {npy("[('x', '<u4')]", "False", "(1,)", two), U32, "F007"},
      {npy("'<u4'", "False", "(4294967296, 4294967296)", two), U32, "F010"},
      {npy("'<u4'", "False", "(-1,)", two), U32, "F006"},
      {npy("'<u2'", "False", "(1,)", two), U16, "F006"},
      {npy("'<u4'", "False", "(1,)", two, 4), U32, "F006"},
      {"1,2,3", U32, "F006"},
  };
  for (const Case& one : cases)
    EXPECT_EQ(numbers_in(one.contents, one.type, "a.NPY"), one.expected) << one.contents;

  const std::string whole = cases[0].contents;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_EQ(numbers_in(whole.substr(0, size), U16, "a.npy"), "F006") << size;
  }
}

TEST(NpyFiles, AreKnownUnderAnyName) {
  for (const char* name : {"a", "a.txt", "a.bin"}) {
    EXPECT_EQ(numbers_in(npy("'|u1'", "False", "(2,)", "\7\6"), U8, name), "7 6") << name;
    EXPECT_EQ(numbers_in(npy("'<u2'", "False", "(1,)", "\7\1"), U16, name), "263") << name;
    EXPECT_EQ(numbers_in(npy("'<u2'", "False", "(1,)", "\7\1"), I8, name), "F007") << name;
  }
}

// Each element holds its own index in C order. The outer axes end in partial tiles.
TEST(NpyFiles, InFortranOrderAreReadRowByRow) {
  const std::array<u64, 4> shape = {35, 2, 3, 33};
  std::string expected = "0";
  for (u64 i = 1; i < shape[0] * shape[1] * shape[2] * shape[3]; ++i) expected += " " + std::to_string(i);
  for (const Type type : {U16, U32, U64}) {
    std::string data;
    for (u64 l = 0; l < shape[3]; ++l) {
      for (u64 k = 0; k < shape[2]; ++k) {
        for (u64 j = 0; j < shape[1]; ++j) {
          for (u64 i = 0; i < shape[0]; ++i) {
            const u64 index = ((i * shape[1] + j) * shape[2] + k) * shape[3] + l;
            data.append(reinterpret_cast<const char*>(&index), size_of(type));
          }
        }
      }
    }
    const std::string file = npy(fmt::format("'<u{}'", size_of(type)), "True", "(35, 2, 3, 33)", data);
    EXPECT_TRUE(numbers_in(file, type, "a.npy") == expected) << name_of(type);
  }
}

TEST(RawFiles, HoldWholeElements) {
  EXPECT_EQ(numbers_in("\1\0\xFF\xFF"s, I16, "a.bin"), "1 -1");
  EXPECT_EQ(numbers_in("\0\0\xC0\x3F"s, F32, "a.RAW"), "1.5");
  EXPECT_EQ(numbers_in("123", I16, "a.bin"), "F009");
}

TEST(WrittenArrays, AreWhatNumPySaves) {
  const std::string path = path_for("saved.npy");
  write_array(path, std::vector<i16>{1, -1});
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(read_file(path),
            "\x93NUMPY\1\0v\0"s + header + std::string(117 - header.size(), ' ') + "\n\1\0\xFF\xFF"s);

  LoadedArray array = read_array(path, I16);
  array.writable_span().bytes[0] = std::byte{7};
  EXPECT_EQ(array.elements<i16>()[0], 7);
  EXPECT_EQ(read_array(path, I16).elements<i16>()[0], 1);
  EXPECT_THROW(array.elements<u16>(), Error);
  EXPECT_THROW(write_array(path_for("saved.txt"), array.span()), Error);
  unlink(path.c_str());
}

}  // namespace
}  // namespace lockstep
