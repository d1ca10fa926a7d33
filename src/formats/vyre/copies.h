// AsyncLoad, AsyncStore and AsyncWait. A copy takes its bytes when it starts and writes them at the wait.
// Where the source cannot change in between, the wait does both; elsewhere the bytes are held in a local
// array.
#pragma once

#include <map>

#include "formats/vyre/buffers.h"

namespace lockstep::vyre {

class Copies {
 public:
  /// Declares the state of all the program's copies.
  Copies(Writer& out, const Buffers& buffers);

  void start(u32 id, const Term& offset, const Term& size);
  void wait(u32 id);
  /// For the end of an invocation or a phase.
  void require_none_pending();

  /// Vyre's Store, to a Bytes buffer, of a Load from another.
  void store_rest(u32 target, const Term& to, u32 source, const Term& from);

 private:
  struct Tag {
    std::string pending;  ///< The number of the statement that started the copy, or 0.
    std::string offset;
    std::string size;
    std::vector<u32> starts;
  };

  bool source_may_change(u32 start) const;
  void declare_snapshot(u32 id);
  void finish(u32 id, const Tag& tag);
  void copy(std::initializer_list<Term> arguments);

  Writer& out_;
  const Module& module_;
  const Buffers& buffers_;
  std::map<Name, Tag> tags_;
  std::map<u32, std::string> snapshots_;
  u64 snapshot_bytes_ = 0;
  std::string pending_count_;
};

}  // namespace lockstep::vyre
