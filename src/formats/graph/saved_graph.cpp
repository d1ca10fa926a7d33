#include "formats/graph/saved_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "formats/graph/codes.h"
#include "formats/graph/names.h"
#include "library/graph/adjacency.h"
#include "support/digest.h"
#include "support/host_memory.h"
#include "support/input_file.h"
#include "support/new_file.h"

namespace lockstep::formats {
namespace {

constexpr u32 current_version = 2;
constexpr u64 alignment = 64;

// The outgoing and the incoming rows, and the names of nodes and of labels, have three arrays each. Then come
// the weights of both rows, and sections that are still empty.
enum Part : u8 {
  Outgoing = 0,
  Incoming = 3,
  NodeNames = 6,
  LabelNames = 9,
  OutgoingWeights = 12,
  IncomingWeights
};
using Sections = std::array<std::span<const std::byte>, 20>;

// Little-endian. An undirected graph has no incoming rows.
struct Header {
  std::array<char, 8> signature;
  u32 version;
  u32 label_count;
  u64 listed_edges;
  u64 checksum;  // Of the sections, and of this header with 0 here.
  std::array<u64, std::tuple_size_v<Sections>> section_bytes;
};
static_assert(sizeof(Header) % alignment == 0 && std::has_unique_object_representations_v<Header>);

// The header of version 1 ends before the weights.
std::size_t header_bytes(u32 version) {
  return version == 1 ? offsetof(Header, section_bytes) + OutgoingWeights * sizeof(u64) : sizeof(Header);
}

u64 padding_after(u64 bytes) { return -bytes % alignment; }

u64 checksum_of(Header header, const Sections& sections, ThreadPool& pool) {
  constexpr u64 run_bytes = 1 << 20;
  header.checksum = 0;
  std::vector<std::span<const std::byte>> runs = {
      std::as_bytes(std::span(&header, 1)).first(header_bytes(header.version))};
  for (const std::span<const std::byte> section : sections) {
    for (u64 at = 0; at < section.size(); at += run_bytes) {
      runs.push_back(section.subspan(at, std::min(run_bytes, section.size() - at)));
    }
  }
  std::vector<u64> sums(runs.size());
  pool.parallel_for(runs.size(), [&](u64 first, u64 last, u32) {
    for (u64 i = first; i < last; ++i) sums[i] = bulk_digest_of(runs[i])[0];
  });
  return bulk_digest_of(std::as_bytes(std::span(sums)))[0];
}

class SavedGraphReader {
 public:
  SavedGraphReader(InputStream& input, ThreadPool& pool) : path_(input.path()), pool_(pool) {
    if (input.can_be_mapped()) {
      // A graph outlives the checks below, so it needs a copy that no later writer of the file can change.
      InputFile opened(path_);
      const auto file = std::make_shared<const MappedFile>(MappedFile::copy_of(opened, ~u64{0}, &pool));
      bytes_ = file->bytes();
      owner_ = file;
      return;
    }
    const auto words = std::make_shared<std::vector<u64>>();
    for (u64 size = 0; size == words->size() * sizeof(u64);) {
      require_host_memory(2 * size);
      words->resize(std::max<u64>(1 << 12, 2 * words->size()));
      size += input.read(
          std::span(reinterpret_cast<char*>(words->data()), words->size() * sizeof(u64)).subspan(size));
      bytes_ = std::as_bytes(std::span(*words)).first(size);
    }
    owner_ = words;
  }

  GraphFile read() {
    const Header header = read_header();
    if (checksum_of(header, sections_, pool_) != header.checksum)
      throw refusal("is damaged: its checksum is wrong");
    const Csr outgoing = rows(Outgoing, header.label_count);
    const Csr incoming = sections_[Incoming].empty() ? outgoing : rows(Incoming, header.label_count);
    require(incoming.offsets.size() == outgoing.offsets.size() &&
            incoming.targets.size() == outgoing.targets.size() &&
            incoming.weights.size() == outgoing.weights.size());
    const Adjacency adjacency = graph::AdjacencyAccess::adopt(outgoing, incoming, owner_);
    return {adjacency, names(NodeNames, adjacency.node_count()), names(LabelNames, header.label_count),
            header.listed_edges};
  }

 private:
  Error refusal(std::string_view fault) const {
    return {codes::bad_saved_graph, fmt::format("the saved graph `{}` {}", path_, fault),
            "save it again from the original file."};
  }

  void require(bool holds) const {
    if (!holds) throw refusal("is damaged: its arrays do not fit each other");
  }

