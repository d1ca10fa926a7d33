#include "text/standard_modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/embedded.h"

namespace lockstep::text {
namespace {

constexpr std::array<std::string_view, 6> paths = {"std/bits",   "std/hash_set", "std/random",
                                                   "std/search", "std/vector",   "std/workgroup"};

}  // namespace

std::optional<std::string_view> standard_module(std::string_view path) {
  if (std::ranges::find(paths, path) == paths.end()) return std::nullopt;
  return embedded_file(std::string(path) + ".lk");
}

std::optional<std::string> standard_import_fix(std::string_view path) {
  if (!path.starts_with("std/")) return std::nullopt;
  const std::string_view stem = path.substr(0, path.rfind('.'));
  if (standard_module(stem)) return fmt::format("write `import \"{}\";`.", stem);
  return fmt::format(
      "import one of the standard modules, which are `{}`; or give a file's path from the folder "
      "of this one.",
      fmt::join(paths, "`, `"));
}

std::optional<std::string_view> standard_module_with(std::string_view function) {
  for (const std::string_view path : paths) {
    for (const char after : {'<', '('}) {
      const std::string heading = fmt::format("\nfn {}{}", function, after);
      if (standard_module(path).value_or("").find(heading) != std::string_view::npos) return path;
    }
  }
  return std::nullopt;
}

}  // namespace lockstep::text
