// Vyre's variables. One that holds values of several kinds becomes one for each kind, and a tag.
#pragma once

#include "formats/vyre/values.h"

namespace lockstep::vyre {

/// The kinds that each variable is known to hold, as bits. A loop may assign a new kind after a read has been
/// written, so the program is translated again until they stop growing.
struct KnownKinds {
  std::vector<u16> of_variable;
  bool have_grown = false;
};

class Variables {
 public:
  Variables(Writer& out, KnownKinds& kinds);

  /// The variables declared so far are gone.
  void start_phase() { ++phase_; }

  /// With `outside`, the declaration goes there, so that it outlasts the block that is open.
  void declare(u32 id, Value value, Writer::Bookmark* outside);
  /// Gives the name.
  std::string declare_counter(u32 id, bool needs_fresh_name);
  void assign(u32 id, Value value);
  Value read(u32 id);

  /// The condition under which an invocation has the variable, unless all that come along have it.
  std::optional<Term>& bound(u32 variable) { return slots_[variable].bound; }

 private:
  struct Slot {
    u32 phase = none;
    std::vector<Term> parts;
    std::string tag;
    std::optional<Term> bound;
  };

  bool is_gone(u32 id);
  void set(const Slot& slot, const Term& term);

  Writer& out_;
  KnownKinds& kinds_;
  std::vector<Slot> slots_;
  u32 phase_ = 0;
};

}  // namespace lockstep::vyre
