#include <fmt/core.h>
#include <lockstep/commands.h>

#include <exception>

#include "ir/signature.h"
#include "runtime/codes.h"
#include "runtime/receipt.h"
#include "runtime/recording.h"
#include "support/text.h"

namespace lockstep {
namespace runtime {

struct Flight {
  Flight(std::shared_ptr<DeviceState> owner, std::shared_ptr<const Recording> started,
         std::span<const backend::Command> commands)
      : device(std::move(owner)), recording(std::move(started)), receipt(commands) {}
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() { land(); }

  void land() noexcept {
    try {
      if (pending) pending->wait();
    } catch (...) {
      failure = std::current_exception();
    }
    pending.reset();
  }

  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const Recording> recording;
  CheckedReceipt receipt;
  std::unique_ptr<backend::Pending> pending;
  std::exception_ptr failure;
};

}  // namespace runtime

namespace {

using runtime::Access;
using runtime::Recording;
using runtime::Use;

/// Runs `record`, which appends one of the caller's commands. If that throws, the recording stays as it was.
template <class Record>
void append(Recording& recording, const Record& record) {
  const std::size_t commands = recording.commands.size();
  const std::size_t bindings = recording.bindings.size();
  const std::size_t held = recording.held.size();
  try {
    record();
  } catch (...) {
    recording.commands.resize(commands);
    recording.bindings.resize(bindings);
    recording.held.resize(held);
    std::erase_if(recording.steered, [&](const auto& launch) { return launch.command >= commands; });
    std::erase_if(recording.logs, [&](const runtime::LogRead& log) { return log.command >= commands; });
    throw;
  }
  ++recording.user_commands;
}

void append(Recording& recording, const backend::Command& command, std::shared_ptr<const void> first,
            std::shared_ptr<const void> second = nullptr) {
  append(recording, [&] {
    recording.held.push_back(std::move(first));
    if (second) recording.held.push_back(std::move(second));
    recording.commands.push_back(command);
  });
}

void require_resident(const runtime::Call& call, std::size_t index, const Symbol& parameter) {
  if (call.values[index] != nullptr) {
    throw Error(
        codes::wrong_argument_type,
        fmt::format("the parameter {} is given host memory in a command list", in_quotes(parameter.name)),
        "pass a buffer, and add an `upload` or a `read` for it; or use `Kernel::run`.");
  }
  if (parameter.kind == SymbolKind::Out) {
    throw Error(
        codes::missing_argument,
        fmt::format("the `out` parameter {} has no buffer", in_quotes(parameter.name)),
        fmt::format("pass a buffer of {} {} elements.", call.bindings[index].value, name_of(parameter.type)));
  }
}

}  // namespace

Submission::Submission(std::unique_ptr<runtime::Flight> flight) : flight_(std::move(flight)) {}
Submission::Submission(Submission&& other) noexcept = default;
Submission& Submission::operator=(Submission&& other) noexcept = default;
Submission::~Submission() = default;

bool Submission::is_done() const { return !flight_ || !flight_->pending || flight_->pending->is_done(); }

void Submission::wait() {
  const std::unique_ptr<runtime::Flight> flight = std::move(flight_);
  if (!flight) return;
  flight->land();
  if (flight->failure) std::rethrow_exception(flight->failure);
  flight->receipt.check(flight->device->backend->traits());
}

CommandList::CommandList(const Device& device) : device_(device) {}
CommandList::CommandList(CommandList&& other) noexcept = default;
CommandList::~CommandList() = default;

CommandList& CommandList::operator=(CommandList&& other) noexcept {
  recording_ = std::move(other.recording_);  // First, while the old recording's device still exists.
  device_ = other.device_;
  return *this;
}

Recording& CommandList::writable() {
  if (!recording_) recording_ = std::make_shared<Recording>();
  if (recording_.use_count() > 1) recording_ = std::make_shared<Recording>(*recording_);
  return *recording_;
}

CommandList& CommandList::fill(const AnyBuffer& to, Scalar element) {
  const runtime::Subject subject{"the target of the fill"};
  const backend::Range range = runtime::range_on(*Access::state(device_), subject, to, Use::Write);
  const u64 pattern = runtime::scalar_as(subject, to.type(), element);
  append(writable(), backend::Fill{range, pattern, size_of(to.type())}, Access::allocation(to));
  return *this;
}

CommandList& CommandList::upload(const AnyBuffer& to, HostSpan from, std::shared_ptr<const void> owner) {
  const backend::Range range =
      runtime::range_for_transfer(*Access::state(device_), to, Use::Write, from.type, from.bytes);
  append(writable(), backend::Upload{range, from.bytes.data()}, Access::allocation(to), std::move(owner));
  return *this;
}

CommandList& CommandList::read(WritableHostSpan to, const AnyBuffer& from) {
  const backend::Range range =
      runtime::range_for_transfer(*Access::state(device_), from, Use::Read, to.type, to.bytes);
  append(writable(), backend::Read{to.bytes.data(), range}, Access::allocation(from));
  return *this;
}

CommandList& CommandList::copy(const AnyBuffer& to, const AnyBuffer& from) {
  const runtime::DeviceState& device = *Access::state(device_);
  const runtime::Subject target{"the target of the copy"};
  runtime::require_type(target, to.type(), from.type());
  runtime::require_length(target, to.size(), from.size());
  const backend::Copy command{runtime::range_on(device, target, to, Use::Write),
                              runtime::range_on(device, {"the source of the copy"}, from, Use::Read)};
  if (runtime::Footprint(device, command.to).overlaps(runtime::Footprint(device, command.from))) {
    throw Error(codes::bound_twice, "the source and the target of the copy overlap",
                "copy by way of another buffer.");
  }
  append(writable(), command, Access::allocation(to), Access::allocation(from));
  return *this;
}

CommandList& CommandList::launch(const Kernel& kernel, std::span<const Argument> arguments) {
  const runtime::KernelState& state = *Access::state(kernel);
  if (state.device != Access::state(device_)) {
    throw Error(codes::foreign_handle,
                fmt::format("the kernel {} is of another device than the command list",
                            in_quotes(state.program.name())),
                "compile it for the list's `Device`, or make the list with `kernel.device()`.");
  }
  if (state.plan != nullptr) {
    throw Error(codes::needs_the_host,
                fmt::format("the kernel {} comes from Python, and the host steers its launches",
                            in_quotes(state.program.name())),
                "use `Kernel::run`, which takes resident buffers too.");
  }
  if (const std::vector<SymbolId>& lists = Signature::of(state.program).lists; !lists.empty()) {
    throw Error(
        codes::wrong_argument_type,
        fmt::format("the kernel appends to {}, and a command list has no place for a result that grows",
                    in_quotes(state.program.parameters()[lists[0]].name)),
        "use `Kernel::run`, and take the buffer from `Results::list`.");
  }
  Recording& recording = writable();
  runtime::Call& call = recording.call;
  call.match(state.program, arguments, state.resident_groups);
  call.bind(state.program, *state.device);
  append(recording, [&] {
    recording.blocks.next_launch();
    const std::span<const Symbol> parameters = state.program.parameters();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (const AnyBuffer* buffer = call.buffer(i)) {
        recording.held.push_back(Access::allocation(*buffer));
      } else if (parameters[i].is_buffer()) {
        require_resident(call, i, parameters[i]);
        call.bindings[i].range = recording.blocks.borrow(*state.device, call.bindings[i].range.bytes);
      }
    }
    recording.held.push_back(Access::state(kernel));
    recording.add_launch(state);
  });
  return *this;
}

std::size_t CommandList::size() const { return recording_ ? recording_->user_commands : 0; }

void CommandList::clear() {
  if (recording_) writable().clear();
}

void CommandList::submit() {
  Recording& recording = recording_ ? *recording_ : writable();
  recording.link();
  recording.submit(*Access::state(device_));
}

Submission CommandList::start() {
  Recording& recording = recording_ ? *recording_ : writable();
  recording.link();
  const bool needs_host = recording.needs_host();
  const auto commands = std::span(recording.commands).first(needs_host ? 0 : recording.commands.size());
  auto flight = std::make_unique<runtime::Flight>(Access::state(device_), recording_, commands);
  try {
    if (needs_host) {
      recording.submit(*flight->device);
    } else {
      flight->pending = flight->device->backend->start(commands, flight->receipt);
    }
  } catch (...) {
    flight->failure = std::current_exception();
  }
  return Submission(std::move(flight));
}

}  // namespace lockstep
