// The methods that matchers and rule matchers share. Their rows are the fields of `Match` in _findings.py.
#pragma once

#include <lockstep/rules.h>

#include "binding.h"

namespace lockstep::python {

std::vector<std::string> strings_of(nb::handle list);

void bind_findings(nb::module_& module, nb::class_<match::Matcher>& matchers,
                   nb::class_<match::RuleMatcher>& rule_matchers);

/// Adds `RuleSet`, and gives `RuleMatcher`.
nb::class_<match::RuleMatcher> bind_rules(nb::module_& module);

}  // namespace lockstep::python
