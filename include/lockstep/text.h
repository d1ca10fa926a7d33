// The kernel language, read and written. docs/language.md is its reference.
#pragma once

#include <lockstep/bytes.h>
#include <lockstep/program.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep {

/// A constant that the host declares, as if the source had `const name: T = value;`.
struct NamedConstant {
  template <class T>
    requires(is_value(type_of<T>))
  NamedConstant(std::string constant, T value)
      : name(std::move(constant)), type(type_of<T>), bits{pack_scalar(value)} {}

  /// An enumerator is a `u32`.
  template <class Enum>
    requires(std::is_enum_v<Enum> && sizeof(Enum) <= sizeof(u32))
  NamedConstant(std::string constant, Enum value)
      : NamedConstant(std::move(constant), static_cast<u32>(value)) {}

  /// A table, as in `const name: T[] = [...];`.
  template <HostArray Array>
  NamedConstant(std::string constant, const Array& elements)
      : name(std::move(constant)), type(type_of<ElementOf<Array>>), is_table(true) {
    for (const ElementOf<Array>& element : elements)
      std::memcpy(&bits.emplace_back(), &element, sizeof element);
  }

  std::string name;
  Type type;
  bool is_table = false;
  std::vector<u64> bits;  ///< Of the value, or of each element, zero-extended.
};

struct ParseOptions {
  /// Names the source in messages. Its imports are relative to this path.
  std::string file_name;

  /// The kernel to take, with any generic arguments: "scan<u32, 4>". Empty takes the source's only kernel.
  std::string kernel;

  /// If set, replaces the file system for imports. It gets a normalized path, already joined to the importing
  /// file's folder, and gives that file's text, or nothing if there is no such file.
  std::function<std::optional<std::string>(const std::string& path)> read_import;

  /// The source and the files that it imports see these, and must not declare the same names.
  std::vector<NamedConstant> constants;
};

/// Expands one kernel of `source`, and throws `Error` for bad syntax or types. `validate` checks the other
/// rules.
Program parse(std::string_view source, const ParseOptions& options = {});

/// `parse` of a file's contents. `options.file_name` defaults to `path`.
Program parse_file(const std::string& path, const ParseOptions& options = {});

/// A source and its imports, read once for any number of kernels. One thread at a time may use it.
class ParsedSource {
 public:
  /// Throws `Error` for bad syntax. `options.kernel` is not used.
  explicit ParsedSource(std::string_view source, const ParseOptions& options = {});
  ParsedSource(ParsedSource&& other) noexcept;
  ParsedSource& operator=(ParsedSource&& other) noexcept;
  ~ParsedSource();

  struct Declared {
    std::string name;
    bool is_generic = false;
  };
  /// The kernels of the source itself, in its order.
  std::vector<Declared> kernels() const;

  /// What `parse` gives with this `ParseOptions::kernel`.
  Program program(const std::string& kernel = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A valid program as text, which `parse` turns into the same program.
std::string print(const Program& program);

}  // namespace lockstep
