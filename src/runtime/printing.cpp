#include <lockstep/printing.h>

#include <cstdio>
#include <utility>

namespace lockstep {
namespace {

thread_local const PrintTo* latest = nullptr;

}  // namespace

PrintTo::PrintTo(std::function<void(std::string_view)> handler)
    : handler_(std::move(handler)), outer_(std::exchange(latest, this)) {}

PrintTo::~PrintTo() { latest = outer_; }

void PrintTo::deliver(std::string_view text) {
  if (latest == nullptr) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  } else if (latest->handler_) {
    latest->handler_(text);
  }
}

}  // namespace lockstep
