#ifndef PROCTABLE_KEEPER_KEEPER_H_
#define PROCTABLE_KEEPER_KEEPER_H_

#include "backend.h"
#include "keeper/clock.h"
#include "keeper/members.h"
#include "keeper/protocol.h"
#include "keeper/request.h"
#include "posix/fd.h"

namespace proctable {

// Blocks every signal. A Keeper lets in SIGCHLD and SIGCONT while it waits, only to be woken.
void TakeOverSignals();

// A failure means that the owner has died, which the next read shows.
void Send(const Fd& owner, const std::vector<Report>& reports);

// Reaps a tree and reports on it while the owner lives, and kills it when the owner has died.
class Keeper {
 public:
  Keeper(Fd owner, Pid command, const KillPlan& plan, bool adopts_orphans);

  // Returns when the tree is empty, or when the owner is dead and there is no more to be done.
  void Run();

 private:
  void TakeOrder();
  void OnOwnerDeath();
  void Force();
  void FreezeAndKill();
  bool Reap();
  double NextDeadline() const;
  bool WaitForOrder(double deadline) const;

  Fd owner_;     // closed once it has died
  Pid command_;  // 0 once it has been reaped
  const KillPlan plan_;
  const bool adopts_orphans_;
  Members members_;
  std::vector<Report> unsent_;
  bool released_ = false;
  double busy_at_ = Now();    // polls are close together after this, and then spread out
  double force_at_ = kNever;  // when SIGKILL is next due
  double give_up_at_ = kNever;
  bool is_forcing_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_KEEPER_H_
