#include <lockstep/device.h>

namespace lockstep {

Kernel compile(const Device& device, const Program& program) { return device.load(program); }

}  // namespace lockstep
