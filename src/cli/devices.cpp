#include <fmt/core.h>
#include <lockstep/device.h>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

int list(const Options& options) {
  const std::vector<DeviceListing> devices = list_devices();
  if (!options.json()) {
    for (const DeviceListing& device : devices) {
      print_line(fmt::format("{:<10} {}{}", device.name,
                             device.available ? "" : "unavailable: ", printable(device.description)));
    }
    return status::success;
  }
  JsonPrinter json;
  json.key("devices").open_array();
  for (const DeviceListing& device : devices) {
    json.open_object().key("name").text(device.name).key("available").boolean(device.available);
    json.key(device.available ? "description" : "reason").text(device.description).close();
  }
  json.finish();
  return status::success;
}

}  // namespace

Command devices_command() { return {"devices", "List the devices, and why one is unavailable", {}, list}; }

}  // namespace lockstep::cli
