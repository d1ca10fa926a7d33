// The specs of the language itself, and what writing them needs.
#pragma once

#include <lockstep/spec.h>

namespace lockstep::conform {

std::vector<Spec> arithmetic_specs();
std::vector<Spec> maths_specs();
std::vector<Spec> random_specs();
std::vector<Spec> statement_specs();
std::vector<Spec> memory_specs();
std::vector<Spec> subgroup_specs();
std::vector<Spec> deferred_specs();

std::vector<Chain> fixed_chains();
/// Chains of these specs, chosen at random but the same in every run.
std::vector<Chain> mixed_chains(std::span<const Spec> specs);

/// `abs_diff.i32`; without a type, `grid_barrier`.
std::string spec_id(Op op, Type type = Type::Void);

/// `source` with each `$T` replaced by the type's name.
std::string with_type(std::string_view source, Type type);

/// A spec whose signature is that of the kernel in `source`.
Spec kernel_spec(std::string id, const std::string& source, Reference reference);

/// An elementwise spec with one output and up to three inputs, whose bits `function` takes in order.
Spec scalar_spec(std::string id, const std::string& source, std::function<u64(u64, u64, u64)> function);

/// `size` elements, of which `element` gives each one's bits.
Values tabulate(Type type, std::size_t size, const std::function<u64(u32)>& element);

/// What a load gives: 0 out of bounds.
inline u64 bits_or_zero(const Values& values, u64 index) {
  return index < values.size() ? values.bits(index) : 0;
}

/// The invocations that `threads` becomes: whole workgroups, at least one.
inline u32 launched(std::size_t threads, u32 workgroup) {
  return static_cast<u32>(threads == 0 ? 1 : (threads + workgroup - 1) / workgroup) * workgroup;
}

}  // namespace lockstep::conform
