// The types of values, flattened. A record, vector, matrix or array is a list of scalars, called its parts,
// in the order of its fields and elements. The rows of a program see only the parts.
#pragma once

#include <map>

#include "text/syntax.h"

namespace lockstep::text {

inline constexpr u32 max_parts = 256;
inline constexpr u32 max_layout_depth = 16;

struct Layout;

/// A generic argument of a record: a type, or else a count.
struct TypeArgument {
  const Layout* type = nullptr;
  u32 count = 0;

  friend auto operator<=>(const TypeArgument&, const TypeArgument&) = default;
};

struct Field {
  Name name;
  const Layout* layout;
  u32 offset = 0;  ///< The index of its first part.
};

/// Equal types have one `Layout`, so their addresses can be compared.
struct Layout {
  enum class Kind : u8 {
    Scalar,
    Array,  ///< A vector is an array of scalars, and a matrix an array of vectors, its rows.
    Record,
    Reference,  ///< A field that names a buffer or an array in memory. Its one part is that symbol.
  };

  Kind kind = Kind::Scalar;
  /// The one type of all its scalars, or `Void` if it is or holds a record. For a scalar as a generic
  /// argument or as an element in memory, it may be an element type such as `u8`.
  Type scalar = Type::Void;
  std::vector<Type> parts;  ///< `Void` for a reference.
  u32 depth = 0;
  bool has_references = false;
  bool is_read_only = false;  ///< Of a reference.

  const Layout* element = nullptr;  ///< Of an array or a reference.
  u32 count = 0;                    ///< The elements of an array, or the axes of a reference.

  const TypeDeclaration* record = nullptr;
  std::vector<TypeArgument> arguments;
  std::vector<Field> fields;

  u32 size() const { return static_cast<u32>(parts.size()); }
  bool is_vector() const { return kind == Kind::Array && element->kind == Kind::Scalar; }
  bool is_matrix() const { return kind == Kind::Array && element->is_vector(); }
  /// Whether it is a scalar or an array, however deep, of scalars.
  bool is_uniform() const { return scalar != Type::Void && kind != Kind::Reference; }
  /// Null if there is none.
  const Field* field(Name name) const;
};

/// Whether both are uniform, and differ at most in the type of their scalars.
bool has_same_shape(const Layout& a, const Layout& b);

/// Makes and owns the layouts of one kernel. Those past the limits are refused at the position `at`.
class Layouts {
 public:
  explicit Layouts(const Sources& sources) : sources_(sources) {}

  static const Layout& scalar(Type type);
  const Layout& reference(const Layout& element, u32 axes, bool is_read_only);
  const Layout& array(const Layout& element, u64 count, SourcePosition at);
  /// The same shape as a uniform layout, with scalars of another type.
  const Layout& with_scalar(const Layout& shape, Type type);

  /// Null until `add_record` has made it.
  const Layout* find_record(const TypeDeclaration& record, const std::vector<TypeArgument>& arguments) const;
  const Layout& add_record(const TypeDeclaration& record, const std::vector<TypeArgument>& arguments,
                           std::vector<Field> fields, SourcePosition at);

  /// As the source writes it.
  std::string name(const Layout& layout) const;
  /// What tells a part from the others in the name of its variable, such as `_position_0`.
  std::string part_suffix(const Layout& layout, u32 part) const;

  void require_limits(u64 size, u32 depth, SourcePosition at) const;

 private:
  void write_name(std::string& text, const Layout& layout) const;

  const Sources& sources_;
  std::map<std::tuple<const Layout*, u32, bool>, Layout> references_;
  std::map<std::pair<const Layout*, u32>, Layout> arrays_;
  std::map<std::pair<const TypeDeclaration*, std::vector<TypeArgument>>, Layout> records_;
};

}  // namespace lockstep::text
