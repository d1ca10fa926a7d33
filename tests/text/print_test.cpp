// Printing gives readable text that parses as the same program.
#include <filesystem>
#include <random>

#include "conform/programs/generate.h"
#include "ir/program_data.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

constexpr std::array value_types = {Type::Bool, Type::U32, Type::I32, Type::U64,
                                    Type::I64,  Type::F32, Type::F64};

TEST(Print, PlainCodeComesBackAsItWasWritten) {
  const std::string source = R"(const STEPS: i8[3] = [1, -2, 3];

kernel walk(n: u32, a: in f32[], out: out f32[(len(a) + 1) / 2]) workgroup(8, 4) threads(n, 2) {
  shared tile: f32[32];
  var sum = 0.0;
  var big = u64(1);
  for i1 in 0..n {
    if i1 & 1 == 0 && gid.x < len(a) {
      sum += a[i1] * f32(STEPS[i1 % 3]);
    } else if sum > 1e+20 {
      break;
    } else {
      trap("a \"bad\" step");
    }
  }
  while big < 0x100000000 {
    big <<= 1;
  }
  tile[lid.x] = -(sum - (1.5 - sum));
  barrier();
  let v1 = tile[31 - lid.x];
  out[gid.x] = v1 * v1;
}
)";
  EXPECT_EQ(print(parse(source)), source);
}

TEST(Print, TheExamples) {
  u32 count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    if (entry.path().extension() != ".lk") continue;
    expect_round_trip(parse_file(entry.path()));
    ++count;
  }
  EXPECT_GE(count, 6);
}

TEST(Print, AwkwardNamesAndTexts) {
  const std::vector<std::string> names = {
      "",    "if",  "in", "gid",     "lane",     "inf",  "nan",   "resident",
      "len", "u32", "v1", "x_1",     "x",        "a b",  "`",     "\\",
      "\"",  "1",   "\n", "\x1B[2J", "\xC2\x9B", "\xFF", "größe", std::string(1, '\0')};
  for (const bool as_parameters : {true, false}) {
    ProgramData data{.name = "my `kernel`\r"};
    data.threads.resident = true;
    for (const std::string& name : names) {
      if (as_parameters) data.append(Op::Scalar, {}, data.add_symbol({name, SymbolKind::Scalar, Type::U32}));
      data.append(Op::Len, {}, data.add_symbol({name, SymbolKind::Table, Type::U8}));
      data.append(Op::Declare, {data.append(Op::Lane)},
                  data.add_symbol({name, SymbolKind::Variable, Type::U32}));
      data.traps.push_back({name});
      data.append(Op::Trap, {}, data.traps.size() - 1);
    }
    data.append(Op::GlobalId, {}, 1);
    data.append(Op::Clamp,
                {data.append_constant(Type::F32, 0x7FC00000), data.append_constant(Type::F32, 0xFF800000),
                 data.append_constant(Type::F32, 0x7F800000)});
    const Program program(std::move(data));
    expect_round_trip(program);
    EXPECT_EQ(print(program).find_first_of("\r\x1B"), std::string::npos);
  }
}

TEST(Print, NaNsHaveNoPayload) {
  ProgramData data{.name = "k"};
  const SymbolId table = data.add_symbol({.name = "T",
                                          .kind = SymbolKind::Table,
                                          .type = Type::F16,
                                          .length = 1,
                                          .contents = {std::byte{0x01}, std::byte{0xFC}}});
  data.append(Op::Add, {data.append(Op::Load, {data.append(Op::Lane)}, table),
                        data.append_constant(Type::F32, 0xFFC00001)});
  expect_round_trip(Program(std::move(data)));
}

/// Rows of every arithmetic and subgroup op, whose operands are constants or any earlier rows.
class RandomRows {
 public:
  explicit RandomRows(u32 seed) : random_(seed) {}

  Program program() && {
    for (u32 i = 0; i < 200; ++i) {
      const OpInfo& op = op_table()[random_() % op_table().size()];
      const Type type = value_types[random_() % value_types.size()];
      const Type result = value_types[random_() % value_types.size()];
      if (op.group != OpGroup::Arithmetic && op.group != OpGroup::Subgroup) continue;
      if (!op.types.contains(type) || (op.op == Op::Bitcast && size_of(type) != size_of(result))) continue;
      Row row{.op = op.op, .type = type_of_letter(op.result, type, result)};
      for (std::size_t k = 0; k < op.operands.size(); ++k)
        row.operands[k] = operand(type_of_letter(op.operands[k], type));
      data_.rows.append(row);
    }
    return Program(std::move(data_));
  }

 private:
  RowId operand(Type type) {
    for (RowId id = data_.rows.size(); id-- > 0 && random_() % 8 != 0;) {
      if (data_.rows.types[id] == type) return id;
    }
    const u64 bits = random_();
    const std::array choices = {bits,       bits % 4,  ~(bits % 4), u64{1} << (bit_width(type) - 1),
                                bits << 52, bits << 23};
    return data_.append_constant(type, choices[random_() % choices.size()]);
  }

  std::mt19937_64 random_;
  ProgramData data_{.name = "k"};
};

TEST(Print, EveryOpOnConstantsAndOnSharedValues) {
  for (u32 seed = 0; seed < 400 && !HasFailure(); ++seed) expect_round_trip(RandomRows(seed).program());
}

TEST(Print, RandomWholePrograms) {
  for (u32 number = 0; number < 300 && !HasFailure(); ++number) {
    expect_round_trip(conform::random_program(1, number).program);
  }
}

}  // namespace
}  // namespace lockstep::testing
