#include "backends/llvm/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <lockstep/error.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "backends/llvm/pass_pipeline.h"
#include "runtime/codes.h"

namespace lockstep::codegen {
namespace {

// The IR comes with its calls inlined and its vectors chosen, so few of `-O2`'s passes find work in it.
constexpr std::string_view first_passes = "sroa<modify-cfg>,early-cse<memssa>,";
constexpr std::string_view loop_passes =
    "simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm<allowspeculation>,simple-loop-unswitch),"
    "loop(indvars,loop-deletion,loop-unroll-full),sroa<modify-cfg>,correlated-propagation,simplifycfg,";
constexpr std::string_view cleaning_passes =
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm<allowspeculation>),";
constexpr std::string_view cpu_passes = "adce,simplifycfg";
constexpr std::string_view gpu_passes =
    "adce,simplifycfg,loop-unroll<O3>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
// None of these uses scalar evolution. In a sequence of loops that analysis recurses from each to the one
// before, and a change to one loop invalidates it for all that follow.
constexpr std::string_view passes_for_many_loops =
    "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg";

// Dead store elimination compares each store with those before it. Where a long function is split, its
// pieces spill hundreds of values in a row, none of which is dead.
constexpr u32 most_compared_stores = 256;

// Stores to variables do not count, since those become registers.
u32 most_stores_in_a_function(const Ir& ir) {
  const auto stores_to_memory = [](Value instruction) {
    return LLVMGetInstructionOpcode(instruction) == LLVMStore &&
           LLVMIsAAllocaInst(LLVMGetOperand(instruction, 1)) == nullptr;
  };
  std::unordered_map<Value, u32> stores;
  u32 most = 0;
  for (const Block block : blocks_of_module(ir)) {
    u32& in_function = stores[LLVMGetBasicBlockParent(block)];
    in_function += std::ranges::count_if(instructions_of(block), stores_to_memory);
    most = std::max(most, in_function);
  }
  return most;
}

// Without a handler, LLVM prints every diagnostic, and exits the process at an error.
void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void* first_error) {
  auto& text = *static_cast<std::string*>(first_error);
  if (text.empty() && LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    text = take_message(LLVMGetDiagInfoDescription(diagnostic));
}

LLVMTargetRef find_target(const Processor& processor) {
  register_targets();
  LLVMTargetRef target = nullptr;
  return LLVMGetTargetFromTriple(processor.triple.c_str(), &target, nullptr) == 0 ? target : nullptr;
}

}  // namespace

std::optional<std::string> find_fault(const Ir& ir) {
  char* message = nullptr;
  const bool is_broken = LLVMVerifyModule(ir.module(), LLVMReturnStatusAction, &message) != 0;
  const std::string report = take_message(message);
  return is_broken ? std::optional(report.substr(0, 2000)) : std::nullopt;
}

void register_targets() {
  static std::once_flag once;
  std::call_once(once, [] {
#if defined(__x86_64__) || defined(LOCKSTEP_LLVM_X86)
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
#endif
#if defined(__aarch64__) || defined(LOCKSTEP_LLVM_AARCH64)
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
#endif
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
}

bool can_generate_for(const Processor& processor) { return find_target(processor) != nullptr; }

// Without instructions for `f16`, LLVM would call a compiler's support library, which a process need not
// have.
lower::TargetOps ops_of(const Processor& processor) {
  return {.signed_division = true,
          .saturating_sums = true,
          .wide_bit_ops = true,
          .f16_conversions = !processor.is_x86() || processor.has("f16c")};
}

Target::Target(Ir& ir, const Processor& processor, LLVMCodeGenOptLevel level)
    : ir_(ir), is_gpu_(processor.triple.starts_with("nvptx")) {
  LLVMTargetRef target = find_target(processor);
  if (target == nullptr) {
    const std::string family = processor.triple.substr(0, processor.triple.find('-'));
    throw Error(codes::unsupported_by_device, "this build of Lockstep cannot generate code for " + family,
                "use a build for that processor, or one whose LLVM has that target.");
  }
  machine_ = LLVMCreateTargetMachine(target, processor.triple.c_str(), processor.name.c_str(),
                                     processor.features.c_str(), level, LLVMRelocPIC, LLVMCodeModelSmall);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine_);
  LLVMSetModuleDataLayout(ir.module(), layout);
  LLVMDisposeTargetData(layout);
  LLVMSetTarget(ir.module(), processor.triple.c_str());
  LLVMContextSetDiagnosticHandler(ir.context(), note_diagnostic, &first_error_);
}

Target::~Target() {
  LLVMContextSetDiagnosticHandler(ir_.context(), nullptr, nullptr);
  LLVMDisposeTargetMachine(machine_);
}

void Target::optimize(const std::function<void()>& before_combining) {
  const bool seeks_dead_stores = is_gpu_ || most_stores_in_a_function(ir_) <= most_compared_stores;
  std::string passes = "function(";
  for (const std::string_view part : {first_passes, loop_passes}) {
    passes += part;
    if (!before_combining) continue;
    passes.back() = ')';
    run_passes(std::exchange(passes, "function("));
    before_combining();
  }
  run_passes(passes + std::string(cleaning_passes) + (seeks_dead_stores ? "dse," : "") +
             std::string(is_gpu_ ? gpu_passes : cpu_passes) + "),globaldce");
}

void Target::optimize_without_loop_passes() {
  run_passes("function(" + std::string(passes_for_many_loops) + "),globaldce");
}

void Target::remove_dead_code() { run_passes("function(adce)"); }

void Target::merge_equal_values() { run_passes("function(early-cse,dce),globaldce"); }

void Target::run_passes(const std::string& passes) {
  if (const auto fault = find_fault(ir_)) throw InternalError("generated invalid LLVM IR: " + *fault);
  run_pipeline(ir_.module(), machine_, passes);
}

std::string Target::emit(LLVMCodeGenFileType kind) {
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_, ir_.module(), kind, &message, &buffer) != 0) {
    throw InternalError("LLVM: " + take_message(message));
  }
  std::string bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  if (!first_error_.empty()) throw InternalError("LLVM: " + first_error_);
  return bytes;
}

}  // namespace lockstep::codegen
