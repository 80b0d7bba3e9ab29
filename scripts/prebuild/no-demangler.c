/* libc++abi's demangler would be a third of every prebuild, and serves only to prettify the name of
   an uncaught exception. This one always declines, so that name is printed as it is. */
#include <stddef.h>

__attribute__((visibility("hidden"))) char* __cxa_demangle(const char* name, char* buffer,
                                                           size_t* length, int* status) {
  if (status) *status = -2; /* not a name that it knows */
  return NULL;
}
