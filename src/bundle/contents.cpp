#include "bundle/contents.h"

#include <fmt/format.h>

#include "bundle/codes.h"
#include "ir/validity.h"
#include "runtime/bundled_code.h"
#include "runtime/state.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep {
namespace bundle {

std::string kernel_key(std::string_view name) {
  std::string key(name);
  std::erase(key, ' ');
  return key;
}

Contents::Contents(std::span<const std::byte> file, std::string file_name)
    : file_name_(std::move(file_name)), stored_(decode(file, file_name_)) {
  for (ProgramId id = 0; id < stored_.programs.size(); ++id) {
    ids_[&stored_.programs[id].data()] = id;
    remember_as_valid(stored_.programs[id]);
  }
}

const Named& Contents::kernel(std::string_view name) const {
  const std::vector<Named>& kernels = stored_.kernels;
  if (name.empty() && kernels.size() == 1) return kernels[0];
  const std::string key = kernel_key(name);
  std::string names;
  for (const Named& kernel : kernels) {
    if (kernel_key(kernel.name) == key) return kernel;
    names += (names.empty() ? "" : ", ") + in_quotes(kernel.name);
  }
  throw Error(codes::bad_kernel_name,
              name.empty() ? fmt::format("the bundle has {} kernels", kernels.size())
                           : "the bundle has no kernel " + in_quotes(name),
              kernels.empty() ? "add a kernel before saving it." : fmt::format("name one of {}.", names),
              {.file = file_name_});
}

void Contents::refuse(const std::string& what, std::string fix) const {
  throw Error(codes::no_code_for_device, "the bundle has no " + what, std::move(fix), {.file = file_name_});
}

std::optional<std::size_t> Contents::target_for(backend::Backend& device) const {
  const Traits& traits = device.traits();
  if (traits.kind == DeviceKind::Reference) return std::nullopt;
  const auto* const runner = dynamic_cast<const runtime::RunsBundledCode*>(&device);
  if (runner == nullptr)
    refuse("code for the back end " + in_quotes(traits.name), "use `cpu`, `cuda`, `vulkan` or `reference`.");
  const std::vector<std::string>& targets = stored_.targets;
  const auto preference = [&](const std::string& target) { return runner->preference_for(target); };
  const auto best = std::ranges::max_element(targets, {}, preference);
  if (best != targets.end() && preference(*best) != 0) return best - targets.begin();
  refuse(fmt::format("code for {} ({}), only for {}", in_quotes(traits.name), traits.description,
                     fmt::join(targets, ", ")),
         fmt::format("use another device, or run `lockstep bundle` on it with `--target {}`.",
                     runner->own_target()));
}

std::unique_ptr<backend::Executable> Contents::load(runtime::DeviceState& device,
                                                    const Program& program) const {
  backend::Backend& backend = *device.backend;
  const std::optional<std::size_t> target = target_for(backend);
  if (!target) return backend.load(program, backend.compile(program));
  const auto code_of = [&](const Program& wanted) {
    return runtime::BundledCode{wanted, products_of(wanted).code[*target]};
  };
  return dynamic_cast<runtime::RunsBundledCode&>(backend).load_bundled(
      code_of(program), [&](const std::string& name) { return code_of(helper_named(name)); });
}

lower::GridSplit Contents::split(const Program& program) const {
  const std::optional<StoredSplit>& split = products_of(program).split;
  if (!split) refuse("split of a kernel without grid barriers", "use `Kernel::run`.");
  return {stored_.programs[split->step], split->layout, split->most_launches};
}

lower::DeferredWrites Contents::lower_deferred_writes(const Program& program,
                                                      lower::Spreading spreading) const {
  for (const StoredDeferral& found : products_of(program).deferrals) {
    if (found.spreading != spreading) continue;
    return {stored_.programs[found.main], found.channels, found.lists, found.units_of_a_workgroup,
            found.changed_inputs};
  }
  refuse("sums or lists for an interpreter that splits its launches", "leave `split_grid_barriers` off.");
}

const runtime::Plan* Contents::plan_of(const Program& program) const {
  const std::optional<StoredPlan>& stored = products_of(program).plan;
  return stored ? &stored->plan : nullptr;
}

const Program& Contents::helper_named(const std::string& name) const {
  const auto found = std::ranges::find(stored_.helpers, name, &Named::name);
  if (found == stored_.helpers.end()) throw InternalError("the bundle lacks the helper " + name);
  return stored_.programs[found->program];
}

}  // namespace bundle

Bundle Bundle::open(const std::string& path) {
  return Bundle(
      std::make_shared<const bundle::Contents>(bytes_of(read_file(path, bundle::most_bytes)), path));
}

Bundle Bundle::from_bytes(std::span<const std::byte> bytes) {
  return Bundle(std::make_shared<const bundle::Contents>(bytes, ""));
}

std::vector<std::string> Bundle::kernel_names() const {
  std::vector<std::string> names;
  for (const bundle::Named& kernel : contents_->stored().kernels) names.push_back(kernel.name);
  return names;
}

const std::vector<std::string>& Bundle::targets() const { return contents_->stored().targets; }

const Program& Bundle::program(std::string_view name) const {
  return contents_->stored().programs[contents_->kernel(name).program];
}

Kernel Bundle::load(const Device& device, std::string_view name) const {
  const Program& chosen = program(name);
  const std::shared_ptr<runtime::DeviceState>& state = runtime::Access::state(device);
  contents_->target_for(*state->backend);
  return runtime::load_kernel(state, contents_, chosen);
}

}  // namespace lockstep
