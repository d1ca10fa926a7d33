// Each index is computed here too, for every invocation and pass. The array that it goes into then ends just
// at, or just after, its greatest value, so that a proof which is out by one reaches a guard zone.
#include "conform/programs/probes.h"

#include <algorithm>

#include "conform/specs/oracle.h"

namespace lockstep::conform {
namespace {

constexpr u32 passes = 3;
constexpr u32 longest_array = 3000;

/// A value of the program, with its bits for each invocation in each pass.
struct Known {
  Term term;
  std::vector<u64> bits;
};

class ProbeWriter {
 public:
  explicit ProbeWriter(Draft& draft) : d_(draft), random_(draft.random) {}

  void write() {
    size_ = random_.one_of({8U, 16U, 20U, 32U, 32U, 33U, 64U, 64U, 96U, 128U, 256U});
    invocations_ = size_ * random_.between(1, 3);
    d_.data.workgroup = {size_};
    d_.data.threads.axes = {size_from(Op::Const, invocations_)};
    bytes_ = random_values(Type::U8, invocations_, 30, random_);
    bytes_symbol_ = d_.add_input(SymbolKind::In, bytes_);
    const SymbolId sums = add_output(invocations_);
    sum_ = d_.add_symbol("sum", SymbolKind::Variable, Type::U32);
    d_.emit(Op::Declare, {d_.number(0)}, sum_);

    for (u32 count = random_.between(5, 9); count > 0; --count) probe();
    d_.emit(Op::Store, {d_.id(Op::GlobalId), d_.emit(Op::Get, {}, sum_)}, sums);
  }

 private:
  SymbolId add_output(u32 length) {
    const SymbolId buffer = d_.add_symbol("r", SymbolKind::Out, Type::U32);
    d_.data.symbols[buffer].size = size_from(Op::Const, length);
    return buffer;
  }

  Known known(Term term, const std::function<u64(u32 invocation, u32 pass)>& bits) const {
    Known value{term, std::vector<u64>(std::size_t{invocations_} * passes)};
    for (u32 i = 0; i < value.bits.size(); ++i) value.bits[i] = bits(i % invocations_, i / invocations_);
    return value;
  }

  Known constant(Type type, u64 bits) {
    return known(d_.constant(type, bits), [&](u32, u32) { return bits & all_ones(type); });
  }

  Known apply(Op op, std::initializer_list<Known> operands) {
    const Known& a = operands.begin()[0];
    const Known& b = operands.begin()[std::min<std::size_t>(1, operands.size() - 1)];
    const Known& c = operands.end()[-1];
    const Type type = op == Op::Select ? b.term.type : a.term.type;
    const oracle::Function function = oracle::function_of(op, type);
    Known result{operands.size() == 1   ? d_.emit(op, {a.term})
                 : operands.size() == 2 ? d_.emit(op, {a.term, b.term})
                                        : d_.emit(op, {a.term, b.term, c.term}),
                 a.bits};
    for (std::size_t i = 0; i < a.bits.size(); ++i)
      result.bits[i] = function(type, a.bits[i], b.bits[i], c.bits[i]);
    return result;
  }

  Known convert(Known value, Type type) {
    for (u64& bits : value.bits) bits = oracle::convert(value.term.type, type, bits);
    return {d_.convert(value.term, type), std::move(value.bits)};
  }

  Known source() {
    if (counter_ && random_.percent(30)) return *counter_;
    switch (random_.below(10)) {
      case 0:
      case 1: return known(d_.id(Op::GlobalId), [](u32 i, u32) { return i; });
      case 2: return known(d_.id(Op::Lane), [&](u32 i, u32) { return i % size_ % subgroup_size; });
      case 3: return known(d_.id(Op::GroupId), [&](u32 i, u32) { return i / size_; });
      case 4:
        return known(d_.emit(Op::Load, {d_.id(Op::GlobalId)}, bytes_symbol_),
                     [&](u32 i, u32) { return bytes_.bits(i); });
      default: return known(d_.id(Op::LocalId), [&](u32 i, u32) { return i % size_; });
    }
  }

  /// One of the value's own numbers, most often its least or its greatest, or a neighbour of that.
  Known near(const Known& value) {
    const auto [least, greatest] = std::ranges::minmax(value.bits);
    const u64 bits =
        random_.one_of({least, greatest, greatest, random_.pick(value.bits), random_.pick(value.bits)});
    return constant(value.term.type, bits + random_.below(3) - 1);
  }

  /// One of the value's own numbers, rounded down to where a vector would start.
  Known at_vector_edge(const Known& value) {
    const u64 bits = random_.pick(value.bits);
    return constant(value.term.type, bits - bits % random_.one_of({8U, 16U, 32U, 32U}));
  }

  Known round_number(Type type) {
    const u64 power = u64{1} << random_.below(8);
    return constant(type, random_.one_of({power, power, power - 1, power * 3, power + 1, 0 - power}));
  }

