#include "driver/compile.h"

#include <lockstep/optimizer.h>

#include "optimizer/arrays.h"
#include "optimizer/pipeline.h"
#include "runtime/state.h"
#include "support/files.h"

namespace lockstep {
namespace {

// The benchmarks `optimizer/pays` and `optimizer/devices` measure these two.
constexpr u32 fewest_rows_worth_optimizing = 1'000;
constexpr u32 most_interpreted_rows = 20'000;

/// A program can be written so that each round enables only the next. Its compilation should not wait for
/// all.
constexpr u32 most_rounds = 8;

/// All that the passes read.
Digest key_of_edits(const ProgramData& program) {
  const auto bytes = [](const auto& column) { return std::as_bytes(std::span(column)); };
  const Rows& rows = program.rows;
  const optimizer::Arrays arrays(program);
  return digest_of({bytes_of(build_id()), bytes_of("edits"), bytes(rows.ops), bytes(rows.types),
                    bytes(rows.operands[0]), bytes(rows.operands[1]), bytes(rows.operands[2]),
                    bytes(rows.immediates), bytes(arrays.words), bytes(arrays.table_bytes)});
}

/// The passes keep to the threads and the cache that the user chose for the target.
Device device_for_passes(const Device& target, const Program& program) {
  const std::string_view name = optimizer_device_for(program);
  return name == target.name() ? target : open_device(name, runtime::Access::state(target)->options);
}

Program optimize_for(const Device& target, const Program& program) {
  validate(program);
  const std::vector<std::byte> edits =
      runtime::Access::state(target)->kernels.remember(key_of_edits(program.data()), [&] {
        OptimizerStats stats;
        optimizer::Pipeline pipeline(device_for_passes(target, program));
        return pipeline.run(program.data(), Passes::all(), stats, most_rounds).to_bytes();
      });
  return optimizer::apply(program, optimizer::Edits::from_bytes(edits, program.row_count()));
}

}  // namespace

std::string_view optimizer_device_for(const Program& program) {
  return program.row_count() <= most_interpreted_rows ? "reference" : "cpu";
}

Program optimize(const Program& program) {
  return Optimizer(open_device(optimizer_device_for(program))).run(program).program;
}

Program driver::optimized_if_it_pays(const Program& program) {
  if (program.row_count() < fewest_rows_worth_optimizing) return program;
  return optimize_for(open_device(optimizer_device_for(program)), program);
}

Kernel compile(const Device& device, const Program& program, Optimize choice) {
  const bool is_wanted = choice == Optimize::Always || (choice == Optimize::IfItPays &&
                                                        program.row_count() >= fewest_rows_worth_optimizing);
  if (!is_wanted || device.traits().kind == DeviceKind::Reference) return device.load(program);
  return device.load(optimize_for(device, program));
}

Kernel compile(const Device& device, const Program& program) {
  return compile(device, program, Optimize::IfItPays);
}

}  // namespace lockstep
