// Spreads the grey levels of dim video frames over the whole range: histogram equalization in three kernels.
// The buffers stay on the device. One command list is recorded once, and submitted once for each frame.
//
//   build/bin/example-pipeline [DEVICE]
#include <lockstep/lockstep.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>

namespace {

using lockstep::u32, lockstep::u64, lockstep::u8;

constexpr u32 levels = 256;

// Each workgroup counts its share of the pixels, and adds its counts to the result once.
lockstep::Program count_levels() {
  lockstep::Builder k("count_levels");
  auto pixels = k.in<u8>("pixels");
  auto counts = k.out<u32>("counts", levels);
  k.workgroup(levels);
  k.threads_resident();

  auto own = k.shared<u32>("own", levels);
  auto i = k.var(k.gid_x());
  k.while_([&] { return i < pixels.len(); },
           [&] {
             atomic_add(own[pixels[i]], 1);
             i = add_sat(i, k.groups_x() * levels);
           });
  k.barrier();
  atomic_add(counts[k.lid_x()], own[k.lid_x()]);
  return k.finish();
}

// Kernels from text and from the builder mix freely.
constexpr std::string_view make_curve = R"(
  kernel make_curve(counts: in u32[], total: u32, curve: out u8[len(counts)]) {
    var below = 0;
    for level in 0..gid.x { below += counts[level]; }
    curve[gid.x] = u32(u64(below) * 255 / u64(total));
  })";

lockstep::Program apply_curve() {
  lockstep::Builder k("apply_curve");
  auto curve = k.in<u8>("curve");
  auto pixels = k.inout<u8>("pixels");
  pixels[k.gid_x()] = curve[pixels[k.gid_x()]];
  return k.finish();
}

std::vector<u8> equalize_serially(std::vector<u8> pixels) {
  std::array<u64, levels> below{};
  for (const u8 pixel : pixels) ++below[pixel];
  std::exclusive_scan(below.begin(), below.end(), below.begin(), u64{0});
  for (u8& pixel : pixels) pixel = static_cast<u8>(below[pixel] * 255 / pixels.size());
  return pixels;
}

bool equalize_frames(const lockstep::Device& device) {
  constexpr u32 pixel_count = 1280 * 720;
  std::vector<u8> frame(pixel_count);
  std::vector<u8> result(pixel_count);
  auto pixels = device.allocate<u8>(pixel_count);
  auto counts = device.allocate<u32>(levels);
  auto curve = device.allocate<u8>(levels);

  lockstep::CommandList list(device);
  list.upload(pixels, frame)
      .launch(compile(device, count_levels()), pixels, counts)
      .launch(compile(device, lockstep::parse(make_curve)), counts, pixel_count, curve)
      .launch(compile(device, apply_curve()), curve, pixels)
      .read(result, pixels);

  std::minstd_rand random(std::random_device{}());
  for (u32 darkest = 10; darkest <= 30; darkest += 10) {
    std::ranges::generate(frame, [&] { return darkest + random() % 32 + random() % 32; });
    list.submit();
    if (result != equalize_serially(frame)) return false;
    std::printf("%s: levels %d to %d became %d to %d\n", device.name().c_str(), std::ranges::min(frame),
                std::ranges::max(frame), std::ranges::min(result), std::ranges::max(result));
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (equalize_frames(lockstep::open_device(argc > 1 ? argv[1] : "auto"))) return 0;
    std::fprintf(stderr, "the result is not that of the serial code\n");
  } catch (const lockstep::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
