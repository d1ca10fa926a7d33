// What lies behind the public classes, for the engine, the fact files and tests.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

struct Facts::State {
  explicit State(const Rules& program);

  Rules rules;
  const Core& core;
  Values values;
  std::vector<Tuples> tuples;                   ///< For each declared relation, with the program's own.
  std::vector<std::vector<AnyBuffer>> buffers;  ///< Likewise, those that are on the device already.
};

struct Access {
  static const Core& core(const Rules& rules) { return *rules.core_; }
  static Facts::State& state(Facts& facts) { return *facts.state_; }
  static Engine engine(std::shared_ptr<Workshop> workshop) { return Engine(std::move(workshop)); }
  static Model model(std::unique_ptr<Model::State> state);
  static const Values& values(const Model& model);
  /// Adds to the model's warnings.
  static void warn(Model& model, std::string message);
};

}  // namespace lockstep::datalog
