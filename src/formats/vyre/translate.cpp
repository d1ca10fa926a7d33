#include "formats/vyre/translate.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/vyre/codes.h"
#include "formats/vyre/copies.h"
#include "formats/vyre/expressions.h"
#include "formats/vyre/plan.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace lockstep::vyre {
namespace {

constexpr u32 most_passes = 16;

/// Which of the invocations that are here run a statement that is not joint.
struct Flow {
  std::optional<Term> mask;
  bool some_have_returned = false;
  bool all_may_have_returned = false;
};

/// An `if` around a run of statements that are not joint.
struct Guard {
  Term condition;
  Writer::Bookmark before;
  std::optional<Term> record;  ///< The condition as it was, for a later subgroup op.
};

class Translator {
 public:
  Translator(const Module& module, const Plan& plan, KnownKinds& kinds)
      : module_(module),
        plan_(plan),
        out_(module),
        buffers_(out_),
        variables_(out_, kinds),
        expressions_(out_, buffers_, variables_),
        copies_(out_, buffers_) {}

  std::string translate() && {
    for (const Phase& phase : plan_.phases) {
      if (&phase != plan_.phases.data()) out_.line({"grid_barrier();"});
      start(phase);
      list(phase.statements, {});
      if (!phase.statements.empty()) copies_.require_none_pending();
    }
    buffers_.trim_outputs();
    return out_.finish(buffers_.header());
  }

 private:
  u32 invocations() const { return module_.workgroup.x * module_.workgroup.y * module_.workgroup.z; }

  void start(const Phase& phase) {
    phase_ = &phase;
    variables_.start_phase();
    if (!phase.statements.empty()) out_.enter(phase.statements.front());
    const Extent size = module_.workgroup;
    for (const u32 buffer : phase.stale_arrays) {
      const std::string own =
          fmt::format(fmt::runtime(size.x == invocations() ? "{0}.x" : "({0}.z * {2} + {0}.y) * {1} + {0}.x"),
                      out_.builtin("lid"), size.x, size.y);
      out_.line({fmt::format("{}({}, {}, {});", out_.helper("clear"), buffers_.array(buffer).text, own,
                             invocations())});
    }
    if (!phase.stale_arrays.empty()) out_.line({"barrier();"});
    if (!phase.returns_softly) return;
    running_ = name_term(Kind::Bool, out_.fresh("running"));
    out_.line({"var ", running_.text, " = true;"});
    if (phase.counts_returned) returned_ = buffers_.add_shared_word("returned");
  }

  std::optional<Term> active(const Flow& flow) const {
    return both(flow.mask, flow.some_have_returned ? std::optional(running_) : std::nullopt);
  }

  bool returns_softly(u32 id) const { return phase_->returns_softly && plan_.nodes[id].holds_return; }
  bool has_subgroup_op(u32 id) const { return (module_.nodes[id].effects & does::subgroup_op) != 0; }

  void list(u32 begin, u32 end, const Flow& flow) {
    std::vector<u32> statements;
    for (u32 id = begin; id < end; id = module_.nodes[id].end) statements.push_back(id);
    list(statements, flow);
  }

  void list(const std::vector<u32>& statements, Flow flow) {
    u32 last_gap = 0;  // The last statement at which a guard must close.
    for (const u32 id : statements) {
      if (plan_.nodes[id].is_dissolved) continue;
      if (plan_.nodes[id].is_joint || has_subgroup_op(id) || returns_softly(id)) last_gap = id;
    }
    std::unique_ptr<Guard> guard;
    const auto close_guard = [&] {
      if (!guard) return;
      out_.close();
      out_.insert(guard->before);
      guard.reset();
    };
    for (const u32 id : statements) {
      const NodePlan& own = plan_.nodes[id];
      expressions_.enter(id);
      if (own.is_dissolved) {
        label(module_.nodes[id]);
        continue;
      }
      const std::optional<Term> runs = active(flow);
      if (own.is_joint || has_subgroup_op(id)) close_guard();
      if (runs && has_subgroup_op(id)) expressions_.evaluate_subgroup_ops(*runs);
      if (own.is_joint) {
        joint(id, flow);
      } else {
        if (runs && !guard) {
          guard = std::make_unique<Guard>(Guard{*runs, out_.bookmark()});
          out_.open({"if ", runs->text});
        }
        statement(id, {}, id < last_gap ? guard.get() : nullptr);
      }
      if (!returns_softly(id)) continue;
      close_guard();
      flow.some_have_returned = flow.all_may_have_returned = true;
    }
    close_guard();
  }

