// Replaces scattered values, such as addresses or hashes, by their ranks, so that blocks and matrices fill
// up.
#pragma once

#include "library/datalog/access.h"
#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

/// Relations hold the ranks, and only listings and proofs see the values again. The facts alone decide which
/// columns have ranks, so those are the same on every device.
class Ranks {
 public:
  Ranks(Kernels& kernels, const Facts::State& facts);

  bool has_any(RelationId declared) const;
  /// A relation's facts as it holds them.
  Words encode(RelationId declared, const Words& tuples) const;
  /// Nothing if no fact has the value.
  std::optional<u64> encode(RelationId declared, u32 column, u64 value) const;
  u64 decode(RelationId declared, u32 column, u64 word) const;
  /// Changes the rows in place.
  void decode(RelationId declared, const AnyBuffer& rows) const;

 private:
  struct Domain {
    u64 sign_bit = 0;         ///< Flipped in each key, if the values are signed.
    std::vector<u64> keys;    ///< Ascending.
    std::vector<u32> direct;  ///< If the keys lie close together, the rank of each from the first on.
  };

  const Domain* domain_of(RelationId declared, u32 column) const;
  /// Sorts the keys and drops their duplicates, or drops them all if that would take too long.
  static void settle(Domain& domain);

  Kernels& kernels_;
  u32 word_bits_;
  std::vector<std::vector<u32>> numbers_;
  std::map<u32, Domain> domains_;
};

}  // namespace lockstep::datalog
