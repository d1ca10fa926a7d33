#include <fmt/core.h>

#include "runtime/checks.h"
#include "runtime/codes.h"
#include "runtime/idle_memory.h"
#include "runtime/interruption.h"
#include "runtime/log.h"
#include "runtime/receipt.h"
#include "support/codes.h"
#include "support/host_memory.h"
#include "support/text.h"

namespace lockstep {
namespace runtime {
namespace {

std::unique_ptr<backend::Backend> required(std::unique_ptr<backend::Backend> backend) {
  if (!backend)
    throw Error(codes::bad_registration, "the back end is null", "return a back end, or throw `Error`.");
  return backend;
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<backend::Backend> opened, const DeviceOptions& options)
    : backend(required(std::move(opened))),
      address_space(backend->address_space()),
      shares_host_memory(address_space != nullptr && backend->shares_host_memory()),
      watches_logs(dynamic_cast<WatchesLogs*>(backend.get()) != nullptr),
      options(options),
      kernels(options),
      tables(options.table_cache_bytes) {}

std::shared_ptr<backend::Memory> DeviceState::allocate(u64 bytes) {
  if (bytes == 0) return nullptr;
  try {
    return backend->allocate(bytes);
  } catch (const Error& error) {
    const bool is_short =
        error.code() == codes::out_of_device_memory.id || error.code() == codes::out_of_host_memory.id;
    if (!is_short) throw;
    const bool had_blocks = idle_blocks.drop_all();
    if (!tables.drop_idle() && !had_blocks) throw;
  }
  return backend->allocate(bytes);
}

void DeviceState::require_room(u64 bytes) const {
  if (shares_host_memory || backend->traits().is_software) require_host_memory(bytes);
}

void DeviceState::submit(std::span<const backend::Command> commands) const {
  Interruption::poll();
  CheckedReceipt receipt(commands);
  backend->submit(commands, receipt);
  receipt.check(backend->traits());
}

}  // namespace runtime

namespace {

using runtime::Access;

constexpr runtime::Subject new_buffer{"a buffer"};

AnyBuffer buffer_over(const Device& device, std::shared_ptr<backend::Memory> memory, Type type, u64 length,
                      bool is_table = false) {
  backend::Memory* const place = memory.get();
  return Access::buffer({Access::state(device), std::move(memory), place, is_table}, type, 0, length);
}

std::shared_ptr<backend::Memory> uploaded(runtime::DeviceState& device, std::span<const std::byte> bytes) {
  std::shared_ptr<backend::Memory> memory = device.allocate(bytes.size());
  const backend::Command upload = backend::Upload{{memory.get(), 0, bytes.size()}, bytes.data()};
  if (memory) device.submit({&upload, 1});
  return memory;
}

u64 checked_length(HostSpan elements) {
  const u64 length = element_count(elements.bytes.size(), elements.type);
  runtime::buffer_bytes(new_buffer, elements.type, length);
  return length;
}

}  // namespace

Device::Device(std::unique_ptr<backend::Backend> backend, const DeviceOptions& options)
    : state_(std::make_shared<runtime::DeviceState>(std::move(backend), options)) {}

const Traits& Device::traits() const { return state_->backend->traits(); }
const DeviceOptions& Device::options() const { return state_->options; }
bool Device::shares_host_memory() const { return state_->shares_host_memory; }

void Device::release_idle_memory() const {
  state_->idle_blocks.drop_all();
  if (auto* keeper = dynamic_cast<runtime::KeepsIdleMemory*>(state_->backend.get()))
    keeper->release_idle_memory();
}

AnyBuffer Device::allocate(Type type, u64 length) const {
  const BufferRequest request{type, length};
  return allocate_all({&request, 1}).front();
}

std::vector<AnyBuffer> Device::allocate_all(std::span<const BufferRequest> requests) const {
  u64 total = 0;
  for (const auto& [type, length] : requests)
    total = checked_add(total, runtime::buffer_bytes(new_buffer, type, length));
  if (requests.size() > 1) state_->require_room(total);

  std::vector<AnyBuffer> buffers;
  std::vector<backend::Command> fills;
  for (const auto& [type, length] : requests) {
    buffers.push_back(buffer_over(*this, state_->allocate(length * size_of(type)), type, length));
    const backend::Range range = Access::range(buffers.back());
    if (range.bytes != 0 && !range.memory->starts_zeroed())
      fills.emplace_back(backend::Fill{range, 0, size_of(type)});
  }
  if (!fills.empty()) state_->submit(fills);
  return buffers;
}

AnyBuffer Device::upload(HostSpan elements) const {
  const u64 length = checked_length(elements);
  return buffer_over(*this, uploaded(*state_, elements.bytes), elements.type, length);
}

AnyBuffer Device::table(std::string_view tag, HostSpan elements) const {
  const u64 length = checked_length(elements);
  runtime::TableCache::Key key = runtime::TableCache::key_of(tag, elements.bytes);
  runtime::TableCache::Table table = state_->tables.find(key);
  if (!table && length != 0) table = state_->tables.add(std::move(key), uploaded(*state_, elements.bytes));
  return buffer_over(*this, std::move(table), elements.type, length, true);
}

AnyBuffer Device::wrap(Type type, u64 address, u64 length, std::shared_ptr<const void> owner) const {
  checked_add(address, runtime::buffer_bytes(new_buffer, type, length), "the end of the wrapped memory");
  if (state_->address_space == nullptr) {
    throw Error(codes::unsupported_by_device,
                fmt::format("the device {} has no addresses", in_quotes(name())),
                "copy the elements with `upload`.");
  }
  if (length != 0 && (address == 0 || address % size_of(type) != 0)) {
    throw Error(codes::bad_slice, fmt::format("{:#x} is no address of {} elements", address, name_of(type)),
                fmt::format("pass an address that is not null and is a multiple of {}.", size_of(type)));
  }
  return Access::buffer({state_, std::move(owner), state_->address_space}, type, address, length);
}

}  // namespace lockstep
