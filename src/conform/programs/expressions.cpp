// Each result is stored as it is, sometimes into a narrow element. A checksum would use all its bits, and
// some faults show only where a compiler sees that few are used.
#include "conform/programs/expressions.h"

#include <map>
#include <utility>

#include "conform/programs/idioms.h"

namespace lockstep::conform {
namespace {

constexpr u32 invocations = 192;
constexpr u32 columns = 3;  // Of each input, so that the operands of one op differ.
constexpr u32 row_budget = 340;
constexpr u32 idioms_in_turn = 3;  // Of integers, and as many of floats.

bool is_comparison(const OpInfo& op) { return op.result == 'b' && op.operands == "TT"; }

class ExpressionWriter {
 public:
  explicit ExpressionWriter(Draft& draft) : d_(draft), random_(draft.random) {}

  void write(u32 number) {
    d_.data.workgroup = {random_.one_of({8U, 32U, 64U, 96U})};
    d_.data.threads.axes = {size_from(Op::Const, invocations)};
    for (const Type type :
         {Type::I32, Type::U32, random_.pick(element_types), random_.one_of({Type::U8, Type::I8}),
          random_.one_of({Type::U16, Type::I16}), random_.one_of({Type::F32, Type::F32, Type::F64})}) {
      inputs_.push_back(d_.add_input(SymbolKind::In, input_values(type, columns * invocations)));
    }
    const Type scalar_type = random_.one_of({Type::I32, Type::U32, Type::I64, Type::F32});
    scalar_ = d_.add_input(SymbolKind::Scalar, input_values(scalar_type, 1));
    for (const Type type : element_types) outputs_[type].symbol = d_.add_symbol("r", SymbolKind::Out, type);

    // A compiler sees a whole expression only in straight code, and a GPU back end takes a loop differently.
    const bool is_in_loop = random_.percent(25);
    if (is_in_loop) d_.emit(Op::For, {d_.number(0), d_.apply(Op::Min, d_.length(inputs_[0]), 1)});
    for (u32 i = 0; i < idioms_in_turn; ++i) {
      write_plain_idiom(random_.pick(integer_types), number * idioms_in_turn + i);
      write_plain_idiom(random_.one_of({Type::F32, Type::F32, Type::F64}), number * idioms_in_turn + i);
    }
    while (d_.data.rows.size() < row_budget) random_.percent(35) ? write_fan() : write_chain();
    if (is_in_loop) d_.emit(Op::End);
    for (const auto& [type, output] : outputs_)
      d_.data.symbols[output.symbol].size = size_from(Op::Const, u64{output.results} * invocations);
  }

 private:
  struct Output {
    SymbolId symbol = 0;
    u32 results = 0;
  };

  Values input_values(Type type, u32 length) {
    Values values = random_values(type, length, 70, random_);
    for (u32 i = 0; i < length; ++i) {
      if (random_.percent(45)) values.set_bits(i, landmark(type, random_));
    }
    return values;
  }

  Term own_index(u32 column) { return d_.apply(Op::Add, d_.id(Op::GlobalId), u64{column} * invocations); }

  Term load(SymbolId input) { return d_.load(input, own_index(loads_++ % columns)); }

  /// The value that an expression starts from.
  Term source() {
    input_ = random_.pick(inputs_);
    earlier_.clear();
    const u32 choice = random_.below(100);
    if (choice < 6) return d_.emit(Op::Scalar, {}, scalar_);
    return choice < 12 ? d_.index_like(Level::Varying) : load(input_);
  }

  /// Another operand: a constant, a value from earlier in the expression, or one from the same input.
  Term partner(Type type, u32 constant_percent) {
    if (type != Type::Bool && random_.percent(constant_percent))
      return d_.constant(type, landmark(type, random_));
    if (!earlier_.empty() && random_.percent(35)) return d_.convert(random_.pick(earlier_), type);
    return d_.convert(load(random_.percent(75) ? input_ : random_.pick(inputs_)), type);
  }

