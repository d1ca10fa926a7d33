#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/parallel.h"
#include "library/parallel/serial.h"

namespace lockstep::conform {
namespace {

namespace serial = parallel::serial;
using parallel::Algorithms;
using parallel::Input;
using parallel::Prefix;
using parallel::Reduction;
using parallel::SetOperation;

constexpr std::array<std::string_view, 6> reduction_names = {"sum", "min", "max", "and", "or", "xor"};
constexpr std::array set_operations = {SetOperation::And, SetOperation::Or, SetOperation::Xor,
                                       SetOperation::AndNot};
constexpr std::byte poison{0xA5};

Values poisoned(Type type, std::size_t length) { return {type, std::vector(length * size_of(type), poison)}; }

/// A poisoned buffer whose first elements have been written.
Values followed_by_poison(Values values, std::size_t length) {
  values.bytes.resize(length * size_of(values.type), poison);
  return values;
}

template <class T>
std::span<const T> elements_of(const Values& values) {
  return {reinterpret_cast<const T*>(values.bytes.data()), values.size()};
}

std::size_t used_of(const ValueList& inputs, std::size_t length) {
  return std::min<u64>(inputs[1].bits(), length);
}

template <class T>
std::span<const T> used_elements(const ValueList& inputs, std::size_t index) {
  return elements_of<T>(inputs[index]).first(used_of(inputs, inputs[index].size()));
}

/// Calls `function` with the data that is in use, as a span of its type.
template <class Function>
auto with_data(const ValueList& inputs, const Function& function) {
  const Type type = inputs[0].type;
  if (type == Type::U32) return function(used_elements<u32>(inputs, 0));
  if (type == Type::I32) return function(used_elements<i32>(inputs, 0));
  if (type == Type::U64) return function(used_elements<u64>(inputs, 0));
  if (type == Type::I64) return function(used_elements<i64>(inputs, 0));
  return type == Type::F32 ? function(used_elements<f32>(inputs, 0))
                           : function(used_elements<f64>(inputs, 0));
}

template <class T>
std::span<const T> like(std::span<const T> /*model*/, const Values& values) {
  return elements_of<T>(values);
}

Values picked(const Values& values, const std::vector<u32>& positions) {
  return followed_by_poison(
      tabulate(values.type, positions.size(), [&](u32 i) { return values.bits(positions[i]); }),
      values.size());
}

Values count_of(std::size_t count) { return Values::scalar(static_cast<u32>(count)); }

/// One case on a device.
class Call {
 public:
  Call(Algorithms& owner, const ValueList& inputs)
      : algorithms(owner), list(owner.device()), inputs_(inputs) {}

  AnyBuffer input(std::size_t index) const { return upload(inputs_[index]); }
  Buffer<u32> words(std::size_t index) const { return Buffer<u32>(input(index)); }
  Input counted(const AnyBuffer& buffer) const {
    return inputs_[1].bits() == no_count ? Input(buffer) : Input(buffer, words(1));
  }
  Input data() const { return counted(input(0)); }
  Scalar scalar(std::size_t index) const { return {inputs_[index].type, inputs_[index].bits()}; }
  u64 length(std::size_t index = 0) const { return inputs_[index].size(); }

  AnyBuffer result(const AnyBuffer& buffer) { return results_.emplace_back(buffer); }
  AnyBuffer result(u64 length) { return result(upload(poisoned(inputs_[0].type, length))); }
  Buffer<u32> result_words(u64 length = 1) {
    return Buffer<u32>(result(upload(poisoned(Type::U32, length))));
  }

  ValueList finish() {
    ValueList outputs;
    for (const AnyBuffer& buffer : results_) outputs.push_back(Values::zeros(buffer.type(), buffer.size()));
    for (std::size_t i = 0; i < outputs.size(); ++i)
      list.read({outputs[i].type, outputs[i].bytes}, results_[i]);
    list.submit();
    return outputs;
  }

  Algorithms& algorithms;
  CommandList list;

 private:
  AnyBuffer upload(const Values& values) const {
    return list.device().upload(HostSpan(values.type, values.bytes));
  }

