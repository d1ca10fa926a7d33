// One kernel for many cases of several elementwise specs, since compiling costs far more than running.
#pragma once

#include "conform/cases.h"
#include "conform/trial.h"

namespace lockstep::conform {

struct BatchPart {
  const Spec* spec;
  const Columns* cases;
};

/// What parts need of a kernel, which has the language's limits, and whose compile time grows with its rows.
struct BatchSize {
  u64 parameters = 0;
  u64 rows = 0;
  u64 local_bytes = 0;
  u64 table_bytes = 0;

  void add(const Spec& spec, std::size_t runs);
  bool fits() const;
};

/// How many runs of this spec a kernel has room for. At least one.
u32 most_runs(const Spec& spec);

/// One size of the sweep runs on buffers that are aligned for their elements alone.
constexpr bool is_misaligned_batch(u32 workgroup) { return workgroup == 64; }

/// Its results are each part's outputs in turn, with an element for each case.
Trial make_batch(std::span<const BatchPart> parts, u32 workgroup);

}  // namespace lockstep::conform
