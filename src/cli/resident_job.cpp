#include "cli/resident_job.h"

#include "runtime/state.h"
#include "support/stopwatch.h"

namespace lockstep::cli {

ElementType Result::element() const {
  return array != nullptr ? array->element
                          : ElementType{.scalar = elements.type, .item_bytes = size_of(elements.type)};
}

std::vector<u32> Result::all_extents() const {
  if (array == nullptr) return {static_cast<u32>(elements.bytes.size() / size_of(elements.type))};
  std::vector<u32> extents(shape.extents.begin(), shape.extents.begin() + shape.axes);
  extents.insert(extents.end(), array->element.axes.begin(), array->element.axes.end());
  return extents;
}

ResidentJob::ResidentJob(const Kernel& kernel, Inputs& inputs, bool keep_inputs)
    : kernel_(kernel),
      is_on_host_(kernel.device().traits().kind != DeviceKind::Gpu),
      buffers_(kernel.program().parameters().size()),
      restore_(kernel.device()),
      launch_(kernel.device()) {
  const Device device = kernel.device();
  const std::span<const Symbol> parameters = visible_parameters(kernel.program());
  const LaunchShape shape = kernel.shape(inputs.arguments());
  shapes_ = shape.shapes;

  std::vector<u32> allocated;
  std::vector<BufferRequest> requests;
  for (u32 i = 0; i < parameters.size(); ++i) {
    const Symbol& parameter = parameters[i];
    if (!parameter.is_buffer()) continue;
    const bool may_stay = parameter.is_read_only() || (parameter.is_input() && !keep_inputs);
    if (is_on_host_ && may_stay && shape.lengths[i] != 0) {
      LoadedArray& array = inputs.array(i);
      const std::byte* start =
          parameter.is_read_only() ? array.span().bytes.data() : array.writable_span().bytes.data();
      buffers_[i] = device.wrap(parameter.type, reinterpret_cast<std::uintptr_t>(start), array.size());
    } else {
      allocated.push_back(i);
      requests.push_back({parameter.type, shape.lengths[i]});
    }
  }
  const std::vector<AnyBuffer> made = device.allocate_all(requests);
  for (std::size_t k = 0; k < made.size(); ++k) {
    const u32 i = allocated[k];
    buffers_[i] = made[k];
    if (parameters[i].kind == SymbolKind::In) made[k].write(inputs.array(i).span());
    if (parameters[i].kind == SymbolKind::InOut) restore_.upload(made[k], inputs.array(i).span());
  }

  for (const Argument& argument : inputs.arguments()) {
    if (!std::holds_alternative<HostSpan>(argument.value())) arguments_.push_back(argument);
  }
  for (u32 i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer()) continue;
    arguments_.push_back(
        named(parameters[i].name, shaped(buffers_[i], shapes_.empty() ? ArrayShape{} : shapes_[i])));
  }
  if (Signature::of(kernel.program()).lists.empty() && runtime::Access::state(kernel)->plan == nullptr)
    launch_.launch(kernel, std::span<const Argument>(arguments_));
}

f64 ResidentJob::launch() {
  if (restore_.size() != 0) restore_.submit();
  const Stopwatch launching;
  if (launch_.size() != 0) {
    launch_.submit();
  } else {
    lists_.reset();
    lists_ = kernel_.run(std::span<const Argument>(arguments_));
  }
  return launching.seconds();
}

std::vector<Result> ResidentJob::results() {
  std::vector<Result> results;
  for (u32 i = 0; i < buffers_.size(); ++i) {
    const Symbol& parameter = kernel_.program().parameters()[i];
    if (!parameter.is_result()) continue;
    const Signature& signature = Signature::of(kernel_.program());
    const AnyBuffer& buffer = signature.is_list(i) ? lists_->list(parameter.name) : buffers_[i];
    std::span<std::byte> bytes;
    if (is_on_host_) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): this device's addresses are the host's.
      bytes = {reinterpret_cast<std::byte*>(buffer.address()), buffer.size_bytes()};
    } else {
      bytes = downloads_.emplace_back(buffer.size_bytes()).bytes().first(buffer.size_bytes());
      buffer.read({buffer.type(), bytes});
    }
    Result& result = results.emplace_back(parameter.name, HostSpan(buffer.type(), bytes), signature.array(i),
                                          shapes_.empty() ? ArrayShape{} : shapes_[i]);
    if (signature.is_list(i)) result.shape.extents[0] = bytes.size() / result.element().bytes();
  }
  return results;
}

}  // namespace lockstep::cli
