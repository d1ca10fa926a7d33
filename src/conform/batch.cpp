#include "conform/batch.h"

#include <algorithm>

#include "conform/inliner.h"
#include "conform/launch.h"
#include "conform/samples.h"

namespace lockstep::conform {
namespace {

/// Past these, register allocation costs more than another kernel does.
constexpr u64 most_parameters = 24;
constexpr u64 most_rows = 800;

class BatchWriter {
 public:
  void add(const BatchPart& part) {
    const Columns& cases = *part.cases;
    const std::vector<Columns::Run>& runs = cases.runs();
    std::vector<SymbolId> columns(cases.operands().size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (cases.operands()[i].shape != Operand::Shape::Scalar) continue;
      Values column = cases.column(i);
      if (column.type == Type::Bool) column.type = Type::U8;
      columns[i] = add_buffer(cases.operands()[i].name, SymbolKind::In, std::move(column));
    }

    // A poisoned `inout` result shows a missing store even of 0; an `out` one is what most kernels have.
    std::vector<SymbolId> results;
    for (const Type type : part.spec->signature.outputs) {
      Values poisoned{type, poison(std::size_t{cases.size()} * size_of(type))};
      results.push_back(runs.size() == 1 ? add_buffer("r", SymbolKind::InOut, std::move(poisoned))
                                         : out_.add_output(type, cases.size()));
    }

    // A lone run needs no guard, since its buffers end where it does, and without one it compiles sooner.
    if (runs.size() == 1) {
      threads_ = std::max(threads_, runs[0].count);
      return add_run(part, runs[0], columns, results);
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (i == 0 || runs[i].count != runs[i - 1].count) open_guard(runs[i].count);
      add_run(part, runs[i], columns, results);
      if (i + 1 == runs.size() || runs[i].count != runs[i + 1].count) out_.data.append(Op::End);
    }
  }

  Trial finish(u32 workgroup) {
    out_.data.workgroup = {workgroup};
    out_.data.threads.axes = {size_from(Op::Const, threads_)};
    ValueList inputs;
    for (Operand& operand : out_.inputs) inputs.push_back(std::move(operand.table));
    return {Program(std::move(out_.data)), std::move(inputs), is_misaligned_batch(workgroup)};
  }

 private:
  SymbolId add_buffer(std::string name, SymbolKind kind, Values values) {
    return out_.add_input({std::move(name), values.type, Operand::Shape::Table, 0, std::move(values)}, kind);
  }

  void open_guard(u32 count) {
    ProgramData& data = out_.data;
    threads_ = std::max(threads_, count);
    data.append(Op::If,
                {data.append(Op::Lt, {data.append(Op::GlobalId), data.append_constant(Type::U32, count)})});
  }

  void add_run(const BatchPart& part, const Columns::Run& run, const std::vector<SymbolId>& columns,
               const std::vector<SymbolId>& results) {
    ProgramData& data = out_.data;
    RowId index = run.count == 1 ? data.append_constant(Type::U32, run.first) : data.append(Op::GlobalId);
    if (run.count > 1 && run.first > 0)
      index = data.append(Op::Add, {index, data.append_constant(Type::U32, run.first)});

    std::vector<RowId> arguments;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (part.cases->operands()[i].shape != Operand::Shape::Scalar) continue;
      const Values& column = part.cases->column(i);
      const bool is_constant = (run.constant_inputs >> i & 1) != 0;
      arguments.push_back(
          is_constant ? data.append_constant(column.type, canonical(column.type, column.bits(run.first)))
                      : data.append(Op::Load, {index}, columns[i]));
    }
    const std::vector<RowId> values = out_.call(*part.spec, arguments);
    for (std::size_t i = 0; i < values.size(); ++i) data.append(Op::Store, {index, values[i]}, results[i]);
  }

  Inliner out_;
  u32 threads_ = 1;
};

}  // namespace

void BatchSize::add(const Spec& spec, std::size_t runs) {
  parameters += spec.program->parameters().size();
  rows += runs * spec.program->row_count();
  for (const Symbol& symbol : spec.program->symbols()) {
    if (symbol.kind == SymbolKind::Local) local_bytes += runs * symbol.length * size_of(symbol.type);
    table_bytes += symbol.contents.size();
  }
}

bool BatchSize::fits() const {
  return parameters <= most_parameters && rows <= most_rows && local_bytes <= limits::local_bytes &&
         table_bytes <= limits::table_bytes;
}

u32 most_runs(const Spec& spec) {
  BatchSize one;
  one.add(spec, 1);
  return std::max<u64>(
      std::min(most_rows / (one.rows + 1), limits::local_bytes / std::max<u64>(one.local_bytes, 1)), 1);
}

Trial make_batch(std::span<const BatchPart> parts, u32 workgroup) {
  BatchWriter writer;
  for (const BatchPart& part : parts) writer.add(part);
  return writer.finish(workgroup);
}

}  // namespace lockstep::conform
