// The arguments of one launch, matched with the parameters and checked.
#pragma once

#include "runtime/checks.h"

namespace lockstep::runtime {

/// Using one again allocates nothing.
struct Call {
  /// Checks all that does not depend on a device, and works out the lengths and the grid.
  void match(const Program& program, std::span<const Argument> given, u32 resident_groups);
  /// Then binds the resident buffers, and checks that nothing that is written is bound twice.
  void bind(const Program& program, const DeviceState& device);

  /// The argument for this parameter, if it is a `T`.
  template <class T>
  const T* get(std::size_t parameter) const {
    return std::get_if<T>(values[parameter]);
  }
  /// Null unless the argument is a resident buffer.
  const AnyBuffer* buffer(std::size_t parameter) const {
    const auto* found = get<const AnyBuffer*>(parameter);
    return found != nullptr ? *found : nullptr;
  }

  /// Of a buffer parameter.
  ArrayShape shape_of(std::size_t parameter) const;

  std::vector<const Argument::Value*> values;  ///< For each parameter. Null if it has no argument.
  /// For each parameter. Only resident buffers have their memory here yet; all buffers have their bytes.
  std::vector<backend::Binding> bindings;
  std::vector<Footprint> footprints;
  std::vector<ArrayShape> shapes;  ///< For each parameter, or empty if all is flat.
  Extent groups;

 private:
  /// Fills `values` and `shapes` as they are given. The grid is null if there is none.
  const Grid* place(const Program& program, std::span<const Argument> given);
  void give_shape(u32 parameter, const ArrayShape& shape);
};

inline Subject subject_of(const Symbol& parameter) { return {"the parameter", parameter.name}; }

}  // namespace lockstep::runtime
