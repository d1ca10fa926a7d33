#include "harness/data.h"

#include <bit>

#include "support/thread_pool.h"

namespace bench {
namespace {

using lockstep::u32;
using lockstep::u64;

u32 random_word(u64 seed, u64 index) { return static_cast<u32>(random_bits(seed, index) >> 32); }

template <class Make>
Words generate(std::size_t count, const Make& make) {
  Words words(count);
  in_parallel(count, [&](u64 begin, u64 end) {
    u32* word = words.span().data();
    for (u64 i = begin; i < end; ++i) word[i] = make(i);
  });
  return words;
}

}  // namespace

void in_parallel(u64 count, const std::function<void(u64 begin, u64 end)>& body) {
  static lockstep::ThreadPool pool;
  pool.parallel_for(count, [&](u64 begin, u64 end, u32) { body(begin, end); });
}

Words Words::poisoned(std::size_t count) {
  return generate(count, [](u64) { return 0xDEADBEEF; });
}

Words Words::random(std::size_t count, u64 seed) {
  return generate(count, [seed](u64 i) { return random_word(seed, i); });
}

Words Words::random_floats(std::size_t count, u64 seed) {
  return generate(count, [seed](u64 i) {
    return std::bit_cast<u32>(static_cast<float>(random_word(seed, i) >> 8) * 0x1p-24F);
  });
}

}  // namespace bench
