#include "backends/cpu/loaded_code.h"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <lockstep/error.h>

#include <system_error>

#include "backends/cpu/host_functions.h"
#include "backends/llvm/target.h"
#include "support/host_memory.h"

namespace lockstep::cpu {
namespace {

template <auto dispose, class Object>
auto owned(Object* object) {
  return std::unique_ptr<Object, decltype(dispose)>(object, dispose);
}

std::vector<std::string> undefined_symbols(std::span<const std::byte> object_file) {
  const auto buffer = owned<LLVMDisposeMemoryBuffer>(LLVMCreateMemoryBufferWithMemoryRange(
      reinterpret_cast<const char*>(object_file.data()), object_file.size(), entry_name, 0));
  char* message = nullptr;
  const auto binary = owned<LLVMDisposeBinary>(LLVMCreateBinary(buffer.get(), nullptr, &message));
  if (!binary) throw InternalError("LLVM: " + codegen::take_message(message));

  std::vector<std::string> names;
  const auto section = owned<LLVMDisposeSectionIterator>(LLVMObjectFileCopySectionIterator(binary.get()));
  const auto symbol = owned<LLVMDisposeSymbolIterator>(LLVMObjectFileCopySymbolIterator(binary.get()));
  for (; LLVMObjectFileIsSymbolIteratorAtEnd(binary.get(), symbol.get()) == 0;
       LLVMMoveToNextSymbol(symbol.get())) {
    LLVMMoveToContainingSection(section.get(), symbol.get());
    if (LLVMObjectFileIsSectionIteratorAtEnd(binary.get(), section.get()) == 0) continue;
    // The name of the source file is a symbol without a section too.
    std::string name = LLVMGetSymbolName(symbol.get());
    if (name != codegen::module_name) names.push_back(std::move(name));
  }
  return names;
}

// Left to itself, the linker would take whatever the process happens to export under such a name.
void define_host_functions(LLVMOrcLLJITRef jit, std::span<const std::byte> object_file) {
  for (const std::string& name : undefined_symbols(object_file)) {
    void* const function = find_host_function(name);
    if (function == nullptr) throw InternalError("the generated code calls the unknown function " + name);
    LLVMOrcCSymbolMapPair definition{
        LLVMOrcLLJITMangleAndIntern(jit, name.c_str()),
        {reinterpret_cast<u64>(function),
         {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}}};
    codegen::check(
        LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), LLVMOrcAbsoluteSymbols(&definition, 1)));
  }
}

// This JIT only links. By default it would describe the host's processor to LLVM twice, which takes longer
// than the link, so it gets the bare architecture.
LLVMOrcLLJITBuilderRef linker_builder() {
  const std::string triple = codegen::take_message(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple.c_str(), &target, &message) != 0)
    throw InternalError("LLVM: " + codegen::take_message(message));
  LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple.c_str(), "", "", LLVMCodeGenLevelNone,
                                                         LLVMRelocPIC, LLVMCodeModelSmall);
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine));
  return builder;
}

}  // namespace

void LoadedCode::Unload::operator()(LLVMOrcLLJITRef jit) const { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit)); }

LoadedCode::LoadedCode(std::span<const std::byte> object_file) {
  codegen::register_targets();
  LLVMOrcLLJITRef jit = nullptr;
  codegen::check(LLVMOrcCreateLLJIT(&jit, linker_builder()));
  jit_.reset(jit);
  // The cause of a failed link goes here, or else to standard error. The lookup says only that it failed.
  LLVMOrcExecutionSessionSetErrorReporter(
      LLVMOrcLLJITGetExecutionSession(jit),
      [](void* text, LLVMErrorRef error) { *static_cast<std::string*>(text) = codegen::take_text(error); },
      &link_error_);
  define_host_functions(jit, object_file);
  LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      reinterpret_cast<const char*>(object_file.data()), object_file.size(), entry_name);
  codegen::check(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), copy));
  LLVMOrcExecutorAddress address = 0;
  if (LLVMErrorRef error = LLVMOrcLLJITLookup(jit, &address, entry_name)) {
    const std::string failure = codegen::take_text(error);
    if (link_error_ == std::generic_category().message(ENOMEM)) refuse_host_memory(object_file.size());
    throw InternalError("LLVM: " + failure + " " + link_error_);
  }
  entry_ = reinterpret_cast<Entry>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lockstep::cpu
