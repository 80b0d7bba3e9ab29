// Programs in Rust and Go take their random bytes from this function, whose library Wine 8 lacks.
#include <windows.h>
// This needs windows.h first.
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T size) {
  return size <= MAXDWORD && RtlGenRandom(bytes, (ULONG)size);
}
