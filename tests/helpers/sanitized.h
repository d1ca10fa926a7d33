// Defines `LOCKSTEP_SANITIZED` under AddressSanitizer, whose own memory and locks spoil a few tests.
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#define LOCKSTEP_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LOCKSTEP_SANITIZED
#endif
#endif
