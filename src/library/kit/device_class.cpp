#include <lockstep/kit.h>

namespace lockstep::kit {

DeviceClass class_of(const Traits& traits) {
  if (traits.kind == DeviceKind::Gpu) return traits.is_software ? DeviceClass::SoftwareGpu : DeviceClass::Gpu;
  return traits.kind == DeviceKind::Cpu ? DeviceClass::Cpu : DeviceClass::Reference;
}

bool is_for_gpu(const Traits& traits, Schedule schedule) {
  return schedule == Schedule::ForDevice ? traits.kind == DeviceKind::Gpu : schedule == Schedule::Gpu;
}

}  // namespace lockstep::kit
