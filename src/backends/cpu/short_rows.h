// Versions of a kernel for index spaces whose last extent is short, such as the colours of a pixel.
//
// The usual code would leave most lanes of its vectors idle. A version has a workgroup that just holds one
// row. Compiling it takes time, so that waits until such launches have taken about as long.
#pragma once

#include <lockstep/backend.h>

#include <bit>
#include <chrono>

#include "backends/cpu/code.h"
#include "runtime/lazy.h"

namespace lockstep::cpu {

class Executable;

class ShortRows {
 public:
  /// Gives the code whose workgroup holds so many invocations of a row.
  using Compile = std::function<Code(u32 room)>;

  /// `facts` are those of the kernel's usual code.
  ShortRows(Program program, const CodeFacts& facts, Compile compile);
  ~ShortRows();

  /// The power of two that holds a row of this launch, or 0 if the usual code suits it.
  u32 room_for_row(const backend::Launch& launch) const;
  /// Null if it has not been compiled.
  const Executable* version_for(u32 room) const { return version(room).code.find(); }
  /// Tells how long the usual code took for such a launch. That may compile the version.
  void add_time(u32 room, std::chrono::nanoseconds time) const;

 private:
  struct Version {
    runtime::Lazy<Executable> code;
    std::atomic<i64> lost_nanoseconds = 0;
  };

  Version& version(u32 room) const { return versions_[std::countr_zero(room)]; }

  Program program_;
  CodeFacts facts_;
  Compile compile_;
  mutable std::array<Version, std::countr_zero(subgroup_size)> versions_;
};

}  // namespace lockstep::cpu
