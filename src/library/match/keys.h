// Shares a set's grams and classes out among the sieves and the Bloom filter, and writes the hash table.
#pragma once

#include "library/match/tables.h"

namespace lockstep::match {

/// What becomes an entry of the hash table.
struct Key {
  Gram gram;  ///< For a literal, only the width is known at first.
  u32 tag;
  u32 record;

  bool is_literal() const { return tag >> pattern_bits == 0; }
};

/// The members of a class sieve.
struct ClassKeys {
  std::vector<Key> keys;
  std::vector<ClassSamples> samples;

  void add(const Key& key, const ClassSamples& own) {
    keys.push_back(key);
    samples.push_back(own);
  }
};

struct Keys {
  std::vector<Key> strings;
  ClassKeys fine, coarse;
};

void index_keys(Tables& tables, Keys keys);

}  // namespace lockstep::match
