// Compiled into everything that runs under a sanitizer, since a test may start it with an empty
// environment and no stderr. scripts/test/native.mjs fails on any file that appears at REPORTS.
#define COMMON "log_path=" REPORTS ":"

// No leak check. Node frees little when it exits. In the keeper the check can hang: it waits for a
// SIGSTOP of its own, which the owner's SIGCONT discards. test/stress measures the addon's leaks.
const char* __asan_default_options(void) {
  return COMMON
      "detect_leaks=0:verify_asan_link_order=0:allow_user_segv_handler=1:handle_abort=0"
      ":alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:quarantine_size_mb=16";
}

const char* __ubsan_default_options(void) { return COMMON "print_stacktrace=1"; }

// Node is not instrumented, so its atomics are invisible and its own accesses would seem to race.
const char* __tsan_default_options(void) {
  return COMMON "ignore_noninstrumented_modules=1:die_after_fork=0:atexit_sleep_ms=0";
}
