// Turns one kernel's syntax into rows. It resolves names, checks types, and inlines calls and constants in a
// single walk, so a function is checked for each call, with that call's generic arguments.
#pragma once

#include <unordered_set>

#include "ir/function_rows.h"
#include "ir/row_writer.h"
#include "text/memory_layout.h"
#include "text/module.h"
#include "text/scopes.h"
#include "text/unknown_names.h"

namespace lockstep::maths {
struct Function;
}

namespace lockstep::text {

/// Where a source comes from. See `parse_translation` and `upgrade_source`.
enum class Origin : u8 { User, Translation, Stored };

/// Nothing for a buffer whose length only a launch knows.
std::optional<u32> fixed_length(const Symbol& symbol);

class Expander {
 public:
  Expander(Sources& sources, const Module& module, Origin origin);

  Program expand(const Function& kernel, std::span<const Expr* const> generics) &&;
  /// A function whose parameters are values, which it flattens to scalars, as it does the results.
  FunctionRows expand_function(const Function& function, const Expr& call) &&;

 private:
  /// What a call or a tuple gives: nothing, one value or several.
  using Values = std::vector<Value>;
  using Exprs = std::span<const Expr* const>;

  /// What an expression names, before anything is read from it or written to it.
  struct Place {
    enum class Kind : u8 { Computed, Variable, Array, Element };

    /// One of the parts of a variable that a run-time index may name.
    struct Choice {
      RowId condition;
      u32 offset;  ///< From `symbol`.
    };

    Kind kind = Kind::Computed;
    bool is_read_only = false;
    RowId index = no_row;             ///< Of an element.
    SymbolId symbol = 0;              ///< The array in memory, or the variable of the first part.
    const Layout* layout = nullptr;   ///< Of a variable, and of an element that has a view.
    Value value{};                    ///< If it is computed.
    std::vector<Choice> choices{};    ///< Empty unless a run-time index chooses.
    const ArrayView* view = nullptr;  ///< Null for a flat array of numbers, and for its elements.
    RowId guard = no_row;  ///< With a view: whether the indices are in bounds, unless that is sure.
    u32 first_part = 0;    ///< With a view: where the place starts in its element.
    /// With a view, in place of `index`. Its rows stand inside the guard, where the bounds pass knows the
    /// most.
    std::function<RowId(const RowWriter&)> position{};

    u32 axes() const { return view != nullptr ? static_cast<u32>(view->extents.size()) : 1; }
  };

  /// An index, as a failed check describes it.
  struct IndexSite {
    const Expr& array;
    std::optional<u32> axis;
    SourcePosition at;
  };

  /// The kernel, or a function that is being inlined.
  struct Frame {
    const Function* function = nullptr;
    const Expr* call = nullptr;  ///< Null for the kernel.
    std::vector<const Layout*> result_layouts;
    Values results;                                 ///< From a `return` that no branch or loop surrounds.
    std::vector<VariableBinding> result_variables;  ///< Otherwise.
    /// The `inout` arguments that the function works on as copies.
    std::vector<std::pair<Place, VariableBinding>> copies;
    bool has_branching_return = false;
    bool in_exit_loop = false;  ///< Inside a loop of one pass, which a `return` breaks out of.
    SymbolId returned = 0;      ///< A flag that takes a `return` through the function's own loops.
    u32 loops = 0;
    bool loop_has_break = false;
    bool loop_is_unrolled = false;  ///< The innermost loop is a `const for`.
    u32 guards = 0;
  };

  /// How a statement or block ends: it may reach the next, it never does, or it is a function's `return`.
  enum class Flow : u8 { Continues, Stops, Returns };

  /// A function with its parameters, or a record with its fields.
  struct Signature {
    Name name;
    std::span<const Generic> generics;
    std::span<const Declared> parameters;
  };

  /// A place that takes values of one type.
  struct Target {
    Type type;
    std::string_view what;             ///< Names the value in a message.
    bool is_declared = false;          ///< The user chose the type, and so can change it.
    std::optional<SymbolId> symbol{};  ///< The variable or array, if it is one.
    const Layout* layout = nullptr;    ///< Null for a scalar. For an array, `type` is that of its scalars.
  };

