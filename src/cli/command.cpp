#include "cli/command.h"

#include <fmt/core.h>

#include "cli/codes.h"
#include "formats/number.h"
#include "support/text.h"

namespace lockstep::cli {

u64 option_number(std::string_view option, std::string_view text, u64 least, u64 most) {
  const formats::Number number = formats::read_number(text, Type::U64);
  if (number.fault == formats::NumberFault::None && number.bits >= least && number.bits <= most)
    return number.bits;
  throw Error(codes::bad_option_value, fmt::format("`{}` cannot take {}", option, in_quotes(text)),
              fmt::format("give a whole number from {} to {}.", least, most));
}

const std::vector<std::string>& Options::all(std::string_view name) const {
  const auto found = values.find(name);
  if (found == values.end()) throw InternalError(fmt::format("the command has no option {}", name));
  return found->second;
}

std::string Options::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? all(name).back() : std::string(fallback);
}

u64 Options::number(std::string_view name, u64 fallback, u64 least, u64 most) const {
  return has(name) ? option_number(name, text(name), least, most) : fallback;
}

void refuse_both(const Options& options, std::string_view first, std::string_view second) {
  if (!options.has(first) || !options.has(second)) return;
  throw Error(codes::bad_usage, fmt::format("`{}` and `{}` exclude each other", first, second),
              "give one of them.");
}

u32 Options::threads() const { return static_cast<u32>(number("--threads", 0, 1, 4096)); }

}  // namespace lockstep::cli
