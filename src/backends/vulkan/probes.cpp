#include "backends/vulkan/probes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "ir/evaluate.h"
#include "runtime/codes.h"
#include "support/float_mode.h"

namespace lockstep::vulkan {
namespace {

constexpr u32 ordinary_cases = 1 << 14;
constexpr u32 special_cases = 8 * 8 * 8;  // These and the next two are among the ordinary ones.
constexpr u32 huge_cases = 1 << 9;
constexpr u32 near_ties = 1 << 11;
constexpr u32 tiny_cases = 1 << 10;
constexpr u32 passes_of_a_long_loop = 1 << 20;

// The last results of the kernel `floats`.
constexpr std::size_t quotient = 4;
constexpr std::size_t root = 5;
constexpr std::size_t fused = 6;
constexpr std::size_t results_of_a_case = 7;

void append(std::vector<std::byte>& bytes, Type type, u64 bits) {
  bytes.resize(bytes.size() + size_of(type));
  std::memcpy(&bytes[bytes.size() - size_of(type)], &bits, size_of(type));
}

u64 element(const std::vector<std::byte>& bytes, Type type, std::size_t index) {
  u64 bits = 0;
  std::memcpy(&bits, &bytes[index * size_of(type)], size_of(type));
  return bits;
}

class FloatProbe {
 public:
  explicit FloatProbe(Type type)
      : type_(type), fraction_bits_(type == Type::F32 ? 23 : 52), bias_(type == Type::F32 ? 127 : 1023) {
    for (u32 i = 0; i < special_cases; ++i) add_case({special(i % 8), special(i / 8 % 8), special(i / 64)});
    for (u32 i = 0; i < huge_cases; ++i) add_case({draw(2 * bias_ - 3, 4), draw(2 * bias_ - 3, 4), 0});
    for (u32 i = 0; i < near_ties / 2; ++i) add_near_ties(i);
    for (u32 i = special_cases + huge_cases + near_ties; i < ordinary_cases; ++i) add_ordinary_case(i);
    for (u32 i = 0; i < tiny_cases; ++i) add_tiny_case(i);
  }

  lower::FloatFlaws find_flaws(const ProbeRunner& run) const {
    const std::vector<std::byte> results = run(fmt::format("floats<{}>", name_of(type_)), inputs_);
    const auto ordinary = wrong_results(results, 0, ordinary_cases);
    if (ordinary.to_ulong() % (1 << quotient) != 0) {
      throw Error(codes::device_unavailable,
                  fmt::format("the Vulkan driver fuses, reorders or misrounds `{}` sums and products",
                              name_of(type_)),
                  "update the driver, or use the device `cpu`.");
    }
    const auto tiny = wrong_results(results, ordinary_cases, tiny_cases);
    const bool flushes = tiny.to_ulong() % (1 << quotient) != 0;
    const auto exactness = [&](std::size_t result) {
      if (ordinary[result]) return lower::Exact::Never;
      return flushes || tiny[result] ? lower::Exact::WithoutSubnormals : lower::Exact::Always;
    };
    return {flushes, exactness(quotient), exactness(root), exactness(fused)};
  }

 private:
  u64 apply(Op op, u64 a, u64 b = 0, u64 c = 0) const { return evaluate(op, type_, type_, a, b, c); }

  // Positive, with an exponent field in this range.
  u64 draw(u64 first_field, u64 fields) {
    const u64 field = first_field + random_() % fields;
    return field << fraction_bits_ | random_() >> (64 - fraction_bits_);
  }

  void add_case(std::array<u64, 3> operands) {
    for (std::size_t i = 0; i < operands.size(); ++i) append(inputs_[i], type_, operands[i]);
  }

  // 0, 1 or infinity with either sign, or NaN. Vulkan leaves open what `fma` makes of them.
  u64 special(u32 number) const {
    const u64 infinity = (2 * bias_ + 1) << fraction_bits_;
    const u64 size = std::array{u64{0}, bias_ << fraction_bits_, infinity, canonical_nan(type_)}[number / 2];
    return number % 2 == 0 || size > infinity ? size : apply(Op::Neg, size);
  }

