// The shape of one row's value, from the shapes of its operands.
#pragma once

#include "ir/shapes.h"

namespace lockstep {

/// What is true of both.
Shape meet(const Shape& a, const Shape& b);

class ShapeRules {
 public:
  /// As `lanes`, asks for the rules of `shapes_without_ordering`.
  static constexpr u32 unordered = ~u32{0};

  /// With `lanes` 0, positions are `lid.x`.
  ShapeRules(const ProgramData& program, u32 lanes) : program_(program), lanes_(lanes) {}

  /// For any row but a `Get`.
  Shape shape_of(const Row& row, const std::vector<Shape>& shapes) const;

 private:
  Shape source(const Row& row) const;
  Shape local_id(u64 axis) const;
  Shape arithmetic(const Row& row, const std::vector<Shape>& shapes) const;
  Shape low_bits_rule(const Row& row, const Shape& a, const Shape& b) const;
  std::optional<u32> position_bits(const Shape& shape) const;

  const ProgramData& program_;
  u32 lanes_;
};

}  // namespace lockstep
