#include "runtime/fixtures.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "backends/reference/backend.h"
#include "ir/fingerprint.h"
#include "runtime/codes.h"

namespace {
thread_local lockstep::u64 allocation_count = 0;
}

void* operator new(std::size_t bytes) {
  ++allocation_count;
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace lockstep::testing {
namespace {

class ProbedMemory final : public backend::Memory {
 public:
  ProbedMemory(Probe& probe, std::unique_ptr<backend::Memory> inner, u64 bytes)
      : probe_(probe), inner_(std::move(inner)), bytes_(bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memset(reinterpret_cast<void*>(inner_->address()), 0xA5, bytes);
    probe_.live_bytes += bytes_;
    ++probe_.allocations;
  }
  ~ProbedMemory() override {
    EXPECT_GT(probe_.live_backends, 0U) << "memory outlived its back end";
    probe_.live_bytes -= bytes_;
  }
  u64 address() const override { return inner_->address(); }

 private:
  Probe& probe_;
  std::unique_ptr<backend::Memory> inner_;
  u64 bytes_;
};

struct ProbedExecutable final : backend::Executable {
  u32 resident_groups() const override { return inner->resident_groups(); }
  bool keeps_grid_barriers(Extent groups) const override {
    return groups.x * groups.y * groups.z <= most_groups;
  }

  std::unique_ptr<backend::Executable> inner;
  u32 most_groups = 0;
};

struct ReadLengths final : backend::Receipt {
  void add_read(u64 bytes) noexcept override { lengths.push_back(bytes); }
  std::vector<u64> lengths;
};

class ProbedBackend final : public backend::Backend {
 public:
  explicit ProbedBackend(Probe& probe)
      : probe_(probe),
        traits_{.name = probe.name,
                .target = probe.target,
                .kind = DeviceKind::Gpu,
                .memory_bytes = probe.memory_bytes} {
    ++probe_.live_backends;
  }
  ~ProbedBackend() override { --probe_.live_backends; }

  const Traits& traits() const override { return traits_; }

  // The fingerprint stands for code, so that `load` can tell a wrong or damaged cache entry.
  std::vector<std::byte> compile(const Program& program) override {
    if (probe_.refuses_programs) throw Error(codes::unsupported_by_device, "refused", "none.");
    ++probe_.compilations;
    return code_for(program);
  }

  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    if (!std::ranges::equal(code, code_for(program))) throw InternalError("the code is of another program");
    auto executable = std::make_unique<ProbedExecutable>();
    executable->inner = inner_->load(program, inner_->compile(program));
    executable->most_groups = probe_.most_groups_at_once;
    return executable;
  }

  std::unique_ptr<backend::Memory> allocate(u64 bytes) override {
    if (probe_.live_bytes + bytes > probe_.memory_bytes)
      throw Error(codes::out_of_device_memory, "full", "none.");
    return std::make_unique<ProbedMemory>(probe_, inner_->allocate(bytes), bytes);
  }

  void submit(std::span<const backend::Command> given, backend::Receipt& receipt) override {
    const u64 allocations = allocation_count;
    ++probe_.submissions;
    std::vector<backend::Command> commands(given.begin(), given.end());
    for (backend::Command& command : commands) {
      if (const auto* upload = std::get_if<backend::Upload>(&command))
        probe_.uploaded_bytes += upload->to.bytes;
      if (const auto* read = std::get_if<backend::Read>(&command)) probe_.read_bytes += read->from.bytes;
      if (auto* launch = std::get_if<backend::Launch>(&command)) {
        launch->executable = static_cast<const ProbedExecutable*>(launch->executable)->inner.get();
        ++probe_.launches;
      }
    }
    ReadLengths reads;
    inner_->submit(commands, reads);
    if (probe_.misreport) probe_.misreport(reads.lengths);
    for (const u64 bytes : reads.lengths) receipt.add_read(bytes);
    allocation_count = allocations;
  }

 private:
  static std::vector<std::byte> code_for(const Program& program) {
    const std::string text = fingerprint(program);
    const auto bytes = std::as_bytes(std::span(text));
    return {bytes.begin(), bytes.end()};
  }

  Probe& probe_;
  Traits traits_;
  std::unique_ptr<backend::Backend> inner_ = reference::make_backend({.threads = 1});
};

}  // namespace

std::unique_ptr<backend::Backend> Probe::make_backend() { return std::make_unique<ProbedBackend>(*this); }

int start_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  try {
    _exit(body() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

bool succeeded(int child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

u64 allocations_in(const std::function<void()>& action) {
  const u64 before = allocation_count;
  action();
  return allocation_count - before;
}

}  // namespace lockstep::testing
