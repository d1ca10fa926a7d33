// The programs that Vyre itself wrote and ran, in ../shared/vyre/cases.
#include <lockstep/text.h>
#include <lockstep/vyre.h>

#include <filesystem>
#include <sstream>

#include "helpers/devices.h"
#include "ir/fingerprint.h"
#include "support/files.h"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;

const fs::path folder = "../shared/vyre/cases";

/// The place of a float among all, with +0 and -0 side by side.
i64 rank_of(u32 bits) { return bits >> 31 != 0 ? -1 - i64{bits & 0x7FFFFFFF} : i64{bits}; }

void expect_bytes(HostSpan found, const std::string& expected, bool is_approximate) {
  ASSERT_EQ(found.bytes.size(), expected.size());
  if (!is_approximate) {
    EXPECT_EQ(unpack<u8>(found.bytes), unpack<u8>(bytes_of(expected)));
    return;
  }
  const std::vector<u32> ours = unpack<u32>(found.bytes);
  const std::vector<u32> theirs = unpack<u32>(bytes_of(expected));
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const i64 allowed = theirs[i] == canonical_nan(Type::F32) ? 0 : 4;
    EXPECT_LE(std::abs(rank_of(ours[i]) - rank_of(theirs[i])), allowed) << "element " << i;
  }
}

void run_case(const Device& device, const fs::path& path) {
  const std::string name = path.filename();
  const VyreProgram vyre = read_vyre(path / "program.vir");
  const Program imported = parse(import_vyre_file(path / "program.vir"));
  EXPECT_EQ(fingerprint(imported), fingerprint(vyre.program()));

  std::vector<MappedFile> files;
  std::vector<Argument> arguments;
  for (const Symbol& parameter : imported.parameters()) {
    if (!parameter.is_input()) continue;
    const MappedFile& file = files.emplace_back(path / ("in." + parameter.name + ".bin"));
    arguments.emplace_back(HostSpan(parameter.type, file.bytes()));
  }
  Grid grid;
  std::istringstream(read_file(path / "grid.txt")) >> grid.x >> grid.y >> grid.z;
  if (name == "async_copy" || name == "literals" || name.ends_with("_explicit") ||
      name.find("subgroup_reduce") != std::string::npos) {
    arguments.emplace_back(grid);
  }
  const Kernel kernel = device.load(imported);
  const std::span<const Argument> given(arguments);
  EXPECT_EQ(kernel.shape(given).groups, (Extent{grid.x, grid.y, grid.z}));

  // The plain kernel, as `import` gives it, and then with the rules that the host keeps.
  const auto compare = [&](const auto& results) {
    const auto is_output = [](const fs::path& file) { return file.filename().string().starts_with("out."); };
    EXPECT_EQ(results.size(), std::count_if(fs::directory_iterator(path), {}, is_output));
    for (std::size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(results.name(i));
      expect_bytes(results[i], read_file(path / ("out." + results.name(i) + ".bin")),
                   name.starts_with("approx_"));
    }
  };
  compare(kernel.run(given));
  compare(vyre.run(kernel, given));
}

class VyreCases : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(VyreCases);

TEST_P(VyreCases, GiveVyresBytes) {
  if (!fs::exists(folder)) GTEST_SKIP() << folder << " is absent";
  u32 count = 0;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    SCOPED_TRACE(path);
    EXPECT_NO_THROW(run_case(device(), path));
    ++count;
  }
  EXPECT_GE(count, 74);
}

}  // namespace
}  // namespace lockstep::testing
