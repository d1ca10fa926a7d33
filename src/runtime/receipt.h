// Holds what a back end says that it delivered against what it was asked for.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

class CheckedReceipt final : public backend::Receipt {
 public:
  explicit CheckedReceipt(std::span<const backend::Command> commands) : rest_(commands) {}

  void add_read(u64 bytes) noexcept override;

  /// Throws unless every read was delivered whole, and nothing else.
  void check(const Traits& device);

 private:
  struct WrongLength {
    u64 number;
    u64 expected;
    u64 delivered;
  };

  const backend::Read* next_read();

  std::span<const backend::Command> rest_;
  u64 expected_ = 0;
  u64 delivered_ = 0;
  std::optional<WrongLength> wrong_;
};

}  // namespace lockstep::runtime
