#include "bundle/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "bundle/codes.h"
#include "ir/packed_program.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::lower {

template <class Archive>
void fields(Archive& archive, Channel& channel) {
  archive(channel.target, channel.word, channel.op, channel.type, channel.adds_of_an_invocation,
          channel.is_queued);
}

template <class Archive>
void fields(Archive& archive, List& list) {
  archive(list.target, list.word, list.most_words_of_a_unit);
}

}  // namespace lockstep::lower

namespace lockstep::runtime {

template <class Archive>
void fields(Archive& archive, Plan::Instruction& instruction) {
  archive(instruction.action, instruction.operand);
}

template <class Archive>
void fields(Archive& archive, Plan::Launch& launch) {
  archive(launch.program, launch.sources);
}

template <class Archive>
void fields(Archive& archive, Plan::Refusal& refusal) {
  archive(refusal.problem, refusal.fix);
}

}  // namespace lockstep::runtime

namespace lockstep::bundle {

template <class Archive>
void fields(Archive& archive, StoredSplit& split) {
  archive(split.step, split.layout.invocation_words, split.layout.group_words, split.most_launches);
}

template <class Archive>
void fields(Archive& archive, StoredDeferral& deferral) {
  archive(deferral.spreading, deferral.main, deferral.channels, deferral.lists, deferral.units_of_a_workgroup,
          deferral.changed_inputs);
}

template <class Archive>
void fields(Archive& archive, StoredPlan& stored) {
  archive(stored.programs, stored.plan.launches, stored.plan.instructions, stored.plan.refusals,
          stored.plan.variables);
}

template <class Archive>
void fields(Archive& archive, Products& products) {
  archive(products.code, products.split, products.deferrals, products.plan);
}

template <class Archive>
void fields(Archive& archive, Named& named) {
  archive(named.name, named.program);
}

namespace {

constexpr std::size_t version_at = magic.size();
constexpr std::size_t length_at = version_at + sizeof(u32);
constexpr std::size_t checksum_at = length_at + sizeof(u64);
constexpr std::size_t header_bytes = checksum_at + 2 * sizeof(u64);

template <class T>
T number_at(std::span<const std::byte> file, std::size_t offset) {
  T number;
  std::memcpy(&number, &file[offset], sizeof number);
  return number;
}

void require(bool holds) {
  if (!holds) throw MalformedBytes();
}

void link(Stored& stored) {
  const auto program = [&](ProgramId id) {
    require(id < stored.programs.size());
    return stored.programs[id];
  };
  require(stored.products.size() == stored.programs.size());
  for (Products& products : stored.products) {
    require(products.code.size() == stored.targets.size());
    if (products.split) program(products.split->step);
    for (const StoredDeferral& deferral : products.deferrals) program(deferral.main);
    if (!products.plan) continue;
    for (const ProgramId id : products.plan->programs) products.plan->plan.programs.push_back(program(id));
  }
  for (const std::vector<Named>* list : {&stored.kernels, &stored.helpers}) {
    for (const Named& named : *list) program(named.program);
  }
}

Stored unpack(std::span<const std::byte> bytes) {
  Unpacker archive(bytes);
  Stored stored;
  u32 programs = 0;
  for (archive(programs); programs > 0; --programs) stored.programs.push_back(unpack_program(archive));
  archive(stored.products, stored.targets, stored.kernels, stored.helpers);
  require(archive.is_at_end());
  link(stored);
  return stored;
}

}  // namespace

std::vector<std::byte> encode(const Stored& stored) {
  Packer archive;
  std::vector<std::byte>& file = archive.bytes;
  file.resize(header_bytes);
  archive(stored.programs.size());
  for (const Program& program : stored.programs) pack_program(archive, program);
  archive(stored.products, stored.targets, stored.kernels, stored.helpers);

  const u64 length = file.size() - header_bytes;
  const std::array<u64, 2> checksum = bulk_digest_of(std::span(file).subspan(header_bytes));
  std::ranges::copy(bytes_of(magic), file.begin());
  std::memcpy(&file[version_at], &format_version, sizeof format_version);
  std::memcpy(&file[length_at], &length, sizeof length);
  std::memcpy(&file[checksum_at], &checksum, sizeof checksum);
  return std::move(file);
}

Stored decode(std::span<const std::byte> file, const std::string& file_name) {
  const auto damage = [&](const std::string& problem) {
    return Error(codes::bad_bundle, "the bundle " + problem,
                 "copy it again as a binary file, or make it anew with `lockstep bundle`.",
                 {.file = file_name});
  };
  const std::size_t compared = std::min(file.size(), magic.size());
  if (file.empty() || !std::ranges::equal(file.first(compared), bytes_of(magic).first(compared))) {
    // A transfer as text changes the last byte of the magic.
    if (compared == magic.size() &&
        std::ranges::equal(file.first(compared - 1), bytes_of(magic).first(compared - 1)))
      throw damage("has had its line ends changed");
    throw Error(codes::bad_bundle, file.empty() ? "this is empty, and no bundle" : "this is no bundle",
                "make one with `lockstep bundle FILE -o OUT.lkb`.", {.file = file_name});
  }
  if (file.size() < header_bytes) throw damage("is cut short");
  if (const u32 version = number_at<u32>(file, version_at); version != format_version) {
    if (version == 0) throw damage("is damaged: it has no version");
    throw Error(
        codes::later_bundle,
        fmt::format("the bundle has format {}, and this release reads format {}", version, format_version),
        "upgrade Lockstep, or make the bundle with this release.", {.file = file_name});
  }
  const std::span<const std::byte> rest = file.subspan(header_bytes);
  if (const u64 length = number_at<u64>(file, length_at); length != rest.size()) {
    throw damage(fmt::format("{}: it has {} bytes after its header, and should have {}",
                             length > rest.size() ? "is cut short" : "is too long", rest.size(), length));
  }
  if (bulk_digest_of(rest) != number_at<std::array<u64, 2>>(file, checksum_at))
    throw damage("is damaged: its checksum is wrong");
  try {
    return unpack(rest);
  } catch (const MalformedBytes&) {
    throw damage("is damaged: its contents are malformed");
  }
}

}  // namespace lockstep::bundle
