#include "faulty.h"

#include <fmt/core.h>

#include "backends/reference/backend.h"
#include "conform/specs/builtin.h"

namespace lockstep::conform::testing {
namespace {

Program with_fault(const Program& program, const Fault& fault) {
  Inliner out;
  out.data = program.data().without_rows();
  std::vector<RowId> new_id(program.row_count());
  for (RowId id = 0; id < new_id.size(); ++id) {
    Row row = program.row(id);
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = new_id[row.operands[i]];
    const std::optional<RowId> replacement = fault.row ? fault.row(out, row) : std::nullopt;
    new_id[id] = replacement ? *replacement : out.data.rows.append(row);
  }
  if (fault.program) fault.program(out.data);
  return Program(std::move(out.data));
}

class FaultyReceipt : public backend::Receipt {
 public:
  FaultyReceipt(const Fault& fault, Receipt& real) : fault_(fault), real_(real) {}
  void add_read(u64 bytes) noexcept override {
    fault_.read ? fault_.read(real_, bytes) : real_.add_read(bytes);
  }

 private:
  const Fault& fault_;
  Receipt& real_;
};

class FaultyBackend : public backend::Backend {
 public:
  explicit FaultyBackend(Fault fault) : fault_(std::move(fault)) {}

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& /*program*/) override { return {}; }
  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    return sound_->load(with_fault(program, fault_), code);
  }
  std::unique_ptr<backend::Memory> allocate(u64 bytes) override { return sound_->allocate(bytes); }

  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override {
    FaultyReceipt faulty(fault_, receipt);
    for (backend::Command command : commands) {
      std::vector<backend::Binding> bindings;
      if (auto* launch = std::get_if<backend::Launch>(&command); launch != nullptr && fault_.launch) {
        bindings.assign(launch->bindings.begin(), launch->bindings.end());
        fault_.launch(bindings, launch->groups);
        launch->bindings = bindings;
      }
      sound_->submit({&command, 1}, faulty);
    }
  }

 private:
  Fault fault_;
  // It has a target, so that the kernel cache would take its kernels.
  Traits traits_{.name = "faulty", .description = "the interpreter with a fault", .target = "faulty"};
  std::unique_ptr<Backend> sound_ = reference::make_backend({.step_budget = 10'000'000});
};

}  // namespace

Device faulty_device(Fault fault) { return Device(std::make_unique<FaultyBackend>(std::move(fault))); }

Fault miscomputing(Op op, Type type, const std::string& expression, Type result) {
  const std::string_view letters = info(op).operands;
  std::string parameters;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    parameters += fmt::format("{}: {}, ", "abc"[i], name_of(type_of_letter(letters[i], type)));
  }
  result = type_of_letter(info(op).result, type, result);
  const Spec wrong = kernel_spec(
      "wrong",
      fmt::format("kernel op({}r: out {}[1]) {{ r[0] = {}; }}", parameters, name_of(result), expression), {});
  return {.row = [=](Inliner& out, Row& row) -> std::optional<RowId> {
    if (row.op != op || row.type != result || out.data.operand_type(row) != type) return std::nullopt;
    return out.call(wrong, {row.operands.begin(), row.operands.end()})[0];
  }};
}

Fault confusing(Op op, Op with) {
  return {.row = [=](Inliner&, Row& row) {
    if (row.op == op) row.op = with;
    return std::nullopt;
  }};
}

const Suite& standard_suite() {
  static const Suite suite = Suite::standard();
  return suite;
}

}  // namespace lockstep::conform::testing
