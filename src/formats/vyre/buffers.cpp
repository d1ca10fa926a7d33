// The kernel's header, and the phase that cuts outputs to their ranges.
#include "formats/vyre/buffers.h"

#include <fmt/core.h>
#include <lockstep/program.h>

#include <algorithm>

#include "formats/vyre/codes.h"
#include "text/expression_printer.h"

namespace lockstep::vyre {
namespace {

u64 declared_length(const Buffer& buffer) { return buffer.declared_bytes() / size_of(element_of(buffer)); }

/// Vyre's count of the elements of a buffer that takes no data.
u64 fixed_count(const Buffer& buffer) {
  return buffer.has_two_in_a_byte() ? 2 * buffer.declared_bytes() : buffer.count;
}

bool splits_elements(const Buffer& buffer, ByteRange range) {
  return (range.begin | range.end) % size_of(element_of(buffer)) != 0;
}

u32 rounded_up_root(u64 value, u32 degree) {
  u64 root = 1;
  while ((degree == 2 ? root * root : root * root * root) < value) ++root;
  return static_cast<u32>(root);
}

}  // namespace

Type element_of(const Buffer& buffer) {
  using enum TypeTag;
  switch (buffer.storage) {
    case U32:
    case Bool:
    case Handle:
    case Vec2U32:
    case Vec4U32: return Type::U32;
    case I32: return Type::I32;
    case U64: return Type::U64;
    case I64: return Type::I64;
    case F16: return Type::F16;
    case BF16: return Type::BF16;
    case F32: return Type::F32;
    case F64: return Type::F64;
    case I8: return Type::I8;
    case U16: return Type::U16;
    case I16: return Type::I16;
    default: return Type::U8;
  }
}

std::optional<ByteRange> range_of_output(const Buffer& buffer) {
  if (!buffer.range || !buffer.is_returned() || !buffer.starts_as_zeros()) return std::nullopt;
  const bool fits = buffer.range->end <= buffer.declared_bytes();
  return fits && buffer.range->end - buffer.range->begin < buffer.declared_bytes() ? buffer.range
                                                                                   : std::nullopt;
}

bool has_own_array(const Buffer& buffer) {
  const std::optional<ByteRange> range = range_of_output(buffer);
  const bool is_plain = buffer.stride() == size_of(element_of(buffer)) && buffer.type != TypeTag::Bytes;
  return range && (buffer.is_read || buffer.receives_copy || !is_plain || splits_elements(buffer, *range));
}

bool is_trimmed_at_end(const Buffer& buffer) {
  const std::optional<ByteRange> range = range_of_output(buffer);
  return range && range->begin != range->end && has_own_array(buffer);
}

Buffers::Buffers(Writer& out) : out_(out), module_(out.module()) {
  check_limits();
  for (const Buffer& buffer : module_.buffers) {
    const std::string_view name = module_.names[buffer.name];
    arrays_.push_back(has_own_array(buffer) ? out.fresh(fmt::format("{}_whole", name))
                                            : text::printed_name(name));
    if (!buffer.is_shared() || buffer.mentions == 0) continue;
    out.declare(fmt::format("shared {}: {}[{}];", arrays_.back(), name_of(element_of(buffer)),
                            declared_length(buffer)));
  }
}

void Buffers::check_limits() {
  const auto [x, y, z] = module_.workgroup;
  if (std::max({x, y, z}) > limits::workgroup_invocations || x * y * z > limits::workgroup_invocations) {
    module_.refuse(codes::vyre_unsupported,
                   fmt::format("the workgroup of {} x {} x {} has more than {} invocations", x, y, z,
                               limits::workgroup_invocations),
                   "choose a smaller workgroup.");
  }
  u32 parameters = 0;
  for (const Buffer& buffer : module_.buffers) {
    const auto refuse = [&](const std::string& problem, const char* fix) {
      module_.refuse(codes::vyre_unsupported, fmt::format("{} {}", module_.place_of(buffer), problem), fix);
    };
    if (buffer.stride() == 0) refuse("has Array elements of no size", "give them a size.");
    const std::optional<ByteRange> range = range_of_output(buffer);
    const u64 range_bytes = range && splits_elements(buffer, *range) ? range->end - range->begin : 0;
    if (std::max({declared_length(buffer), fixed_count(buffer), range_bytes}) > all_ones(Type::U32))
      refuse("needs 2^32 elements or more", "split it into several buffers.");
    if (buffer.is_shared() && buffer.mentions != 0) shared_bytes_ += buffer.declared_bytes();
    if (!buffer.is_shared()) parameters += has_own_array(buffer) ? 2 : 1;
    if (shared_bytes_ > limits::shared_bytes) {
      refuse(fmt::format("brings workgroup memory to {} bytes, and the limit is {}", shared_bytes_,
                         limits::shared_bytes),
             "use smaller tiles, or move it into an ordinary buffer.");
    }
    if (parameters > limits::parameters)
      refuse(fmt::format("is past the limit of {} parameters", limits::parameters),
             "join related buffers into one.");
  }
}

std::string Buffers::add_shared_word(std::string_view stem) {
  shared_bytes_ += sizeof(u32);
  if (shared_bytes_ > limits::shared_bytes) {
    out_.refuse(
        fmt::format("needs a word of workgroup memory, and all {} bytes are taken", limits::shared_bytes),
        "use smaller tiles, or move one into an ordinary buffer.");
  }
  std::string name = out_.fresh(stem);
  out_.declare(fmt::format("shared {}: u32[1];", name));
  return name;
}

Term Buffers::length(u32 id) const {
  const Buffer& buffer = module_.buffers[id];
  if (range_of_output(buffer)) return number(static_cast<u32>(fixed_count(buffer)));
  Term elements = call(Kind::U32, "len", array(id));
  if (buffer.has_two_in_a_byte()) return infix(Kind::U32, std::move(elements), "*", number(2));
  const u32 width = buffer.stride() / size_of(element_of(buffer));
  return width == 1 ? elements : infix(Kind::U32, std::move(elements), "/", number(width));
}

std::string Buffers::parameter(u32 id) const {
  const Buffer& buffer = module_.buffers[id];
  const std::string name = text::printed_name(module_.names[buffer.name]);
  const std::string_view type = name_of(element_of(buffer));
  const std::optional<ByteRange> range = range_of_output(buffer);
  if (range) {
    const Type part = splits_elements(buffer, *range) ? Type::U8 : element_of(buffer);
    const std::string whole = fmt::format(" {}: scratch {}[{}],", arrays_[id], type, declared_length(buffer));
    return fmt::format("{}: out {}[{}],{}  // Bytes {}..{} of {}.", name, name_of(part),
                       (range->end - range->begin) / size_of(part), has_own_array(buffer) ? whole : "",
                       range->begin, range->end, buffer.declared_bytes());
  }
  if (buffer.starts_as_zeros()) return fmt::format("{}: out {}[{}],", name, type, declared_length(buffer));

  std::string notes;
  if (buffer.count != 0) notes += fmt::format(" At least {}.", declared_length(buffer));
  if (buffer.is_returned() && buffer.range)
    notes += fmt::format(" Vyre returns only bytes {}..{}.", buffer.range->begin, buffer.range->end);
  if (!buffer.is_returned() && buffer.receives_copy) notes += " Vyre does not return it.";
  return fmt::format("{}: {} {}[],{}{}", name, buffer.is_returned() || buffer.receives_copy ? "inout" : "in",
                     type, notes.empty() ? "" : "  //", notes);
}

std::string Buffers::threads() const {
  const std::vector<Buffer>& buffers = module_.buffers;
  const bool counts_all =
      std::ranges::none_of(buffers, &Buffer::is_returned) ||
      std::ranges::any_of(buffers, [](auto& one) { return one.is_shared() || one.has_atomics; });
  u64 fixed = 1;
  std::optional<Term> longest;
  const auto include = [&](const Term& count) {
    longest = longest ? call(Kind::U32, "max", {*longest, count}) : count;
  };
  for (u32 id = 0; id < buffers.size(); ++id) {
    const Buffer& buffer = buffers[id];
    if (buffer.is_shared()) continue;
    if (module_.names[buffer.name] == "pg_nodes" && buffer.binding == 0)
      fixed = std::max<u64>(fixed, buffer.count);
    if (buffer.starts_as_zeros()) fixed = std::max(fixed, fixed_count(buffer));
    if (!buffer.starts_as_zeros() && (counts_all || buffer.is_returned())) include(length(id));
  }

  const Extent size = module_.workgroup;
  const u32 invocations = size.x * size.y * size.z;
  const u32 axes =
      std::ranges::count_if(std::array{size.x, size.y, size.z}, [](u32 axis) { return axis > 1; });
  const bool is_fixed = !longest;
  if (is_fixed || fixed > 1 || axes > 1) include(number(static_cast<u32>(fixed)));
  std::string count = longest.value_or(Term{}).text;
  if (axes > 1 && is_fixed) {
    count = std::to_string(rounded_up_root((fixed + invocations - 1) / invocations, axes));
  } else if (axes > 1) {
    count = fmt::format("{}(({} + {}) / {})", out_.helper(axes == 2 ? "square_root" : "cube_root"), count,
                        invocations - 1, invocations);
  }
  if (axes == 0) return count;

  std::string list;
  for (u32 axis = 0, left = axes; left > 0; ++axis) {
    if (axis > 0) list += ", ";
    list += size[axis] == 1 ? "1" : count;
    if (size[axis] > 1 && axes > 1) list += fmt::format(" * {}", size[axis]);
    if (size[axis] > 1) --left;
  }
  return list;
}

std::string Buffers::header() const {
  const bool has_label = module_.entry_label != none && !module_.names[module_.entry_label].empty();
  std::string header = fmt::format(
      "kernel {}(\n", has_label ? text::printed_name(module_.names[module_.entry_label]) : "main");
  for (u32 id = 0; id < module_.buffers.size(); ++id) {
    if (!module_.buffers[id].is_shared()) header += fmt::format("  {}\n", parameter(id));
  }
  const auto [x, y, z] = module_.workgroup;
  std::string size = std::to_string(x);
  if (y != 1 || z != 1) size += fmt::format(", {}", y);
  if (z != 1) size += fmt::format(", {}", z);
  return header + fmt::format(") workgroup({}) threads({}) {{\n", size, threads());
}

void Buffers::trim_outputs() const {
  for (u32 id = 0; id < module_.buffers.size(); ++id) {
    const Buffer& buffer = module_.buffers[id];
    if (!is_trimmed_at_end(buffer)) continue;
    const ByteRange range = range_of_output(buffer).value_or(ByteRange{});
    const std::string name = text::printed_name(module_.names[buffer.name]);
    const std::string gid = out_.builtin("gid");
    const std::string i = out_.fresh("i");
    out_.line({"var ", i, " = ", gid, ".x;"});
    out_.open({fmt::format("while {0} < len({1}) && {2}.y == 0 && {2}.z == 0", i, name, gid)});
    if (splits_elements(buffer, range)) {
      out_.line({fmt::format("{0}[{1}] = {2}({3}, u64({1}) + {4});", name, i, out_.helper("byte_at"),
                             arrays_[id], range.begin)});
    } else {
      out_.line({fmt::format("{0}[{1}] = {2}[{1} + {3}];", name, i, arrays_[id],
                             range.begin / size_of(element_of(buffer)))});
    }
    out_.line(
        {fmt::format("{0} = add_sat({0}, {1}.x * {2});", i, out_.builtin("groups"), module_.workgroup.x)});
    out_.close();
  }
}

}  // namespace lockstep::vyre