  /// A `let` or `var`, as a fix names it.
  struct Declaration {
    std::string text;  ///< Such as "var sum".
    const Layout* layout;
  };

  using OnScalars = std::function<RowId(std::span<const RowId>)>;

  /// Counts one level of the walk, which bounds the stack however calls, blocks and expressions combine.
  class Nesting {
   public:
    Nesting(Expander& expander, SourcePosition at);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --expander_.nesting_; }

   private:
    Expander& expander_;
  };

  // expand_kernel.cpp
  void count_work(u64 terms, SourcePosition at);
  void expand_kernel(const Function& kernel, Exprs generics);
  void workgroup_size(const Function& kernel);
  void launch_size(const Function& kernel);
  void require_stated_launch(const Function& kernel) const;
  RowId thread_count(u32 axis, SourcePosition at);
  void enter_index_space(const Function& kernel);
  SizeExpression size(const Expr& expr);

  // expand_parameters.cpp
  std::optional<SymbolId> declare_parameter(const Declared& parameter);
  void declare_parts(const Declared& declared, const Layout& layout, std::vector<RowId>& parts);
  SymbolId declare_buffer(const Declared& parameter, const Layout& element);
  void size_buffer(SymbolId buffer, const TypeSyntax& syntax);

  // expand_memory.cpp: arrays that have a view.
  const Layout& element_layout(const Expr& name);
  SymbolId add_array(const Declared& declared, SymbolKind kind, const Layout& element);
  const ArrayView* view_of(SymbolId array) const;
  Place place_of(const SymbolBinding& array) const;
  const Layout& element_of(const Place& array) const;
  std::optional<u32> fixed_extent(const Place& array, u32 axis) const;
  RowId extent(const Place& array, u32 axis, SourcePosition at);
  RowId axis_call(const Expr& call);
  std::optional<Place> flat_array(const Expr& call);
  TypedRow integer_index(const Expr& expr);
  bool is_known_inside(TypedRow index, std::optional<u64> extent) const;
  RowId bounded_index(Place& place, TypedRow index, RowId extent, const IndexSite& site);
  void take_flat_element(Place& place, const Expr& whole, const Expr& index_expr, u32 elements = 1);
  void take_axes(Place& place, const Expr& whole, Exprs indices);
  void take_stored_element(Place& place, TypedRow index, const IndexSite& site);
  std::vector<RowId> guarded(const Place& place, std::span<const Type> types, SourcePosition at,
                             const std::function<std::vector<RowId>(const RowWriter&)>& access);
  Value read_stored(const Place& place, SourcePosition at);
  void write_stored(const Place& place, Value value, SourcePosition at);
  RowId stored_atomic(const Place& place, const OpInfo& op, std::span<const RowId> operands,
                      SourcePosition at);

  // expand_deferred.cpp: `accumulate` and `append`.
  RowId accumulate_call(const Expr& call, const OpInfo& op);
  RowId append_call(const Expr& call);
  void require_appends(const Function& kernel, std::span<const std::optional<SymbolId>> parameters) const;

  // expand_reports.cpp: index checks, `assert` and `print`.
  std::string calls_text(std::string_view file) const;
  std::string calls_at(SourcePosition at);
  SymbolId log_buffer();
  void declare_sites(const Function& kernel);
  RowId invocation(u32 axes, SourcePosition at);
  void report(ReportSite::Kind kind, std::string text, std::span<const TypedRow> values, SourcePosition at);
  bool checks_indices() const { return is_checked_ && !is_static_; }
  void check_index(TypedRow index, RowId extent, const IndexSite& site);
  void check_flat_index(const Place& array, TypedRow index, u32 elements, const IndexSite& site);
  std::string message(Exprs arguments, std::vector<TypedRow>& rows);
  RowId print_call(const Expr& call);
  RowId assert_call(const Expr& call);

