#include "library/parallel/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/parallel/codes.h"
#include "runtime/checks.h"
#include "runtime/codes.h"
#include "runtime/idle_memory.h"
#include "text/embedded_program.h"

namespace lockstep::parallel {
namespace {

runtime::Footprint footprint_of(const Device& device, Role role, runtime::Use use) {
  const runtime::DeviceState& state = *runtime::Access::state(device);
  return {state, runtime::range_on(state, {role.name}, role.buffer, use)};
}

}  // namespace

Tuning::Tuning(const Traits& traits, Schedule schedule)
    : is_for_gpu(schedule == Schedule::ForDevice ? traits.kind == DeviceKind::Gpu
                                                 : schedule == Schedule::Gpu),
      // Several shares for each compute unit, so that one which is slow or late holds up little.
      most_shares(traits.compute_units * (is_for_gpu ? 32 : 4)),
      least_share(is_for_gpu ? 4096 : 32768),
      streaming(is_for_gpu ? TileShape{8, 16} : TileShape{1, 4}) {}

const Kernel& Engine::kernel(std::string_view file, std::string_view name,
                             std::initializer_list<Generic> generics) {
  std::string choice(name);
  for (const Generic& generic : generics)
    choice += (&generic == generics.begin() ? "<" : ", ") + generic.text;
  if (generics.size() != 0) choice += '>';
  if (const auto found = kernels_.find(choice); found != kernels_.end()) return found->second;
  const Program program = embedded_program(fmt::format("library/parallel/{}", file), choice);
  return kernels_.emplace(choice, device.load(program)).first->second;
}

AnyBuffer Engine::scratch(Scratch slot, Type type, u64 length) {
  Buffer<u64>& block = scratch_[static_cast<std::size_t>(slot)];
  const u64 words = ceil_divide(length * size_of(type), sizeof(u64));
  if (block.size() < words) {
    block = {};  // First, so that the old and the new need not fit side by side.
    block = device.allocate<u64>(words);
  }
  return block.slice(0, words).reinterpret(type).slice(0, length);
}

u64 Engine::scratch_bytes() const {
  u64 bytes = 0;
  for (const Buffer<u64>& block : scratch_) bytes += block.size_bytes();
  return bytes;
}

u32 Engine::shares(u64 length, u32 cost) const {
  return std::min(tiles_for(length * cost, tuning.least_share), tuning.most_shares);
}

void Engine::check_buffers(const CommandList& list, std::initializer_list<Role> read,
                           std::initializer_list<Role> written) const {
  if (list.device() != device) {
    throw Error(codes::foreign_handle, "the command list is of another device than the algorithms",
                "make the list with `algorithms.device()`.");
  }
  for (const std::initializer_list<Role>& roles : {read, written}) {
    for (const Role& role : roles) {
      if (role.buffer.size() > max_length) {
        throw Error(
            codes::too_many_elements,
            fmt::format("{} has {} elements, and the limit is {}", role.name, role.buffer.size(), max_length),
            "work on slices of it.");
      }
      const runtime::Footprint footprint = footprint_of(device, role, runtime::Use::Read);
      for (const Role& target : written) {
        if (&target == &role || !footprint.overlaps(footprint_of(device, target, runtime::Use::Write)))
          continue;
        throw Error(codes::bound_twice, fmt::format("{} overlaps {}", target.name, role.name),
                    "give the result memory of its own.");
      }
    }
  }
  for (const Role& target : written) footprint_of(device, target, runtime::Use::Write);
}

bool Engine::is_same_memory(const AnyBuffer& a, const AnyBuffer& b) const {
  const runtime::Footprint first = footprint_of(device, {"the result", a}, runtime::Use::Read);
  const runtime::Footprint second = footprint_of(device, {"the input", b}, runtime::Use::Read);
  return first.space == second.space && first.begin == second.begin && first.end == second.end;
}

Buffer<u32> count_of(const Input& input) {
  if (input.count) require_length({"the resident count", *input.count}, 1);
  return input.count.value_or(Buffer<u32>());
}

AnyBuffer as_bits(const AnyBuffer& buffer) { return buffer.reinterpret(unsigned_type(buffer.type())); }

u32 tiles_for(u64 length, u64 tile) { return static_cast<u32>(std::max<u64>(ceil_divide(length, tile), 1)); }

void require_elements(Role role, bool is_suitable, std::string_view suitable) {
  if (is_suitable) return;
  throw Error(
      codes::unsuitable_elements,
      fmt::format("{} holds {} elements, but must hold {}", role.name, name_of(role.buffer.type()), suitable),
      "convert the elements first.");
}

void require_numbers(Role role) {
  require_elements(role, is_value(role.buffer.type()), "u32, i32, u64, i64, f32 or f64");
}

void require_length(Role role, u64 length) {
  runtime::require_length({role.name}, length, role.buffer.size());
}

void require_shape(Role role, Type type, u64 length) {
  runtime::require_type({role.name}, type, role.buffer.type());
  require_length(role, length);
}

Algorithms::Algorithms(const Device& device, Schedule schedule)
    : Algorithms(device, Tuning(device.traits(), schedule)) {}
Algorithms::Algorithms(const Device& device, const Tuning& tuning)
    : engine_(std::make_unique<Engine>(device, tuning)) {}
Algorithms::Algorithms(Algorithms&& other) noexcept = default;
Algorithms& Algorithms::operator=(Algorithms&& other) noexcept = default;
Algorithms::~Algorithms() = default;

const Device& Algorithms::device() const { return engine_->device; }
u64 Algorithms::scratch_bytes() const { return engine_->scratch_bytes(); }

void Algorithms::release_scratch() {
  engine_->release_scratch();
  runtime::release_idle_memory(*runtime::Access::state(engine_->device)->backend);
}

}  // namespace lockstep::parallel
