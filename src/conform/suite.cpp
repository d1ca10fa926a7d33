// The registry of specs and chains.
#include <algorithm>

#include "conform/checks/checks.h"
#include "conform/codes.h"
#include "conform/laws.h"
#include "conform/spec_rules.h"
#include "conform/specs/builtin.h"
#include "conform/specs/parallel.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

/// Every source of built-in specs.
constexpr std::array spec_sources = {arithmetic_specs, maths_specs,    random_specs,   statement_specs,
                                     memory_specs,     subgroup_specs, deferred_specs, parallel_specs};

void require_new_id(const Suite& suite, const std::string& id) {
  if (!id.empty() && suite.find(id) == nullptr && std::ranges::count(suite.chains(), id, &Chain::id) == 0)
    return;
  throw Error(codes::bad_spec, "the id " + in_quotes(id) + " is empty or taken",
              "give each spec and chain its own id.");
}

}  // namespace

Suite Suite::standard() {
  Suite suite;
  std::vector<Chain> chains = fixed_chains();
  for (const auto source : spec_sources) {
    std::vector<Spec> specs = source();
    if (source == arithmetic_specs) std::ranges::move(mixed_chains(specs), std::back_inserter(chains));
    for (Spec& spec : specs) suite.add(std::move(spec));
  }
  for (Chain& chain : chains) suite.add(std::move(chain));
  return suite;
}

void Suite::add(Spec spec) {
  require_new_id(*this, spec.id);
  check_spec(spec);
  // A law that names another spec is checked when the suite runs, since that spec may come later.
  for (const Law& law : spec.laws) {
    if (law.other.empty()) law_spec(*this, spec, law);
  }
  specs_.push_back(std::move(spec));
}

void Suite::add(Chain chain) {
  require_new_id(*this, chain.id);
  chain_inputs(*this, chain);
  chains_.push_back(std::move(chain));
}

const Spec* Suite::find(std::string_view id) const {
  const auto found = std::ranges::find(specs_, id, &Spec::id);
  return found == specs_.end() ? nullptr : &*found;
}

}  // namespace lockstep::conform
