#include "formats/array_file.h"

#include <fmt/format.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "formats/array_storage.h"
#include "formats/codes.h"
#include "formats/npy.h"
#include "formats/number_list.h"
#include "formats/shaped_array.h"
#include "formats/transpose.h"
#include "support/codes.h"
#include "support/float_mode.h"
#include "support/host_memory.h"
#include "support/new_file.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace lockstep::formats {
namespace {

bool has_suffix(const std::string& path, std::string_view suffix) {
  return path.size() >= suffix.size() &&
         strncasecmp(path.data() + path.size() - suffix.size(), suffix.data(), suffix.size()) == 0;
}

bool is_raw(const std::string& path) { return has_suffix(path, ".bin") || has_suffix(path, ".raw"); }

// A pipe may never end, and text may be far larger than its numbers, so only one piece is held at a time.
LoadedArray read_text(InputFile& file, Type type) {
  constexpr std::size_t piece_bytes = 1 << 16;
  const DefaultFloatMode float_mode;
  NumberList list(type, file.path());
  std::vector<char> text(piece_bytes + NumberList::lookahead);
  for (std::size_t kept = 0;; kept = NumberList::lookahead) {
    const std::size_t size = kept + file.read(std::as_writable_bytes(std::span(text)).subspan(kept));
    const bool is_last = size < text.size();
    list.read({text.data(), size}, is_last ? size : piece_bytes);
    if (is_last) return ArrayStorage{list.finish()}.into_array(type);
    std::copy(text.begin() + piece_bytes, text.end(), text.begin());
  }
}

MappedFile contents_of(InputFile& file, Loading loading, u64 most_bytes) {
  if (loading.may_view && file.known_size() != 0) return MappedFile::view_of(file);
  ThreadPool pool(loading.threads);
  return MappedFile::copy_of(file, most_bytes, &pool);
}

// Gives back the whole pages among bytes that will not be read again.
void release(std::span<const std::byte> bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(bytes.data())) % page;
  if (bytes.size() < skipped + page) return;
  madvise(const_cast<std::byte*>(bytes.data()) + skipped, (bytes.size() - skipped) / page * page,
          MADV_DONTNEED);
}

// For elements that cannot be used where they lie.
Pages rearranged(std::span<const std::byte> bytes, Type type, const NpyLayout& layout) {
  constexpr std::size_t piece_bytes = 1 << 20;
  Pages copy;
  if (layout.fortran_shape.empty()) {
    for (std::size_t start = 0; start < bytes.size(); start += piece_bytes) {
      const auto piece = bytes.subspan(start, std::min(piece_bytes, bytes.size() - start));
      std::ranges::copy(piece, copy.extend(piece.size()));
      release(piece);
    }
  } else {
    copy.extend(bytes.size());
    prefer_huge_pages(copy.bytes());
    copy_to_c_order(bytes.data(), copy.bytes().data(), layout.fortran_shape, size_of(type));
  }
  for (std::size_t i = 0; layout.is_big_endian && i < copy.size(); i += size_of(type)) {
    std::ranges::reverse(copy.bytes().subspan(i, size_of(type)));
  }
  return copy;
}

bool is_npy_file(InputFile& file) {
  return has_suffix(file.path(), ".npy") || file.peek(npy_magic.size()) == npy_magic;
}

LoadedArray read_npy(InputFile& file, const NpyLayout& layout, Type type, Loading loading) {
  if (file.known_size() != 0) check_npy_size(layout, file.known_size(), file.path());
  MappedFile contents = contents_of(file, loading, layout.data_offset + layout.data_bytes);
  check_npy_size(layout, contents.bytes().size(), file.path());
  if (!layout.is_big_endian && layout.fortran_shape.empty() && layout.data_offset % size_of(type) == 0) {
    return ArrayStorage{std::move(contents)}.into_array(type, layout.data_offset);
  }
  return ArrayStorage{rearranged(contents.bytes().subspan(layout.data_offset), type, layout)}.into_array(
      type);
}

