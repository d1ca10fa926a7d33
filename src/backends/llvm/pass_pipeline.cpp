#include "backends/llvm/pass_pipeline.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/CorrelatedValuePropagation.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/DeadStoreElimination.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopDeletion.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimpleLoopUnswitch.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <lockstep/error.h>

#include <algorithm>
#include <string>

namespace lockstep::codegen {
namespace {

class PipelineReader {
 public:
  explicit PipelineReader(std::string_view text) : rest_(text) {}

  /// Reads passes up to a closing bracket or the end.
  template <class Passes>
  Passes read() {
    Passes passes;
    do {
      const std::string_view name = rest_.substr(0, rest_.find_first_of(",()"));
      rest_.remove_prefix(name.size());
      skip('(');
      add(passes, name);
    } while (skip(','));
    skip(')');
    return passes;
  }

 private:
  bool skip(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] static void refuse(std::string_view name) {
    throw InternalError("LLVM's pass `" + std::string(name) + "` is not linked");
  }

  void add(llvm::ModulePassManager& to, std::string_view name) {
    if (name == "function")
      return to.addPass(llvm::createModuleToFunctionPassAdaptor(read<llvm::FunctionPassManager>()));
    if (name == "globaldce") return to.addPass(llvm::GlobalDCEPass());
    refuse(name);
  }

  void add(llvm::FunctionPassManager& to, std::string_view name) {
    if (name == "loop" || name == "loop-mssa") {
      // Unswitching weighs its cost by the frequencies of blocks.
      const bool unswitches = rest_.substr(0, rest_.find(')')).find("unswitch") != std::string_view::npos;
      return to.addPass(llvm::createFunctionToLoopPassAdaptor(read<llvm::LoopPassManager>(),
                                                              name == "loop-mssa", unswitches));
    }
    if (name == "adce") return to.addPass(llvm::ADCEPass());
    if (name == "correlated-propagation") return to.addPass(llvm::CorrelatedValuePropagationPass());
    if (name == "dce") return to.addPass(llvm::DCEPass());
    if (name == "dse") return to.addPass(llvm::DSEPass());
    if (name == "early-cse") return to.addPass(llvm::EarlyCSEPass(/*UseMemorySSA=*/false));
    if (name == "early-cse<memssa>") return to.addPass(llvm::EarlyCSEPass(/*UseMemorySSA=*/true));
    if (name == "instcombine<no-verify-fixpoint>")
      return to.addPass(llvm::InstCombinePass(llvm::InstCombineOptions().setVerifyFixpoint(false)));
    if (name == "loop-unroll<O3>")
      return to.addPass(llvm::LoopUnrollPass(llvm::LoopUnrollOptions().setOptLevel(3)));
    if (name == "simplifycfg") return to.addPass(llvm::SimplifyCFGPass());
    if (name == "sroa<modify-cfg>") return to.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
    refuse(name);
  }

  static void add(llvm::LoopPassManager& to, std::string_view name) {
    if (name == "licm<allowspeculation>" || name == "licm<no-allowspeculation>") {
      llvm::LICMOptions options;
      options.AllowSpeculation = name == "licm<allowspeculation>";
      return to.addPass(llvm::LICMPass(options));
    }
    if (name == "indvars") return to.addPass(llvm::IndVarSimplifyPass());
    if (name == "loop-deletion") return to.addPass(llvm::LoopDeletionPass());
    if (name == "loop-rotate") return to.addPass(llvm::LoopRotatePass());
    if (name == "loop-unroll-full") return to.addPass(llvm::LoopFullUnrollPass());
    if (name == "simple-loop-unswitch") return to.addPass(llvm::SimpleLoopUnswitchPass());
    refuse(name);
  }

  std::string_view rest_;
};

}  // namespace

void run_pipeline(LLVMModuleRef module, LLVMTargetMachineRef machine, std::string_view pipeline) {
  llvm::PassBuilder builder(reinterpret_cast<llvm::TargetMachine*>(machine));
  // Each of these refers to those before it, so they are destroyed in the reverse order.
  llvm::LoopAnalysisManager of_loops;
  llvm::FunctionAnalysisManager of_functions;
  llvm::CGSCCAnalysisManager of_call_graph;
  llvm::ModuleAnalysisManager of_module;
  builder.registerLoopAnalyses(of_loops);
  builder.registerFunctionAnalyses(of_functions);
  builder.registerCGSCCAnalyses(of_call_graph);
  builder.registerModuleAnalyses(of_module);
  builder.crossRegisterProxies(of_loops, of_functions, of_call_graph, of_module);
  PipelineReader(pipeline).read<llvm::ModulePassManager>().run(*llvm::unwrap(module), of_module);
}

}  // namespace lockstep::codegen