  const ValueList& inputs_;
  std::vector<AnyBuffer> results_;
};

using Serial = std::function<ValueList(const ValueList&)>;
using Complete = std::function<void(ValueList&, Random&)>;
using Types = std::vector<Type>;

const Types integers(integer_types.begin(), integer_types.end());
const Types numbers(value_types.begin() + 1, value_types.end());

class Table {
 public:
  void add(const std::string& name, const Types& types, const Types& standard, const Complete& complete,
           const Serial& serial, const std::function<void(Call&)>& record) {
    const auto run = [record](Algorithms& algorithms, const ValueList& inputs) {
      Call call(algorithms, inputs);
      record(call);
      return call.finish();
    };
    for (const Type type : types) {
      checks.push_back({"parallel." + name + "." + std::string(name_of(type)), type,
                        std::ranges::count(standard, type) != 0, complete, serial, run});
    }
  }

  std::vector<ParallelCheck> checks;
};

/// Short, middling and long segments, some of them empty, which need not cover the data.
void add_offsets(ValueList& inputs, Random& random) {
  const auto length = static_cast<u32>(inputs[0].size());
  std::vector<u32> offsets = {random.percent(50) ? 0 : random.below(length / 8)};
  const u32 longest = random.one_of({5U, 40U, 3000U, 2 * length});
  while (offsets.back() < length && offsets.size() < 3000) {
    const u32 step =
        random.percent(30) ? random.one_of({0U, 1U, 16U, 17U, 256U, 1024U}) : random.below(longest);
    offsets.push_back(std::min(offsets.back() + step, length));
  }
  inputs.push_back(Values::of(offsets));
  if (inputs[1].bits() != no_count) inputs[1].set_bits(0, random.below(offsets.size() + 1));
}

void add_reductions(Table& table) {
  const std::array<Types, 6> standard = {Types{Type::U32, Type::I64, Type::F32, Type::F64},
                                         {Type::I32, Type::F64},
                                         {Type::U64, Type::F32},
                                         {Type::U32},
                                         {Type::U64},
                                         {Type::I32}};
  const std::array<Types, 6> standard_for_segments = {Types{Type::U32, Type::F32}, {Type::F64}};
  for (std::size_t i = 0; i < reduction_names.size(); ++i) {
    const auto reduction = static_cast<Reduction>(i);
    const Types& types = reduction >= Reduction::And ? integers : numbers;
    table.add(
        std::string(reduction_names[i]), types, standard[i], {},
        [=](const ValueList& in) -> ValueList {
          return {with_data(in, [&](auto data) { return Values::scalar(serial::reduce(reduction, data)); })};
        },
        [=](Call& call) { call.algorithms.reduce(call.list, reduction, call.data(), call.result(1)); });
    table.add(
        "segmented_" + std::string(reduction_names[i]), types, standard_for_segments[i], add_offsets,
        [=](const ValueList& in) -> ValueList {
          const std::size_t segments = in[2].size() - 1;
          const auto offsets = elements_of<u32>(in[2]).first(used_of(in, segments) + 1);
          return {with_data(in, [&](auto data) {
            return followed_by_poison(
                Values::of(serial::reduce_segments(reduction, like(data, in[0]), offsets)), segments);
          })};
        },
        [=](Call& call) {
          call.algorithms.reduce_segments(call.list, reduction, call.input(0), call.words(2),
                                          call.counted(call.result(call.length(2) - 1)));
        });
  }
  table.add(
      "argmin_argmax", numbers, {Type::F32, Type::I64}, {},
      [](const ValueList& in) {
        return with_data(in, [](auto data) -> ValueList {
          return {count_of(serial::first_extreme(Reduction::Min, data)),
                  count_of(serial::first_extreme(Reduction::Max, data))};
        });
      },
      [](Call& call) {
        call.algorithms.argmin(call.list, call.data(), call.result_words());
        call.algorithms.argmax(call.list, call.data(), call.result_words());
      });
  table.add(
      "sum_in_parts", {Type::F32, Type::F64}, {Type::F32}, {},
      [](const ValueList& in) -> ValueList {
        return {with_data(in, [&](auto data) {
          return Values::scalar(serial::reduce(Reduction::Sum, like(data, in[0])));
        })};
      },
      [](Call& call) {
        const AnyBuffer data = call.input(0);
        const u64 cut = std::min(call.scalar(1).bits, data.size() / 3);
        const Buffer<i64> total = call.list.device().allocate<i64>(parallel::exact_total_words);
        call.algorithms.add_exactly(call.list, data.slice(cut, data.size() - cut), total);
        call.algorithms.add_exactly(call.list, data.slice(0, cut), total);
        call.algorithms.round_total(call.list, total, call.result(1));
      });
}

void add_scans(Table& table) {
  table.add(
      "prefix_sum", numbers, {Type::U32, Type::I64, Type::F32}, {},
      [](const ValueList& in) {
        return with_data(in, [&](auto data) -> ValueList {
          return {followed_by_poison(Values::of(serial::prefix_sum(data, Prefix::Inclusive)), in[0].size()),
                  followed_by_poison(Values::of(serial::prefix_sum(data, Prefix::Exclusive)), in[0].size())};
        });
      },
      [](Call& call) {
        call.algorithms.prefix_sum(call.list, call.data(), call.result(call.length()));
        call.algorithms.prefix_sum(call.list, call.data(), call.result(call.length()), Prefix::Exclusive);
      });
  table.add(
      "compact", numbers, {Type::F32, Type::U64},
      [](ValueList& in, Random& random) {
        const Type type = size_of(in[0].type) == 4 ? Type::U8 : Type::U32;
        const u32 chance = random.one_of({0U, 2U, 50U, 50U, 100U});
        in.push_back(tabulate(type, in[0].size(),
                              [&](u32) { return random.percent(chance) ? 1U << random.below(8) : 0; }));
      },
      [](const ValueList& in) -> ValueList {
        const std::vector<u32> kept = in[2].type == Type::U8 ? serial::flagged(used_elements<u8>(in, 2))
                                                             : serial::flagged(used_elements<u32>(in, 2));
        return {picked(in[0], kept), count_of(kept.size())};
      },
      [](Call& call) {
        const AnyBuffer kept = call.result(call.length());
        call.algorithms.compact(call.list, call.data(), call.input(2), kept, call.result_words());
      });
  table.add(
      "unique", numbers, {Type::F32}, {},
      [](const ValueList& in) -> ValueList {
        const std::vector<u32> kept = with_data(in, [](auto data) { return serial::run_starts(data); });
        return {picked(in[0], kept), count_of(kept.size())};
      },
      [](Call& call) {
        const AnyBuffer kept = call.result(call.length());
        call.algorithms.unique(call.list, call.data(), kept, call.result_words());
      });
}

void add_sorts(Table& table) {
  const auto order_of = [](const ValueList& in) {
    return with_data(in, [](auto data) { return serial::sorted_order(data); });
  };
  table.add(
      "sort", numbers, {Type::U32, Type::F64}, {},
      [=](const ValueList& in) -> ValueList { return {picked(in[0], order_of(in))}; },
      [](Call& call) { call.algorithms.sort(call.list, call.data(), call.result(call.length())); });
  table.add(
      "sort_pairs", numbers, {Type::I32, Type::F32},
      [](ValueList& in, Random& random) {
        const Type type = is_float(in[0].type) ? Type::U32 : Type::F64;
        in.push_back(tabulate(type, in[0].size(), [&](u32) { return random.next(); }));
      },
      [=](const ValueList& in) -> ValueList {
        const std::vector<u32> order = order_of(in);
        Values values = in[2];  // They are sorted in place.
        for (std::size_t i = 0; i < order.size(); ++i) values.set_bits(i, in[2].bits(order[i]));
        return {picked(in[0], order), values};
      },
      [](Call& call) {
        const AnyBuffer keys = call.result(call.length());
        const AnyBuffer values = call.result(call.input(2));
        call.algorithms.sort(call.list, call.data(), values, keys, values);
      });
}

/// With duplicates, and some past the end of `places`.
Values random_indices(std::size_t count, u64 places, Random& random) {
  const u64 limit = random.percent(25) ? 3 : places + places / 16 + 1;
  return tabulate(Type::U32, count,
                  [&](u32) { return random.percent(1) ? random.next() : random.below(limit); });
}

void add_bins(ValueList& in, Random& random) {
  const Type type = in[0].type;
  u64 low = random.percent(50) ? bits_or_zero(in[0], 0) : small_value(type, random.below(40));
  u64 width = random.one_of({u64{1}, u64{7}, all_ones(type) / 4096 + 1, all_ones(type) / 1000});
  if (is_float(type)) {
    const f64 step = random.one_of({1.0, 0.1, 1e-3, 1e6});
    low = small_value(type, random.below(400));
    width = type == Type::F32 ? pack_scalar(static_cast<f32>(step)) : pack_scalar(step);
  }
  in.push_back(count_of(random.one_of({0, 1, 256, 1000, 4096, 4097})));
  for (const u64 bits : {low, width}) in.push_back(tabulate(type, 1, [&](u32) { return bits; }));
}

void add_indexed(Table& table) {
  const auto add_indices = [](ValueList& in, Random& random) {
    in.push_back(random_indices(in[0].size(), in[0].size(), random));
  };
  table.add(
      "gather_scatter", numbers, {Type::F32, Type::U64}, add_indices,
      [](const ValueList& in) {
        return with_data(in, [&](auto data) -> ValueList {
          const std::span<const u32> indices = used_elements<u32>(in, 2);
          const Values blank = poisoned(in[0].type, in[0].size() * 7 / 8);
          std::vector target(like(data, blank).begin(), like(data, blank).end());
          serial::scatter(data, indices, std::span(target));
          return {followed_by_poison(Values::of(serial::gather(like(data, in[0]), indices)), in[2].size()),
                  Values::of(target)};
        });
      },
      [](Call& call) {
        const Input indices = call.counted(call.input(2));
        call.algorithms.gather(call.list, call.input(0), indices, call.result(call.length(2)));
        call.algorithms.scatter(call.list, call.input(0), indices, call.result(call.length() * 7 / 8));
      });
  table.add(
      "histogram", numbers, {Type::I32, Type::F64}, add_bins,
      [](const ValueList& in) -> ValueList {
        return {with_data(in, [&](auto data) {
          return Values::of(
              serial::histogram(data, in[2].at<u32>(), like(data, in[3])[0], like(data, in[4])[0]));
        })};
      },
      [](Call& call) {
        call.algorithms.histogram(call.list, call.data(), call.result_words(call.scalar(2).bits),
                                  call.scalar(3), call.scalar(4));
      });
}

/// An axis for the first elements of the data, with blocks that are short, or long enough for several pieces.
void add_axis(ValueList& inputs, Random& random) {
  const u32 inner = random.one_of({1U, 1U, 3U, 40U});
  const u32 length = std::max(random.one_of({5U, 300U, static_cast<u32>(inputs[0].size() / inner)}), 1U);
  inputs[1].set_bits(0, inputs[0].size() / length / inner * length * inner);
  inputs.push_back(Values::of(std::vector{length, inner}));
}

void add_accumulations(Table& table) {
  const Types types = {Type::F32, Type::F64, Type::I32};
  table.add(
      "scatter_add", types, {Type::F32},
      [](ValueList& in, Random& random) {
        in.push_back(random_indices(in[0].size(), in[0].size() / 8, random));
      },
      [](const ValueList& in) {
        return with_data(in, [&](auto data) -> ValueList {
          const std::span<const u32> indices = used_elements<u32>(in, 2);
          const Values old = poisoned(in[0].type, in[0].size() / 8);
          const Values zeros = Values::zeros(old.type, old.size());
          return {Values::of(serial::scatter_add(data, indices, like(data, old))),
                  Values::of(serial::scatter_add(data, indices, like(data, zeros)))};
        });
      },
      [](Call& call) {
        const Input indices = call.counted(call.input(2));
        call.algorithms.scatter_add(call.list, call.input(0), indices, call.result(call.length() / 8));
        call.algorithms.weighted_histogram(call.list, indices, call.input(0), call.result(call.length() / 8),
                                           {Type::U32, 0}, {Type::U32, 1});
      });
  table.add(
      "along_axis", types, {Type::F64}, add_axis,
      [](const ValueList& in) {
        return with_data(in, [&]<class T>(std::span<const T> data) -> ValueList {
          const auto each = [&](const auto& function) {
            return Values::of(serial::along(data, {in[2].at<u32>(0), in[2].at<u32>(1)}, function));
          };
          return {each([](std::span<const T> line) { return serial::reduce(Reduction::Sum, line); }),
                  each([](std::span<const T> line) { return serial::first_extreme(Reduction::Max, line); }),
                  each([](std::span<const T> line) {
                    std::vector<T> squares;
                    using Wrapping = std::conditional_t<std::is_integral_v<T>, u64, T>;
                    for (const T x : line) squares.push_back(static_cast<T>(static_cast<Wrapping>(x) * x));
                    return serial::reduce<T>(Reduction::Sum, squares);
                  })};
        });
      },
      [](Call& call) {
        const AnyBuffer data = call.input(0).slice(0, call.scalar(1).bits);
        const std::vector<u32> extents = call.words(2).read();
        const parallel::Axis axis{extents[0], extents[1]};
        const u64 results = data.size() / axis.length;
        call.algorithms.reduce(call.list, Reduction::Sum, data, axis, call.result(results));
        call.algorithms.argmax(call.list, data, axis, call.result_words(results));
        call.algorithms.dot(call.list, data, data, axis, call.result(results));
      });
}

/// Both factors lie in the data, where they may overlap. The input that this adds has the extents and strides
/// of the left one's four axes, and then of the right one's.
void add_factors(ValueList& inputs, Random& random) {
  const auto length = static_cast<u32>(inputs[0].size());
  // Rows, columns and terms, so that the kernel for each shape of result meets its edges and those of a
  // block.
  const auto [rows, columns, terms] = random.one_of<std::array<u32, 3>>(
      {{3, 1, 1100}, {1, 131, 20}, {131, 1, 20}, {13, 11, 515}, {35, 37, 9}, {2, 3, 0}});
  const std::array batch = {random.one_of({1U, 1U, 2U}), random.one_of({1U, 2U})};
  std::vector<u32> numbers;
  for (const std::array<u32, 2> matrix : {std::array{rows, terms}, std::array{terms, columns}}) {
    const std::array shape = {random.percent(70) ? batch[0] : 1, random.percent(70) ? batch[1] : 1, matrix[0],
                              matrix[1]};
    std::array<u32, 4> strides{};
    u32 room = length - 1;
    for (const u32 axis : random.percent(50) ? std::array{3U, 2U, 1U, 0U} : std::array{2U, 3U, 0U, 1U}) {
      if (shape[axis] <= 1 || length == 0) continue;
      const u32 longest = room / (shape[axis] - 1);
      strides[axis] =
          room == length - 1 && random.percent(80) ? std::min(longest, 1U) : longest - longest / 2;
      room -= strides[axis] * (shape[axis] - 1);
    }
    numbers.insert(numbers.end(), shape.begin(), shape.end());
    numbers.insert(numbers.end(), strides.begin(), strides.end());
  }
  if (length == 0) numbers[3] = numbers[10] = 0;
  inputs.push_back(Values::of(numbers));
}

struct Factors {
  explicit Factors(std::span<const u32> numbers) {
    const auto four = [&](std::size_t first) { return std::vector(&numbers[first], &numbers[first] + 4); };
    a = {four(0), four(4)};
    b = {four(8), four(12)};
    shape = {std::max(a.shape[0], b.shape[0]), std::max(a.shape[1], b.shape[1]), a.shape[2], b.shape[3]};
  }

