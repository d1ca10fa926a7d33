// The style of Lockstep's own kernels.
#include <gtest/gtest.h>

#include <filesystem>

#include "support/embedded.h"
#include "text/module.h"

namespace lockstep::text {
namespace {

namespace fs = std::filesystem;

TEST(EmbeddedKernels, HaveAtMostTwelveParametersAsWritten) {
  std::size_t kernels = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator("src")) {
    const fs::path& path = entry.path();
    if (path.extension() != ".lk") continue;
    const std::optional<std::string_view> source = embedded_file(path.lexically_relative("src").string());
    ASSERT_TRUE(source) << path;
    Sources sources;
    SyntaxTree tree;
    parse_declarations(sources, sources.add_file(path, *source), tree);
    for (const Function& kernel : tree.kernels) {
      EXPECT_LE(kernel.parameters.size(), 12)
          << "group the parameters of " << sources.quoted(kernel.name) << " in " << path << " into records";
    }
    kernels += tree.kernels.size();
  }
  EXPECT_GT(kernels, 50);
}

}  // namespace
}  // namespace lockstep::text
