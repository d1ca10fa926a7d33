#include "backends/cuda/lane.h"

#include "ir/reports.h"
#include "runtime/codes.h"
#include "runtime/log.h"

namespace lockstep::cuda {
namespace {

/// The words that launches write all the time have cache lines of their own.
struct Words {  // NOLINT(clang-analyzer-optin.performance.Padding)
  u32 ticket;
  u32 seal;
  u32 trap;
  std::array<u64, log_layout::first_line> log;
  alignas(128) u64 barrier;
  alignas(128) u64 nowhere;
};

}  // namespace

void clear(const Stream& helper, Address address, u64 bytes) {
  check(driver().fill_8(address, 0, bytes, helper.handle()), "fill a buffer");
  check(driver().wait_for_stream(helper.handle()), "fill a buffer");
}

Lane::Lane(Allocator& allocator, const Stream& helper, Address alarm)
    : helper_(helper), words_(allocator, sizeof(Words)), alarm_(alarm) {
  clear(helper_, words_.address(), sizeof(Words));
}

void Lane::issue(const backend::Command& command, StreamHandle stream, u32 ticket) const {
  if (const auto* fill = std::get_if<backend::Fill>(&command)) return cuda::issue(*fill, stream);
  if (const auto* copy = std::get_if<backend::Copy>(&command)) return cuda::issue(*copy, stream);
  const Address words = words_.address();
  cuda::issue(std::get<backend::Launch>(command), stream,
              {.nowhere = words + offsetof(Words, nowhere),
               .log = words + offsetof(Words, log),
               .control = {.trap_address = words + offsetof(Words, trap),
                           .barrier_address = words + offsetof(Words, barrier),
                           .halt_address = words,
                           .alarm_address = alarm_,
                           .ticket = ticket}});
}

void Lane::seal(StreamHandle stream) const {
  const Address words = words_.address();
  check(driver().copy(words + offsetof(Words, seal), words, sizeof(u32), stream), "copy a buffer");
}

std::optional<Lane::Report> Lane::take_report() const {
  Words words{};
  check(driver().read(&words, words_.address(), sizeof words, helper_.handle()), "send data");
  check(driver().wait_for_stream(helper_.handle()), "send data");
  if (words.ticket == 0) return std::nullopt;
  clear(helper_, words_.address(), sizeof words);
  return Report{words.ticket, words.trap, {words.log.begin(), words.log.end()}};
}

runtime::LaunchFailure Lane::Report::failure_of(const Suspect& suspect) const {
  if (trap != 0) return {suspect.program.trap_error(trap - 1), suspect.context};
  try {
    runtime::read_log(suspect.program, suspect.groups, log);
  } catch (const Error& error) {
    return {error, suspect.context};
  }
  return {Error(codes::failed_assertion, "a kernel wrote to the first word of its log",
                "leave the log to index checks and `assert`."),
          suspect.context};
}

}  // namespace lockstep::cuda
