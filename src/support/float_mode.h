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
    unsigned long control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
  }

  void enter() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  void leave() const { std::fesetenv(&saved_); }

  bool changed_;
  std::fenv_t saved_;
};

}  // namespace lockstep