  void label(const Node& node) {
    const bool is_telling = node.kind == NodeKind::Region && module_.names[node.label] != "vyre.program.root";
    if (is_telling) out_.line({comment(module_.names[node.label])});
  }

  void joint(u32 id, const Flow& flow) {
    const Node& node = module_.nodes[id];
    if (!plan_.nodes[id].is_masked() || node.is_scope()) return statement(id, flow, nullptr);
    node.kind == NodeKind::If ? masked_branch(id, flow) : masked_loop(id, flow);
  }

  /// Evaluates a statement's expressions where invocations may be that do not run it. These must not trap.
  template <class Evaluate>
  auto for_all(const Flow& flow, Evaluate evaluate) {
    const Writer::Only only(out_, active(flow));
    return evaluate();
  }

  /// A variable with the value of `evaluate` for the invocations that run the statement, and 0 for the
  /// others.
  template <class Evaluate>
  Term for_active(const Flow& flow, Kind kind, const std::string& name, Evaluate evaluate) {
    const std::optional<Term> runs = active(flow);
    if (runs) {
      out_.line({"var ", name, ": ", name_of(type_of_kind(kind)), ";"});
      out_.open({"if ", runs->text});
    }
    const Term value = evaluate();
    out_.line({runs ? "" : "var ", name, " = ", value.text, ";"});
    if (runs) out_.close();
    return name_term(kind, name);
  }

  void masked_branch(u32 id, const Flow& flow) {
    const Node& node = module_.nodes[id];
    const Term taken = for_active(flow, Kind::Bool, out_.fresh("taken"),
                                  [&] { return expressions_.truth(node.operands[0]); });
    const auto arm = [&](u32 begin, u32 end, const Term& condition) {
      if (begin == end) return;
      const Term mask = out_.named(condition, "passed");
      out_.open({"if ballot(", mask.text, ") != 0"});
      list(begin, end, {mask});
      out_.close();
    };
    arm(id + 1, node.otherwise, taken);
    arm(node.otherwise, node.end, both(active(flow), prefix('!', taken)).value_or(Term{}));
  }

  void masked_loop(u32 id, const Flow& flow) {
    const Node& node = module_.nodes[id];
    const Term counter = for_active(flow, Kind::U32, variables_.declare_counter(node.target, true),
                                    [&] { return expressions_.index(node.operands[0]); });
    const Term end =
        for_active(flow, Kind::U32, out_.fresh("end"), [&] { return expressions_.index(node.operands[1]); });
    out_.open({"while true"});
    Term goes_on = infix(Kind::Bool, counter, "<", end);
    if (returns_softly(id)) goes_on = infix(Kind::Bool, std::move(goes_on), "&&", running_);
    const Term mask = out_.named(std::move(goes_on), "looping");
    variables_.bound(node.target) = mask;
    out_.line({"if ballot(", mask.text, ") == 0 { break; }"});
    list(id + 1, node.end, {mask});
    out_.line({counter.text, " += u32(", mask.text, ");"});
    out_.close();
  }

