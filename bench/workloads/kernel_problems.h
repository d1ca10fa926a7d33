// The data and the launches of each kernel in bench/kernels.
#pragma once

#include <lockstep/argument.h>

#include <string>
#include <variant>
#include <vector>

#include "harness/data.h"

namespace bench {

struct Problem {
  struct Array {
    lockstep::Type type;
    lockstep::ArrayShape shape;  ///< Given only if there are several axes.
    lockstep::HostBlock memory;
    bool is_result = false;
  };
  struct ArrayIndex {
    std::size_t index;
  };
  struct Launch {
    std::vector<std::variant<ArrayIndex, lockstep::u32>> arguments;
    std::string kernel{};  ///< Needed only if the file has several.
  };

  std::vector<lockstep::u32> sizes;  ///< For the peers.
  std::vector<Array> arrays{};
  std::vector<Launch> launches{};
  /// The share of results in which a peer may differ, where its rounding can decide a comparison.
  double outliers = 0;
};

struct OrdinaryKernel {
  std::string name;
  /// A GPU takes the large size.
  Problem (*problem)(bool is_large);
  bool has_ispc_peer = false;
};

const std::vector<OrdinaryKernel>& ordinary_kernels();

}  // namespace bench
