// A compiled kernel before the driver has seen it, as a bundle keeps it.
#pragma once

#include "backends/cuda/ptx.h"
#include "lower/written_prefix.h"

namespace lockstep::cuda {

struct Code {
  Ptx ptx;
  lower::WrittenPrefixes written_prefixes;
};

template <class Archive>
void fields(Archive& archive, Ptx& ptx) {
  archive(ptx.text, ptx.shape.threads, ptx.shape.merged_invocations, ptx.shape.stacked_rows,
          ptx.assumptions.has_short_buffers, ptx.assumptions.is_aligned);
}

template <class Archive>
void fields(Archive& archive, Code& code) {
  archive(code.ptx, code.written_prefixes);
}

/// Its parameters are those of `emit_ptx`.
using Compile = Code (*)(const Program& program, u32 architecture, bool may_assume);

}  // namespace lockstep::cuda
