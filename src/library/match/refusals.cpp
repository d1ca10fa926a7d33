#include "library/match/refusals.h"

#include <fmt/core.h>

#include "library/match/codes.h"

namespace lockstep::match {

struct SeveralErrors::All {
  std::vector<Error> errors;
  std::string report;
};

SeveralErrors::SeveralErrors(std::vector<Error> errors) : Error(errors.at(0)) {
  std::string report;
  for (const Error& error : errors) report += fmt::format("{}{}", report.empty() ? "" : "\n", error.what());
  all_ = std::make_shared<const All>(All{std::move(errors), std::move(report)});
}

const char* SeveralErrors::what() const noexcept { return all_->report.c_str(); }
std::span<const Error> SeveralErrors::errors() const noexcept { return all_->errors; }

void Refusals::add(const Error& error) { errors_.push_back(error); }

void Refusals::attempt(const std::function<void()>& work, std::string_view subject) {
  try {
    work();
  } catch (const Error& error) {
    add({{error.code(), error.kind(), ""},
         std::string(subject) + error.message(),
         error.fix(),
         error.location()});
  }
}

bool Refusals::is_final() const {
  return !errors_.empty() && errors_.back().code() == codes::too_many_patterns.id;
}

void Refusals::throw_if_any() const {
  if (errors_.size() == 1) throw Error(errors_.front());
  if (!errors_.empty()) throw SeveralErrors(errors_);
}

}  // namespace lockstep::match
