// The frame of a Vyre file: its header, records, buffers and output set.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/vyre/codes.h"
#include "formats/vyre/cursor.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::vyre {
namespace {

constexpr std::string_view magic = "VYRE";
constexpr u16 oldest_version = 4;
constexpr u16 newest_version = 6;
constexpr u16 compressed_flag = 1;
constexpr u16 sealed_flag = 2;
constexpr u16 little_endian_flag = 4;

constexpr u64 most_records = 1'000'000;
constexpr u64 most_buffers = 16'384;
constexpr u64 longest_record = 4 << 20;
constexpr u64 longest_region_part = 64;
constexpr u32 deepest_predicate = 32;
constexpr u8 last_locality = 2;
constexpr u8 last_memory_kind = 6;

enum class Predicate : u8 {
  None,
  AtLeast,
  AtMost,
  Exactly,
  MultipleOf,
  ModEquals,
  AffineRange,
  And,
  Or,
  Not
};

/// `AsyncLoad` is in a record named `vyre.node.async_load`.
std::string record_name(NodeKind kind) {
  std::string name = "vyre.node";
  char separator = '.';
  for (const char letter : name_of(kind)) {
    const bool starts_word = letter < 'a';
    if (starts_word) name += std::exchange(separator, '_');
    name += starts_word ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return name;
}

class FileReader {
 public:
  FileReader(std::string_view file, Module& module) : file_(file), module_(module), in_(file, module) {}

  void read() {
    read_header();
    const u32 digest_at = in_.offset();
    const std::span<const std::byte> stated = bytes_of(in_.bytes(sizeof(Digest), "the digest"));
    if (std::ranges::equal(stated, plain_digest_of(bytes_of(file_.substr(in_.offset()))))) return read_body();
    module_.refuse(codes::vyre_digest,
                   fmt::format("the digest at offset {} does not match the file's {} bytes{}", digest_at,
                               file_.size(), signs_of_a_cut()),
                   "copy the file again, whole and as binary, or save the program again with Vyre.");
  }

 private:
  void read_header() {
    if (file_.empty() || !magic.starts_with(file_.substr(0, magic.size()))) {
      module_.refuse(codes::not_vyre,
                     file_.empty() ? "the file is empty: it ends at offset 0"
                                   : "this is no Vyre program: it does not have `VYRE` at offset 0",
                     "give a file that Vyre has saved, in its binary or its text form.");
    }
    in_.bytes(magic.size(), "the magic");
    version_ = in_.fixed<u16>("the version");
    if (version_ < oldest_version || version_ > newest_version) {
      module_.refuse(codes::vyre_version,
                     fmt::format("the file has format version {} (at offset 4), and Lockstep reads {} to {}",
                                 version_, oldest_version, newest_version),
                     "save the program with Vyre 0.7.2, which writes version 6.");
    }
    const u16 flags = in_.fixed<u16>("the flags");
    if ((flags & (compressed_flag | sealed_flag)) != 0) {
      module_.refuse(codes::vyre_version,
                     fmt::format("the flags at offset 6 mark the file as {}",
                                 (flags & compressed_flag) != 0 ? "compressed" : "sealed"),
                     "save the program with Vyre 0.7.2, which sets neither flag.");
    }
    if (flags != little_endian_flag) in_.refuse_value("the flags", flags);
  }

  /// A file that was cut has a wrong digest too, and its lengths say more.
  std::string signs_of_a_cut() {
    try {
      read_body();
    } catch (const Error& error) {
      if (error.code() == codes::vyre_cut_short.id) return ", which seem truncated: " + error.message();
    }
    return {};
  }

  void read_body() {
    const u32 records = in_.count(in_.leb("the record count"), "the record count", most_records);
    if (records == 0) in_.refuse_value("the record count", records);
    // Growing these step by step takes as long as filling them.
    const std::size_t bytes = std::min<std::size_t>(file_.size(), longest_record);
    module_.exprs.reserve(bytes / 4);
    module_.nodes.reserve(bytes / 40);
    for (u32 i = 0; i < records; ++i) read_record(i == 0);

    const u64 regions = in_.leb("the count of memory regions");
    if (regions != module_.buffers.size())
      in_.refuse(fmt::format("there are {} memory regions for {} buffers", regions, module_.buffers.size()));
    for (u32 i = 0; i < regions; ++i) read_region(i);
    read_output_set();
    in_.expect_end("the output set");
  }

  void read_record(bool is_metadata) {
    const u32 name_at = in_.offset();
    const u32 length = in_.count(in_.leb("a record's name"), "the length of a record's name", longest_record);
    const std::string_view name = in_.bytes(length, "a record's name");
    const auto expect_name = [&](std::string_view expected) {
      if (name == expected) return;
      in_.refuse(fmt::format("the record that starts at offset {} is named {}, but holds a {}", name_at,
                             in_quotes(name), in_quotes(expected)));
    };
    const std::size_t node = module_.nodes.size();
    if (is_metadata) expect_name("vyre.program.metadata");
    in_.part("a record's length", longest_record,
             [&] { is_metadata ? read_metadata() : read_statement(in_, module_); });
    if (!is_metadata) expect_name(record_name(module_.nodes[node].kind));
    in_.leb("a record's operand count", 0);
  }

  void read_metadata() {
    constexpr std::string_view marker = "VYRE-META";
    if (in_.bytes(marker.size(), "the metadata's marker") != marker) in_.refuse("`VYRE-META` is missing");
    if (in_.flag("the flag of the entry's id")) module_.entry_label = in_.name("the entry's id");
    for (u32* size : {&module_.workgroup.x, &module_.workgroup.y, &module_.workgroup.z}) {
      *size = in_.fixed<u32>("the workgroup size");
      if (*size == 0) in_.refuse_value("the workgroup size", 0);
    }
    in_.flag("the flag `not self-composable`");
    const u32 buffers = in_.count(in_.leb("the buffer count"), "the buffer count", most_buffers);
    for (u32 i = 0; i < buffers; ++i) module_.buffers.push_back(read_buffer());
  }

  Buffer read_buffer() {
    Buffer buffer{.offset = in_.offset()};
    buffer.name = in_.name("a buffer's name");
    buffer.binding = in_.fixed<u32>("a buffer's binding");
    buffer.count = in_.fixed<u32>("a buffer's count");
    buffer.is_output = in_.truth("is_output");
    buffer.is_live_out = in_.truth("live_out");
    if (in_.flag("the flag of an output range"))
      buffer.range = ByteRange{in_.leb("an output range's start"), in_.leb("an output range's end")};
    read_hints();
    if (version_ < 6) return buffer;
    buffer.linearity = in_.choice("a buffer's linearity", Linearity::Linear, Linearity::Unrestricted);
    buffer.allows_bytes = in_.flag("bytes_extraction");
    buffer.fits_predicate = predicate_holds(buffer.count, 1);
    return buffer;
  }

  void read_hints() {
    if (in_.flag("the flag of a coalescing axis")) in_.fixed<u8>("a coalescing axis");
    in_.fixed<u32>("a preferred alignment");
    in_.choice<u8>("a locality", 0, last_locality);
  }

  bool predicate_holds(u32 count, u32 depth) {
    const Predicate kind = in_.choice("a shape predicate's tag",
                                      depth == 1 ? Predicate::None : Predicate::AtLeast, Predicate::Not);
    if (depth > deepest_predicate)
      in_.refuse(fmt::format("a shape predicate is more than {} deep", deepest_predicate));
    const auto word = [&] { return in_.fixed<u32>("a shape predicate's number"); };
    const auto number = [&] { return __int128{static_cast<i64>(in_.leb("a shape predicate's number"))}; };
    switch (kind) {
      case Predicate::None: return true;
      case Predicate::AtLeast: return count >= word();
      case Predicate::AtMost: return count <= word();
      case Predicate::Exactly: return count == word();
      case Predicate::MultipleOf:
      case Predicate::ModEquals: {
        const u32 modulus = word();
        const u32 remainder = kind == Predicate::ModEquals ? word() : 0;
        return modulus != 0 && count % modulus == remainder;
      }
      case Predicate::AffineRange: {
        const auto [scale, offset, least, most] = std::array{number(), number(), number(), number()};
        return least <= count * scale + offset && count * scale + offset <= most;
      }
      case Predicate::And:
      case Predicate::Or: {
        const bool first = predicate_holds(count, depth + 1);
        const bool second = predicate_holds(count, depth + 1);
        return kind == Predicate::And ? first && second : first || second;
      }
      case Predicate::Not: return !predicate_holds(count, depth + 1);
    }
    return false;
  }

  void read_region(u32 index) {
    Buffer& buffer = module_.buffers[index];
    if (const u64 stated = in_.leb("a region's index"); stated != index)
      in_.refuse(fmt::format("region {} has the index {}", index, stated));
    in_.choice<u8>("a memory kind", 0, last_memory_kind);
    buffer.access = in_.choice("an access", Access::ReadOnly, Access::WriteOnly);
    buffer.type = buffer.storage = read_element(buffer);
    in_.choice<u8>("a shape's form", 0, 0);
    in_.part("a shape's length", longest_region_part, [&] { read_shape(buffer); });
    in_.part("the length of a region's hints", longest_region_part, [&] { read_hints(); });

    const auto refuse = [&](std::string_view problem) {
      in_.refuse(fmt::format("{} {}", module_.place_of(buffer), problem));
    };
    if (buffer.count == 0 && (buffer.is_output || buffer.is_live_out || buffer.is_shared()))
      refuse("has the count 0, but takes no data");
    if (!buffer.range) return;
    const auto [begin, end] = *buffer.range;
    if (begin > end || end > u64{buffer.count} * buffer.stride())
      refuse(fmt::format("does not hold its output range, {}..{}", begin, end));
  }

  TypeTag read_element(const Buffer& buffer) {
    const u8 tag = in_.fixed<u8>("an element type");
    const auto type = static_cast<TypeTag>(tag);
    if (tag == extension_tag || type == TypeTag::Tensor) {
      module_.refuse(codes::vyre_unsupported,
                     fmt::format("{} has {} elements, which have no size", module_.place_of(buffer),
                                 tag == extension_tag ? "Opaque" : "Tensor"),
                     "declare it with a type that has a size, such as U32.");
    }
    const bool is_composite =
        (type >= TypeTag::Vec && type <= TypeTag::SparseBsr) || type == TypeTag::DeviceMesh;
    if (type == TypeTag::Unknown || type > TypeTag::Quantized || is_composite)
      in_.refuse_value("an element type", tag);
    return type;
  }

  void read_shape(Buffer& buffer) {
    if (const u64 count = in_.leb("a region's count"); count != buffer.count)
      in_.refuse(fmt::format("the region of {} has the count {}", module_.place_of(buffer), count));
    if (buffer.type == TypeTag::Array) buffer.array_size = static_cast<u32>(in_.leb("an Array's size", none));
    if (buffer.type == TypeTag::Handle) in_.leb("a Handle's id", none);
    if (buffer.type != TypeTag::Quantized) return;
    buffer.storage = static_cast<TypeTag>(in_.leb("a storage type", static_cast<u8>(TypeTag::Quantized)));
    read_quantization(in_, buffer.storage, true);
  }

  void read_output_set() {
    const auto is_listed = [](const Buffer& buffer) {
      return buffer.access == Access::ReadWrite || buffer.access == Access::WriteOnly;
    };
    const auto expect = [&](u64 value) {
      if (in_.leb("the output set") != value)
        in_.refuse("the output set does not list just the ReadWrite and WriteOnly buffers, in order");
    };
    expect(std::ranges::count_if(module_.buffers, is_listed));
    for (std::size_t i = 0; i < module_.buffers.size(); ++i) {
      if (is_listed(module_.buffers[i])) expect(i);
    }
  }

  std::string_view file_;
  Module& module_;
  Cursor in_;
  u16 version_ = 0;
};

}  // namespace

void read_quantization(Cursor& cursor, TypeTag storage, bool in_region) {
  constexpr u64 per_channel = 1;
  constexpr u64 per_group = 2;
  const bool is_narrow = (storage >= TypeTag::U8 && storage <= TypeTag::I16) ||
                         (storage >= TypeTag::F8E4M3 && storage <= TypeTag::NF4);
  if (!is_narrow) cursor.refuse(fmt::format("a Quantized type cannot be stored as {}", name_of(storage)));
  // A zero point has the modes of a scale, after one for "absent".
  for (const u64 first : {0, 1}) {
    const u64 mode = in_region ? cursor.leb("a quantization mode") : cursor.fixed<u8>("a quantization mode");
    if (mode > first + per_group) cursor.refuse_value("a quantization mode", mode);
    constexpr std::string_view field = "a quantization mode's argument";
    const u64 argument = in_region ? cursor.leb(field, none) : cursor.fixed<u32>(field);
    if (mode != first + per_channel && (argument != 0) != (mode == first + per_group))
      cursor.refuse_value(field, argument);
  }
}

Module read_module(std::string_view file, const std::string& file_name) {
  Module module{.file_name = file_name};
  FileReader(file, module).read();
  return module;
}

}  // namespace lockstep::vyre