  // A root and a quotient so near a tie that code which is almost always right gets them wrong.
  void add_near_ties(u32 number) {
    const u64 one = bias_ << fraction_bits_;
    const u64 odd = number | 1;
    add_case({number % 2 == 0 ? one + odd : one - odd, one, 0});

    // With b m = 1 or -1 modulo 2^bits, the whole number nearest to b m / 2^bits, over b, is next to m /
    // 2^bits.
    const u32 bits = fraction_bits_ + 2;
    const u64 leading_bit = u64{1} << fraction_bits_;
    const u64 b = leading_bit | draw(0, 1) | 1;
    u64 m = b;
    for (int step = 0; step < 5; ++step) m *= 2 - b * m;
    m = std::max(m % (4 * leading_bit), -m % (4 * leading_bit));
    const u64 twice_a = evaluate(Op::MulHi, Type::U64, Type::U64, b << 1, m << (64 - bits));
    add_case({evaluate(Op::Convert, Type::U64, type_, (twice_a + 1) / 2),
              evaluate(Op::Convert, Type::U64, type_, b), 0});
  }

  // In every other one the product nearly cancels, where a split `fma` gives 0.
  void add_ordinary_case(u32 number) {
    const u64 a = draw(bias_ - 16, 32);
    const u64 b = draw(bias_ - 16, 32);
    add_case({a, b, number % 2 == 0 ? draw(bias_ - 16, 32) : apply(Op::Neg, apply(Op::Mul, a, b))});
  }

  // Subnormal operands, and subnormal results of normal ones.
  void add_tiny_case(u32 number) {
    const u64 a = draw(0, 3);
    const u64 b = number % 2 == 0 ? draw(0, 2) : draw(bias_ - 8, 16);
    add_case({a, b, draw(0, 2)});
  }

  std::bitset<results_of_a_case> wrong_results(const std::vector<std::byte>& results, u32 first,
                                               u32 count) const {
    std::bitset<results_of_a_case> wrong;
    for (std::size_t i = first; i < first + count; ++i) {
      const u64 x = element(inputs_[0], type_, i);
      const u64 y = element(inputs_[1], type_, i);
      const u64 z = element(inputs_[2], type_, i);
      const std::array<u64, results_of_a_case> right = {apply(Op::Add, x, y),
                                                        apply(Op::Mul, x, y),
                                                        apply(Op::Sub, apply(Op::Add, x, y), y),
                                                        apply(Op::Add, apply(Op::Mul, x, y), z),
                                                        apply(Op::Div, x, y),
                                                        apply(Op::Sqrt, x),
                                                        apply(Op::Fma, x, y, z)};
      for (std::size_t j = 0; j < right.size(); ++j) {
        if (element(results, type_, i * results_of_a_case + j) != right[j]) wrong.set(j);
      }
    }
    return wrong;
  }

