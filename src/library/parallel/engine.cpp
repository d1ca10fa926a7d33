#include "library/parallel/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/parallel/codes.h"
#include "runtime/codes.h"

namespace lockstep::parallel {

Tuning::Tuning(const Traits& traits, Schedule schedule)
    : is_for_gpu(kit::is_for_gpu(traits, schedule)),
      compute_units(traits.compute_units),
      vector_bytes(traits.target.find("+avx512bw") == std::string::npos ? 32 : 64),
      // Each compute unit gets several shares, so that a slow or late unit delays little of the work.
      most_shares(traits.compute_units * (is_for_gpu ? 32 : 4)),
      least_share(is_for_gpu ? 4096 : 32768),
      streaming(is_for_gpu ? TileShape{8, 16} : TileShape{1, 4}) {
  // A driver that imitates a GPU takes many seconds to compile a large tile, and gains nothing from it.
  if (traits.is_software) {
    f32_tiles = {{8, 8, 4, 4, 1, 100}};
    f64_tiles = {{8, 8, 2, 2, 1, 100}};
    product_burst = 2;
  }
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
    }
  }
  kit::check_buffers(device, read, written);
}

bool Engine::is_same_memory(const AnyBuffer& result, const AnyBuffer& input) const {
  return kit::is_same_memory(device, {"the result", result}, {"the input", input});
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

void require_reducible(Reduction reduction, Role values) {
  require_numbers(values);
  require_elements(values, reduction < Reduction::And || is_integer(values.buffer.type()),
                   "integers, for a bitwise reduction");
}

Type result_type(Reduction reduction, Type values, Type asked) {
  const bool widens =
      (values == Type::U32 && asked == Type::U64) || (values == Type::I32 && asked == Type::I64);
  return reduction == Reduction::Sum && widens ? asked : values;
}

void require_shape(Role role, Type type, u64 length) {
  kit::require_type(role, type);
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
u64 Algorithms::scratch_bytes() const { return engine_->scratch.size_bytes(); }

void Algorithms::release_scratch() {
  engine_->scratch.release();
  engine_->device.release_idle_memory();
}

}  // namespace lockstep::parallel
