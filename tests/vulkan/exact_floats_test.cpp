// The float routines give the interpreter's bits on a model of each flawed float unit. No one driver has all
// the flaws, and that of CI has only one.
#include "lower/exact_floats.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lockstep/device.h>

#include <random>

#include "ir/evaluate.h"
#include "ir/rewriter.h"

namespace lockstep::lower {
namespace {

constexpr u32 case_count = 20'000;

u64 sign_bit(Type type) { return u64{1} << (bit_width(type) - 1); }
u32 fraction_bits(Type type) { return type == Type::F32 ? 23 : 52; }

/// Runs a routine once for each element, with float ops that have the unit's flaws.
class FlawedMachine : Rewriter {
 public:
  FlawedMachine(const ProgramData& routine, const FloatUnit& unit) : Rewriter(routine), unit_(unit) {}

  Program build() {
    for (SymbolId id = 0; id < in.parameter_count(); ++id)
      out.symbols[id] = {.name = in.symbols[id].name, .kind = SymbolKind::InOut, .type = Type::U64};
    const RowId index = out.append(Op::GlobalId);
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = translated(id);
      if (row.op == Op::Scalar) {
        const RowId bits = out.append(Op::Load, {index}, row.symbol());
        new_row[id] = from_bits(out.append(Op::Convert, {bits}, 0, unsigned_type(row.type)), row.type);
      } else if (row.op == Op::Store) {
        out.append(Op::Store, {index, out.append(Op::Convert, {bits_of(row.operands[1])}, 0, Type::U64)},
                   row.symbol());
      } else if (info(row.op).group == OpGroup::Arithmetic &&
                 is_float_instruction(row.op, out.operand_type(row), row.type)) {
        new_row[id] = flawed(row);
      } else {
        copy(id);
      }
    }
    return Program(std::move(out));
  }

 private:
  const FloatFlaws& flaws(Type type) const { return type == Type::F32 ? unit_.f32 : unit_.f64; }
  RowId bits_of(RowId x) { return out.append(Op::Bitcast, {x}, 0, unsigned_type(out.rows.types[x])); }
  RowId from_bits(RowId bits, Type type) { return out.append(Op::Bitcast, {bits}, 0, type); }

  static Exact exactness(Op op, const FloatFlaws& own) {
    if (op == Op::Div) return own.division;
    if (op == Op::Sqrt) return own.roots;
    return op == Op::Fma ? own.fma : Exact::Always;
  }

  RowId flushed(RowId x, bool op_flushes) {
    const Type type = out.rows.types[x];
    if (!is_float(type) || !(op_flushes || flaws(type).flushes_subnormals)) return x;
    const RowId is_tiny = out.append(
        Op::Lt, {out.append(Op::Abs, {x}), out.append_constant(type, u64{1} << fraction_bits(type))});
    return out.append(Op::Select, {is_tiny, out.append(Op::Mul, {x, out.append_constant(type, 0)}), x});
  }

  // Off by up to three units in the last place.
  RowId misrounded(RowId x) {
    const Type bits_type = unsigned_type(out.rows.types[x]);
    const RowId bits = bits_of(x);
    const RowId noise = out.append(Op::And, {out.append(Op::Shr, {bits, out.append_constant(Type::U32, 2)}),
                                             out.append_constant(bits_type, 3)});
    return from_bits(out.append(Op::Xor, {bits, noise}), out.rows.types[x]);
  }

  RowId flawed(Row row) {
    const Exact exact = exactness(row.op, flaws(out.operand_type(row)));
    const bool op_flushes = exact != Exact::Always;
    for (std::size_t i = 0; i < row.operand_count(); ++i)
      row.operands[i] = flushed(row.operands[i], op_flushes);
    if (row.op == Op::Fma && exact == Exact::Never)
      row = {Op::Add,
             row.type,
             {out.append(Op::Mul, {row.operands[0], row.operands[1]}), row.operands[2], no_row}};
    const RowId value = out.rows.append(row, {}, mark::named);
    return flushed(exact == Exact::Never && row.op != Op::Add ? misrounded(value) : value, op_flushes);
  }

