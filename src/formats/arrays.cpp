#include <fmt/core.h>
#include <lockstep/arrays.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "formats/codes.h"
#include "formats/npy.h"
#include "formats/number_list.h"
#include "ir/evaluate.h"
#include "support/files.h"
#include "support/float_mode.h"
#include "support/host_memory.h"

namespace lockstep {
namespace {

using formats::Pages;

bool has_suffix(const std::string& path, std::string_view suffix) {
  return path.size() >= suffix.size() &&
         strncasecmp(path.data() + path.size() - suffix.size(), suffix.data(), suffix.size()) == 0;
}

bool is_raw(const std::string& path) { return has_suffix(path, ".bin") || has_suffix(path, ".raw"); }

// Gives back the whole pages among bytes that will not be read again.
void release(std::span<const std::byte> bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(bytes.data())) % page;
  if (bytes.size() < skipped + page) return;
  madvise(const_cast<std::byte*>(bytes.data()) + skipped, (bytes.size() - skipped) / page * page,
          MADV_DONTNEED);
}

constexpr std::size_t piece_bytes = 1 << 20;

// Numbers as text, whose pages are given back as soon as they are read.
class TextReader {
 public:
  TextReader(Type type, const std::string& path) : list_(type, path) {}

  /// More may follow `text`. Its last piece waits, since a piece looks a little into the next.
  void read_start(std::string_view text) {
    while (done_ + 2 * piece_bytes <= text.size()) read_piece(text);
  }

  Pages finish(std::string_view text) {
    while (done_ < text.size()) read_piece(text);
    return list_.finish();
  }

 private:
  void read_piece(std::string_view text) {
    list_.read(text.substr(done_), piece_bytes);
    release(bytes_of(text.substr(done_, piece_bytes)));
    done_ += piece_bytes;
  }

  DefaultFloatMode float_mode_;
  formats::NumberList list_;
  std::size_t done_ = 0;
};

// For elements that cannot be used where they lie: big-endian ones, or those after a header of odd length.
Pages copy_elements(std::span<const std::byte> bytes, Type type, bool reverse) {
  Pages copy;
  for (std::size_t start = 0; start < bytes.size(); start += piece_bytes) {
    const auto piece = bytes.subspan(start, std::min(piece_bytes, bytes.size() - start));
    std::byte* to = copy.extend(piece.size());
    std::ranges::copy(piece, to);
    for (std::size_t i = 0; reverse && i < piece.size(); i += size_of(type)) {
      std::reverse(to + i, to + i + size_of(type));
    }
    release(piece);
  }
  return copy;
}

}  // namespace

struct LoadedArray::Storage {
  std::variant<MappedFile, Pages> memory;
};

LoadedArray::LoadedArray(Type type, Storage storage, std::size_t offset)
    : storage_(std::make_unique<Storage>(std::move(storage))) {
  const auto bytes = [](const auto& memory) { return std::span<const std::byte>(memory.bytes()); };
  span_ = {type, std::visit(bytes, storage_->memory).subspan(offset)};
}

LoadedArray::LoadedArray(LoadedArray&& other) noexcept = default;
LoadedArray& LoadedArray::operator=(LoadedArray&& other) noexcept = default;
LoadedArray::~LoadedArray() = default;

WritableHostSpan LoadedArray::writable_span() {
  if (const auto* file = std::get_if<MappedFile>(&storage_->memory); file != nullptr && size() != 0) {
    require_host_memory(span_.bytes.size());
    // The mapping is private, so each page is copied when it is first written.
    void* start = const_cast<std::byte*>(file->bytes().data());
    if (mprotect(start, file->bytes().size(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  }
  return {type(), {const_cast<std::byte*>(span_.bytes.data()), span_.bytes.size()}};
}

void LoadedArray::require_type(Type asked) const {
  if (asked == type()) return;
  throw Error(codes::wrong_element_type,
              fmt::format("the array holds {}, but {} is asked for", name_of(type()), name_of(asked)),
              "ask for the type that it was read as.");
}

LoadedArray read_array(const std::string& path, Type type) {
  const bool is_bytes = type == Type::U8 || type == Type::I8 || is_raw(path);
  const bool is_named_npy = has_suffix(path, ".npy");
  // A pipe has no name to go by, and no text starts as a `.npy` file does.
  const auto is_npy = [&](std::string_view start) {
    return is_named_npy || (!is_bytes && start.starts_with(formats::npy_magic));
  };
  // A pipe may never end, and its text may be far larger than its numbers.
  TextReader numbers(type, path);
  MappedFile file(path, [&](std::string_view so_far) {
    if (!is_bytes && !is_npy(so_far)) return numbers.read_start(so_far);
    const std::size_t room_for_header = std::min(so_far.size(), piece_bytes);
    formats::check_length((so_far.size() - room_for_header) / size_of(type), path);
  });
  if (is_npy(file.text())) {
    const formats::NpyLayout layout = formats::check_npy(file.text(), type, path);
    if (!layout.is_big_endian && layout.data_offset % size_of(type) == 0) {
      return {type, {std::move(file)}, layout.data_offset};
    }
    return {type, {copy_elements(file.bytes().subspan(layout.data_offset), type, layout.is_big_endian)}};
  }
  if (!is_bytes) return {type, {numbers.finish(file.text())}};

  const u64 bytes = file.bytes().size();
  if (bytes % size_of(type) != 0) {
    throw Error(codes::partial_element,
                fmt::format("the file has {} bytes, which is no multiple of the {} bytes of one {}", bytes,
                            size_of(type), name_of(type)),
                "check the element type, and that the file is whole and has no header.", {path});
  }
  formats::check_length(bytes / size_of(type), path);
  return {type, {std::move(file)}};
}

LoadedArray parse_array(std::string_view text, Type type) {
  const DefaultFloatMode float_mode;
  formats::NumberList list(type, "");
  list.read(text, text.size());
  return {type, {list.finish()}};
}

std::string format_number(Type type, u64 bits) {
  bits &= all_ones(type);
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (is_signed(type)) {
    const u32 spare_bits = 64 - bit_width(type);
    return std::to_string(static_cast<i64>(bits << spare_bits) >> spare_bits);
  }
  if (is_integer(type)) return std::to_string(bits);

  const DefaultFloatMode float_mode;
  const auto shortest = [](auto number) { return std::isnan(number) ? "nan" : fmt::format("{}", number); };
  if (type == Type::F64) return shortest(std::bit_cast<f64>(bits));
  const auto single = std::bit_cast<f32>(static_cast<u32>(loaded_value(type, bits)));
  // Five digits tell all 16-bit floats apart, and fewer often do.
  for (int digits = 1; size_of(type) == 2 && digits <= 5; ++digits) {
    const std::string text = fmt::format("{:.{}g}", single, digits);
    const formats::Number back = formats::read_number(text, type);
    if (back.fault != formats::NumberFault::None || back.bits != bits) continue;
    return shortest(std::bit_cast<f64>(formats::read_number(text, Type::F64).bits));
  }
  return shortest(single);
}

void write_array(const std::string& path, HostSpan elements) {
  const u64 length = element_count(elements.bytes.size(), elements.type);
  if (has_suffix(path, ".npy")) {
    write_file(path, {bytes_of(formats::npy_header(elements.type, length)), elements.bytes});
  } else if (is_raw(path)) {
    write_file(path, {elements.bytes});
  } else {
    throw Error(codes::unknown_array_format, "the file's name does not say how to write the array",
                "end it in `.npy`, or in `.bin` or `.raw` for the elements alone.", {path});
  }
}

}  // namespace lockstep
