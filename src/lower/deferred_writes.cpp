#include "lower/deferred_writes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "ir/rewriter.h"
#include "ir/signature.h"
#include "ir/structure.h"
#include "text/embedded_program.h"

namespace lockstep::lower {
namespace {

constexpr double guessed_passes = 32;
/// A longer item becomes several chunks, since each of its words is a parameter of the chunk's kernel.
constexpr std::size_t most_words_of_a_chunk = 64;

Program channel_kernel(const Channel& channel, const std::string& file, std::string_view name,
                       std::string_view more_generics, Spreading spreading) {
  const PlaneFormat format = format_of(channel);
  return embedded_program(file,
                          fmt::format("{}<{}, {}, {}{}>", name, name_of(channel.type), name_of(channel.word),
                                      name_of(channel.mask_type()), more_generics),
                          {{"OP", channel.op},
                           {"SUM", Op::Accumulate},
                           {"MIN", Op::AccumulateMin},
                           {"BITS", bit_width(channel.type)},
                           {"FRACTION_BITS", format.fraction_bits},
                           {"EXPONENT_OFFSET", Channel::exponent_offset},
                           {"VALUE_PLANES", format.value_planes},
                           {"GROUP", format.group},
                           {"CARRIES", format.carry_bit()},
                           {"BLOCK", Channel::block},
                           {"MARK_BYTES", channel.mark_bytes()},
                           {"HAS_REPLICAS", spreading == Spreading::Replicas}});
}

class Lowering : Rewriter {
 public:
  Lowering(const Program& program, Spreading spreading)
      : Rewriter(program.data()), spreading_(spreading), structure_(in.rows) {
    // The lanes of a subgroup are consecutive invocations only within a row of the workgroup.
    const bool is_one_row = in.workgroup.x == in.workgroup_invocations();
    unit_ = is_one_row ? subgroup_size : std::gcd(in.workgroup.x, subgroup_size);
    units_in_row_ = (in.workgroup.x + unit_ - 1) / unit_;
    for (const SymbolId list : Signature::of(program).lists) lists_.push_back({list, in.symbols[list].type});
  }

  DeferredWrites run() && {
    find_channels();
    find_chunks();
    add_parameters();
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (is_accumulation(in.rows.ops[id])) {
        accumulate(id);
      } else if (in.rows.ops[id] != Op::Append) {
        copy(id);
      } else if (const auto chunk = chunks_.find(id); chunk != chunks_.end()) {
        write_chunk(chunk->second);
      }
    }
    return {Program(std::move(out)), std::move(channels_), std::move(lists_),
            units_in_row_ * in.workgroup.y * in.workgroup.z, changed_inputs()};
  }

 private:
  bool is_in_loop(RowId id) const { return structure_.loop_around(id) != no_row; }

  std::size_t channel_of(RowId id) const {
    const auto is_it = [&](const Channel& channel) {
      return channel.target == in.rows[id].symbol() && channel.type == in.operand_type(in.rows[id]);
    };
    return std::ranges::find_if(channels_, is_it) - channels_.begin();
  }

  std::size_t list_of(RowId id) const {
    return std::ranges::find(lists_, in.rows[id].symbol(), &List::target) - lists_.begin();
  }

  // Lanes that all add to one element, such as a total, combine their addends, which beats a queue.
  void find_channels() {
    std::vector<bool> is_same_for_all(in.rows.size());
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = in.rows[id];
      is_same_for_all[id] = row.op == Op::Const || row.op == Op::Scalar || row.op == Op::Len ||
                            (info(row.op).group == OpGroup::Arithmetic &&
                             std::ranges::all_of(std::span(row.operands).first(row.operand_count()),
                                                 [&](RowId operand) { return is_same_for_all[operand]; }));
      if (!is_accumulation(row.op)) continue;
      if (channel_of(id) == channels_.size())
        channels_.push_back({row.symbol(), in.symbol_of(id).type, row.op, in.operand_type(row)});
      Channel& channel = channels_[channel_of(id)];
      channel.adds_of_an_invocation += is_in_loop(id) ? guessed_passes : 1;
      channel.is_queued |= spreading_ == Spreading::Queues && channel.is_float_sum() &&
                           channel.type == Type::F32 && size_of(channel.word) == 4 &&
                           !is_same_for_all[row.operands[0]];
    }
  }

