#pragma once
#include <sys/types.h>

#include <cstdint>

enum { PROC_ALL_PIDS = 1, PROC_PGRP_ONLY = 2 };
enum { RUSAGE_INFO_V2 = 2 };
enum { PROC_PIDLISTFDS = 1, PROC_PIDTASKINFO = 4, PROC_PIDVNODEPATHINFO = 9 };
enum { PROC_FLAG_INEXIT = 4, PROC_PIDPATHINFO_MAXSIZE = 4096 };

struct audit_token_t {
  unsigned val[8];
};

struct proc_bsdinfo {
  uint32_t pbi_flags, pbi_status, pbi_xstatus, unused[27];
  uint64_t pbi_start_tvsec, pbi_start_tvusec;
};

struct proc_taskinfo {
  uint64_t pti_virtual_size, pti_resident_size, pti_total_user, pti_total_system;
  int32_t unused2[13], pti_threadnum, pti_numrunning, unused3;
};

struct proc_fdinfo {
  int32_t proc_fd;
  uint32_t proc_fdtype;
};

using rusage_info_t = void*;

struct rusage_info_v2 {
  uint64_t unused1[2], ri_user_time, ri_system_time, unused2[5], ri_phys_footprint, unused3[2];
  uint64_t ri_child_user_time, ri_child_system_time, unused4[4];
  uint64_t ri_diskio_bytesread, ri_diskio_byteswritten;
};

struct vinfo_stat {
  uint32_t vst_dev;
  uint16_t vst_mode, vst_nlink;
  uint64_t vst_ino, unused[15];
};

struct vnode_info_path {
  struct {
    vinfo_stat vi_stat;
    char unused[16];
  } vip_vi;
  char vip_path[1024];
};

struct proc_vnodepathinfo {
  vnode_info_path pvi_cdir, pvi_rdir;
};

int proc_listpids(uint32_t type, uint32_t id, void* buffer, int size);
int proc_pidinfo(int pid, int flavor, uint64_t argument, void* buffer, int size);
int proc_pidpath(int pid, void* buffer, uint32_t size);
int proc_pid_rusage(int pid, int flavor, rusage_info_t* buffer);

// The SDK has this in stdlib.h.
char* devname_r(dev_t device, mode_t type, char* buffer, int size);
