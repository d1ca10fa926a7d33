// A program may write to its log by name, so nothing here trusts the words.
#include "runtime/log.h"

#include <fmt/core.h>
#include <lockstep/printing.h>

#include <algorithm>
#include <bit>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "ir/reports.h"
#include "ir/signature.h"
#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

u32 upper_half(u64 word) { return static_cast<u32>(word >> 32); }
u32 lower_half(u64 word) { return static_cast<u32>(word); }

std::string value_text(Type type, u64 bits) {
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (type == Type::F32) return fmt::format("{}", std::bit_cast<f32>(lower_half(bits)));
  if (type == Type::F64) return fmt::format("{}", std::bit_cast<f64>(bits));
  return is_signed(type) ? std::to_string(static_cast<i64>(sign_extended(type, bits))) : std::to_string(bits);
}

class LogReader {
 public:
  LogReader(const Program& program, Extent groups, std::span<const u64> words)
      : program_(program), sites_(Signature::of(program).sites), words_(words) {
    for (u32 axis = 0; axis < 3; ++axis) invocations_[axis] = groups[axis] * program.workgroup()[axis];
  }

  void print_lines() {
    const u64 dropped = words_[log_layout::first_dropped];
    const u32 last_shown = ~upper_half(dropped);
    std::vector<std::pair<u32, std::string>> lines;
    next_word_ = log_layout::first_line;
    for (u64 head = take(); lower_half(head) - 1 < sites_.size(); head = take()) {
      std::string line = filled(sites_[lower_half(head) - 1].text, upper_half(head), false);
      if (upper_half(head) <= last_shown) lines.emplace_back(upper_half(head), std::move(line));
    }
    // An invocation reserves its lines in the order of its statements, which a stable sort keeps.
    std::ranges::stable_sort(lines, {}, &std::pair<u32, std::string>::first);
    std::string text;
    for (const auto& [invocation, line] : lines) text += printable(line) + '\n';
    if (dropped != 0) {
      text += fmt::format("[the log is full: it is cut here, in invocation {}]\n", gid_text(last_shown));
    }
    PrintTo::deliver(text);
  }

  void throw_failure() {
    next_word_ = log_layout::failure;
    const u64 head = take();
    if (head == 0) return;
    // Compiled code relies on the failure of each launch that sets this word.
    const ReportSite unknown{ReportSite::Kind::Assert, "the kernel logged a failure",
                             program_.data().position};
    const ReportSite& site = lower_half(head) - 1 < sites_.size() ? sites_[lower_half(head) - 1] : unknown;
    const bool is_index = site.kind == ReportSite::Kind::Index;
    throw Error(is_index ? codes::bad_index : codes::failed_assertion,
                filled(site.text, ~upper_half(head), true) + site.calls,
                is_index
                    ? "pass arrays that are large enough, or test the index with `if` before this access."
                    : "correct the input or the code that makes this condition false.",
                program_.locate(site.position));
  }

 private:
  u64 take() { return next_word_ < words_.size() ? words_[next_word_++] : 0; }

  u64 take_halves(Type type) {
    const u64 low = lower_half(take());
    return size_of(type) == 8 ? low | take() << 32 : low;
  }

  std::array<u32, 3> position_of(u32 invocation) const {
    const u32 row = invocation / invocations_[0];
    return {invocation % invocations_[0], row % invocations_[1], row / invocations_[1]};
  }

  std::string gid_text(u32 invocation) const {
    const auto [x, y, z] = position_of(invocation);
    if (invocations_[2] > 1) return fmt::format("({}, {}, {})", x, y, z);
    return invocations_[1] > 1 ? fmt::format("({}, {})", x, y) : std::to_string(x);
  }

  /// Takes the values from the next words.
  std::string filled(std::string_view text, u32 invocation, bool is_in_halves) {
    std::string result;
    for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      result += text.substr(0, open);
      text.remove_prefix(open + 1);
      const std::size_t close = text.starts_with('{') ? 0 : std::min(text.find('}'), text.size());
      const std::string_view name = text.substr(0, close);
      text.remove_prefix(std::min(close + 1, text.size()));
      if (const std::optional<Type> type = type_named(name)) {
        result += value_text(*type, is_in_halves ? take_halves(*type) : take());
      } else if (name == "x" || name == "y" || name == "z") {
        result += std::to_string(position_of(invocation)[name[0] - 'x']);
      } else {
        result += name == "gid" ? gid_text(invocation) : "{";
      }
    }
    return result.append(text);
  }

  const Program& program_;
  const std::vector<ReportSite>& sites_;
  std::span<const u64> words_;
  std::array<u32, 3> invocations_{};
  std::size_t next_word_ = 0;
};

}  // namespace

void check_grid_for_log(const Program& program, Extent groups) {
  if (!Signature::of(program).log) return;
  const double invocations = 1.0 * groups.x * groups.y * groups.z * program.data().workgroup_invocations();
  if (invocations <= static_cast<double>(all_ones(Type::U32))) return;
  throw Error(codes::bad_grid,
              fmt::format("the launch has {:.0f} invocations, and a kernel with checks, `assert` or `print` "
                          "must have fewer than 2^32",
                          invocations),
              "give each invocation more work, in a loop, or launch the parts one after another.",
              program.locate(program.data().position));
}

void read_log(const Program& program, Extent groups, std::span<const u64> words) {
  LogReader reader(program, groups, words);
  if (words[log_layout::reserved_words] != 0) reader.print_lines();
  reader.throw_failure();
}

}  // namespace lockstep::runtime
