// What the importer refuses, and how; damaged files; and large programs.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/lockstep.h>

#include "encoder.h"
#include "helpers/devices.h"
#include "support/digest.h"

namespace lockstep::testing {
namespace {

using ::testing::ContainsRegex;

std::string refusal_of(const std::string& file) {
  try {
    import_vyre(file_bytes(file));
  } catch (const Error& error) {
    return fmt::format("{} {}", error.code(), error.message());
  }
  return "accepted";
}

std::string repeated(const std::string& text, u32 times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

const std::string small = encode_vyre("64 | o:rw:U32:4:output:live | (Store o gx 7)");

std::string changed(std::size_t offset, const std::string& bytes) {
  return with_digest(std::string(small).replace(offset, bytes.size(), bytes));
}

TEST(VyreReader, TheEncoderWritesTheFormatsExample) {
  std::string file = small;
  file[111] = 0;  // The encoder sets bytes_extraction.
  EXPECT_EQ(to_hex(file_bytes(with_digest(file)).subspan(8, 32)),
            "6fda20575210426daea13eb43ef951b699b17bdbf407c8d0fa5cbe31ba104579");
  EXPECT_EQ(import_vyre(file_bytes(small)),
            "kernel main(\n  o: out u32[4],\n) workgroup(64) threads(4) {\n  o[gid.x] = 7;\n}\n");
}

TEST(VyreReader, ReadsOlderVersionsAndTheTextForm) {
  const std::string source = import_vyre(file_bytes(small));
  for (const u16 version : {4, 5})
    EXPECT_EQ(import_vyre(file_bytes(encode_vyre("64 | o:wo:U32:4 | (Store o gx 7)", version))), source);
  EXPECT_THAT(refusal_of(encode_vyre("1 | a:rw:Bytes:4 | (Store a 0 7)", 5)), ContainsRegex("V013"));

  for (const char* end : {"\n", "\r\n"}) {
    std::string text = fmt::format("\xEF\xBB\xBFvyre_ir v0.1{0}wire_bytes {1}{0}", end, small.size());
    for (std::size_t at = 0; at < small.size(); at += 32)
      text += to_hex(file_bytes(small.substr(at, 32))) + end;
    EXPECT_EQ(import_vyre(file_bytes(text)), source);
    EXPECT_THAT(refusal_of(text.substr(0, text.size() - 2 - strlen(end))),
                ContainsRegex("F043 .* 189 bytes, not `190`"));
    EXPECT_THAT(refusal_of(text + "zz"), ContainsRegex("F044 .* hexadecimal"));
  }
}

TEST(VyreReader, NamesTheOffsetOfDamage) {
  const std::string huge = "\xFF\xFF\xFF\x7F";
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "F040 the file is empty"},
      {"kernel k() {}", "F040 .* offset 0"},
      {changed(4, "\x07"), "F041 .* version 7 .at offset 4"},
      {changed(4, "\x03"), "F041 .* version 3"},
      {changed(6, "\x05"), "F041 .* compressed"},
      {changed(6, "\x06"), "F041 .* sealed"},
      {changed(6, "\x0C"), "F044 at offset 6, the flags cannot be 12"},
      {std::string(small).replace(172, 1, "\x08"),
       "F042 the digest at offset 8 does not match the file's 190 bytes$"},
      {small.substr(0, 150), "F042 .* truncated: at offset 131, a record's length is 40"},
      {with_digest(small + "x"), "F044 at offset 190, .* 1 bytes over"},
      {changed(40, huge), "F043 at offset 40, the record count is 268435455"},
      {changed(40, std::string(10, '\xFF')), "F044 at offset 40, .* more than 64 bits"},
      {changed(87, "\x7F"), "F043 at offset 87, the buffer count is 127"},
      {changed(88, huge), "F043 at offset 88, the length of a buffer's name is 2147483647"},
      {changed(155, huge), "F043 at offset 155, a count of statements is 2147483647"},
      {changed(92, "\xC0"), "F044 at offset 92, a buffer's name is not UTF-8"},
      {changed(74, std::string(1, '\0')), "F044 at offset 74, the workgroup size cannot be 0"},
      {changed(86, "\x02"), "F044 at offset 86, .* cannot be 2"},
      {changed(130, "m"), "F044 .* is named `vyre.node.regiom`"},
      {changed(159, "\x13"), "F044 at offset 159, a statement's tag cannot be 19"},
      {changed(180, "\x05"), "F044 at offset 180, .* has the count 5"},
      {changed(189, "\x01"), "F044 at offset 189, the output set"},
  };
  for (const auto& [file, pattern] : files) EXPECT_THAT(refusal_of(file), ContainsRegex(pattern));
  for (std::size_t length = 1; length < small.size(); ++length) {
    EXPECT_THAT(refusal_of(small.substr(0, length)), ContainsRegex("F04[23] .*offset"));
    EXPECT_THAT(refusal_of(with_digest(small.substr(0, length))), ContainsRegex("F043 at offset"));
  }
}

TEST(VyreReader, RefusesByNameAndPlace) {
  const auto body = [](const std::string& statements) {
    return "4 | a:ro:U32:4 o:rw:U32:4 f:rw:F32:4 t:wg:U32:4 b:rw:Bytes:4 | " + statements;
  };
  const auto nested = [&](u32 ops) {
    return body("(Store o gx " + repeated("(BitNot ", ops) + "1" + repeated(")", ops + 1));
  };
  // clang-format off
  const std::vector<std::pair<std::string, std::string>> programs = {
      {body("(Region scan {(Let x (Call vyre.math.gcd {1 2}))})"), "F046 statement 2 .Let, at offset [0-9]+. of the Region `scan` has a Call of `vyre.math.gcd`"},
      {body("(Opaque my.kind data)"), "F046 statement 2 .at offset .* `my.kind`"},
      {body("(If 0 {(Let x (Opaque vyre.literal.u64 12345678))} {})"), "F046 statement 3 .* `vyre.literal.u64`"},
      {body("(Let x #09800100008014 )"), "F046 statement 2 .* BinOp that is the extension 0x80000001"},
      {body("(Let x #0d800200008014 )"), "F046 statement 2 .* Opaque type 0x80000002"},
      {body("(Block {(IndirectDispatch a 0)})"), "F046 statement 3 .IndirectDispatch.* `a`"},
      {body("(If 0 {(AllReduce o 1 2)} {})"), "F046 statement 3 .AllReduce.* several ranks: its group is 2"},
      {body("(Broadcast o 1 0)"), "F046 statement 2 .Broadcast.* its root is 1"},
      {body("(Let x (ReduceAdd (AtomicAdd o 0 1)))"), "F046 statement 2 .* Atomic inside a subgroup"},
      {body("(Let x (Load b 0)) (Store b 1 x)"), "F046 statement 3 .* stores Bytes"},
      {body("(AsyncLoad o o 0 (Load a 0) t) (AsyncWait t)"), "F046 statement 2 .* may change before the wait"},
      {"1 | a:ro:Tensor:1 | (Return)", "F046 the buffer `a` .* Tensor"},
      {"1 | a:ro:Opaque:1 | (Return)", "F046 the buffer `a` .* Opaque"},
      {"1 | t:wg:U32:8193 | (Store t 0 1)", "F046 the buffer `t` .* 32772 bytes"},
      {"1 | t:wg:U32:8192 | (Let n 0) (If (Load t lx) {(Assign n 1)} {}) (If n {(Barrier)} {})", "F046 statement 5 .* a word of workgroup memory"},
      {"1 | o:wo:Vec4U32:0x40000000 | (Return)", "F046 the buffer `o` .* elements or more"},
      {"65536,65536 | | (Return)", "F046 the workgroup of 65536 x 65536 x 1"},
      {"1 | a:ro:Vec:1 | (Return)", "F044 .* element type cannot be 20"},
      {"1 | a:ro:Quantized:1:shape=0100000000 | (Return)", "F044 .* stored as U32"},
      {"1 | a:ro:Quantized:1:shape=1002000000 | (Return)", "F044 .* argument cannot be 0"},
      {"1 | o:rw:U32:0:live | (Return)", "F044 .* `o` .* count 0"},
      {"1 | o:wo:U32:2:range=0..9 | (Return)", "F044 .* output range"},
      {"1 | a:ro:U32:1:predicate=0900 | (Return)", "F044 .* predicate's tag cannot be 0"},
      {"1 | a:ro:U32:1:predicate=" + repeated("09", 31) + "0102000000 | (Return)", "accepted"},
      {"1 | a:ro:U32:1:predicate=" + repeated("09", 32) + "0101000000 | (Return)", "F044 .* more than 32 deep"},
      {"1 | a:ro:U32:7:predicate=0806ffffffffffffffffff010a03030400000000 | (Return)", "accepted"},
      {nested(61), "accepted"},
      {nested(62), "F044 .* more than 64 deep"},
      {body("(Let x #0d1514010402000000020000000300000014) (Let y 1)"), "casts U32 to TensorShaped .Vyre's V012"},
      {"1 | | ", "V105"},
      {"1 | a:ro:U32:1 a:ro:U32:1 | (Return)", "V107"},
      {"1 | a:ro:U32:1 b:ro:U32:1:binding=0 | (Return)", "V108"},
      {"1 | a:rw:U32:1:output b:rw:U32:1:output | (Return)", "V022"},
      {"1 | a:wo:U32:0 | (Return)", "V130"},
      {"1 | a:ro:U32:7:predicate=070504000000030000000207000000 | (Return)", "accepted"},
      {"1 | a:ro:U32:7:predicate=0402000000 | (Return)", "V083"},
      {"1 | a:ro:U32:1:linearity=1 | (Let x (Load a (BufLen a)))", "V070"},
      {"1 | a:ro:U32:1:linearity=2 | (Return)", "V070"},
      {"1 | a:ro:Bytes:1:no_bytes | (Let x (Load a 0))", "V013"},
      {body("(Let x 1) (Block {(Let x 2)})"), "V008"},
      {body("(Let x (AtomicAdd a 0 1))"), "V009"},
      {body("(If (Load a 0) {(Barrier)} {})"), "F045 statement 3 .Barrier.*V010"},
      {body("(Loop i 0 1 {(Assign i 1)})"), "V011"},
      {body("(Let x (AtomicAdd f 0 1))"), "V014"},
      {body("(Let x (AtomicAdd t 0 1))"), "V025"},
      {body("(Let x (Fma 1f 1f 1))"), "V028"},
      {body("(Let x (Select 1 1f 1))"), "V029"},
      {body("(Let x 1) (Let x 2)"), "V032"},
      {body("(Store o 4 1)"), "V036"},
      {body("#0700"), "V043"},
      {body("(Let x (Div 1f (F32 0)))"), "V044"},
      {body("(Let x 1) (Assign x 1i)"), "V045"},
      {body("(AllGather a f 0)"), "V046"},
      {body("(Let x (ReduceXor 1f))"), "V047"},
      {body("(Let x (BufferRef a))"), "V051"},
      {body("(Store a 0 1)"), "V063"},
      {body("(Let x (Load z 0))"), "`z` .Vyre's V065"},
      {body("(Block {(Let x 1)}) (Let y x)"), "`x` .Vyre's V066"},
      {body("(Let x #0603)"), "V068"},
      {body("(Let x (Add (U64 1) (U64 1)))"), "V084"},
      {body("(Let x (Add 1 1f))"), "Add of U32 and F32 .Vyre's V088"},
      {body("(Let x (Shl 1i 1))"), "V094"},
      {body("(Let x (WaveReduce 1 1))"), "V097"},
      {body("(Let x (Abs 1i))"), "V102"},
      {body("(Return) (Let x 1)"), "V112"},
      {body("(Region r#self-exclusive {}) (Region r#self-exclusive {})"), "V115"},
      {body("(Assign z 1)"), "V120"},
      {body("(Store f 0 1)"), "V121"},
      {body("(If 1f {} {})"), "V123"},
  };
  // clang-format on
  for (const auto& [program, pattern] : programs)
    EXPECT_THAT(refusal_of(encode_vyre(program)), ContainsRegex(pattern)) << program;
}

TEST(VyreProgram, KeepsTheHostsRules) {
  const VyreProgram vyre(file_bytes(
      encode_vyre("1 | a:ro:U32:2 b:ro:U32:1 c:rw:U16:2:range=1..3 | (AsyncLoad a b 0 4 t) (AsyncWait t)")));
  const Kernel kernel = opened_device("reference").load(vyre.program());
  const std::vector<u32> one = {1};
  const std::vector<u32> two = {1, 2};
  const std::vector<u16> halves = {0x0201, 0x0403};
  EXPECT_THAT([&] { vyre.run(kernel, one, one, halves); },
              ::testing::ThrowsMessage<Error>(ContainsRegex("F047: the input `a` has 1 elements")));
  const VyreResults results = vyre.run(kernel, two, one, halves);
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].type, Type::U8);
  EXPECT_EQ(results.get<u8>("c"), (std::vector<u8>{2, 3}));
  EXPECT_THROW(results["b"], Error);
  EXPECT_THROW(results[1], Error);
}

