// Kernels that between them need every kind of program that a bundle carries.
#pragma once

#include <lockstep/bundle_writer.h>
#include <lockstep/text.h>

namespace lockstep::testing {

inline constexpr std::string_view bundled_source = R"(
const SQUARES: u32[] = [0, 1, 4, 9];

kernel scale(a: in f32[,], by: f32, b: out f32[len(a, 0), len(a, 1)]) over(i < len(a, 0), j < len(a, 1)) {
  b[i, j] = sqrt(a[i, j]) / by + f32(SQUARES[j % 4]);
}

kernel gather(table: in u32[], at: in u32[], found: out u32[len(at)]) over(i < len(at)) {
  if i == 0 { print("the first index is {}", at[i]); }
  found[i] = table[at[i]];
}

kernel census(x: in f32[], total: out f32[1], negative: out u32[]) over(i < len(x)) {
  accumulate(total[0], x[i]);
  if x[i] < 0 { append(negative, i); }
}

kernel rotate(a: inout u32[], rounds: u32) workgroup(32) threads(len(a)) {
  for round in 0..rounds {
    let next = a[(gid.x + 1) % len(a)];
    grid_barrier();
    a[gid.x] = next;
    grid_barrier();
  }
}

kernel halve(a: inout u32[]) { a[gid.x] /= 2; }
)";

inline Bundle bundle_of(const std::vector<std::string>& kernels, const std::vector<std::string>& targets) {
  BundleWriter writer(targets);
  ParsedSource source(bundled_source, {.file_name = "private/folder/kernels.lk"});
  for (const std::string& kernel : kernels) writer.add(source.program(kernel));
  return Bundle::from_bytes(writer.bytes());
}

}  // namespace lockstep::testing
