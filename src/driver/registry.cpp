// The back ends by name.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "backends/cuda/backend.h"
#include "backends/reference/backend.h"
#include "backends/vulkan/backend.h"
#include "driver/auto_device.h"
#include "driver/built_in.h"
#include "runtime/codes.h"
#include "support/fork.h"
#include "support/text.h"

namespace lockstep {
namespace {

struct Registration {
  std::string name;
  backend::Factory open;
  std::function<std::vector<DeviceListing>()> list;
};

/// A back end with one device, which costs nothing to open.
Registration on_host(const std::string& name,
                     std::unique_ptr<backend::Backend> (*make)(const DeviceOptions&)) {
  const auto open = [=](u32 index, const DeviceOptions& options) {
    if (index == 0) return make(options);
    throw Error(codes::device_unavailable, fmt::format("there is no device `{}:{}`", name, index),
                fmt::format("use `{}`.", name));
  };
  return {name, open,
          [=] { return std::vector<DeviceListing>{{name, true, make({})->traits().description}}; }};
}

class Registry {
 public:
  void add(Registration added) {
    const ForkSafeLock lock(mutex_);
    if (added.name == "auto" || std::ranges::count(all_, added.name, &Registration::name) != 0) {
      throw Error(codes::bad_registration, fmt::format("the device name {} is taken", in_quotes(added.name)),
                  "choose another name, and register it once.");
    }
    all_.push_back(std::move(added));
  }

  /// A copy, so that no lock is held while a back end starts.
  std::vector<Registration> all() {
    const ForkSafeLock lock(mutex_);
    return all_;
  }

 private:
  std::mutex mutex_;
  std::vector<Registration> all_ = {
      on_host("reference", reference::make_backend),
      on_host("cpu", driver::open_cpu),
      {"cuda", driver::open_cuda, cuda::list_devices},
      {"vulkan", driver::open_vulkan, vulkan::list_devices},
  };
};

Registry& registry() {
  const ForkDelay delay;  // No child may inherit the static half made.
  static Registry instance;
  return instance;
}

/// The N of `NAME:N`, or 0 for `NAME`.
std::optional<u32> index_in(std::string_view device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string_view::npos) return 0;
  u32 index = 0;
  const char* const end = device.data() + device.size();
  const std::from_chars_result parsed = std::from_chars(device.data() + colon + 1, end, index);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(index) : std::nullopt;
}

}  // namespace

void register_backend(const std::string& name, const std::string& description, backend::Factory factory) {
  if (name.empty() || name.find(':') != std::string::npos || !factory) {
    throw Error(codes::bad_registration, fmt::format("cannot register a back end as {}", in_quotes(name)),
                "give a name without a colon, and a factory that is not null.");
  }
  registry().add(
      {name, std::move(factory), [=] { return std::vector<DeviceListing>{{name, true, description}}; }});
}

Device open_device(std::string_view name, const DeviceOptions& options) {
  if (name == "auto") {
    // Never Vulkan: most of its drivers are untested, and they show GPUs that CUDA_VISIBLE_DEVICES hides.
    return driver::choose_device(open_device("cpu", options), options.workload,
                                 [options] { return open_device("cuda", options); });
  }
  const std::optional<u32> index = index_in(name);
  std::string names;
  for (const Registration& known : registry().all()) {
    if (index && known.name == name.substr(0, name.find(':'))) {
      const ForkDelay delay;  // Back ends set up their libraries once, under locks of their own.
      return Device(known.open(*index, options), options);
    }
    names += in_quotes(known.name) + ", ";
  }
  throw Error(codes::unknown_device, "there is no device " + in_quotes(name),
              fmt::format("use {}or `auto`; `cuda:1` is the second GPU.", names));
}

std::vector<DeviceListing> list_devices() {
  const ForkDelay delay;
  std::vector<DeviceListing> listings;
  for (const Registration& known : registry().all())
    std::ranges::move(known.list(), std::back_inserter(listings));
  return listings;
}

}  // namespace lockstep
