// The host's side of the records of the same names under kernels/, which describe their fields.
#pragma once

#include <lockstep/kit.h>

namespace lockstep::optimizer::resident {

/// Also `EditedColumns`.
struct Columns {
  Buffer<u8> ops, types;
  Buffer<u32> first, second, third;
  Buffer<u64> immediates;
  LOCKSTEP_FIELDS(ops, types, first, second, third, immediates)
};

struct Arrays {
  Buffer<u32> words;
  Buffer<u8> bytes;
  Buffer<f16> halves = bytes.reinterpret<f16>();
  LOCKSTEP_FIELDS(words, bytes, halves)
};

struct Nesting {
  Buffer<u32> blocks, ends, exits;
  LOCKSTEP_FIELDS(blocks, ends, exits)
};

struct Effects {
  Buffer<u32> writes_before, writes_after, fences_before, fences_after;
  LOCKSTEP_FIELDS(writes_before, writes_after, fences_before, fences_after)
};

struct Analyzed {
  const Columns& columns;
  const Arrays& arrays;
  const Nesting& nesting;
  const Effects& effects;
  LOCKSTEP_FIELDS(columns, arrays, nesting, effects)
};

struct Questions {
  Buffer<u32> markers, queries;
  LOCKSTEP_FIELDS(markers, queries)
};

struct Values {
  const Buffer<u32>& terms;
  const Buffer<u32>& reach;
  const Buffer<u32>& numbers;
  LOCKSTEP_FIELDS(terms, reach, numbers)
};

struct Pace {
  u32 hash_mask, least_progress, stretch;
  LOCKSTEP_FIELDS(hash_mask, least_progress, stretch)
};

}  // namespace lockstep::optimizer::resident