  Type type_;
  u32 fraction_bits_;
  u64 bias_;
  std::mt19937_64 random_;  // NOLINT(cert-msc32-c, cert-msc51-cpp): every device gets the same cases.
  std::vector<std::vector<std::byte>> inputs_{3};
};

/// Nothing if the device lacks a feature for this type. It will then refuse the programs that compute with
/// it.
std::optional<lower::FloatFlaws> float_flaws(const ProbeRunner& run, Type type) {
  try {
    return FloatProbe(type).find_flaws(run);
  } catch (const Error& error) {
    if (error.code() != codes::unsupported_by_device.id) throw;
    return std::nullopt;
  }
}

bool folds_zeros(const ProbeRunner& run) {
  constexpr Type type = Type::F32;
  std::vector<std::byte> inputs;
  std::vector<std::byte> right;
  for (const u64 x : {0x00000000U, 0x80000000U, 0xBF800000U, 0x7F800000U, 0x7FC00000U}) {
    append(inputs, type, x);
    const auto add = [&](Op op, u64 a, u64 b) { append(right, type, evaluate(op, type, type, a, b, x)); };
    add(Op::Mul, x, 0);
    add(Op::Add, x, 0);
    add(Op::Sub, 0, x);
    add(Op::Div, 0, x);
    add(Op::Fma, x, 0);
  }
  return run("zeros", {inputs}) != right;
}

/// Whether these `f64` values become the right `f32`, and those the right `f64` again.
bool converts_exactly(const ProbeRunner& run, const std::vector<u64>& values) {
  std::vector<std::byte> narrow;
  std::vector<std::byte> wide;
  std::vector<std::byte> right;
  for (const u64 value : values) {
    const u64 narrowed = evaluate(Op::Convert, Type::F64, Type::F32, value);
    append(narrow, Type::U64, narrowed);
    append(wide, Type::U64, value);
    append(right, Type::U64, evaluate(Op::Convert, Type::F32, Type::F64, narrowed));
    append(right, Type::U64, narrowed);
  }
  return run("conversions", {narrow, wide}) == right;
}

bool flushes_in_conversions(const ProbeRunner& run) {
  // Ties and their neighbours, at 1, at the smallest normal `f32` and on the verge of overflow.
  std::vector<u64> ordinary = {0, 0x8000000000000000, 0xFFF0000000000000, canonical_nan(Type::F64)};
  for (const u64 tie : {0x3FF0000010000000U, 0xBFF0000030000000U, 0x3810000010000000U, 0x47EFFFFFF0000000U})
    ordinary.insert(ordinary.end(), {tie - 1, tie, tie + 1});
  if (!converts_exactly(run, ordinary)) {
    throw Error(codes::device_unavailable, "the Vulkan driver misrounds conversions between `f32` and `f64`",
                "update the driver, or use the device `cpu`.");
  }
  return !converts_exactly(run, {0x36A0000000000000, 0xB80FFFFFC0000000});
}

bool cuts_loops(const ProbeRunner& run) {
  u32 right = 0;
  for (u32 pass = 0; pass < passes_of_a_long_loop; ++pass) right = right * right + pass;
  std::vector<std::byte> passes;
  append(passes, Type::U32, passes_of_a_long_loop);
  return element(run("long_loop", {passes}), Type::U32, 0) != right;
}

bool covers(const lower::FloatFlaws& assumed, const lower::FloatFlaws& found) {
  return (assumed.flushes_subnormals || !found.flushes_subnormals) && assumed.division <= found.division &&
         assumed.roots <= found.roots && assumed.fma <= found.fma;
}

}  // namespace

Profile with_findings(Profile profile, const Findings& findings) {
  profile.floats = findings.floats;
  profile.cuts_loops = findings.cuts_loops;
  profile.folds_zeros = findings.folds_zeros;
  return profile;
}

bool suits(const Profile& assumed, const Profile& device) {
  const auto implies = [](bool premise, bool conclusion) { return !premise || conclusion; };
  return covers(assumed.floats.f32, device.floats.f32) && covers(assumed.floats.f64, device.floats.f64) &&
         implies(assumed.floats.has_f64, device.floats.has_f64) &&
         implies(assumed.has_subgroups_of_32, device.has_subgroups_of_32) &&
         implies(assumed.is_hardware, device.is_hardware) && implies(device.cuts_loops, assumed.cuts_loops) &&
         implies(device.folds_zeros, assumed.folds_zeros);
}

Findings probe(const ProbeRunner& run) {
  const DefaultFloatMode for_the_right_answers;
  const std::optional<lower::FloatFlaws> f64 = float_flaws(run, Type::F64);
  std::optional<lower::FloatFlaws> f32 = float_flaws(run, Type::F32);
  if (f32 && f64 && flushes_in_conversions(run)) f32->flushes_subnormals = true;
  return {.floats = {f32.value_or(lower::FloatFlaws{}), f64.value_or(lower::FloatFlaws{}), f64.has_value()},
          .cuts_loops = cuts_loops(run),
          .folds_zeros = !f32 || folds_zeros(run)};
}

}  // namespace lockstep::vulkan