  /// `guard` is one that closes before a variable that is declared here goes out of scope.
  void statement(u32 id, const Flow& flow, Guard* guard) {
    const Node& node = module_.nodes[id];
    if (const auto fault = module_.faults.find(id); fault != module_.faults.end())
      return out_.trap_if(std::nullopt, fault->second);
    const auto value = [&] { return for_all(flow, [&] { return expressions_.value(node.operands[0]); }); };
    switch (node.kind) {
      case NodeKind::Let: return let(node.target, value(), guard);
      case NodeKind::Assign: {
        Value assigned = value();
        const Writer::Only only(out_, active(flow));
        if (node.target == none) return out_.trap_if(std::nullopt, "an Assign to a buffer");
        return variables_.assign(node.target, std::move(assigned));
      }
      case NodeKind::Store: return store(node);
      case NodeKind::If: return branch(id, flow);
      case NodeKind::Loop: return loop(id, flow);
      case NodeKind::Return: return leave();
      case NodeKind::Block:
      case NodeKind::Region:
        label(node);
        out_.open({});
        list(id + 1, node.end, flow);
        return out_.close();
      case NodeKind::Barrier: return out_.line({"barrier();"});
      case NodeKind::IndirectDispatch: return dispatch(node);
      case NodeKind::AsyncLoad:
      case NodeKind::AsyncStore: {
        const Term offset = expressions_.index(node.operands[0]);
        return copies_.start(id, offset, expressions_.index(node.operands[1]));
      }
      case NodeKind::AsyncWait: return copies_.wait(id);
      case NodeKind::Trap: {
        const Term address = expressions_.index(node.operands[0]);
        return out_.trap_if(std::nullopt,
                            fmt::format("{} at the address {}", tag_of(node), in_quotes(address.text)));
      }
      case NodeKind::Resume: return out_.trap_if(std::nullopt, "a Resume of " + tag_of(node));
      case NodeKind::AllGather:
      case NodeKind::ReduceScatter: return gather(node);
      case NodeKind::AllReduce:
      case NodeKind::Broadcast: return;
    }
  }

  std::string tag_of(const Node& node) const { return in_quotes(module_.names[node.label]); }

  void let(u32 variable, Value value, Guard* guard) {
    variables_.declare(variable, std::move(value), guard != nullptr ? &guard->before : nullptr);
    if (guard == nullptr || !plan_.crosses_lanes[variable]) return;
    if (!guard->record) {
      guard->record = name_term(Kind::Bool, out_.fresh("was_here"));
      guard->before.line(fmt::format("let {} = {};", guard->record->text, guard->condition.text));
    }
    variables_.bound(variable) = guard->record;
  }

  void store(const Node& node) {
    Term index = expressions_.index(node.operands[0]);
    const Expr& value = module_.exprs[node.operands[1]];
    const auto is_bytes = [&](u32 buffer) { return module_.buffers[buffer].type == TypeTag::Bytes; };
    if (is_bytes(node.target) && value.kind == ExprKind::Load && is_bytes(value.value) &&
        value.value != node.target)
      return copies_.store_rest(node.target, index, value.value, expressions_.index(value.operands[0]));
    buffers_.store(node.target, std::move(index), expressions_.value(node.operands[1]));
  }

  void gather(const Node& node) {
    const Term own = name_term(Kind::U32, out_.builtin("gid") + ".x");
    out_.open({"if ", own.text, " < min(", buffers_.length(node.source).text, ", ",
               buffers_.length(node.target).text, ")"});
    buffers_.store(node.target, own, buffers_.load(node.source, own));
    out_.close();
  }

  /// The condition or a bound of a statement that all invocations enter alike.
  Term steering(u32 id, std::size_t operand, const Flow& flow) {
    const Node& node = module_.nodes[id];
    const bool is_if = node.kind == NodeKind::If;
    const auto evaluate = [&] {
      return is_if ? expressions_.truth(node.operands[0]) : expressions_.index(node.operands[operand]);
    };
    const bool is_literal = module_.exprs[node.operands[operand]].kind == ExprKind::LitU32;
    if (!plan_.nodes[id].needs_vote() || is_literal) return for_all(flow, evaluate);

    if (vote_.empty()) vote_ = buffers_.add_shared_word("vote");
    const Term own =
        for_active(flow, Kind::U32, out_.fresh("own"), [&] { return converted(Kind::U32, evaluate()); });
    const Term takes_part = active(flow).value_or(name_term(Kind::Bool, "true"));
    const Term agreed = out_.named(
        call(Kind::U32, out_.helper("agreed"), {name_term(Kind::U32, vote_), own, takes_part}), "way");
    out_.trap_if(both(active(flow), infix(Kind::Bool, own, "!=", agreed)),
                 is_if ? "an If around a Barrier that has gone both ways"
                       : "a Loop around a Barrier whose bounds differ within a workgroup");
    return is_if ? infix(Kind::Bool, agreed, "!=", number(0)) : agreed;
  }

