#include "formats/vyre/copies.h"

#include <fmt/core.h>
#include <lockstep/program.h>

#include <algorithm>

#include "support/text.h"

namespace lockstep::vyre {
namespace {

/// How many statements after its start a copy's wait is looked for.
constexpr u32 farthest_wait = 1024;

Term word(const std::string& name) { return name_term(Kind::U32, name); }
Term is(const std::string& name, std::string_view relation, u32 value) {
  return infix(Kind::Bool, word(name), relation, number(value));
}

bool are_in_one_list(const Module& module, u32 first, u32 second) {
  const u32 parent = module.nodes[first].parent;
  if (parent != module.nodes[second].parent) return false;
  return parent == none ||
         (first < module.nodes[parent].otherwise) == (second < module.nodes[parent].otherwise);
}

}  // namespace

Copies::Copies(Writer& out, const Buffers& buffers) : out_(out), module_(out.module()), buffers_(buffers) {
  const auto variable = [&](const std::string& stem) {
    std::string name = out.fresh(stem);
    out.declare(fmt::format("var {} = 0;", name));
    return name;
  };
  for (u32 id = 0; id < module_.nodes.size(); ++id) {
    const Node& node = module_.nodes[id];
    if (!node.starts_copy()) continue;
    if (tags_.empty()) pending_count_ = variable("pending_copies");
    Tag& tag = tags_[node.label];
    if (tag.starts.empty()) {
      const std::string stem = fmt::format("copy{}", tags_.size());
      tag = {variable(stem), variable(stem + "_offset"), variable(stem + "_size")};
    }
    tag.starts.push_back(id);
    if (source_may_change(id)) declare_snapshot(id);
  }
}

bool Copies::source_may_change(u32 start) const {
  const Node& copy = module_.nodes[start];
  const Buffer& source = module_.buffers[copy.source];
  if (!source.is_written) return false;
  if (copy.source == copy.target) return true;
  const auto end = std::min<std::size_t>(module_.nodes.size(), start + farthest_wait);
  for (u32 id = start + 1; id < end; ++id) {
    const Node& node = module_.nodes[id];
    const bool waits = node.kind == NodeKind::AsyncWait;
    if (waits && node.label == copy.label && are_in_one_list(module_, start, id)) return false;
    const bool stores = (node.kind == NodeKind::Store || node.is_gather()) && node.target == copy.source;
    const bool updates = (node.effects & does::atomic) != 0 && source.has_atomics;
    if (stores || updates || node.kind == NodeKind::Barrier || (waits && source.receives_copy)) break;
  }
  return true;
}

void Copies::declare_snapshot(u32 id) {
  const Node& node = module_.nodes[id];
  const Expr& size = module_.exprs[node.operands[1]];
  u64 bytes = size.kind == ExprKind::LitU32 ? size.value : all_ones(Type::U32);
  for (const u32 side : {node.source, node.target}) {
    if (module_.buffers[side].starts_as_zeros())
      bytes = std::min(bytes, module_.buffers[side].declared_bytes());
  }
  const u64 words = std::max<u64>(1, (bytes + 3) / 4);
  snapshot_bytes_ += 4 * words;
  if (snapshot_bytes_ > limits::local_bytes) {
    out_.enter(id);
    out_.refuse(
        fmt::format("copies from a buffer that may change before the wait, and an invocation can hold "
                    "only {} bytes for such copies",
                    limits::local_bytes),
        "put the AsyncWait right after it, or give it a small literal size.");
  }
  snapshots_[id] = out_.fresh("held");
  out_.declare(fmt::format("var {}: u32[{}];", snapshots_[id], words));
}

void Copies::copy(std::initializer_list<Term> arguments) {
  out_.line({call(Kind::Failed, out_.helper("copy_bytes"), arguments).text, ";"});
}

void Copies::start(u32 id, const Term& offset, const Term& size) {
  const Node& node = module_.nodes[id];
  const Tag& tag = tags_.at(node.label);
  out_.trap_if(is(tag.pending, "!=", 0),
               "a second start of the copy " + in_quotes(module_.names[node.label]));
  out_.line({fmt::format("({}, {}, {}) = ({}, {}, {});", tag.pending, tag.offset, tag.size, id + 1,
                         offset.text, size.text)});
  out_.line({pending_count_, " += 1;"});
  if (!snapshots_.contains(id)) return;
  const Term from = node.kind == NodeKind::AsyncLoad ? word(tag.offset) : number(0);
  copy({buffers_.array(node.source), from, word(snapshots_[id]), number(0), word(tag.size)});
}

void Copies::finish(u32 id, const Tag& tag) {
  const Node& node = module_.nodes[id];
  const bool loads = node.kind == NodeKind::AsyncLoad;
  const bool is_held = snapshots_.contains(id);
  copy({is_held ? word(snapshots_[id]) : buffers_.array(node.source),
        loads && !is_held ? word(tag.offset) : number(0), buffers_.array(node.target),
        loads ? number(0) : word(tag.offset), word(tag.size)});
}

void Copies::wait(u32 id) {
  const Node& node = module_.nodes[id];
  const std::string problem = "a wait for " + in_quotes(module_.names[node.label]) + ", which is not pending";
  const auto found = tags_.find(node.label);
  if (found == tags_.end()) return out_.trap_if(std::nullopt, problem);
  const Tag& tag = found->second;
  out_.trap_if(is(tag.pending, "==", 0), problem);

  // If the tag's latest start is in the same list, then nothing else can be pending.
  const auto after = std::ranges::upper_bound(tag.starts, id);
  const u32 latest = after == tag.starts.begin() ? none : after[-1];
  const bool is_paired = latest != none && are_in_one_list(module_, latest, id);
  if (is_paired || tag.starts.size() == 1) {
    finish(is_paired ? latest : tag.starts[0], tag);
  } else {
    for (const u32 start : tag.starts) {
      out_.open({"if ", is(tag.pending, "==", start + 1).text});
      finish(start, tag);
      out_.close();
    }
  }
  out_.line({tag.pending, " = 0;"});
  out_.line({pending_count_, " -= 1;"});
}

void Copies::require_none_pending() {
  if (!tags_.empty()) out_.trap_if(is(pending_count_, "!=", 0), "a copy that is still pending at the end");
}

void Copies::store_rest(u32 target, const Term& to, u32 source, const Term& from) {
  const Term first = out_.named(from);
  copy({buffers_.array(source), first, buffers_.array(target), to,
        call(Kind::U32, "sub_sat", {buffers_.length(source), first})});
}

}  // namespace lockstep::vyre
