// Imported Vyre programs against the same kernels written by hand, and the time to import a large file.
#include <fmt/core.h>
#include <lockstep/commands.h>
#include <lockstep/text.h>
#include <lockstep/vyre.h>

#include "harness/data.h"
#include "harness/workload.h"
#include "vyre/encoder.h"

namespace bench {
namespace {

using namespace lockstep;
using testing::encode_vyre;
using testing::file_bytes;

/// In both texts, `{0}` is the length of the input `a` and of the result `o`.
struct Twins {
  const char* name;
  const char* vyre;
  const char* by_hand;
};

constexpr std::array<Twins, 3> twins = {{
    {"xor",
     "256 | a:ro:U32:{0} o:rw:U32:{0}:output:live |"
     "(Let i gx) (If (Lt i (BufLen a)) {{(Store o i (BitXor (Load a i) 0x9E3779B9))}} {{}})",
     "kernel k(a: in u32[], o: out u32[len(a)]) {{ o[gid.x] = a[gid.x] ^ 0x9E3779B9; }}"},
    {"hash",
     "256 | a:ro:U32:{0} o:rw:U32:{0}:output:live | (If (Ge gx (BufLen a)) {{(Return)}} {{}}) (Let h (Load a "
     "gx))"
     "(Loop r 0 16 {{(Assign h (Mul (BitXor h (Shr h 15)) 0x2C1B3C6D))"
     "(If (BitAnd h 1) {{(Assign h (Add (RotateLeft h 7) r))}} {{}})}}) (Store o gx h)",
     R"(kernel k(a: in u32[], o: out u32[len(a)]) {{
          if gid.x >= len(a) {{ return; }}
          var h = a[gid.x];
          for r in 0..16 {{
            h = (h ^ h >> 15) * 0x2C1B3C6D;
            if h & 1 != 0 {{ h = rotl(h, 7) + r; }}
          }}
          o[gid.x] = h;
        }})"},
    {"shared tile",
     "256 | a:ro:U32:{0} t:wg:U32:256 o:rw:U32:{0}:output:live | (Store t lx (Load a gx)) (Barrier)"
     "(Store o gx (Add (Load t (Sub 255 lx)) (ReduceMax (Load t lx))))",
     R"(kernel k(a: in u32[], o: out u32[len(a)]) {{
          shared t: u32[256];
          t[lid.x] = a[gid.x];
          barrier();
          o[gid.x] = t[255 - lid.x] + subgroup_max(t[lid.x]);
        }})"},
}};

const Registration kernels("vyre/kernels", {"cpu", "cuda"}, [](const Run& run) {
  const u32 count = run.on_gpu() ? 1 << 26 : 1 << 23;
  const Buffer<u32> input = run.device.upload(Words::random(count, 1).span());
  const Buffer<u32> output = run.device.allocate<u32>(count);
  const auto time = [&](const Program& program) {
    CommandList list(run.device);
    list.launch(compile(run.device, program), input, output);
    return median_seconds([&] { list.submit(); });
  };
  for (const auto& [name, vyre, by_hand] : twins) {
    Row row{.workload = fmt::format("imported {}", name), .peer = "the same in .lk", .least_ratio = 1 / 1.1};
    row.theirs = time(parse(fmt::format(fmt::runtime(by_hand), count)));
    const std::vector<u32> expected = output.read();
    row.ours = time(VyreProgram(file_bytes(encode_vyre(fmt::format(fmt::runtime(vyre), count)))).program());
    require_correct(output.read() == expected, row.workload);
    row.note = rate(count, row.ours, "elements");
    run.add(row);
  }
});

const Registration importing("vyre/import", {"cpu"}, [](const Run& run) {
  std::string body = "(Let x0 (Load a gx))";
  constexpr u32 statements = 63'000;
  for (u32 i = 1; i < statements; ++i)
    body += fmt::format("(Let x{0} (Add (Mul x{1} {0}) (BitXor (Shr x{1} 3) (Load a gx))))", i, i - 1);
  const std::string file =
      encode_vyre(fmt::format("256 | a:ro:U32:0 o:wo:U32:256 | {} (Store o gx x{})", body, statements - 1));
  const std::string size = fmt::format("{:.1f} MB", static_cast<double>(file.size()) / 1e6);

  std::string source;
  const double seconds = median_seconds([&] { source = import_vyre(file_bytes(file)); });
  require_correct(source.ends_with(fmt::format("o[gid.x] = x{};\n}}\n", statements - 1)),
                  "the imported text");
  run.add({.workload = "import of " + size, .ours = seconds, .limit = 0.2});
  run.add({.workload = "import, parse and validate",
           .ours = median_seconds([&] { const VyreProgram program(file_bytes(file)); })});
});

}  // namespace
}  // namespace bench
