// The parts of a printed kernel's header that come from its signature.
#pragma once

#include "ir/signature.h"
#include "text/expression_printer.h"

namespace lockstep::text {

/// Spells the types of arrays, and collects the declarations of the records among their elements.
class ArrayTypePrinter {
 public:
  /// As in `strided vec<f32, 3>[,]`.
  std::string type(const ProgramData& program, const ArrayParameter& array, const PrintedNames& names);
  const std::string& declarations() const { return declarations_; }

 private:
  std::string element(const ElementType& type);

  std::string declarations_;
  u32 records_ = 0;
};

/// An entry of the clause `log(...)`.
std::string log_entry(const ReportSite& site);

}  // namespace lockstep::text
