#include "backends/cpu/host_functions.h"

#include <cmath>
#include <cstring>

namespace lockstep::cpu {
namespace {

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

// C leaves none of these any freedom in the result, and the interpreter uses the same ones.
void* find_host_function(std::string_view name) {
  if (name == "memset") return address_of(std::memset);
  if (name == "memcpy") return address_of(std::memcpy);
  if (name == "memmove") return address_of(std::memmove);
  if (name == "fmaf") return address_of(::fmaf);
  if (name == "floorf") return address_of(::floorf);
  if (name == "ceilf") return address_of(::ceilf);
  if (name == "truncf") return address_of(::truncf);
  if (name == "nearbyintf") return address_of(::nearbyintf);
  if (name == "fma") return address_of<double(double, double, double) noexcept>(::fma);
  if (name == "floor") return address_of<double(double) noexcept>(::floor);
  if (name == "ceil") return address_of<double(double) noexcept>(::ceil);
  if (name == "trunc") return address_of<double(double) noexcept>(::trunc);
  if (name == "nearbyint") return address_of<double(double) noexcept>(::nearbyint);
  return nullptr;
}

}  // namespace lockstep::cpu
