// A kernel is refused, or it prints as text that parses as the same valid program.
#include <lockstep/text.h>

#include "fuzz/targets.h"
#include "ir/fingerprint.h"
#include "support/files.h"

namespace lockstep::fuzz {
namespace {

Seeds kernel_seeds() {
  Seeds seeds = files_in("examples", ".lk");
  const auto add_pieces = [&](const std::string& text, std::string_view opener, std::string_view closer) {
    for (std::size_t at = text.find(opener); at != std::string::npos; at = text.find(opener, at)) {
      at += opener.size();
      const std::string piece = text.substr(at, text.find(closer, at) - at);
      if (piece.find("kernel ") != std::string::npos) seeds.push_back(piece);
    }
  };
  for (const std::string& file : files_in("tests/cases", ".lk")) add_pieces(file, "\n\n", "\n//!");
  for (const char* page : {"docs/language.md", "docs/values.md", "docs/std.md"})
    add_pieces(read_file(page), "```lk\n", "```");
  seeds.emplace_back(
      "import \"a.lk\";\nkernel k(o: out f64[N]) { let (a, b) = pair(f64(gid.x)); o[0] = a + b; }");
  return seeds;
}

bool check_kernel(std::string_view source) {
  const auto read_import = [&](const std::string& path) -> std::optional<std::string> {
    if (path == "a.lk") return "const N = 4; fn pair<T>(x: T) -> (T, T) { return (x, x * x); }";
    return path == "k.lk" ? std::optional(std::string(source)) : std::nullopt;
  };
  const std::optional<Program> program = unless_refused([&] {
    Program parsed = parse(source, {.file_name = "k.lk", .read_import = read_import});
    validate(parsed);
    return parsed;
  });
  if (!program) return false;
  const Program again = parse(print(*program));
  validate(again);
  require(same_program(again, *program), "the printed text is the same program");
  return true;
}

}  // namespace

const Target kernel_target{"kernel", kernel_seeds, check_kernel};

}  // namespace lockstep::fuzz