  parallel::Layout a;
  parallel::Layout b;
  std::vector<u32> shape;
};

void add_products(Table& table) {
  table.add(
      "matmul", {Type::F32, Type::F64}, {Type::F32, Type::F64}, add_factors,
      [](const ValueList& in) -> ValueList {
        const Factors factors(elements_of<u32>(in[2]));
        const auto product = [&](auto data) {
          return Values::of(serial::matmul(data, factors.a, data, factors.b, factors.shape));
        };
        return {in[0].type == Type::F32 ? product(elements_of<f32>(in[0]))
                                        : product(elements_of<f64>(in[0]))};
      },
      [](Call& call) {
        const Factors factors(call.words(2).read());
        const AnyBuffer data = call.input(0);
        const std::vector<u32>& shape = factors.shape;
        call.algorithms.matmul(call.list, data, factors.a, data, factors.b,
                               call.result(u64{shape[0]} * shape[1] * shape[2] * shape[3]));
      });
}

void add_bitsets(Table& table) {
  const auto add_second_set = [](ValueList& in, Random& random) {
    const bool is_superset = random.percent(60);
    Values other = tabulate(Type::U32, in[0].size(),
                            [&](u32 i) { return random.next() | (is_superset ? in[0].bits(i) : 0); });
    if (other.size() != 0 && random.percent(40)) other.set_bits(other.size() - 1, 0);
    in.push_back(std::move(other));
  };
  table.add(
      "bitsets", {Type::U32}, {Type::U32}, add_second_set,
      [](const ValueList& in) {
        const std::span<const u32> a = elements_of<u32>(in[0]);
        const std::span<const u32> b = elements_of<u32>(in[2]);
        const std::size_t members = serial::to_indices(a).size();
        const bool is_subset = std::ranges::equal(serial::combine_sets(SetOperation::And, a, b), a);
        ValueList outputs = {count_of(members), count_of(members != 0 ? 1 : 0), count_of(is_subset ? 1 : 0)};
        for (const SetOperation operation : set_operations) {
          outputs.insert(outputs.end(), 3, Values::of(serial::combine_sets(operation, a, b)));
          outputs.push_back(Values::of(serial::combine_sets(operation, a, a)));
        }
        return outputs;
      },
      [](Call& call) {
        const Buffer<u32> a = call.words(0);
        const Buffer<u32> b = call.words(2);
        call.algorithms.count_members(call.list, a, call.result_words());
        call.algorithms.has_members(call.list, a, call.result_words());
        call.algorithms.is_subset(call.list, a, b, call.result_words());
        for (const SetOperation operation : set_operations) {
          call.algorithms.combine_sets(call.list, operation, a, b, call.result_words(a.size()));
          const Buffer<u32> first(call.result(call.input(0)));
          call.algorithms.combine_sets(call.list, operation, first, b, first);
          const Buffer<u32> second(call.result(call.input(2)));
          call.algorithms.combine_sets(call.list, operation, a, second, second);
          const Buffer<u32> both(call.result(call.input(0)));
          call.algorithms.combine_sets(call.list, operation, both, both, both);
        }
      });
  table.add(
      "index_lists", {Type::U32}, {Type::U32},
      [](ValueList& in, Random& random) {
        // Sparse and dense stretches take different ways.
        for (std::size_t i = 0; i < in[0].size(); ++i) {
          if (i / 100 % 2 == 1 && random.percent(90)) in[0].set_bits(i, 0);
        }
        in.push_back(random_indices(in[0].size(), 32 * in[0].size(), random));
        in.push_back(count_of(in[0].size() * random.one_of({2, 32})));
      },
      [](const ValueList& in) -> ValueList {
        const std::vector<u32> members = serial::to_indices(elements_of<u32>(in[0]));
        return {followed_by_poison(Values::of(members), in[3].bits()), count_of(members.size()),
                Values::of(serial::from_indices(used_elements<u32>(in, 2), static_cast<u32>(in[0].size())))};
      },
      [](Call& call) {
        const Buffer<u32> members = call.result_words(call.scalar(3).bits);
        call.algorithms.to_indices(call.list, call.words(0), members, call.result_words());
        call.algorithms.from_indices(call.list, call.counted(call.input(2)),
                                     call.result_words(call.length()));
      });
}

}  // namespace

std::vector<ParallelCheck> parallel_checks() {
  Table table;
  for (const auto add :
       {add_reductions, add_scans, add_sorts, add_indexed, add_accumulations, add_products, add_bitsets})
    add(table);
  return std::move(table.checks);
}

}  // namespace lockstep::conform