  Known comparison(const Known& value) {
    const Op op = random_.one_of({Op::Lt, Op::Lt, Op::Le, Op::Le, Op::Gt, Op::Gt, Op::Ge, Op::Ge, Op::Ne});
    const Known other = random_.percent(20)   ? convert(source(), value.term.type)
                        : random_.percent(40) ? near(value)
                                              : at_vector_edge(value);
    return random_.percent(75) ? apply(op, {value, other}) : apply(op, {other, value});
  }

  Known step(const Known& x) {
    const Type type = x.term.type;
    const Op any = random_.one_of(
        {Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max});
    const Op shift = random_.one_of({Op::Shl, Op::Shr});
    const Op unary = random_.one_of({Op::Neg, Op::BitNot, Op::Clz, Op::Ctz, Op::Popcount});
    switch (random_.below(16)) {
      case 0:
      case 1: return apply(shift, {x, constant(Type::U32, random_.one_of({1U, 2U, 3U, 4U, 5U, 31U, 33U}))});
      case 2: return apply(shift, {x, source()});
      case 3: return apply(unary, {x});
      case 4:
        return apply(Op::Select,
                     {comparison(x), x, random_.percent(50) ? near(x) : apply(any, {x, round_number(type)})});
      case 5: return apply(Op::Clamp, {x, near(x), near(x)});
      case 6: return convert(x, random_.pick(integer_types));
      case 7: return apply(Op::Add, {x, convert(comparison(x), type)});
      case 8: return apply(any, {x, near(x)});
      case 9: return apply(any, {round_number(type), x});
      case 10:
      case 11: return apply(any, {x, convert(source(), type)});
      default: return apply(any, {x, round_number(type)});
    }
  }

  Known steps(Known value, u32 most) {
    for (u32 count = random_.below(most + 1); count > 0; --count) value = step(value);
    return convert(value, Type::U32);
  }

  /// Opens or passes a branch on `value`, and gives the invocations and passes that go on.
  Known guard(const Known& value, u32& open_ranges) {
    Known test = comparison(value);
    if (random_.percent(25)) {
      const Op op = random_.one_of({Op::And, Op::Or});
      test = apply(op, {test, comparison(value)});
    }
    d_.emit(Op::If, {test.term});
    const u32 form = random_.below(3);
    if (form == 0 && counter_) {
      d_.emit(Op::Continue);
      d_.emit(Op::End);
    } else {
      ++open_ranges;
      if (form != 1) return test;
      d_.emit(Op::Else);
    }
    for (u64& bit : test.bits) bit ^= 1;
    return test;
  }

  void probe() {
    u32 open_ranges = 0;
    counter_.reset();
    if (random_.percent(30)) {
      const u32 first = random_.below(4);
      const Term counter = d_.emit(Op::For, {d_.number(first), d_.number(first + passes)});
      counter_ = known(counter, [&](u32, u32 pass) { return first + pass; });
      ++open_ranges;
    }
    const u32 most_steps = random_.percent(50) ? 1 : 3;
    Known index = steps(source(), most_steps);
    const Known is_active = random_.percent(70) ? guard(index, open_ranges) : constant(Type::Bool, 1);
    if (random_.percent(50)) index = steps(index, 1);

    u32 greatest = 0;
    for (std::size_t i = 0; i < index.bits.size(); ++i) {
      if (is_active.bits[i] != 0 && index.bits[i] < longest_array)
        greatest = std::max<u32>(greatest, index.bits[i]);
    }
    access(index.term, std::max(greatest + (random_.percent(75) ? 0 : 1), 1U));
    for (; open_ranges > 0; --open_ranges) d_.emit(Op::End);
  }

  void access(Term index, u32 length) {
    Term seen = index;
    const u32 choice = random_.below(10);
    if (choice < 3) {
      d_.emit(Op::Store, {index, d_.number(7)}, add_output(length));
    } else if (choice < 5) {
      d_.emit(Op::AtomicAdd, {index, d_.number(3)}, add_output(length));
    } else {
      const Type type = random_.one_of({Type::U32, Type::U32, Type::U8, Type::U16, Type::U64});
      const SymbolId array = choice < 7 && length < 300
                                 ? d_.add_table(type, length)
                                 : d_.add_input(SymbolKind::In, random_values(type, length, 0, random_));
      seen = d_.emit(Op::Add, {index, d_.fold(d_.load(array, index))});
    }
    d_.emit(Op::Set, {d_.emit(Op::Add, {d_.apply(Op::Mul, d_.emit(Op::Get, {}, sum_), 31), seen})}, sum_);
  }

  Draft& d_;
  Random& random_;
  u32 size_ = 0;
  u32 invocations_ = 0;
  Values bytes_;
  SymbolId bytes_symbol_ = 0;
  SymbolId sum_ = 0;
  std::optional<Known> counter_;
};

}  // namespace

void write_probes(Draft& draft) { ProbeWriter(draft).write(); }

}  // namespace lockstep::conform
