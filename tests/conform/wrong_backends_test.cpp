// Back ends that are wrong on purpose. Each must be caught by the part of the quick level that its row names,
// and what is saved must fail on that back end and pass on a sound one.
#include <gmock/gmock.h>

#include <algorithm>

#include "faulty.h"

namespace lockstep::conform::testing {
namespace {

using backend::Binding;
using enum Type;
using Replacement = std::optional<RowId>;

struct Wrong {
  std::string name;
  std::function<Fault()> fault;
  std::string ops;           ///< Empty for the random programs.
  std::string message = {};  ///< A part of the failure's.
};

void PrintTo(const Wrong& wrong, std::ostream* stream) { *stream << wrong.name; }

Fault on_rows(Op op, const std::function<Replacement(ProgramData&, Row&)>& change) {
  return {.row = [=](Inliner& out, Row& row) { return row.op == op ? change(out.data, row) : std::nullopt; }};
}

Fault dropping(Op op) {
  return on_rows(op, [](ProgramData&, Row&) { return no_row; });
}

/// Replaces `outer(inner(a, b), c)`.
Fault merging(Op outer, Op inner,
              const std::function<Replacement(ProgramData&, RowId, RowId, RowId)>& merge) {
  return on_rows(outer, [=](ProgramData& p, Row& row) {
    const Row first = p.rows[row.operands[0]];
    return first.op == inner && is_float(row.type)
               ? merge(p, first.operands[0], first.operands[1], row.operands[1])
               : std::nullopt;
  });
}

/// Loads and stores reach one element past every buffer, but `len` is right.
Fault unchecked_ends() {
  Fault fault = on_rows(Op::Len, [](ProgramData& p, Row& row) {
    return p.append(Op::SubSat, {p.rows.append(row), p.append_constant(U32, 1)});
  });
  fault.launch = [](std::span<Binding> bindings, Extent&) {
    for (Binding& binding : bindings) binding.value += binding.range.bytes > 0 ? 1 : 0;
  };
  return fault;
}

Fault skipping_zero_fill() {
  return {.program = [](ProgramData& p) {
    for (Symbol& symbol : p.symbols) {
      if (symbol.is_zeroed()) symbol = {symbol.name, SymbolKind::InOut, symbol.type};
    }
  }};
}

Fault writing_to_input() {
  return {.program = [](ProgramData& p) {
    p.symbols[0].kind = SymbolKind::InOut;
    p.append(Op::GridBarrier);
    p.append(Op::Store, {p.append_constant(U32, 0), p.append_constant(U32, 77)}, 0);
  }};
}

Fault cutting_long_loops() {
  return on_rows(Op::For, [](ProgramData& p, Row& row) {
    row.operands[1] = p.append(Op::Min, {row.operands[1], p.append_constant(row.type, 65'535)});
    return std::nullopt;
  });
}

Fault clamping_indices() {
  return on_rows(Op::Load, [](ProgramData& p, Row& row) {
    const RowId last =
        p.append(Op::SubSat, {p.append(Op::Len, {}, row.immediate), p.append_constant(U32, 1)});
    row.operands[0] = p.append(Op::Min, {row.operands[0], last});
    return std::nullopt;
  });
}

/// A signed quotient becomes a shift if the divisor is a constant power of two.
Fault shifting_to_divide() {
  return on_rows(Op::Div, [](ProgramData& p, Row& row) -> Replacement {
    const u64 divisor = p.constant(row.operands[1]).value_or(0);
    if (!is_signed(row.type) || !std::has_single_bit(divisor)) return std::nullopt;
    return p.append(Op::Shr, {row.operands[0], p.append_constant(U32, std::countr_zero(divisor))});
  });
}

/// An `i32` that was widened loses its sign when it is compared with a constant.
Fault losing_widened_signs() {
  return on_rows(Op::Lt, [](ProgramData& p, Row& row) {
    const Row first = p.rows[row.operands[0]];
    if (first.op == Op::Convert && first.type == I64 && p.operand_type(first) == I32 &&
        p.constant(row.operands[1]))
      row.operands[0] = p.append(Op::Convert, {p.append(Op::Convert, {first.operands[0]}, 0, U32)}, 0, I64);
    return std::nullopt;
  });
}

/// `select(a < b, a, b)` becomes `min(a, b)`, which differs for NaNs and zeros.
Fault selecting_by_min() {
  return on_rows(Op::Select, [](ProgramData& p, Row& row) -> Replacement {
    const Row test = p.rows[row.operands[0]];
    if (test.op != Op::Lt || test.operands[0] != row.operands[1] || test.operands[1] != row.operands[2])
      return std::nullopt;
    return p.append(Op::Min, {row.operands[1], row.operands[2]});
  });
}

/// Takes a load at `gid.x / 32` and the like to be the same in all lanes, whatever the divisor.
Fault assuming_uniform_quotients() {
  return on_rows(Op::Load, [](ProgramData& p, Row& row) {
    const Op index = p.rows.ops[row.operands[0]];
    if (index == Op::Div || index == Op::Shr) row.operands[0] = p.append(Op::SubgroupMin, {row.operands[0]});
    return std::nullopt;
  });
}

/// Stores inside three or more branches and loops write zeros.
Fault losing_deep_stores() {
  return on_rows(Op::Store, [](ProgramData& p, Row& row) {
    if (p.rows.depths.back() >= 3) row.operands[1] = p.append_constant(p.rows.types[row.operands[1]], 0);
    return std::nullopt;
  });
}

#define WRONG(name, fault, ...)                     \
  Wrong {                                           \
    #name, [] { return Fault(fault); }, __VA_ARGS__ \
  }

std::vector<Wrong> wrong_arithmetic() {
  return {
      WRONG(FloorsRemainders, miscomputing(Op::Rem, I32, "(a % b + b) % b"), "rem.i32"),
      WRONG(DividesByZeroToZero, miscomputing(Op::Div, U64, "select(b == 0, 0, a / b)"), "div.u64"),
      WRONG(SaturatesShiftCounts, miscomputing(Op::Shr, U32, "select(b < 32, a >> b, 0)"), "shr.u32"),
      WRONG(ShiftsInTheSign, miscomputing(Op::Shr, U32, "u32(i32(a) >> b)"), "shr.u32"),
      WRONG(CountsZerosOfZeroShort, miscomputing(Op::Clz, U64, "clz(a | 1)"), "clz.u64"),
      WRONG(MultipliesHighUnsigned, miscomputing(Op::MulHi, I32, "i32(mul_hi(u32(a), u32(b)))"),
            "mul_hi.i32"),
      WRONG(PassesNanThroughMin, miscomputing(Op::Min, F32, "select(is_nan(b), b, min(a, b))"), "min.f32"),
      WRONG(IgnoresTheSignOfZero, miscomputing(Op::Min, F64, "select(a == b, a, min(a, b))"), "min.f64"),
      WRONG(WrapsNegativeFloats, miscomputing(Op::Convert, F32, "select(a < 0.0, u32(i32(a)), u32(a))", U32),
            "convert.f32.u32"),
      WRONG(ConvertsUnsignedAsSigned, miscomputing(Op::Convert, U32, "f32(i32(a))", F32), "convert.u32.f32"),
      WRONG(RoundsTwice, miscomputing(Op::Convert, U64, "f32(f64(a))", F32), "convert.u64.f32"),
      WRONG(FlushesSubnormals,
            miscomputing(Op::Mul, F32, "select(abs(a * b) < 0x1p-126, a * b * 0.0, a * b)"), "mul.f32"),
      WRONG(SplitsFma, miscomputing(Op::Fma, F32, "a * b + c"), "fma.f32"),
      WRONG(DividesByReciprocal, miscomputing(Op::Div, F32, "a * (1.0 / b)"), "div.f32"),
      WRONG(TakesRootsByReciprocal, miscomputing(Op::Sqrt, F64, "1.0 / (1.0 / sqrt(a))"), "sqrt.f64"),
      WRONG(RoundsTiesToEven, confusing(Op::Round, Op::RoundEven), "round.*"),
      WRONG(FusesProducts,
            merging(Op::Add, Op::Mul,
                    [](ProgramData& p, RowId a, RowId b, RowId c) { return p.append(Op::Fma, {a, b, c}); }),
            "unfused.*"),
      WRONG(Reassociates,
            merging(Op::Sub, Op::Add,
                    [](ProgramData&, RowId a, RowId b, RowId c) {
                      return b == c ? Replacement(a) : std::nullopt;
                    }),
            "unreassociated.*"),
      WRONG(CopiesUnderNot, miscomputing(Op::BitNot, U32, "a"), "chain.not_not", "step 1 of `chain.not_not`"),
      WRONG(DividesConstantsByShifting, shifting_to_divide(), "div.i32,div.i64"),
  };
}

std::vector<Wrong> wrong_execution() {
  return {
      WRONG(WritesNothing, dropping(Op::Store), "self_xor.u32"),
      WRONG(SkipsTheZeroFill, skipping_zero_fill(), "store.u32"),
      WRONG(StoresPastTheEnd, unchecked_ends(), "store.u8", "stray write"),
      WRONG(LoadsPastTheEnd, unchecked_ends(), "load.table,load.u32"),
      WRONG(ClampsIndices, clamping_indices(), "load.u16"),
      WRONG(WritesToAnInput, writing_to_input(), "load.u32", "is read-only"),
      WRONG(ReturnsOneByteMore, Fault{.read = [](auto& receipt, u64 bytes) { receipt.add_read(bytes + 1); }},
            "add.u32", "D004"),
      WRONG(ReturnsAnExtraBuffer,
            Fault{.read =
                      [](auto& receipt, u64 bytes) {
                        receipt.add_read(bytes);
                        receipt.add_read(4);
                      }},
            "add.u32", "D004"),
      WRONG(WorksAtWorkgroupSizeOneOnly, confusing(Op::GlobalId, Op::GroupId), "add.u32"),
      WRONG(RunsTheFirstWorkgroupOnly, Fault{.launch = [](auto, Extent& groups) { groups = {}; }}, "add.u32"),
      WRONG(AssumesAlignedBuffers,
            Fault{.launch =
                      [](auto bindings, Extent&) {
                        for (Binding& b : bindings) b.range.offset &= ~u64{15};
                      }},
            "xor.u32"),
      WRONG(StopsLongLoops, cutting_long_loops(), "loop.long"),
      WRONG(TakesContinueForBreak, confusing(Op::Continue, Op::Break), "continue"),
      WRONG(IgnoresReturn, dropping(Op::Return), "return"),
      WRONG(SwallowsTraps, confusing(Op::Trap, Op::Return), "trap", "not the trap"),
      WRONG(DropsBarriers, dropping(Op::Barrier), "barrier"),
      WRONG(NarrowsGridBarriers, confusing(Op::GridBarrier, Op::Barrier), "grid_barrier"),
      WRONG(ExchangesInsteadOfAdding, confusing(Op::AtomicAdd, Op::AtomicExchange), "atomic_add.u64"),
      WRONG(TakesLocalIdsForLanes, confusing(Op::Lane, Op::LocalId), "lane"),
      WRONG(ScansInclusively, miscomputing(Op::SubgroupPrefixAdd, U32, "subgroup_prefix_add(a) + a"),
            "subgroup_prefix_add.u32"),
      WRONG(WrapsShuffles, miscomputing(Op::Shuffle, U32, "shuffle(a, b & 31)"), "shuffle.u32"),
      WRONG(SumsLanesInAnotherOrder, miscomputing(Op::SubgroupAdd, F32, "f32(subgroup_add(f64(a)))"),
            "subgroup_add.f32"),
      WRONG(ForgetsTheSecondAxis,
            on_rows(Op::LocalId,
                    [](ProgramData& p, Row& row) {
                      return row.immediate == 1 ? Replacement(p.append_constant(U32, 0)) : std::nullopt;
                    }),
            ""),
      WRONG(AssumesUniformQuotients, assuming_uniform_quotients(), ""),
      WRONG(LosesWidenedSigns, losing_widened_signs(), ""),
      WRONG(SelectsByMin, selecting_by_min(), ""),
      WRONG(LosesDeepStores, losing_deep_stores(), ""),
  };
}

class WrongBackend : public ::testing::TestWithParam<Wrong> {};

TEST_P(WrongBackend, IsCaught) {
  const Wrong& wrong = GetParam();
  const Device device = faulty_device(wrong.fault());
  const TemporaryFolder folder;
  Options options{
      .ops = wrong.ops, .threads = 1, .max_failures = 1, .max_shrunk = 0, .regression_folder = folder.path()};
  if (wrong.ops.empty()) options.programs = 250;

  const Report report = standard_suite().run(device, options);
  ASSERT_FALSE(report.failures.empty()) << report.to_text();
  EXPECT_FALSE(report.passed());
  const Failure& failure = report.failures[0];
  EXPECT_THAT(failure.message,
              ::testing::AllOf(::testing::HasSubstr("faulty"), ::testing::HasSubstr(wrong.message)));
  EXPECT_EQ(standard_suite().replay(device, failure.path).failures.size(), 1) << report.to_text();
  EXPECT_TRUE(standard_suite().replay(faulty_device({}), failure.path).passed());
}

const auto name_of_row = [](const auto& row) { return row.param.name; };
INSTANTIATE_TEST_SUITE_P(Arithmetic, WrongBackend, ::testing::ValuesIn(wrong_arithmetic()), name_of_row);
INSTANTIATE_TEST_SUITE_P(Execution, WrongBackend, ::testing::ValuesIn(wrong_execution()), name_of_row);

}  // namespace
}  // namespace lockstep::conform::testing
