// Graphs, their rows and their files.
#pragma once

#include "binding.h"

namespace lockstep::python {

void bind_graphs(nb::module_& module);

}  // namespace lockstep::python
