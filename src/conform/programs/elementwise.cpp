#include "conform/programs/elementwise.h"

#include "ir/size.h"
#include "runtime/default_launch.h"

#include <algorithm>

namespace lockstep::conform {
namespace {

class MapWriter {
 public:
  explicit MapWriter(Draft& draft) : d_(draft), random_(draft.random) {}

  void write() {
    d_.data.workgroup.x =
        random_.one_of({1U, 3U, 7U, 8U, 32U, 48U, 64U, 100U, 128U, 256U, 256U, 256U, 1024U});
    const u32 choice = random_.below(100);
    if (choice < 22) {
      write_image();
      return;
    }
    // The longest are shared out among threads.
    length_ = random_.below(random_.one_of({5U, 70U, 70U, 600U, 600U, 600U, 3000U, 3000U, 40'000U}));
    const SymbolId count = add_count(length_);
    add_buffers();
    if (choice < 42) {
      write_grid_stride(count);
    } else {
      write_flat(count);
      const Program written(d_.data);
      if (runtime::may_refuse_default_launch(written))
        d_.data.threads = with_stated_launch(written).threads();
    }
  }

 private:
  SymbolId add_count(u32 value) { return d_.add_input(SymbolKind::Scalar, Values::scalar(value)); }

  u32 near(u32 length) { return random_.percent(65) ? length : std::max(length + random_.below(12), 6U) - 6; }

  Type random_element() {
    return random_.percent(55) ? random_.one_of({Type::U32, Type::F32, Type::U8})
                               : random_.pick(element_types);
  }

  void add_buffers() {
    for (u32 count = random_.between(1, 3); count > 0; --count) {
      const Type type = random_element();
      const u32 length = near(length_);
      sources_.push_back(d_.add_input(SymbolKind::In, random_values(type, length, 5, random_)));
    }
    for (u32 count = random_.one_of({1U, 1U, 2U}); count > 0; --count) {
      const Type type = random_element();
      const u32 length = near(length_);
      if (random_.percent(25)) {
        results_.push_back(d_.add_input(SymbolKind::InOut, random_values(type, length, 5, random_)));
        continue;
      }
      results_.push_back(d_.add_symbol("r", SymbolKind::Out, type));
      d_.data.symbols.back().size =
          random_.percent(50) ? size_from(Op::Len, random_.pick(sources_)) : size_from(Op::Const, length);
      d_.bounds.push_back(results_.back());
    }
    // Most maps read only at their own index.
    if (random_.percent(70)) d_.readable.clear();
  }

  Term random_bound(SymbolId count) {
    if (random_.percent(60)) return d_.length(random_.pick(d_.bounds));
    return random_.percent(70) ? d_.emit(Op::Scalar, {}, count) : d_.number(near(length_));
  }

  /// `index < bound`, or something that only looks like it.
  Term inside(Term index, Term bound) {
    switch (random_.below(14)) {
      case 0: return d_.emit(Op::Le, {index, bound});
      case 1: return d_.emit(Op::Lt, {d_.apply(Op::Add, index, 1), bound});
      case 2: return d_.emit(Op::Lt, {d_.apply(Op::Sub, index, 1), bound});
      case 3: return d_.emit(Op::Lt, {index, d_.apply(Op::Sub, bound, 1)});
      case 4: return d_.emit(Op::Gt, {bound, index});
      case 5:
        return d_.emit(Op::Lt,
                       {d_.apply(Op::Sub, d_.convert(index, Type::I32), 2), d_.convert(bound, Type::I32)});
      case 6: return d_.emit(Op::Ne, {index, bound});
      case 7: {
        const Op op = random_.one_of({Op::And, Op::Or});
        return d_.emit(op,
                       {d_.emit(Op::Lt, {index, bound}), d_.apply(Op::Eq, d_.apply(Op::Rem, index, 3), 0)});
      }
      default: return d_.emit(Op::Lt, {index, bound});
    }
  }

  /// Runs `body` under some form of the test.
  template <class Body>
  void guarded(Term test, Body body) {
    const u32 form = random_.below(10);
    if (form < 3) {
      d_.emit(Op::If, {d_.emit(Op::Not, {test})});
      d_.emit(Op::Return);
      d_.emit(Op::End);
      body();
      return;
    }
    d_.emit(Op::If, {test});
    body();
    if (form == 3) {
      d_.emit(Op::Else);
      body();
    }
    d_.emit(Op::End);
  }

  void map_element(Term index) {
    const std::size_t outer_values = d_.values.size();
    for (const SymbolId source : sources_) {
      const u32 choice = random_.below(10);
      const Term at =
          choice < 8 ? index : d_.apply(choice == 8 ? Op::Add : Op::Sub, index, random_.between(1, 4));
      d_.values.push_back(d_.load(source, at));
    }
    const Term first = d_.values[outer_values];
    for (const SymbolId result : results_) {
      const Type type = value_type(d_.symbol(result).type);
      Term value =
          d_.emit(Op::Add, {d_.convert(first, type), d_.expression(type, Level::Varying, random_.below(3))});
      if (random_.percent(20)) value = d_.emit(Op::Sub, {d_.emit(Op::Load, {index}, result), value});
      const bool is_partial = random_.percent(15);
      if (is_partial) d_.emit(Op::If, {d_.condition(Level::Varying)});
      d_.emit(Op::Store, {index, value}, result);
      if (is_partial) d_.emit(Op::End);
      if (random_.percent(15)) d_.values.push_back(d_.emit(Op::Load, {index}, result));
    }
    d_.values.resize(outer_values);
  }

  void write_flat(SymbolId count) {
    const u32 launch = random_.below(5);
    if (launch == 0) d_.data.threads.axes = {size_from(Op::Scalar, count)};
    if (launch == 1) d_.data.threads.axes = {size_from(Op::Len, sources_[0])};
    if (launch == 2)
      d_.data.threads.axes = {size_from(Op::Const, random_.between(length_ / 2, length_ + 300))};

    const Term own = d_.id(Op::GlobalId);
    Term index = own;
    switch (random_.below(14)) {
      case 0: index = d_.apply(Op::Add, own, random_.between(1, 4)); break;
      case 1: index = d_.apply(Op::Sub, own, 1); break;
      case 2: index = d_.apply(Op::Mul, own, 2); break;
      case 3: index = d_.emit(Op::Sub, {d_.apply(Op::Sub, d_.length(sources_[0]), 1), own}); break;
      case 4:
        index = d_.emit(Op::Add,
                        {d_.apply(Op::Mul, d_.id(Op::GroupId), d_.data.workgroup.x), d_.id(Op::LocalId)});
        break;
      default: break;
    }
    if (random_.percent(35)) {
      map_element(index);
      return;
    }
    const Term tested = random_.percent(70) ? index : own;
    guarded(inside(tested, random_bound(count)), [&] { map_element(index); });
  }

  void write_grid_stride(SymbolId count) {
    d_.data.threads.resident = random_.percent(50);
    if (!d_.data.threads.resident)
      d_.data.threads.axes = {size_from(Op::Const, length_ / random_.between(1, 9))};
    const SymbolId cursor = d_.add_symbol("i", SymbolKind::Variable, Type::U32);
    d_.emit(Op::Declare, {d_.id(Op::GlobalId)}, cursor);
    d_.emit(Op::Loop);
    const Term index = d_.emit(Op::Get, {}, cursor, Type::Void, Level::Varying);
    d_.emit(Op::If, {d_.emit(Op::Not, {d_.emit(Op::Lt, {index, random_bound(count)})})});
    d_.emit(Op::Break);
    d_.emit(Op::End);
    if (d_.data.threads.resident) {
      map_without_ids(index);
    } else {
      map_element(index);
    }
    d_.emit(Op::Set, {d_.emit(Op::Add, {index, d_.invocation_count()})}, cursor);
    d_.emit(Op::End);
  }

  /// The results of a resident launch may not depend on which invocation has an element.
  void map_without_ids(Term index) {
    Term mixed = index;
    for (const SymbolId source : sources_) {
      mixed = d_.emit(Op::Add, {d_.apply(Op::Mul, mixed, 31), d_.fold(d_.load(source, index))});
    }
    for (const SymbolId result : results_) {
      const Type element = d_.symbol(result).type;
      const Term value = d_.convert(mixed, value_type(element));
      if (is_integer(element) && size_of(element) >= 4 && random_.percent(40)) {
        const Op op =
            random_.one_of({Op::AtomicAdd, Op::AtomicAdd, Op::AtomicMin, Op::AtomicMax, Op::AtomicXor});
        d_.emit(op, {d_.apply(Op::And, mixed, random_.one_of({0U, 15U, 255U})), value}, result);
      } else {
        d_.emit(Op::Store, {index, value}, result);
      }
    }
  }

  void write_image() {
    d_.data.workgroup = random_.one_of<Extent>({{16, 16}, {8, 8}, {32, 2}, {4, 3}, {1, 5}, {64, 1}, {5, 7}});
    const u32 width = random_.between(1, 70);
    const u32 height = random_.between(1, 20);
    const u32 padding = random_.one_of({0U, 0U, 0U, 3U});
    length_ = (width + padding) * height;
    const SymbolId columns = add_count(width);
    const SymbolId rows = add_count(height);
    const SymbolId pitch = padding == 0 ? columns : add_count(width + padding);
    add_buffers();
    d_.data.threads.axes = {size_from(Op::Scalar, columns), size_from(Op::Scalar, rows)};
    if (random_.percent(15)) d_.data.threads.axes[random_.below(2)] = size_from(Op::Const, 1);

    const Term x = d_.id(Op::GlobalId);
    const Term y = d_.id(Op::GlobalId, 1);
    const auto element = [&] {
      const Term step = random_.percent(75) ? d_.emit(Op::Scalar, {}, pitch) : d_.number(width + padding);
      map_element(d_.emit(Op::Add, {d_.emit(Op::Mul, {y, step}), x}));
    };
    // Only the test of x must be exact: past the pitch, rows would overlap.
    d_.emit(Op::If, {d_.emit(Op::Lt, {x, d_.emit(Op::Scalar, {}, columns)})});
    guarded(inside(y, d_.emit(Op::Scalar, {}, rows)), element);
    d_.emit(Op::End);
  }

  Draft& d_;
  Random& random_;
  u32 length_ = 0;
  std::vector<SymbolId> sources_;
  std::vector<SymbolId> results_;
};

}  // namespace

void write_elementwise(Draft& draft) { MapWriter(draft).write(); }

}  // namespace lockstep::conform
