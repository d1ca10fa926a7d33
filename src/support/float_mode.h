// Shields results from the floating-point mode that the calling thread happens to be in.
#pragma once

#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace lockstep {

/// While it lives, this thread rounds to nearest even, keeps subnormals and traps on nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : changed_(!is_default()) {
    if (changed_) enter();
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (changed_) leave();
  }

 private:
  // Saving the whole environment takes 100 ns and more, so one control register is looked at first.
  static bool is_default() {
#if defined(__x86_64__)
    constexpr unsigned status_flags = 0x3F;
    return (_mm_getcsr() & ~status_flags) == _MM_MASK_MASK;
#elif defined(__aarch64__)
    return fpcr() == 0;
#else
    return false;
#endif
  }

#if defined(__aarch64__)
  // glibc's `fesetenv` keeps the bits that choose another format for `f16`, and those that flush only inputs.
  static unsigned long fpcr() {
    unsigned long control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void set_fpcr(unsigned long control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }

  void enter() {
    saved_ = fpcr();
    set_fpcr(0);
  }
  void leave() const { set_fpcr(saved_); }

  unsigned long saved_ = 0;
#else
  void enter() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  void leave() const { std::fesetenv(&saved_); }

  std::fenv_t saved_;
#endif
  bool changed_;
};

}  // namespace lockstep
