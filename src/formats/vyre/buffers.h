// Vyre's buffers as a kernel's parameters and shared arrays: their types, ranges and accesses, and the
// launch.
#pragma once

#include "formats/vyre/values.h"

namespace lockstep::vyre {

/// The elements that hold a buffer. A vector takes several, and types that Lockstep lacks are bytes.
Type element_of(const Buffer& buffer);

/// The part of an output that is returned, unless that is all of it.
std::optional<ByteRange> range_of_output(const Buffer& buffer);

/// Whether the program needs all of an output that is returned in part, and so gets a `scratch` buffer too.
bool has_own_array(const Buffer& buffer);

/// Whether a last phase has to copy that part.
bool is_trimmed_at_end(const Buffer& buffer);

class Buffers {
 public:
  /// Refuses what exceeds Lockstep's limits, and declares the shared arrays.
  explicit Buffers(Writer& out);

  /// The kernel's comments and its first lines, up to the brace.
  std::string header() const;

  /// The name under which the program sees the whole buffer.
  Term array(u32 buffer) const { return name_term(Kind::U32, arrays_[buffer]); }
  /// Vyre's BufLen.
  Term length(u32 id) const;

  Value load(u32 id, Term index) const;
  void store(u32 id, Term index, Value value) const;
  Term atomic(const Expr& expr, Term index, Term value, Term expected) const;

  /// Declares a shared array of one `u32` for the translation itself, and gives its name.
  std::string add_shared_word(std::string_view stem);

  /// Writes the last phase for `is_trimmed_at_end`.
  void trim_outputs() const;

 private:
  void check_limits();
  std::string parameter(u32 id) const;
  std::string threads() const;
  std::string element(u32 buffer, const Term& index) const;
  Term stored_form(const Buffer& buffer, Term value) const;
  void store_raw(u32 id, const Term& index, Term value) const;

  Writer& out_;
  const Module& module_;
  std::vector<std::string> arrays_;
  u64 shared_bytes_ = 0;
};

}  // namespace lockstep::vyre
