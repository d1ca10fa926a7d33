#include "library/match/refusals.h"

#include <fmt/core.h>

#include <algorithm>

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
  if (errors_.empty()) return;
  std::vector<Error> errors = errors_;
  // Those of one file are put in the order of its lines.
  for (auto first = errors.begin(); first != errors.end();) {
    const auto end = std::find_if(first, errors.end(), [&](const Error& error) {
      return error.location().file != first->location().file;
    });
    std::stable_sort(first, end,
                     [](const Error& a, const Error& b) { return a.location().line < b.location().line; });
    first = end;
  }
  throw SeveralErrors(std::move(errors));
}

}  // namespace lockstep::match
