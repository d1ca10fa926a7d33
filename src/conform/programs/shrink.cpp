#include "conform/programs/shrink.h"

#include <algorithm>

#include "conform/programs/edit.h"
#include "ir/signature.h"
#include "ir/structure.h"

namespace lockstep::conform {
namespace {

/// Each attempt may compile a kernel.
constexpr u32 most_attempts = 900;

void add_span(std::vector<RowId>& rows, RowId begin, RowId end) {
  for (RowId id = begin; id < end; ++id) rows.push_back(id);
}

class Shrinker {
 public:
  Shrinker(Trial trial, const std::function<bool(const Trial&)>& still_fails)
      : best_(std::move(trial)), still_fails_(still_fails) {}

  Trial run() {
    attempt(Edit{});
    for (u32 before = ~0U; before != successes_;) {
      before = successes_;
      for (u32 span = rows().size() / 2; span > 0; span /= 3) remove_statements(span);
      remove_statements(1);
      unwrap_ranges();
      shrink_launch();
      simplify_values();
    }
    shrink_inputs();
    return best_;
  }

 private:
  const ProgramData& data() const { return best_.program.data(); }
  const Rows& rows() const { return data().rows; }

  bool attempt(Trial candidate) {
    if (attempts_ >= most_attempts) return false;
    try {
      validate(candidate.program);
    } catch (const Error&) {
      return false;
    }
    ++attempts_;
    if (!still_fails_(candidate)) return false;
    best_ = std::move(candidate);
    ++successes_;
    return true;
  }

  bool attempt(const Edit& edit) { return attempts_ < most_attempts && attempt(apply_edit(best_, edit)); }

  template <class Change>
  bool attempt_program(Change change) {
    ProgramData changed = data();
    change(changed);
    return attempt(apply_edit({Program(std::move(changed)), best_.inputs, best_.misaligned}, {}));
  }

  /// Tries to remove the statements that start in each run of `span` rows of one block, from the last up.
  void remove_statements(u32 span) {
    for (RowId end = rows().size(); end > 0; end = std::min(end - std::min(end, span), rows().size())) {
      const Structure structure(rows());
      Edit edit;
      for (RowId id = end - std::min(end, span); id < end; ++id) {
        const Op op = rows().ops[id];
        if (opens_range(op)) {
          add_span(edit.removed, id, structure.end_of(id) + 1);
          id = structure.end_of(id);
        } else if (info(op).has_effect && op != Op::Declare && op != Op::DeclareArray && op != Op::Else &&
                   op != Op::End) {
          edit.removed.push_back(id);
        }
      }
      if (!edit.removed.empty()) attempt(edit);
    }
  }

  void unwrap_ranges() {
    for (RowId id = rows().size(); id-- > 0;) {
      if (id >= rows().size() || !opens_range(rows().ops[id])) continue;
      const Structure structure(rows());
      const RowId end = structure.end_of(id);
      if (rows().ops[id] == Op::If) {
        const RowId middle = structure.else_of(id);
        Edit keep_then{.removed = {id}};
        add_span(keep_then.removed, std::min(middle, end), end + 1);
        if (attempt(keep_then) || middle == no_row) continue;
        Edit keep_else{.removed = {end}};
        add_span(keep_else.removed, id, middle + 1);
        attempt(keep_else);
        continue;
      }
      Edit one_pass{.removed = {id, end}};
      if (rows().ops[id] == Op::For) one_pass.forwarded[id] = rows().operands[0][id];
      for (RowId inner = id + 1; inner < end; ++inner) {
        const bool jumps = rows().ops[inner] == Op::Break || rows().ops[inner] == Op::Continue;
        if (jumps && structure.loop_around(inner) == id) one_pass.removed.push_back(inner);
      }
      attempt(one_pass);
    }
  }

  /// Earlier values that might do instead of this one: its operands and theirs, or what a variable was set
  /// to.
  std::vector<RowId> substitutes(RowId id) const {
    std::vector<RowId> found;
    const auto add_operands = [&](RowId of) {
      const Row row = rows()[of];
      found.insert(found.end(), row.operands.begin(), row.operands.begin() + row.operand_count());
    };
    add_operands(id);
    for (std::size_t i = 0, count = found.size(); i < count; ++i) {
      if (rows().types[found[i]] != rows().types[id]) add_operands(found[i]);
    }
    for (RowId earlier = id; rows().ops[id] == Op::Get && found.empty() && earlier-- > 0;) {
      const bool assigns = rows().ops[earlier] == Op::Set || rows().ops[earlier] == Op::Declare;
      if (assigns && rows().immediates[earlier] == rows().immediates[id]) add_operands(earlier);
    }
    std::erase_if(found, [&](RowId other) { return rows().types[other] != rows().types[id]; });
    return found;
  }