  /// Appends to one list with no control flow between them share a chunk, which stands at the last of them.
  void find_chunks() {
    std::vector<std::vector<RowId>> open(lists_.size());
    chunk_counts_.resize(lists_.size());
    const auto close = [&](std::size_t list) {
      if (open[list].empty()) return;
      const RowId last = open[list].back();
      std::optional<u64>& most = lists_[list].most_words_of_a_unit;
      if (most) *most += List::header_words + unit_ * open[list].size() * words_of_element(list);
      if (is_in_loop(last)) most.reset();
      ++chunk_counts_[list];
      chunks_[last] = std::exchange(open[list], {});
    };
    for (RowId id = 0; id <= in.rows.size(); ++id) {
      if (id == in.rows.size() || info(in.rows.ops[id]).group == OpGroup::Control) {
        for (std::size_t list = 0; list < lists_.size(); ++list) close(list);
      } else if (in.rows.ops[id] == Op::Append) {
        const std::size_t list = list_of(id);
        open[list].push_back(id);
        if (open[list].size() * words_of_element(list) == most_words_of_a_chunk) close(list);
      }
    }
  }

  u32 words_of_element(std::size_t list) const { return size_of(lists_[list].word) == 8 ? 2 : 1; }

  void add_parameters() {
    const auto add = [&](SymbolId target, std::string_view role, SymbolKind kind, Type type) {
      // The launch itself only reads the target.
      if (out.symbols[target].kind == SymbolKind::InOut) out.symbols[target].kind = SymbolKind::In;
      return out.add_symbol({.name = fmt::format("{}({})", role, in.symbols[target].name),
                             .kind = kind,
                             .type = type,
                             .position = in.symbols[target].position});
    };
    for (const Channel& channel : channels_) {
      const auto role = [&](std::string_view what) {
        return fmt::format("{}_{}", name_of(channel.type), what);
      };
      const SymbolId planes = add(channel.target, role("planes"), SymbolKind::InOut, Type::U64);
      const SymbolId marks = add(channel.target, role("marks"), SymbolKind::InOut, Type::U8);
      out.symbols[planes].may_have_copies = out.symbols[marks].may_have_copies =
          spreading_ != Spreading::Replicas;
      channel_symbols_.push_back(
          {channel.target, planes, marks,
           add(channel.target, role("resident"), SymbolKind::Scalar, channel.mask_type()),
           add(channel.target, role("replica_bits"), SymbolKind::Scalar, Type::U32)});
      if (channel.is_queued) {
        add(channel.target, "number", SymbolKind::Scalar, Type::U32);
        const SymbolId queue = add(channel.target, "queue", SymbolKind::InOut, Type::U32);
        out.symbols[queue].may_have_copies = true;
        channel_symbols_.back() = {queue};
        accumulations_.emplace_back();
        continue;
      }
      accumulations_.push_back(
          {channel_kernel(channel, "lower/accumulate.lk", "accumulation", "", spreading_).data()});
    }
    for (const List& list : lists_) {
      list_symbols_.push_back({add(list.target, "words", SymbolKind::InOut, Type::U32),
                               add(list.target, "units", SymbolKind::InOut, Type::U32),
                               add(list.target, "counters", SymbolKind::InOut, Type::U64),
                               add(list.target, "shard_bits", SymbolKind::Scalar, Type::U32),
                               add(list.target, "shard_words", SymbolKind::Scalar, Type::U32)});
    }
    Signature signature = in.signature ? *in.signature : Signature();
    signature.hidden_count += out.parameter_count() - in.parameter_count();
    signature.lists.clear();
    out.signature = std::make_shared<const Signature>(std::move(signature));
  }

  void accumulate(RowId id) {
    const Row row = translated(id);
    const std::size_t channel = channel_of(id);
    if (channels_[channel].is_queued) {
      const RowId bits = out.append(Op::Bitcast, {row.operands[1]}, 0, Type::U32, in.rows.positions[id]);
      out.append(Op::AtomicAdd, {row.operands[0], bits}, channel_symbols_[channel][0], Type::Void,
                 in.rows.positions[id]);
      return;
    }
    splice(accumulations_[channel], std::span(row.operands).first(2), channel_symbols_[channel], id);
  }