  Term converted(Term value) {
    const bool can_widen = value.type != Type::Bool && size_of(value.type) == 4;
    if (!can_widen || random_.percent(45)) return d_.convert(value, random_.pick(value_types));
    return d_.convert(value,
                      is_float(value.type) ? Type::F64 : random_.one_of({Type::I64, Type::I64, Type::U64}));
  }

  /// Applies an op that takes `value` as one of its operands.
  Term operated(Term value, u32 constant_percent) {
    if (value.type == Type::Bool && random_.percent(60)) {
      const Type type = random_.pick(value_types);
      return d_.emit(Op::Select, {value, partner(type, constant_percent), partner(type, constant_percent)});
    }
    std::vector<Op> ops;
    for (const OpInfo& op : op_table()) {
      if (op.group == OpGroup::Arithmetic && op.types.contains(value.type) && op.op != Op::Convert)
        ops.insert(ops.end(), is_comparison(op) ? 2 : 1, op.op);
    }
    const Op op = random_.pick(ops);
    const std::string_view letters = info(op).operands;
    if (op == Op::Bitcast) {
      const Type real = size_of(value.type) == 4 ? Type::F32 : Type::F64;
      return d_.emit(op, {value}, 0, is_float(value.type) ? unsigned_type(real) : real);
    }
    const std::size_t place = random_.percent(70) ? letters.find('T') : letters.rfind('T');
    std::array<Term, 3> terms;
    for (std::size_t i = 0; i < letters.size(); ++i)
      terms[i] = i == place ? value : partner(type_of_letter(letters[i], value.type), constant_percent);
    if (letters.size() == 1) return d_.emit(op, {terms[0]});
    return letters.size() == 2 ? d_.emit(op, {terms[0], terms[1]})
                               : d_.emit(op, {terms[0], terms[1], terms[2]});
  }

  void write_plain_idiom(Type type, u32 turn) {
    Term value = source();
    // An integer that is converted is never NaN, tiny or -0.
    if (is_float(type)) value = load(input_ = inputs_.back());
    const std::vector<std::string> names = idiom_names(type);
    const u32 constant_percent = turn / names.size() % 2 == 0 ? 0 : 75;
    store(write_idiom(
        d_, names[turn % names.size()],
        {d_.convert(value, type), partner(type, constant_percent), partner(type, constant_percent)}));
  }

  /// Several ops with constants, each on one converted or narrow value.
  void write_fan() {
    const Term start = source();
    const bool is_narrow = !is_value(d_.symbol(input_).type);
    const Term value = random_.percent(is_narrow ? 35 : 85) ? converted(start) : start;
    for (u32 count = random_.between(3, 6); count > 0; --count) store(operated(value, 90));
  }

  /// A few steps, each on the result of the last.
  void write_chain() {
    Term value = source();
    for (u32 steps = random_.between(1, 4); steps > 0; --steps) {
      const u32 choice = random_.below(100);
      Term next;
      if (choice < 25) {
        next = converted(value);
      } else if (choice < 60 || value.type == Type::Bool) {
        next = operated(value, 60);
      } else {
        next = write_random_idiom(d_, {value, partner(value.type, 45), partner(value.type, 55)});
      }
      earlier_.push_back(std::exchange(value, next));
    }
    store(value);
  }

  void store(Term value) {
    if (value.type == Type::Bool) value = d_.convert(value, Type::U32);
    Type element = value.type;
    if (random_.percent(20)) {
      element = random_.one_of({Type::U8, Type::I8, Type::U16, Type::I16, Type::F16, Type::BF16});
      value = d_.convert(value, value_type(element));
    }
    Output& output = outputs_[element];
    d_.emit(Op::Store, {own_index(output.results++), value}, output.symbol);
  }

  Draft& d_;
  Random& random_;
  std::vector<SymbolId> inputs_;
  SymbolId scalar_ = 0;
  u32 loads_ = 0;
  std::map<Type, Output> outputs_;
  SymbolId input_ = 0;         ///< That of the expression which is being written.
  std::vector<Term> earlier_;  ///< Its values so far.
};

}  // namespace

void write_expressions(Draft& draft, u32 number) { ExpressionWriter(draft).write(number); }

}  // namespace lockstep::conform
