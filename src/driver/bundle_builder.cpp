#include "driver/bundle_builder.h"

#include <lockstep/bundle_writer.h>

#include <algorithm>

#include "backends/vulkan/backend.h"
#include "bundle/codes.h"
#include "bundle/contents.h"
#include "driver/compile.h"
#include "ir/validity.h"
#include "runtime/interruption.h"
#include "support/fork.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep {
namespace driver {

using bundle::Named;
using bundle::ProgramId;
using lower::Spreading;
using runtime::Helper;

BundleBuilder::BundleBuilder(std::span<const std::string> targets) : targets_(find_bundle_targets(targets)) {
  for (const BundleTarget& target : targets_) stored_.targets.push_back(target.name);
}

void BundleBuilder::add(const std::string& name, const Program& program) {
  add_kernel(name, [&] { return add_users_program(program); });
}

void BundleBuilder::add(const std::string& name, const Program& interface, const runtime::Plan& plan) {
  add_kernel(name, [&] {
    validate(interface);
    bundle::StoredPlan stored{{}, plan};
    for (const Program& program : plan.programs) stored.programs.push_back(add_users_program(program));
    const ProgramId id = store(interface);
    stored_.products[id].plan = std::move(stored);
    return id;
  });
}

void BundleBuilder::add(const std::string& name, const Bundle& bundle) {
  const bundle::Contents& contents = bundle::Contents::of(bundle);
  const Named& kernel = contents.kernel(name);
  const Program& program = contents.stored().programs[kernel.program];
  const runtime::Plan* const plan = contents.plan_of(program);
  plan != nullptr ? add(kernel.name, program, *plan) : add(kernel.name, program);
}

void BundleBuilder::add_kernel(const std::string& name, const std::function<ProgramId()>& compile) {
  const std::string key = bundle::kernel_key(name);
  const auto is_same = [&](const Named& kernel) { return bundle::kernel_key(kernel.name) == key; };
  if (key.empty() || std::ranges::any_of(stored_.kernels, is_same)) {
    throw Error(codes::bad_kernel_name,
                key.empty() ? "a kernel has no name" : "the bundle would have two kernels " + in_quotes(name),
                "add each kernel once, under a name of its own.");
  }
  const std::size_t programs = stored_.programs.size();
  try {
    if (stored_.helpers.empty()) add_standing_helpers();
    const ProgramId id = compile();
    stored_.kernels.push_back({name, id});
  } catch (...) {
    stored_.programs.erase(stored_.programs.begin() + static_cast<i64>(programs), stored_.programs.end());
    stored_.products.resize(programs);
    std::erase_if(stored_.helpers, [&](const Named& helper) { return helper.program >= programs; });
    throw;
  }
}

ProgramId BundleBuilder::store(const Program& program) {
  stored_.programs.push_back(program);
  stored_.products.emplace_back().code.resize(targets_.size());
  return static_cast<ProgramId>(stored_.programs.size() - 1);
}

ProgramId BundleBuilder::add_users_program(const Program& program) {
  validate(program);
  const ProgramId id = store(optimized_if_it_pays(program));
  if (!lower::has_deferred_writes(stored_.programs[id])) {
    compile(id, std::nullopt);
    return id;
  }
  for (const Spreading spreading : {Spreading::Queues, Spreading::Replicas}) {
    if (std::ranges::count(targets_, spreading, &BundleTarget::spreading) != 0) add_deferral(id, spreading);
  }
  return id;
}

void BundleBuilder::compile(ProgramId id, std::optional<Spreading> spreading) {
  const Program program = stored_.programs[id];
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    std::vector<std::byte>& code = stored_.products[id].code[i];
    if (!code.empty() || targets_[i].spreading != spreading.value_or(targets_[i].spreading)) continue;
    runtime::Interruption::poll();
    const ForkDelay delay;  // A compiler has locks of its own.
    code = targets_[i].compile(program);
  }
  if (!program.has_grid_barrier()) return;
  const lower::GridSplit split = lower::split_at_grid_barriers(program);
  remember_as_valid(split.step);  // It may pass the limits.
  const ProgramId step = store(split.step);
  stored_.products[id].split = {step, split.layout, split.most_launches};
  compile(step, spreading);
}

void BundleBuilder::add_deferral(ProgramId id, Spreading spreading) {
  const lower::DeferredWrites lowered = lower::lower_deferred_writes(stored_.programs[id], spreading);
  validate(lowered.main);
  const ProgramId main = store(lowered.main);
  compile(main, spreading);
  stored_.products[id].deferrals.push_back({spreading, main, lowered.channels, lowered.lists,
                                            lowered.units_of_a_workgroup, lowered.changed_inputs});
  for (const lower::Channel& channel : lowered.channels) {
    add_helper({Helper::Landing{channel, 1}}, spreading);
    if (spreading == Spreading::Replicas) add_helper({Helper::Landing{channel, subgroup_size}}, spreading);
  }
  for (const lower::List& list : lowered.lists) {
    add_helper(Helper::gather(list), spreading);
    for (const char* kernel : {"scan_units", "scan_blocks"}) add_helper({Helper::OfLists{kernel}}, spreading);
  }
}

void BundleBuilder::add_helper(const Helper& helper, std::optional<Spreading> spreading) {
  const std::string name = helper.name();
  if (std::ranges::count(stored_.helpers, name, &Named::name) == 0)
    stored_.helpers.push_back({name, store(runtime::compiler()->helper(helper))});
  compile(std::ranges::find(stored_.helpers, name, &Named::name)->program, spreading);
}

/// Any kernel may be run to a fixpoint, and any Vulkan device must be checked first.
void BundleBuilder::add_standing_helpers() {
  for (const Type bits : {Type::U8, Type::U16, Type::U32, Type::U64})
    add_helper({Helper::ComparingCopy{bits}}, std::nullopt);
  const auto target = std::ranges::find(targets_, "vulkan", &BundleTarget::name);
  if (target == targets_.end()) return;
  for (const std::string_view name : vulkan::probe_names) {
    const ProgramId id = store(vulkan::probe_kernel(name));
    stored_.products[id].code[target - targets_.begin()] = vulkan::probe_for_bundle(stored_.programs[id]);
    stored_.helpers.push_back({std::string(name), id});
  }
}

void BundleBuilder::save(const std::string& path, const Audience& audience) const {
  require_bundle_path(path);
  write_file(path, {bundle::encode(stored_)}, audience);
}

void require_bundle_path(const std::string& path) {
  require_replaceable(path, bundle::magic.substr(0, bundle::magic.size() - 1), "bundle");
  require_writable(path);
}

}  // namespace driver

BundleWriter::BundleWriter(const std::vector<std::string>& targets)
    : builder_(std::make_unique<driver::BundleBuilder>(targets)) {}
BundleWriter::BundleWriter(BundleWriter&&) noexcept = default;
BundleWriter& BundleWriter::operator=(BundleWriter&&) noexcept = default;
BundleWriter::~BundleWriter() = default;

void BundleWriter::add(const Program& program, const std::string& name) {
  builder_->add(name.empty() ? program.name() : name, program);
}

void BundleWriter::add(const Bundle& bundle, const std::string& name) { builder_->add(name, bundle); }

std::vector<std::byte> BundleWriter::bytes() const { return bundle::encode(builder_->stored()); }

void BundleWriter::save(const std::string& path) const { builder_->save(path); }

}  // namespace lockstep
