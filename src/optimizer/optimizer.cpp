#include <lockstep/optimizer.h>

#include "optimizer/pipeline.h"
#include "support/stopwatch.h"

namespace lockstep {

Optimizer::Optimizer(const Device& device) : pipeline_(std::make_unique<optimizer::Pipeline>(device)) {}
Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

Optimized Optimizer::run(const Program& program, Passes passes) {
  Optimized result{program, {}};
  OptimizerStats& stats = result.stats;
  const bool only_checks = passes == Passes{Pass::Limits};
  const LimitFlags flags = only_checks ? pipeline_->check_limits(program.data(), stats) : LimitFlags{};

  Stopwatch watch;
  validate(program);
  stats.host_seconds = watch.lap();
  if (flags != LimitFlags{}) optimizer::refuse_results("they refuse a program that keeps the limits");
  if (only_checks || passes.mask == 0) return result;

  const optimizer::Edits& edits = pipeline_->run(program.data(), passes, stats);
  watch.lap();
  result.program = optimizer::apply(program, edits);
  stats.host_seconds += watch.lap();
  return result;
}

LimitFlags Optimizer::check_limits(const Program& program) {
  OptimizerStats unused;
  return pipeline_->check_limits(program.data(), unused);
}

}  // namespace lockstep