LoadedArray read_raw(InputFile& file, Type type, Loading loading) {
  const auto check_size = [&](u64 bytes) {
    check_length(bytes / size_of(type), file.path());
    if (bytes % size_of(type) == 0) return;
    throw Error(codes::partial_element,
                fmt::format("the file has {} bytes, which is no multiple of the {} bytes of one {}", bytes,
                            size_of(type), name_of(type)),
                "check the element type, and that the file is whole and has no header.", {file.path()});
  };
  check_size(file.known_size());
  MappedFile contents = contents_of(file, loading, u64{~u32{0}} * size_of(type));
  check_size(contents.bytes().size());
  return ArrayStorage{std::move(contents)}.into_array(type);
}

LoadedArray read_by_form(InputFile& file, Type type, Loading loading) {
  if (is_npy_file(file))
    return read_npy(file, read_npy_header(file, {.scalar = type, .item_bytes = size_of(type)}), type,
                    loading);
  const bool is_bytes = type == Type::U8 || type == Type::I8 || is_raw(file.path());
  return is_bytes ? read_raw(file, type, loading) : read_text(file, type);
}

// `reshape` would scramble an array that has an element's axes at the wrong end.
std::string shape_fix(std::span<const u64> shape, std::span<const u32> element) {
  if (shape.size() <= element.size() || !std::ranges::equal(shape.first(element.size()), element))
    return "give it that form with `reshape`, and save it again.";
  return shape.size() == 2
             ? "save its transpose, `array.T`."
             : "move an element's axes from the front to the end with `numpy.moveaxis`, and save it again.";
}

}  // namespace

LoadedArray read_array(InputFile& file, Type type, Loading loading) {
  try {
    LoadedArray array = read_by_form(file, type, loading);
    file.require_unchanged();
    return array;
  } catch (const Error&) {
    file.require_unchanged();  // A file that is half rewritten looks damaged.
    throw;
  }
}

ShapedFile read_shaped_array(InputFile& file, const ElementType& element, Type word, Loading loading) {
  if (!is_npy_file(file)) {
    if (element.fields.empty() || is_raw(file.path())) return {read_array(file, word, loading), std::nullopt};
    throw Error(codes::wrong_element_type, "records are read only from `.npy`, `.bin` and `.raw` files",
                "save a structured array with `numpy.save`.", {file.path()});
  }
  const NpyLayout layout = read_npy_header(file, element);
  std::vector<u64> extents = layout.shape;
  const std::size_t inner = element.axes.size();
  if (extents.size() < inner || !std::ranges::equal(std::span(extents).last(inner), element.axes)) {
    throw Error(codes::wrong_element_type,
                fmt::format("the array has the shape ({}), which does not end in an element's ({})",
                            fmt::join(extents, ", "), fmt::join(element.axes, ", ")),
                shape_fix(extents, element.axes), {file.path()});
  }
  extents.resize(extents.size() - inner);
  check_length(layout.data_bytes / size_of(word), file.path());
  LoadedArray words = read_npy(file, layout, word, loading);
  file.require_unchanged();
  return {std::move(words), std::move(extents)};
}

// Raw elements have no signature, so only a file with the signature of another format shows that it is none.
void require_replaceable_by_array(const std::string& path) {
  if (!is_raw(path)) return require_replaceable(path, npy_magic, "NumPy array");
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return;
  constexpr std::string_view start_of_saved_files = "\x89LK";
  InputFile old(path);
  const bool is_npy = old.peek(npy_magic.size()) == npy_magic;
  if (!is_npy && old.peek(start_of_saved_files.size()) != start_of_saved_files) return;
  throw Error(codes::protected_file,
              fmt::format("{} is a {}, so raw elements do not replace it", in_quotes(path),
                          is_npy ? "NumPy array" : "saved graph or matcher"),
              "give another name, or remove that file first.");
}

}  // namespace lockstep::formats

namespace lockstep {

LoadedArray read_array(const std::string& path, Type type) {
  InputFile file(path);
  return formats::read_array(file, type, {});
}

void write_array(const std::string& path, HostSpan elements) {
  const u64 length = element_count(elements.bytes.size(), elements.type);
  const bool is_npy = formats::has_suffix(path, ".npy");
  if (!is_npy && !formats::is_raw(path)) {
    throw Error(codes::unknown_array_format, "the file's name does not say how to write the array",
                "end it in `.npy`, or in `.bin` or `.raw` for the elements alone.", {path});
  }
  formats::require_replaceable_by_array(path);
  write_file(path, {bytes_of(is_npy ? formats::npy_header(elements.type, length) : ""), elements.bytes});
}

}  // namespace lockstep
