#pragma once
#include <cstdint>

enum { PROC_ALL_PIDS = 1, PROC_PGRP_ONLY = 2 };
enum { PROC_PIDTASKINFO = 4, PROC_PIDVNODEPATHINFO = 9 };
enum { PROC_FLAG_INEXIT = 4, PROC_PIDPATHINFO_MAXSIZE = 4096 };

struct audit_token_t {
  unsigned val[8];
};

struct proc_bsdinfo {
  uint32_t pbi_flags, pbi_status, unused[28];
  uint64_t pbi_start_tvsec, pbi_start_tvusec;
};

struct proc_taskinfo {
  uint64_t unused1, pti_resident_size, pti_total_user, pti_total_system;
  int32_t unused2[13], pti_threadnum, pti_numrunning, unused3;
};

struct proc_vnodepathinfo {
  struct {
    char unused[152], vip_path[1024];
  } pvi_cdir, pvi_rdir;
};

int proc_listpids(uint32_t type, uint32_t id, void* buffer, int size);
int proc_pidinfo(int pid, int flavor, uint64_t argument, void* buffer, int size);
int proc_pidpath(int pid, void* buffer, uint32_t size);
