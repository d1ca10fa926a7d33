#include "cli/output.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/codes.h"

namespace lockstep::cli {
namespace {

bool has_reader = true;
bool has_begun = false;

void check(bool succeeded) {
  if (succeeded) return;
  has_reader = false;
  if (errno == EPIPE) return;
  throw Error(codes::output_failed, std::string("cannot write to standard output: ") + std::strerror(errno),
              "free some space, or send the output elsewhere.");
}

}  // namespace

void print_text(std::string_view text) {
  has_begun = true;
  if (has_reader) check(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void print_line(std::string_view text) {
  print_text(text);
  print_text("\n");
}

void flush_output() {
  if (has_reader) check(std::fflush(stdout) == 0);
}

void print_notice(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool output_has_reader() { return has_reader; }
bool output_has_begun() { return has_begun; }

}  // namespace lockstep::cli