  // expand_names.cpp: what names mean, and the parts that are evaluated before the kernel runs.
  const Binding* find(const Expr& name);
  const Binding* find_global(const Statement& constant);
  Value named_value(const Expr& name);
  RowId builtin_value(const Expr& name);
  std::optional<RowId> builtin_axis(const Expr& member);
  Value const_value(const ConstBinding& constant, SourcePosition at);
  template <class Compute>
  auto as_constant(const Statement& declaration, Window window, SourcePosition at, Compute compute);
  Constant constant(const Expr& expr, Type type, std::string_view what);
  void require_constant_rows(RowId start, SourcePosition at, std::string_view what) const;
  Constant fold_and_drop(RowId id, RowId start, SourcePosition at, std::string_view what);
  u32 length(const Expr& expr, std::string_view what);
  u32 as_length(const Constant& length, SourcePosition at, std::string_view what) const;
  SymbolId table(const Statement& declaration);
  void count_copy(Name text);
  SymbolId add_symbol(const Declared& declared, SymbolKind kind, Type type);
  [[noreturn]] void refuse_unknown(const Expr& name, Wanted wanted) const;

  // expand_layouts.cpp: what the syntax of a type means.
  const Layout* find_type(const Expr& name);
  const TypeDeclaration* declared_type(const Expr& name) const;
  const Layout& type(const Expr& name);
  const Layout& value_layout(const TypeSyntax& syntax);
  const Layout& as_value_layout(const Expr& name, const Layout& written) const;
  Type scalar_of(const Expr& name, const Layout& layout) const;
  Type scalar_type(const TypeSyntax& syntax);
  Type table_element(const TypeSyntax& syntax);
  const Layout& array_layout(const Expr& name);
  const Layout& declared_layout(const TypeDeclaration& declaration, const Expr& name,
                                std::span<const Place> fields = {});
  const Layout& new_layout(const TypeDeclaration& declaration, const std::vector<TypeArgument>& arguments,
                           SourcePosition at);
  const Layout& field_layout(const TypeSyntax& syntax);

  // expand_types.cpp: values of the wrong type.
  /// Settles a row, and throws unless it then has the target's type. `expr` is null for a part of a call's
  /// tuple.
  RowId require(RowId row, const Expr* expr, SourcePosition at, const Target& target);
  RowId require(RowId row, const Expr& expr, const Target& target) {
    return require(row, &expr, expr.at, target);
  }
  /// As `require`, for any value. The result has the target's layout.
  Value conform(Value value, const Expr* expr, SourcePosition at, const Target& target);
  static Target target_of(const Layout& layout, std::string_view what, bool is_declared = true);
  void require_update(RowId row, const Expr& expr, const Target& target);
  void require_operands(const OpInfo& op, std::span<const RowId> rows, Exprs exprs, SourcePosition at);
  bool can_be(RowId row, Type type) const;
  std::string type_text(Type type, const Layout* shape) const;
  std::string mismatch(const Target& target, Type found) const;
  Declaration declaration_of(SymbolId variable) const;
  std::optional<Declaration> untyped_declaration(RowId row) const;
  std::string earlier_loss(RowId row, const Expr& expr, Type to) const;
  std::optional<std::string> redeclaration(RowId row, Type type, SourcePosition at) const;
  std::string holder_fix(const Target& target, Type found) const;
  std::string operands_fix(const OpInfo& op, const std::array<RowId, 2>& rows,
                           const std::array<const Expr*, 2>& exprs) const;
  std::string scalar_fix(const Layout& layout, const Expr* expr) const;
  std::string building_text(const TypeDeclaration& record) const;

  // expand_expression.cpp
  Value value(const Expr& expr);
  RowId scalar(const Expr& expr);
  Values values(const Expr& expr);
  Value apply_operator(const Expr& expr);
  Value apply(const OpInfo& op, std::span<Value> operands, Exprs exprs, SourcePosition at);
  RowId logical(const Expr& expr);
  bool is_harmless(const Expr& expr);
  SymbolId temporary(std::string_view name, RowId initial, SourcePosition at);
  AddRow row_adder(SourcePosition at);
  [[noreturn]] void refuse_as_value(const Expr& expr, std::size_t count) const;
  [[noreturn]] void refuse_as_scalar(const Expr& expr, const Layout& layout) const;