TEST(VyreProgram, TakesAsManyStatementsAsVyre) {
  const auto counting = [](u32 statements) {
    return encode_vyre(
        fmt::format("1 | o:wo:F32:1 | (Let x 0f) (Assign x (Add x 1f)) *{} (Store o 0 x)", statements - 3));
  };
  EXPECT_THAT(refusal_of(counting(limits::statements + 1)), ContainsRegex("V019"));
  EXPECT_EQ(refusal_of(counting(limits::statements)), "accepted");
  // Its flushes add no statements.
  const Program imported = parse(import_vyre(file_bytes(counting(50'100))));
  EXPECT_EQ(opened_device("reference").load(imported).run().get<f32>("o"), std::vector<f32>{50'097});
  // Each of these becomes five, which count only in a `.lk` file.
  const VyreProgram vyre(
      file_bytes(encode_vyre("1 | o:wo:I32:1 | (Let x 7i) (Assign x (Div x x)) *20001 (Store o 0 x)")));
  EXPECT_EQ(opened_device("reference").load(vyre.program()).run().get<i32>("o"), std::vector<i32>{1});
}

TEST(VyreProgram, HandsKindsDownALongChain) {
  std::string lets = "(Let x0 (Mod -1i 2i))";
  std::string assignments;
  for (u32 i = 1; i <= 40; ++i) {
    lets += fmt::format("(Let x{} 0)", i);
    assignments += fmt::format("(Assign x{} x{})", i, i - 1);
  }
  const VyreProgram vyre(
      file_bytes(encode_vyre("1 | o:wo:F32:1 |" + lets + assignments + "(Store o 0 (F32 x40))")));
  EXPECT_EQ(opened_device("reference").load(vyre.program()).run().get<f32>("o"), std::vector<f32>{-1});
}

}  // namespace
}  // namespace lockstep::testing
