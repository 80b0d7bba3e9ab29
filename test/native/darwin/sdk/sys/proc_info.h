#pragma once
#include <libproc.h>

#include <cstdint>

enum {
  PROX_FDTYPE_VNODE = 1,
  PROX_FDTYPE_SOCKET = 2,
  PROX_FDTYPE_KQUEUE = 5,
  PROX_FDTYPE_PIPE = 6
};
enum { PROC_FP_SHARED = 1, PROC_FP_GUARDED = 4 };
enum { PROC_PIDFDVNODEPATHINFO = 2, PROC_PIDFDSOCKETINFO = 3, PROC_PIDFDPIPEINFO = 6 };
enum { SOCKINFO_IN = 1, SOCKINFO_TCP = 2, SOCKINFO_UN = 3 };

struct in_sockinfo {
  int insi_fport, insi_lport;
  uint64_t insi_gencnt;
  uint32_t unused1[2];
  uint8_t insi_vflag;
  uint32_t unused2[5];
  uint8_t insi_laddr[16];
  uint32_t unused3[4];
};

struct tcp_sockinfo {
  in_sockinfo tcpsi_ini;
  int tcpsi_state;
};

struct un_sockinfo {
  uint64_t unsi_conn_so, unsi_conn_pcb;
  union {
    char ua_dummy[255];
  } unsi_addr, unsi_caddr;
};

struct socket_info {
  char unused0[136];
  uint64_t soi_so;
  char unused1[12];
  int soi_protocol;
  char unused2[72];
  int soi_kind;
  union {
    in_sockinfo pri_in;
    tcp_sockinfo pri_tcp;
    un_sockinfo pri_un;
    char unused[528];
  } soi_proto;
};

struct proc_fileinfo {
  uint32_t fi_openflags, fi_status, unused[4];
};

struct socket_fdinfo {
  proc_fileinfo pfi;
  socket_info psi;
};

struct pipe_fdinfo {
  proc_fileinfo pfi;
  struct {
    char unused0[136];
    uint64_t pipe_handle, pipe_peerhandle, unused1;
  } pipeinfo;
};

struct vnode_fdinfowithpath {
  proc_fileinfo pfi;
  vnode_info_path pvip;
};

struct proc_regionwithpathinfo {
  struct {
    uint64_t unused[10], pri_address, pri_size;
  } prp_prinfo;
  vnode_info_path prp_vip;
};

// The SDK has this in fcntl.h. To Linux the bit means nothing that matters here.
enum { O_EVTONLY = 0x8000 };

// The SDK has this in libproc.h.
int proc_pidfdinfo(int pid, int fd, int flavor, void* buffer, int size);
