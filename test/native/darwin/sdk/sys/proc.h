// This folder stands in for the macOS SDK on Linux. It names only what the back end and the fake
// kernel use; native/darwin/xnu.h holds it to the real layouts.
#pragma once
#include <cstdint>

enum { SRUN = 2, SSTOP = 4, SZOMB = 5 };
enum { P_WEXIT = 0x2000, P_EXEC = 0x4000 };

struct extern_proc {
  struct {
    int64_t tv_sec;
    int32_t tv_usec;
  } p_starttime;
  char unused1[16];
  int p_flag;
  char p_stat;
  int32_t p_pid;
  char unused2[198];
  signed char p_nice;
  char p_comm[17];
  char unused3[20];
  uint16_t p_xstat;
  char unused4[14];
};
