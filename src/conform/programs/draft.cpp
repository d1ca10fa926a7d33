#include "conform/programs/draft.h"

#include <algorithm>

#include "conform/programs/idioms.h"

namespace lockstep::conform {
namespace {

/// An arithmetic op at one T.
struct Instance {
  Op op;
  Type operand_type;
};

bool gives(const OpInfo& op, Type operand_type, Type result) {
  if (op.op == Op::Convert) return operand_type != result;
  if (op.op == Op::Bitcast) {
    return result != Type::Bool && operand_type != result && size_of(operand_type) == size_of(result);
  }
  return type_of_letter(op.result, operand_type) == result;
}

/// Every way in the op table to compute a `result`, with the everyday ops several times.
const std::vector<Instance>& instances_giving(Type result) {
  static const auto instances = [] {
    std::array<std::vector<Instance>, type_names.size()> by_result;
    for (const OpInfo& op : op_table()) {
      const bool is_everyday = op.op == Op::Add || op.op == Op::Sub || op.op == Op::Mul || op.op == Op::Xor;
      for (const Type operand_type : value_types) {
        if (op.group != OpGroup::Arithmetic || !op.types.contains(operand_type)) continue;
        for (const Type type : value_types) {
          auto& list = by_result[static_cast<std::size_t>(type)];
          if (gives(op, operand_type, type))
            list.insert(list.end(), is_everyday ? 4 : 1, {op.op, operand_type});
        }
      }
    }
    return by_result;
  }();
  return instances[static_cast<std::size_t>(result)];
}

Level level_of_load(const Symbol& array) {
  if (array.kind == SymbolKind::Local) return Level::Varying;
  return array.kind == SymbolKind::Shared ? Level::Group : Level::Grid;
}

template <class T, class Predicate>
std::optional<T> pick_if(const std::vector<T>& all, Random& random, Predicate is_wanted) {
  std::vector<T> wanted;
  std::copy_if(all.begin(), all.end(), std::back_inserter(wanted), is_wanted);
  if (wanted.empty()) return std::nullopt;
  return random.pick(wanted);
}

}  // namespace

Draft::Draft(u64 seed, std::string_view name)
    : random(seed, name),
      wild_percent_(random.one_of({0U, 3U, 30U})),
      plain_index_percent_(random.one_of({0U, 50U, 95U})),
      favoured_types_{Type::U32} {
  data.name = "generated";
  for (u32 count = random.between(1, 3); count > 0; --count)
    favoured_types_.push_back(random.pick(value_types));
}

Term Draft::emit(Op op, std::initializer_list<Term> operands, u64 immediate, Type named_type, Level level) {
  Row row{.op = op, .type = named_type, .immediate = immediate};
  std::size_t count = 0;
  for (const Term& operand : operands) {
    row.operands[count++] = operand.row;
    level = std::max(level, operand.level);
  }
  row.type = type_of_letter(info(op).result, data.operand_type(row), named_type);
  if (info(op).group == OpGroup::Atomic || info(op).group == OpGroup::Subgroup) level = Level::Varying;
  return {data.rows.append(row), row.type, level};
}

Term Draft::constant(Type type, u64 bits) {
  return emit(Op::Const, {}, canonical(type, bits & all_ones(type)), type);
}

Term Draft::apply(Op op, Term left, u64 value) {
  return emit(op, {left, constant(type_of_letter(info(op).operands[1], left.type), value)});
}

Term Draft::convert(Term value, Type type) {
  return value.type == type ? value : emit(Op::Convert, {value}, 0, type);
}

Term Draft::id(Op op, u32 axis) {
  const Level level = op == Op::GroupCount ? Level::Grid : op == Op::GroupId ? Level::Group : Level::Varying;
  return emit(op, {}, axis, Type::Void, level);
}

Term Draft::fold(Term value) {
  if (is_float(value.type)) value = emit(Op::Bitcast, {value}, 0, unsigned_type(value.type));
  if (size_of(value.type) == 8) value = emit(Op::Add, {value, apply(Op::Shr, value, 32)});
  return convert(value, Type::U32);
}

void Draft::trap() {
  // One text for all, since which of several traps a launch reports is open.
  data.traps.push_back({"stop", {}});
  emit(Op::Trap, {}, data.traps.size() - 1);
}

Term Draft::local_number() {
  const Extent size = data.workgroup;
  Term sum = id(Op::LocalId);
  if (size.y > 1) sum = emit(Op::Add, {sum, apply(Op::Mul, id(Op::LocalId, 1), size.x)});
  if (size.z > 1) sum = emit(Op::Add, {sum, apply(Op::Mul, id(Op::LocalId, 2), u64{size.x} * size.y)});
  return sum;
}

Term Draft::global_number() {
  const u32 axes = static_cast<u32>(std::max<std::size_t>(data.threads.axes.size(), 1));
  Term sum = id(Op::GlobalId, axes - 1);
  for (u32 axis = axes - 1; axis-- > 0;) {
    const Term width = apply(Op::Mul, id(Op::GroupCount, axis), data.workgroup[axis]);
    sum = emit(Op::Add, {emit(Op::Mul, {sum, width}), id(Op::GlobalId, axis)});
  }
  return sum;
}

Term Draft::invocation_count() {
  Term groups = id(Op::GroupCount);
  for (u32 axis = 1; axis < data.threads.axes.size(); ++axis) {
    groups = emit(Op::Mul, {groups, id(Op::GroupCount, axis)});
  }
  return apply(Op::Mul, groups, data.workgroup_invocations());
}

SymbolId Draft::add_symbol(std::string_view stem, SymbolKind kind, Type type, u32 length) {
  return data.add_symbol({.name = std::string(stem) + std::to_string(data.symbols.size()),
                          .kind = kind,
                          .type = type,
                          .length = length});
}

SymbolId Draft::add_input(SymbolKind kind, Values input) {
  const SymbolId symbol = add_symbol(kind == SymbolKind::Scalar ? "n" : "a", kind, input.type);
  inputs_.push_back(std::move(input));
  if (kind == SymbolKind::Scalar) scalars.push_back(symbol);
  if (kind == SymbolKind::In) readable.push_back(symbol);
  if (kind != SymbolKind::Scalar) bounds.push_back(symbol);
  return symbol;
}

SymbolId Draft::add_table(Type type, u32 length) {
  const SymbolId table = add_symbol("TABLE", SymbolKind::Table, type, length);
  Values contents = random_values(type, length, wild_percent_, random);
  for (u32 i = 0; i < length; ++i) contents.set_bits(i, canonical(type, contents.bits(i)));
  data.symbols[table].contents = std::move(contents.bytes);
  readable.push_back(table);
  return table;
}

Type Draft::random_type() {
  return random.percent(85) ? random.pick(favoured_types_) : random.pick(value_types);
}

Trial Draft::finish() { return {Program(std::move(data)), std::move(inputs_), random.percent(25)}; }

Term Draft::random_constant(Type type) {
  if (random.percent(25)) return constant(type, landmark(type, random));
  const bool is_edge = random.percent(is_float(type) ? 10 : 30);
  return constant(type, is_edge ? random.pick(edge_values(type)) : ordinary_value(type, random));
}

Term Draft::load(SymbolId array, Term index) {
  const Level level = level_of_load(symbol(array));
  if (size_of(symbol(array).type) == 1 && random.percent(40)) {
    return emit(Op::LoadWide, {index}, array, random.one_of({Type::U32, Type::U64}), level);
  }
  return emit(Op::Load, {index}, array, Type::Void, level);
}

Term Draft::leaf(Type type, Level limit) {
  const bool any_type = random.percent(25);
  const auto fits = [&](Type has, Level level) { return level <= limit && (any_type || has == type); };
  const u32 choice = random.below(100);
  if (choice < 40) {
    const auto value = pick_if(values, random, [&](const Term& t) { return fits(t.type, t.level); });
    if (value) return convert(*value, type);
  }
  if (choice < 60) {
    const auto variable =
        pick_if(variables, random, [&](const Variable& v) { return fits(symbol(v.symbol).type, v.level); });
    if (variable) return convert(emit(Op::Get, {}, variable->symbol, Type::Void, variable->level), type);
  }
  if (type == Type::Bool && choice < 94) return guard(limit);
  if (choice < 86) {
    const auto is_uniform_enough = [&](SymbolId id) { return level_of_load(symbol(id)) <= limit; };
    auto array = pick_if(readable, random, [&](SymbolId id) {
      return fits(value_type(symbol(id).type), level_of_load(symbol(id)));
    });
    if (!array) array = pick_if(readable, random, is_uniform_enough);
    if (array) return convert(load(*array, index_into(*array, limit)), type);
  }
  if (choice < 94 || scalars.empty()) return convert(index_like(limit), type);
  return convert(emit(Op::Scalar, {}, random.pick(scalars)), type);
}

Term Draft::arithmetic(Type type, Level limit, u32 depth) {
  const auto [op, operand_type] = random.pick(instances_giving(type));
  const std::string_view letters = info(op).operands;
  const u32 constant_position = letters.size() > 1 ? random.one_of({0U, 1U, 1U, 1U, 2U, 3U, 3U, 3U}) : 3;
  std::array<Term, 3> terms;
  for (u32 i = 0; i < letters.size(); ++i) {
    const Type wanted = type_of_letter(letters[i], operand_type);
    const bool is_constant = i == constant_position && wanted != Type::Bool;
    terms[i] = is_constant ? random_constant(wanted) : expression(wanted, limit, random.below(depth));
  }
  if (op == Op::Sqrt && random.percent(90)) terms[0] = emit(Op::Abs, {terms[0]});
  if (letters.size() == 1) return emit(op, {terms[0]}, 0, type);
  return letters.size() == 2 ? emit(op, {terms[0], terms[1]}) : emit(op, {terms[0], terms[1], terms[2]});
}

Term Draft::subgroup_op(Type type, u32 depth) {
  std::vector<Op> ops;
  for (const OpInfo& op : op_table()) {
    if (op.group == OpGroup::Subgroup && op.result == 'T' && op.types.contains(type)) ops.push_back(op.op);
  }
  if (type == Type::U32 && random.percent(25)) return emit(Op::Ballot, {condition(Level::Varying)});
  const Op op = random.percent(20) ? Op::Shuffle : random.pick(ops);
  // A uniform operand tempts a compiler to forget which lanes are present.
  const Term value = expression(type, random.percent(20) ? Level::Grid : Level::Varying, depth);
  if (op != Op::Shuffle) return emit(op, {value});

  switch (random.below(4)) {
    case 0: return emit(op, {value, number(random.one_of({0U, 0U, 3U, 31U, 32U}))});
    case 1: return emit(op, {value, apply(Op::And, index_like(Level::Varying), 31)});
    default: {
      const Op step = random.one_of({Op::Xor, Op::Add, Op::Sub});
      const Term lane = id(Op::Lane);
      return emit(op, {value, apply(step, lane, u64{1} << random.below(5))});
    }
  }
}

Term Draft::expression(Type type, Level limit, u32 depth) {
  if (depth == 0) return leaf(type, limit);
  if (uses_subgroups && limit == Level::Varying && random.percent(15)) return subgroup_op(type, depth - 1);
  if (limit != Level::Varying || type == Type::Bool || !random.percent(8))
    return arithmetic(type, limit, depth);
  const auto operand = [&] { return random.percent(40) ? random_constant(type) : leaf(type, limit); };
  return write_random_idiom(*this, {expression(type, limit, depth - 1), operand(), operand()});
}

Term Draft::position(Level limit) {
  const u32 axis = random.percent(75) ? 0 : random.below(random.percent(90) ? data.threads.axes.size() : 3);
  if (random.percent(30)) {
    const auto is_index = [&](const Term& t) {
      const Op op = data.rows.ops[t.row];
      return t.level <= limit && t.type == Type::U32 && (op == Op::For || op == Op::Get);
    };
    if (const auto counter = pick_if(values, random, is_index)) return *counter;
  }
  if (limit == Level::Varying && random.percent(88)) {
    const Op op =
        random.one_of({Op::GlobalId, Op::GlobalId, Op::GlobalId, Op::LocalId, Op::LocalId, Op::Lane});
    return id(op, op == Op::Lane ? 0 : axis);
  }
  if (limit >= Level::Group && random.percent(70)) return id(Op::GroupId, axis);
  if (!bounds.empty() && random.percent(15)) return length(random.pick(bounds));
  return random.percent(40) ? id(Op::GroupCount, axis) : number(random.below(6));
}

Term Draft::index_like(Level limit) {
  Term index = position(limit);
  for (u32 steps = random.one_of({0U, 0U, 1U, 1U, 1U, 2U, 3U}); steps > 0; --steps) {
    switch (random.below(13)) {
      case 0:
        index = apply(Op::Add, index, random.one_of({1U, 2U, 3U, 32U, 0x7FFFFFFDU, 0xFFFFFFFDU}));
        break;
      case 1: index = apply(Op::Sub, index, random.one_of({1U, 1U, 2U, 5U, 17U})); break;
      case 2: index = apply(Op::Mul, index, random.one_of({2U, 3U, 4U, 0x80000001U, 0xFFFFFFFFU})); break;
      case 3: index = apply(Op::Div, index, random.one_of({32U, 32U, 16U, 8U, 64U, 3U})); break;
      case 4: index = apply(Op::Rem, index, random.one_of({16U, 32U, 8U, 4U, 5U, 48U})); break;
      case 5: index = apply(Op::And, index, random.one_of({31U, 15U, 7U, 1U, ~31U, ~3U, 0x15U})); break;
      case 6: index = apply(Op::Shr, index, random.one_of({5U, 4U, 3U, 1U, 33U})); break;
      case 7: index = apply(Op::Shl, index, random.one_of({1U, 2U, 30U, 32U})); break;
      case 8: index = emit(Op::Sub, {number(random.one_of({7U, 31U, 63U, 100U})), index}); break;
      case 9: index = emit(random.percent(50) ? Op::Xor : Op::Or, {index, number(1)}); break;
      case 10: index = emit(Op::Min, {index, number(random.below(70))}); break;
      case 11: {
        // Through a wider or signed type, where the wrap is somewhere else.
        const Term wide = convert(index, random.one_of({Type::I32, Type::U64, Type::I64}));
        const Term moved = apply(Op::Sub, wide, random.below(9));
        index = convert(random.percent(50) ? apply(Op::Div, moved, 2) : moved, Type::U32);
        break;
      }
      default: {
        const Op op = random.one_of({Op::Add, Op::Add, Op::Add, Op::Sub, Op::Mul});
        index = emit(op, {index, position(limit)});
      }
    }
  }
  return index;
}

Term Draft::plain_index(Level limit) {
  Term index = position(limit);
  // Rows of a matrix: a loop over them is what a CPU would rather run outside its loop over invocations.
  if (random.percent(35)) {
    const Term row = position(std::min(limit, Level::Group));
    index = emit(Op::Add, {apply(Op::Mul, row, random.one_of({data.workgroup.x, 64U, 3U})), index});
  }
  return random.percent(60) ? index : apply(Op::Add, index, u64{random.below(9)} - 4);
}

Term Draft::index_into(SymbolId array, Level limit) {
  if (random.percent(plain_index_percent_)) return plain_index(limit);
  if (random.percent(12)) limit = std::min(limit, random.one_of({Level::Grid, Level::Group}));
  const u32 choice = random.below(100);
  if (choice < 8) return emit(Op::Sub, {apply(Op::Sub, length(array), random.below(3)), position(limit)});

  Term index = index_like(limit);
  if (choice < 25) {
    const auto data_value = pick_if(values, random, [&](const Term& t) { return t.level <= limit; });
    if (data_value) index = fold(*data_value);
  }
  if (choice >= (symbol(array).is_array() ? 70 : 40)) return index;
  // One in four of these can just reach the element past the end.
  const u32 excess = random.percent(25) ? 1 : 0;
  if (symbol(array).is_array()) return apply(Op::Rem, index, symbol(array).length + excess);
  return emit(Op::Rem, {index, excess == 0 ? length(array) : apply(Op::Add, length(array), 1)});
}

Term Draft::guard(Level limit) {
  Term index = index_like(limit);
  const u32 choice = random.below(100);
  if (choice < 40) {
    const u32 modulus = random.between(2, 4);
    const Term rest = modulus == 3 ? apply(Op::Rem, index, 3) : apply(Op::And, index, modulus - 1);
    const Op op = random.one_of({Op::Eq, Op::Ne});
    return apply(op, rest, random.below(modulus));
  }
  const u32 typical = limit == Level::Varying ? data.workgroup.x + 2 : 4;
  Term bound = choice < 65 && !bounds.empty() ? length(random.pick(bounds)) : number(random.below(typical));
  if (random.percent(15)) {
    const Type type = random.one_of({Type::I32, Type::I32, Type::U64});
    index = convert(index, type);
    bound = convert(bound, type);
  }
  const Op op = random.one_of({Op::Lt, Op::Lt, Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Ne, Op::Eq});
  return random.percent(85) ? emit(op, {index, bound}) : emit(op, {bound, index});
}

Term Draft::condition(Level limit) {
  switch (random.below(6)) {
    case 0:
    case 1: return guard(limit);
    case 2: {
      const Op op = random.one_of({Op::And, Op::Or});
      return emit(op, {guard(limit), guard(limit)});
    }
    case 3: return expression(Type::Bool, limit, 1);
    default: {
      const Term bits = fold(leaf(random_type(), limit));
      return apply(Op::Lt, apply(Op::Mul, bits, 0x9E3779B1), u64{random.between(1, 3)} << 30);
    }
  }
}

}  // namespace lockstep::conform
