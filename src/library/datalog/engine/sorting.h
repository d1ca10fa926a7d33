// Puts rows in ascending order, which is the one order that does not depend on the device.
#pragma once

#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

/// The columns that rows are ordered by, each with the kind that it is read as.
using Order = std::vector<std::pair<u32, Kind>>;

/// By the first column, then the second, and so on.
Order order_of(const std::vector<Kind>& kinds);
/// As the kernels take it.
Buffer<u32> upload_order(Kernels& kernels, u32 arity, const Order& order);

/// With `adds_ranks`, each row is followed by its position.
AnyBuffer sorted_rows(Kernels& kernels, const AnyBuffer& rows, u32 arity, const Order& by,
                      bool adds_ranks = false);

}  // namespace lockstep::datalog
