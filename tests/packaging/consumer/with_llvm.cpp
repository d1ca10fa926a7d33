// A program that compiles with an LLVM of its own, before and after Lockstep compiles a kernel.
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <lockstep/lockstep.h>

#include <cstdio>

namespace {

// Prints a pointer type, which LLVM 14 spells `i32*` and LLVM 19 `ptr`, and whether machine code came out.
void compile_with_own_llvm() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  const char* triple = LLVMGetDefaultTargetTriple();
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple, &target, &message) != 0) return;
  LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault,
                                                         LLVMRelocPIC, LLVMCodeModelDefault);

  LLVMModuleRef module = LLVMModuleCreateWithName("own");
  LLVMTypeRef pointer = LLVMPointerType(LLVMInt32Type(), 0);
  LLVMValueRef identity = LLVMAddFunction(module, "identity", LLVMFunctionType(pointer, &pointer, 1, 0));
  LLVMBuilderRef builder = LLVMCreateBuilder();
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlock(identity, ""));
  LLVMBuildRet(builder, LLVMGetParam(identity, 0));

  LLVMMemoryBufferRef code = nullptr;
  const bool failed =
      LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &code) != 0;
  std::printf("%s %s\n", LLVMPrintTypeToString(pointer), failed ? message : "compiled");
}

}  // namespace

int main() {
  compile_with_own_llvm();
  const lockstep::Kernel twice = lockstep::compile(
      lockstep::open_device("cpu"),
      lockstep::parse("kernel twice(a: in u32[], b: out u32[len(a)]) { b[gid.x] = 2 * a[gid.x]; }"));
  std::printf("%u\n", twice.run(std::vector<lockstep::u32>{21}).get<lockstep::u32>("b")[0]);
  compile_with_own_llvm();
}
