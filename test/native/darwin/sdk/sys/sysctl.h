#pragma once
#include <sys/proc.h>

#include <cstddef>

enum { CTL_KERN = 1, KERN_PROC = 14, KERN_PROCARGS2 = 49 };
enum { KERN_PROC_ALL = 0, KERN_PROC_PID = 1, KERN_PROC_PGRP = 2 };
enum { EPROC_SLEADER = 2 };

struct kinfo_proc {
  extern_proc kp_proc;
  struct {
    char unused1[124];
    struct {
      uint32_t cr_uid;
      int16_t cr_ngroups;
      uint32_t cr_groups[16];
    } e_ucred;
    char unused2[68];
    int32_t e_ppid, e_pgid, unused3, e_tdev, e_tpgid, unused4[8], e_flag, unused5[8];
  } kp_eproc;
};

int sysctl(int* name, unsigned length, void* out, size_t* size, void* in, size_t in_size);
int sysctlbyname(const char* name, void* out, size_t* size, void* in, size_t in_size);