  bool simplify_value(RowId id) {
    const Op op = rows().ops[id];
    if (op == Op::Const || op == Op::For || rows().types[id] == Type::Void) return false;
    if (attempt(Edit{.removed = {id}, .filler = 1})) return true;
    const std::vector<RowId> others = substitutes(id);
    if (others.empty()) return attempt(Edit{.removed = {id}});
    return std::any_of(others.begin(), others.end(), [&](RowId other) {
      return attempt(Edit{.removed = {id}, .forwarded = {{id, other}}});
    });
  }

  /// Counts from the last row, so that a success, which only drops rows above, does not lose the place.
  void simplify_values() {
    for (u32 from_end = 1; from_end <= rows().size();) {
      const u32 size = rows().size();
      if (!simplify_value(size - from_end) || rows().size() >= size) ++from_end;
    }
  }

  /// Lowers a number for as long as the failure stays. `set` attempts one value.
  template <class Set>
  static void lower(u32 value, Set set) {
    if (value <= 1 || set(1U)) return;
    for (u32 step = value / 2, tries = 0; step > 0 && tries < 5; step /= 2, ++tries) {
      if (value - step > 1 && set(value - step)) value -= step;
    }
  }

  static u32 constant_size(const SizeExpression& size) {
    return size.size() == 1 && size[0].op == Op::Const ? static_cast<u32>(size[0].immediate) : 0;
  }

  void shrink_launch() {
    if (best_.misaligned) attempt(Trial{best_.program, best_.inputs, false});
    for (std::size_t axis = 0; axis < data().threads.axes.size(); ++axis) {
      lower(constant_size(data().threads.axes[axis]), [&](u32 threads) {
        return attempt_program([&](ProgramData& p) { p.threads.axes[axis] = size_from(Op::Const, threads); });
      });
    }
    for (u32 Extent::* axis : {&Extent::z, &Extent::y, &Extent::x}) {
      lower(data().workgroup.*axis,
            [&](u32 size) { return attempt_program([&](ProgramData& p) { p.workgroup.*axis = size; }); });
    }
  }

  template <class Change>
  bool attempt_input(std::size_t input, Change change) {
    Trial candidate = best_;
    change(candidate.inputs[input]);
    return candidate.inputs[input] != best_.inputs[input] && attempt(std::move(candidate));
  }

  void shrink_inputs() {
    attempts_ = std::min(attempts_, most_attempts - 150);
    for (SymbolId id = 0; id < visible_parameters(best_.program).size(); ++id) {
      lower(constant_size(data().symbols[id].size), [&](u32 length) {
        return attempt_program([&](ProgramData& p) { p.symbols[id].size = size_from(Op::Const, length); });
      });
    }
    for (std::size_t input = 0; input < best_.inputs.size(); ++input) {
      const auto cut = [&](u32 length) {
        return attempt_input(input,
                             [&](Values& v) { v.bytes.resize(std::size_t{length} * size_of(v.type)); });
      };
      const auto size = [&] { return static_cast<u32>(best_.inputs[input].size()); };
      lower(size(), cut);
      if (size() > 32) lower(size(), cut);
      for (u32 span = size(); span > 0 && span >= size() / 8; span /= 2) {
        for (u32 first = 0; first < size(); first += span) {
          attempt_input(input, [&](Values& v) {
            for (u32 i = first; i < std::min(first + span, size()); ++i) v.set_bits(i, 0);
          });
        }
      }
    }
  }

  Trial best_;
  const std::function<bool(const Trial&)>& still_fails_;
  u32 attempts_ = 0;
  u32 successes_ = 0;
};

}  // namespace

Trial shrink(const Trial& trial, const std::function<bool(const Trial&)>& still_fails) {
  return Shrinker(trial, still_fails).run();
}

}  // namespace lockstep::conform