  // expand_places.cpp: variables, fields and elements.
  Place locate(const Expr& expr);
  Place locate_whole(const Expr& whole);
  Place locate_member(const Expr& expr);
  void take_member(Place& place, const Expr& member);
  void take_element(Place& place, const Expr& whole, const Expr& index_expr, bool is_first);
  void take_part(Place& place, const Layout& part_layout, u32 offset);
  void choose_element(Place& place, RowId index, SourcePosition at);
  Value chosen(const Layout& layout, std::span<const Place::Choice> choices, SourcePosition at,
               const std::function<RowId(u32)>& part_at);
  void require_writable(const Place& place, const Expr& expr);
  const Layout& layout_of(const Place& place) const;
  Target holder(const Place& place) const;
  Value read(const Place& place, const Expr& expr, SourcePosition at);
  void write(const Place& place, Value value, SourcePosition at);
  VariableBinding declare_variable(const Declared& declared, Value initial);
  static Place place_of(const VariableBinding& variable);
  [[noreturn]] void refuse_as_array(const Expr& expr, const Place& place) const;
  [[noreturn]] void refuse_index(const Place& place, const Expr& whole, const Expr& index,
                                 bool is_first) const;
  [[noreturn]] void refuse_constant_index(const Layout& layout, RowId index, SourcePosition at) const;
  [[noreturn]] void refuse_variable(const Layout& layout, SourcePosition at) const;

  // expand_aggregates.cpp: records and arrays as values.
  const Layout& layout_of(Value value) const;
  RowId part(Value value, u32 index) const {
    return value.is_scalar() ? value.first : parts_[value.first + index];
  }
  Value slice(Value whole, const Layout& layout, u32 offset) const;
  Value from_parts(const Layout& layout, std::span<const RowId> rows, SourcePosition at);
  Value zero(const Layout& layout, SourcePosition at);
  bool is_open(Value value) const { return layout_of(value).is_uniform() && out_.is_open(part(value, 0)); }
  Value close(Value value, u8 marks = 0);
  void discard(RowId row);
  Value array_value(const Expr& expr);
  std::vector<const Expr*> match_fields(const Expr& call, const TypeDeclaration& record);
  Value record_value(const Expr& call, const TypeDeclaration& record, const Layout* known);
  Value convert(const Expr& call, const Layout& target);
  Value elementwise(std::span<const Value> operands, std::string_view name, SourcePosition at,
                    const OnScalars& on_scalars);
  Value map_parts(const Layout& shape, std::span<const Value> operands, SourcePosition at,
                  const OnScalars& on_scalars);

  // expand_algebra.cpp
  Value array_function(const Expr& call);
  Value matrix_product(const Expr& expr);
  std::vector<std::vector<RowId>> factors(const Expr& expr, std::span<const Value> operands, Op like);
  Value algebra_result(const Layout& shape, std::span<const RowId> rows, bool has_default_type,
                       SourcePosition at);
  Value vector_product(const Expr& call);
  Value matrix_function(const Expr& call);
  RowId all_or_any(const Expr& call);
  [[noreturn]] void refuse_shapes(const Expr& expr, std::span<const Value> operands,
                                  std::string_view fix) const;

  // expand_call.cpp
  Values call(const Expr& call);
  const FunctionBinding* function_argument(const Expr& name) const;
  const Function* user_function(const Expr& call) const;
  Value builtin_call(const Expr& call);
  Value op_call(const Expr& call, const OpInfo& op);
  RowId atomic_call(const Expr& call, const OpInfo& op);
  Value special_call(const Expr& call);
  RowId length_call(const Expr& call);
  RowId wide_load(const Expr& call);
  void require_counts(const Expr& call, std::size_t generics, std::size_t arguments) const;

  // expand_maths.cpp
  Values maths_call(const Expr& call, const maths::Function& function);
  std::vector<RowId> maths_on_scalars(const Expr& call, const maths::Function& function,
                                      std::span<const RowId> rows, RowId droppable);
  Type maths_type(const Expr& call, std::span<const RowId> floats);
  std::optional<RowId> maths_on_numbers(const Expr& call, const maths::Function& function,
                                        std::span<const RowId> rows, RowId droppable);
  void drop_constants(RowId start);

  // expand_function.cpp: inlining.
  Values inline_call(const Expr& call, const Function& function);
  void enter_function(const Expr& call, const Function& function);
  void note_entry(const Expr& call, const Function& function);
  Values leave_function(Flow flow);
  Place argument(const Declared& parameter, const Expr& expr);
  void require_disjoint(const Function& function, std::span<const Place> arguments, Exprs exprs);
  Binding bind_argument(const Declared& parameter, const Place& argument, const Expr& expr, Frame& callee);
  SymbolBinding check_array(const Declared& parameter, const Place& argument, const Layout& element,
                            SourcePosition at);

