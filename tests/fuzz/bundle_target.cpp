#include <cstring>

#include "bundle/format.h"
#include "fuzz/targets.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::fuzz {
namespace {

/// The stored bundles without their code, which is only copied and would take most changes.
Seeds bundle_seeds() {
  Seeds seeds;
  for (const std::string& file : files_in("tests/stored", ".lkb")) {
    bundle::Stored stored = bundle::decode(bytes_of(file), "");
    for (bundle::Products& products : stored.products)
      std::ranges::fill(products.code, std::vector<std::byte>(1));
    const std::vector<std::byte> bytes = bundle::encode(stored);
    seeds.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return seeds;
}

bool check_bundle(std::string_view input) {
  // The length and the checksum are put right, as src/bundle/format.h lays them out.
  constexpr std::size_t length_at = bundle::magic.size() + sizeof(u32);
  std::string file(input);
  std::array<u64, 3> header{};
  if (file.size() >= length_at + sizeof header) {
    const std::string_view rest = input.substr(length_at + sizeof header);
    const auto [low, high] = bulk_digest_of(bytes_of(rest));
    header = {rest.size(), low, high};
    std::memcpy(&file[length_at], header.data(), sizeof header);
  }
  const std::optional<bundle::Stored> stored =
      unless_refused([&] { return bundle::decode(bytes_of(file), "f"); });
  if (!stored) return false;
  const std::vector<std::byte> again = bundle::encode(*stored);
  require(bundle::encode(bundle::decode(again, "f")) == again, "a bundle is written as it was read");
  return true;
}

}  // namespace

const Target bundle_target{"bundle", bundle_seeds, check_bundle};

}  // namespace lockstep::fuzz
