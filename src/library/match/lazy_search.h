// Finds the leftmost-first matches of an expression with a lazy repetition, on the host.
//
// It simulates Thompson's automaton with its threads in the order of their priority, as in Pike's method. A
// thread that accepts ends those below it, and its match is a candidate, which a thread above it may still
// replace. The search for the next match begins at once, below those threads, so no byte is read twice.
#pragma once

#include "library/match/automaton.h"

namespace lockstep::match {

struct LazyProgram {
  struct Instruction {
    enum class Kind : u8 { Accept, Byte, Assertion, Fork };

    Kind kind = Kind::Accept;
    u32 next = 0;
    u32 operand = 0;  ///< An index in `byte_sets`, a condition, or the way of a fork that is tried second.
  };

  /// The automaton is that of the tree, which is therefore within the limits.
  LazyProgram(u32 number, const Node& root, const Automaton& automaton);

  u32 pattern;
  std::vector<Instruction> instructions;
  std::vector<ByteSet> byte_sets;
  u32 entry = 0;
  ByteSet first_bytes;
};

/// A piece of one file. It has a byte before and two after the positions that a search visits, unless the
/// file ends there or has no more bytes yet.
struct FilePiece {
  std::string_view bytes;
  u64 origin;  ///< Where the bytes start in the stream.
};

class LazySearch {
 public:
  struct Thread {
    u32 instruction;  ///< One that reads a byte.
    u64 start;
    friend bool operator==(const Thread&, const Thread&) = default;
  };

  explicit LazySearch(const LazyProgram& program) : program_(program) {}

  /// Drops all threads, and goes on from this position of the stream.
  void restart(u64 position);
  /// Reads on to `end`, and gives the start of the candidate that ends there, if one does.
  std::optional<u64> run(const FilePiece& piece, u64 end);

  u64 position() const { return position_; }
  std::span<const Thread> threads() const { return threads_; }

 private:
  std::optional<u64> step(const FilePiece& piece);
  bool follow(Thread from, const FilePiece& piece);
  ByteSet bytes_that_act_like(u8 byte) const;

  const LazyProgram& program_;
  u64 position_ = 0;
  std::vector<Thread> threads_;
  std::vector<Thread> previous_threads_;
  std::vector<u32> pending_;
  std::vector<u64> visits_;  ///< For each instruction, the latest round that reached it.
  u64 round_ = 0;
  bool has_read_context_ = false;  ///< In the latest step.
};

}  // namespace lockstep::match