  std::span<const std::byte> take(u64 count) {
    if (count > bytes_.size()) throw refusal("is cut short");
    const std::span<const std::byte> taken = bytes_.first(count);
    bytes_ = bytes_.subspan(count);
    return taken;
  }

  Header read_header() {
    Header header{};
    std::memcpy(&header, bytes_.data(), std::min(bytes_.size(), sizeof header));
    take(header_bytes(header.version == current_version ? current_version : 1));
    if (header.version == 1) std::ranges::fill(std::span(header.section_bytes).subspan(OutgoingWeights), 0);
    if (header.version == 0 || header.version > current_version) {
      throw refusal(fmt::format("has version {}, and this Lockstep reads versions up to {}", header.version,
                                current_version));
    }
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      sections_[i] = take(header.section_bytes[i]);
      take(padding_after(header.section_bytes[i]));
    }
    if (!bytes_.empty()) throw refusal("has bytes after its end");
    return header;
  }

  template <class T>
  std::span<const T> array(std::size_t section) const {
    require(sections_[section].size() % sizeof(T) == 0);
    return {reinterpret_cast<const T*>(sections_[section].data()), sections_[section].size() / sizeof(T)};
  }

  Csr rows(Part part, u32 label_count) const {
    const Csr rows{array<u32>(part), array<u32>(part + 1), array<u32>(part + 2),
                   array<f64>(part == Outgoing ? OutgoingWeights : IncomingWeights)};
    try {
      graph::check_csr(rows, pool_);
    } catch (const Error& error) {
      throw refusal("is damaged: " + error.message());
    }
    require(rows.labels.size() == (label_count == 0 ? 0 : rows.targets.size()) &&
            !graph::first_out_of_range(rows.labels, label_count, pool_));
    return rows;
  }

  Names names(Part part, u32 count) const {
    const std::span<const char> text = array<char>(part + 2);
    const NameArrays arrays{count, array<u64>(part), array<u64>(part + 1), {text.data(), text.size()}};
    require(arrays.numbers.empty() || arrays.numbers.size() == count);
    require(arrays.ends.empty() || (arrays.ends.size() == count && std::ranges::is_sorted(arrays.ends) &&
                                    arrays.ends.back() == text.size()));
    return NamesAccess::adopt(arrays, owner_);
  }

  const std::string& path_;
  ThreadPool& pool_;
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;  // Those not taken yet.
  Sections sections_;
};

}  // namespace

GraphFile open_saved_graph(InputStream& input, ThreadPool& pool) {
  return SavedGraphReader(input, pool).read();
}

}  // namespace lockstep::formats

void lockstep::save_graph(const std::string& path, const GraphFile& graph) {
  using namespace formats;
  require_replaceable(path, saved_graph_signature, "saved graph");
  Sections sections;
  const auto add = [&](Part part, auto first, auto second, auto third) {
    sections[part] = std::as_bytes(first);
    sections[part + 1] = std::as_bytes(second);
    sections[part + 2] = std::as_bytes(third);
  };
  const auto add_rows = [&](Part part, const Csr& rows) {
    add(part, rows.offsets, rows.targets, rows.labels);
    sections[part == Outgoing ? OutgoingWeights : IncomingWeights] = std::as_bytes(rows.weights);
  };
  const auto add_names = [&](Part part, const NameArrays& names) {
    add(part, names.numbers, names.ends, std::span(names.text));
  };
  add_rows(Outgoing, graph.adjacency.outgoing());
  if (!graph.adjacency.is_undirected()) add_rows(Incoming, graph.adjacency.incoming());
  add_names(NodeNames, NamesAccess::arrays_of(graph.nodes));
  add_names(LabelNames, NamesAccess::arrays_of(graph.labels));

  Header header{
      .version = current_version, .label_count = graph.labels.size(), .listed_edges = graph.listed_edges};
  std::ranges::copy(saved_graph_signature, header.signature.begin());
  std::ranges::transform(sections, header.section_bytes.begin(), [](auto section) { return section.size(); });
  ThreadPool pool;
  header.checksum = checksum_of(header, sections, pool);

  static constexpr std::array<std::byte, alignment> zeros{};
  std::vector<std::span<const std::byte>> pieces = {std::as_bytes(std::span(&header, 1))};
  for (const std::span<const std::byte> section : sections) {
    pieces.push_back(section);
    pieces.push_back(std::span(zeros).first(padding_after(section.size())));
  }
  write_file(path, pieces, graph.audience ? *graph.audience : Audience());
}
