// Builds a kernel, runs it on the device that suits it, and prints 9 18 29 44.
#include <lockstep/lockstep.h>

#include <cstdio>

using lockstep::u32;

int main() {
  lockstep::Builder k("xor");
  auto a = k.in<u32>("a"), b = k.in<u32>("b");
  auto out = k.out<u32>("out", a.len());
  out[k.gid_x()] = a[k.gid_x()] ^ b[k.gid_x()];

  auto device = lockstep::open_device("auto");
  auto kernel = lockstep::compile(device, k.finish());

  const std::vector<u32> xs = {3, 6, 3, 4}, ys = {10, 20, 30, 40};
  const std::vector<u32> result = kernel.run(xs, ys).get<u32>("out");
  std::printf("%u %u %u %u\n", result[0], result[1], result[2], result[3]);
}
