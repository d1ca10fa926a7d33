// All that most programs need.
#pragma once

#include <lockstep/arrays.h>
#include <lockstep/builder.h>
#include <lockstep/bundle_writer.h>
#include <lockstep/check.h>
#include <lockstep/commands.h>
#include <lockstep/device.h>
#include <lockstep/kit.h>
#include <lockstep/optimizer.h>
#include <lockstep/parallel.h>
#include <lockstep/printing.h>
#include <lockstep/repeat.h>
#include <lockstep/stop.h>
#include <lockstep/text.h>
#include <lockstep/vyre.h>