  void write_chunk(const std::vector<RowId>& appends) {
    const std::size_t list = list_of(appends.back());
    std::vector<RowId> words;
    for (const RowId id : appends) {
      const RowId value = translated(id).operands[0];
      const RowId bits = out.append(Op::Bitcast, {value}, 0, unsigned_type(out.rows.types[value]));
      words.push_back(out.append(Op::Convert, {bits}, 0, Type::U32));
      if (words_of_element(list) == 1) continue;
      const RowId upper = out.append(Op::Shr, {bits, out.append_constant(Type::U32, 32)});
      words.push_back(out.append(Op::Convert, {upper}, 0, Type::U32));
    }
    const bool is_only = chunk_counts_[list] == 1 && lists_[list].most_words_of_a_unit;
    const std::string name =
        fmt::format("chunk<{}, {}, {}, {}, {}>", words.size(), is_only, unit_, units_in_row_, in.workgroup.y);
    auto kernel = chunk_kernels_.find(name);
    if (kernel == chunk_kernels_.end())
      kernel = chunk_kernels_.emplace(name, FunctionRows{list_kernel(name).data()}).first;
    splice(kernel->second, words, list_symbols_[list], appends.back());
  }

  /// Copies a kernel's rows in place of the row `replaced`. Its first parameters are scalars that stand for
  /// `values`, and the others stand for `symbols`.
  void splice(const FunctionRows& kernel, std::span<const RowId> values, std::span<const SymbolId> symbols,
              RowId replaced) {
    const AddRow add_row = [&](const Row& row) { return out.rows.append(row, in.rows.positions[replaced]); };
    // An expression's depth starts again at a named value.
    for (const RowId value : values) out.rows.marks[value] |= mark::named;
    std::vector<RowId> arguments(values.begin(), values.end());
    std::vector<SymbolId> buffers;
    for (const SymbolId id : symbols) {
      if (out.symbols[id].is_buffer()) buffers.push_back(id);
      if (!out.symbols[id].is_buffer()) arguments.push_back(out.append(Op::Scalar, {}, id));
    }
    auto buffer = buffers.begin();
    InlinedTables none_yet;
    const auto add_symbol = [&](const Symbol& symbol) {
      return symbol.is_buffer() ? *buffer++ : add_variable(symbol.type);
    };
    inline_function(kernel, arguments, {add_row, add_symbol, none_yet});
  }

  /// A second run stores the same elements again, unless it reads them or atomics decide where it stores.
  std::vector<SymbolId> changed_inputs() const {
    std::vector<bool> is_written(in.parameter_count());
    std::vector<bool> is_read(is_written.size());
    bool has_atomics = false;
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = in.rows[id];
      const bool is_log = in.signature && in.signature->log == row.symbol();
      if (!is_access(row.op) || is_deferred(row.op) || is_log) continue;
      has_atomics |= info(row.op).group == OpGroup::Atomic;
      if (row.symbol() < is_written.size())
        (writes_memory(row.op) ? is_written : is_read)[row.symbol()] = true;
    }
    std::vector<SymbolId> changed;
    for (SymbolId id = 0; id < is_written.size(); ++id) {
      if (in.symbols[id].kind == SymbolKind::InOut && is_written[id] && (is_read[id] || has_atomics))
        changed.push_back(id);
    }
    return changed;
  }

  Spreading spreading_;
  Structure structure_;
  u32 unit_;
  u32 units_in_row_;
  std::vector<Channel> channels_;
  std::vector<std::vector<SymbolId>> channel_symbols_;
  std::vector<FunctionRows> accumulations_;
  std::vector<List> lists_;
  std::vector<std::vector<SymbolId>> list_symbols_;
  std::vector<u32> chunk_counts_;
  std::map<RowId, std::vector<RowId>> chunks_;  // By their last `Append`.
  std::map<std::string, FunctionRows> chunk_kernels_;
};

}  // namespace

DeferredWrites lower_deferred_writes(const Program& program, Spreading spreading) {
  return Lowering(program, spreading).run();
}

Program landing_kernel(const Channel& channel, u32 lanes) {
  return channel_kernel(channel, "lower/land_sums.lk", "land_sums", fmt::format(", {}", lanes),
                        Spreading::Copies);
}

Program list_kernel(const std::string& name) {
  return embedded_program("lower/append.lk", name,
                          {{"HEADER_WORDS", List::header_words},
                           {"COUNTER_STRIDE", List::counter_stride},
                           {"BLOCK", List::block}});
}

}  // namespace lockstep::lower
