// All that most programs need.
#pragma once

#include <lockstep/commands.h>
#include <lockstep/device.h>
#include <lockstep/text.h>
