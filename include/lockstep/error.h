// The two exceptions that Lockstep throws.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lockstep {

/// Whose move it is. The values are the command line's exit statuses.
enum class ErrorKind : std::uint8_t { Finding = 1, BadInput = 2, Device = 3 };

/// A stable code. Each layer lists its own in a `codes.h`, from which docs/errors.md is made.
struct ErrorCode {
  std::string_view id;
  ErrorKind kind;
  std::string_view summary;
};

/// A place in a user's file. Lines and columns count from 1; 0 means unknown.
struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;  ///< In bytes.
  std::string line_text;
};

/// Something that the caller can put right. `what()` is the whole report: code, message, source line, caret
/// and a last line that starts with `Fix:`. Control characters in it are escaped.
class Error : public std::runtime_error {
 public:
  Error(const ErrorCode& code, std::string message, std::string fix, SourceLocation location = {});

  std::string_view code() const noexcept;
  ErrorKind kind() const noexcept;
  const std::string& message() const noexcept;
  const std::string& fix() const noexcept;
  const SourceLocation& location() const noexcept;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;  // Shared, so that copying the exception cannot throw.
};

/// A fault in Lockstep itself.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& what);
};

}  // namespace lockstep
