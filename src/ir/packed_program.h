// Programs as bytes, for bundles. Ops are stored by name, so that a later release may number them otherwise.
#pragma once

#include <lockstep/program.h>

#include "support/packing.h"

namespace lockstep {

void fields(Packer& archive, Op& op);
void fields(Unpacker& archive, Op& op);

/// Leaves out the text of the source files, the folders in their names, and the positions of rows.
void pack_program(Packer& archive, const Program& program);

/// The program is not validated.
Program unpack_program(Unpacker& archive);

}  // namespace lockstep