  // expand_generics.cpp
  std::vector<Binding> generic_arguments(const Signature& signature, Exprs given);
  Binding generic_argument(const Generic& generic, const Expr& expr);
  Binding constant_argument(const Generic& generic, const Expr& expr);
  Binding function_named(const Expr& name);
  Literal literal_of(u32 count);
  Constant constant_of(const Binding& binding, Type type, SourcePosition at, std::string_view what);
  std::optional<TypeArgument> match(const Expr& pattern, const Layout& layout, Name generic) const;
  std::optional<Binding> infer(const Signature& signature, const Generic& generic,
                               std::span<const Place> arguments);
  void bind_generics(const Signature& signature, std::span<const Binding> given,
                     std::span<const Place> arguments, SourcePosition at);
  [[noreturn]] void refuse_missing_generic(const Signature& signature, const Generic& generic,
                                           std::span<const Place> arguments, SourcePosition at) const;

  // expand_assignment.cpp
  void declare(const Statement& s);
  void declare_value(const Statement& s, const Declared& declared, Value value);
  void declare_array(const Statement& s);
  void require_members(const Statement& s, Values& given, std::size_t wanted) const;
  Value require_member(const Statement& s, const Values& given, std::size_t index, const Target& target);
  void assign(const Statement& s);
  Value updated(const Statement& s, const Place& place);

  // expand_statement.cpp
  Flow block(Block statements, bool is_tail);
  Flow statement(const Statement& s, bool is_tail);
  void count_statement(SourcePosition at);
  RowId condition(const Expr& expr);
  Flow branches(const Statement& s, bool is_tail, Block otherwise = {});
  void prelude(Block statements);
  Flow const_branches(const Statement& s, bool is_tail);
  Flow leave(const Statement& s);
  void prepare_branching_return(SourcePosition at);

  // expand_loop.cpp
  Flow loop(const Statement& s);
  RowId start_counting(const Statement& s);
  std::array<RowId, 2> bounds(const Statement& s);
  SteppedRange stepped_range(const Statement& s);
  Flow unrolled_loop(const Statement& s);
  void break_if(RowId condition, SourcePosition at);
  void jump(const Statement& s);

  Frame& frame() { return frames_.back(); }
  const Symbol& symbol(SymbolId id) const { return out_.program.symbols[id]; }
  std::string_view spelling(const Expr& name) const { return sources_.spelling(name.name); }

  Sources& sources_;
  const Module& module_;
  Emitter out_;
  Layouts layouts_;
  Scopes scopes_;
  std::vector<RowId> parts_;  ///< Those of all records and arrays so far. They never change.
  std::deque<Frame> frames_;
  std::deque<ComputedNumber> computed_numbers_;
  InlinedTables inlined_tables_;
  std::unordered_map<const Statement*, Binding> globals_;
  std::unordered_map<const TypeDeclaration*, const Layout*> aliases_;
  std::unordered_set<const void*> in_progress_;     ///< Functions, constants and types, to find recursion.
  std::unordered_set<SymbolId> untyped_variables_;  ///< Their types come from their numbers alone.
  std::unordered_map<RowId, const Layout*> untyped_arrays_;  ///< The parts of such a `let`, with its layout.
  std::map<SymbolId, std::pair<Name, const Layout*>> aggregate_variables_;  ///< By their first parts.
  std::unordered_map<SymbolId, ArrayView> views_;
  std::map<Type, ArrayView> flat_views_;  ///< For guarded accesses to flat arrays, by their elements.
  lockstep::Signature signature_;
  RowId invocation_ = no_row;  ///< Its number. A checked kernel needs that so often that it computes it once.
  std::string invocation_text_ = ", in invocation {gid}";  ///< Ends the text of a failure.
  bool is_checked_ = false;
  bool has_launch_size_ = false;
  bool has_workgroup_size_ = false;
  bool is_static_ = false;  ///< In a constant or a size, where nothing may branch.
  u32 nesting_ = 0;
  u32 statements_ = 0;
  u64 work_limit_;
  Origin origin_;
};

}  // namespace lockstep::text
