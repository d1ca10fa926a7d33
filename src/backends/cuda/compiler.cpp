// The half of the back end that needs the compiler.
#include "backends/cuda/backend.h"
#include "backends/cuda/code.h"

namespace lockstep::cuda {
namespace {

Code compile(const Program& program, u32 architecture, bool may_assume) {
  return {emit_ptx(program, architecture, {}, may_assume), lower::WrittenPrefixes(program)};
}

}  // namespace

std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options) {
  return make_runner(index, options, compile);
}

std::vector<std::byte> code_for_bundle(const Program& program, u32 architecture) {
  std::vector<Code> versions = {compile(program, architecture, true)};
  if (versions[0].ptx.assumptions.has_short_buffers)
    versions.push_back(compile(program, architecture, false));
  return packed(versions);
}

}  // namespace lockstep::cuda
