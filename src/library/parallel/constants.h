// The numbers on which the host and the kernels of this folder must agree.
#pragma once

#include <lockstep/parallel.h>

namespace lockstep::parallel {

/// The bits and the values of one digit of the radix sort.
inline constexpr u32 radix_bits = 8;
inline constexpr u32 radix = 1 << radix_bits;

/// The bytes of a value that one status word of look_back.lk carries.
inline constexpr u32 status_value_bytes = 4;
/// A subgroup scans this many floats at once.
inline constexpr u32 pairwise_tile = 256;
/// A long segment is reduced in pieces of this many elements.
inline constexpr u32 segment_piece = 1024;
/// One invocation adds at most 2 to this power terms of an exact sum.
inline constexpr u32 exact_term_bits = 14;

/// What the kernel `answer` tells about the members of a set.
enum class Question : u8 { HowMany, WhetherAny, WhetherNone };

/// The bits of a set operation's `rule`. Each says whether to keep one region of the Venn diagram.
namespace region {
enum : u8 { OnlyFirst = 1, OnlySecond = 2, Both = 4 };
}  // namespace region

/// The most elements that one invocation of axes.lk combines.
inline constexpr u32 axis_run = 256;

/// A CPU deals a long list of keys into this many buckets, by a table of this many bins.
inline constexpr u32 sort_buckets = 256;
inline constexpr u32 sort_bins = 65536;
/// The numbers by which sort_split.lk finds a key's bin.
inline constexpr u32 bin_parameters = 3;

/// The `.lk` files of this folder, with these constants.
kit::Library kernel_library();

}  // namespace lockstep::parallel