  FloatUnit unit_;
};

/// Fractions with long runs of equal bits, which make ties; exponents at both ends and in the middle.
u64 draw(std::mt19937_64& random, Type type) {
  if (is_integer(type)) {
    const u64 digits = random() >> random() % 64;
    return ((digits << random() % 64) + random() % 3 - 1) & all_ones(type);
  }
  const u32 width = fraction_bits(type);
  const u64 top = (sign_bit(type) >> width) - 1;
  const std::array<u64, 9> fields = {0,
                                     top / 2 - 2 + random() % 68,
                                     random() % 3,
                                     random() % (2 * width),
                                     top - random() % 3,
                                     top / 2 - 2 + random() % 4,
                                     top / 2 - 160 + random() % 256,
                                     top / 4 - width + random() % (2 * width),
                                     random()};
  const std::array<u64, 6> fractions = {0,
                                        ~u64{0} << random() % width,
                                        ~u64{0} >> random() % 64,
                                        random() << random() % width,
                                        random() >> random() % 64,
                                        random()};
  return (random() & sign_bit(type)) | (fields[random() % fields.size()] & top) << width |
         (fractions[random() % fractions.size()] & ((u64{1} << width) - 1));
}

void expect_exact(const Device& device, Op op, Type type, Type result, const FloatUnit& unit) {
  const Routine routine = exact_float_routine(op, type, result, unit).value();
  std::mt19937_64 random(static_cast<u64>(op));
  std::array<std::vector<u64>, 3> x;
  for (u32 i = 0; i < case_count; ++i) {
    for (std::vector<u64>& operands : x) operands.push_back(draw(random, type));
    if (i % 8 == 1) x[1][i] = x[0][i] ^ (random() & sign_bit(type)) ^ random() % 2;
    if (i % 4 == 0) x[2][i] = evaluate(Op::Mul, type, type, x[0][i], x[1][i]) ^ sign_bit(type) ^ random() % 4;
  }
  std::vector<Argument> arguments(x.begin(), x.begin() + std::ssize(routine.operands));
  arguments.emplace_back(x[0]);
  const Program model = FlawedMachine(routine_kernel(routine).data(), unit).build();
  const std::vector<u64> actual = device.load(model).run(arguments).get<u64>("result");
  for (u32 i = 0; i < case_count; ++i) {
    if (actual[i] == evaluate(op, type, result, x[0][i], x[1][i], x[2][i])) continue;
    FAIL() << fmt::format("{}({:#x}, {:#x}, {:#x}) is not {:#x}", routine.function, x[0][i], x[1][i], x[2][i],
                          actual[i]);
  }
}

TEST(ExactFloats, HoldOnUnitsThatFlush) {
  const Device device = open_device("reference");
  constexpr FloatFlaws flushing{true, Exact::WithoutSubnormals, Exact::WithoutSubnormals,
                                Exact::WithoutSubnormals};
  constexpr FloatUnit unit{flushing, flushing};
  for (const Type type : {Type::F32, Type::F64}) {
    for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Sqrt, Op::Fma, Op::Min, Op::Max, Op::Floor,
                        Op::Ceil, Op::Trunc, Op::Round, Op::RoundEven}) {
      expect_exact(device, op, type, type, unit);
    }
    for (const Op op : {Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge})
      expect_exact(device, op, type, Type::Bool, unit);
    for (const Type result :
         {Type::U32, Type::I32, Type::U64, Type::I64, type == Type::F32 ? Type::F64 : Type::F32})
      expect_exact(device, Op::Convert, type, result, unit);
    for (const Type source : {Type::U32, Type::I32, Type::U64, Type::I64})
      expect_exact(device, Op::Convert, source, type, unit);
  }
}

TEST(ExactFloats, HoldOnUnitsWithoutFlaws) {
  const Device device = open_device("reference");
  for (const Type type : {Type::F32, Type::F64}) {
    for (const Op op : {Op::Div, Op::Sqrt}) expect_exact(device, op, type, type, {no_flaws, no_flaws});
  }
}

TEST(ExactFloats, HoldOnUnitsThatMisround) {
  const Device device = open_device("reference");
  for (const Type type : {Type::F32, Type::F64}) {
    for (const FloatFlaws flaws : {FloatFlaws{}, FloatFlaws{.fma = Exact::WithoutSubnormals}}) {
      for (const Op op : {Op::Div, Op::Sqrt, Op::Fma}) expect_exact(device, op, type, type, {flaws, flaws});
    }
  }
  for (const Exact fma : {Exact::Never, Exact::WithoutSubnormals})
    expect_exact(device, Op::Fma, Type::F32, Type::F32,
                 {{.flushes_subnormals = false, .fma = fma}, no_flaws, true});
}

}  // namespace
}  // namespace lockstep::lower