  Term all_returned() {
    return call(Kind::Bool, out_.helper("all_returned"),
                {name_term(Kind::U32, returned_), number(invocations())});
  }

  void branch(u32 id, const Flow& flow) {
    const Node& node = module_.nodes[id];
    Term condition = steering(id, 0, flow);
    if (plan_.nodes[id].must_go_one_way) {
      condition = out_.named(std::move(condition));
      const Term ways = name_term(Kind::U32, out_.fresh("ways"));
      out_.declare(fmt::format("var {} = 0;", ways.text));
      out_.line({ways.text, " |= select(", condition.text, ", 1, 2);"});
      out_.trap_if(both(active(flow), infix(Kind::Bool, ways, "==", number(3))),
                   "an If around a Barrier that has gone both ways");
    }
    out_.open({"if ", condition.text});
    list(id + 1, node.otherwise, flow);
    if (node.otherwise != node.end) out_.otherwise();
    list(node.otherwise, node.end, flow);
    out_.close();
  }

  void loop(u32 id, Flow flow) {
    const Node& node = module_.nodes[id];
    const bool is_joint = plan_.nodes[id].is_joint;
    const Term from = steering(id, 0, flow);
    Term to = steering(id, 1, flow);
    // Bounds that were never meant for this workgroup may be billions apart.
    if (flow.all_may_have_returned && !has_literal_bounds(module_, node)) {
      to = select(all_returned(), number(0), to);
      flow.all_may_have_returned = false;
    }
    out_.open({"for ", variables_.declare_counter(node.target, false), " in ", from.text, "..", to.text});
    flow.some_have_returned |= is_joint && returns_softly(id);
    list(id + 1, node.end, flow);
    if (returns_softly(id) && is_joint) {
      out_.line({"if ", all_returned().text, " { break; }"});
    } else if (returns_softly(id)) {
      out_.line({"if !", running_.text, " { break; }"});
    }
    out_.close();
  }

  void leave() {
    if (!phase_->returns_softly) {
      copies_.require_none_pending();
      return out_.line({"return;"});
    }
    out_.line({running_.text, " = false;"});
    if (phase_->counts_returned) out_.line({"atomic_add(", returned_, "[0], 1);"});
  }

  /// One that need not be reached is harmless until it is.
  void dispatch(const Node& node) {
    u32 around = node.parent;
    while (around != none && module_.nodes[around].is_scope()) around = module_.nodes[around].parent;
    if (around != none)
      return out_.trap_if(std::nullopt, "an IndirectDispatch, which cannot be carried over");
    out_.refuse(fmt::format("takes its grid from the buffer {}, which no kernel can",
                            in_quotes(module_.names[module_.buffers[node.source].name])),
                "leave it out, and give the grid when you launch: `--grid`, or `Grid` in C++.");
  }

  const Module& module_;
  const Plan& plan_;
  Writer out_;
  Buffers buffers_;
  Variables variables_;
  Expressions expressions_;
  Copies copies_;
  const Phase* phase_ = nullptr;
  Term running_;
  std::string returned_;
  std::string vote_;
};

}  // namespace

std::string translate(const Module& module) {
  const DefaultFloatMode float_mode;  // Literals must not depend on the caller's rounding.
  const Plan plan = make_plan(module, std::ranges::any_of(module.buffers, is_trimmed_at_end));
  KnownKinds kinds;
  for (u32 pass = 0; pass < most_passes; ++pass) {
    std::string source = Translator(module, plan, kinds).translate();
    if (!kinds.have_grown) return source;
  }
  module.refuse(codes::vyre_unsupported,
                fmt::format("values of a new kind travel back through more than {} variables", most_passes),
                "cast each assigned value to the type of its variable.");
}

}  // namespace lockstep::vyre
