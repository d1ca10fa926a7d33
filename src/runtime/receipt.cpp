#include "runtime/receipt.h"

#include <fmt/core.h>

#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep::runtime {

const backend::Read* CheckedReceipt::next_read() {
  const backend::Read* read = nullptr;
  for (; read == nullptr && !rest_.empty(); rest_ = rest_.subspan(1))
    read = std::get_if<backend::Read>(rest_.data());
  if (read != nullptr) ++expected_;
  return read;
}

void CheckedReceipt::add_read(u64 bytes) noexcept {
  ++delivered_;
  const backend::Read* read = next_read();
  if (read != nullptr && read->from.bytes != bytes && !wrong_) wrong_ = {delivered_, read->from.bytes, bytes};
}

void CheckedReceipt::check(const Traits& device) {
  while (next_read() != nullptr) {
  }
  if (delivered_ == expected_ && !wrong_) return;
  const std::string problem = wrong_
                                  ? fmt::format("{} bytes for result {}, which has {}", wrong_->delivered,
                                                wrong_->number, wrong_->expected)
                                  : fmt::format("{} results where {} were asked for", delivered_, expected_);
  throw Error(codes::wrong_results, fmt::format("the device {} returned {}", in_quotes(device.name), problem),
              "use another device, and report this to the makers of its back end.");
}

}  // namespace lockstep::runtime
