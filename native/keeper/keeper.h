#ifndef PROCTABLE_KEEPER_KEEPER_H_
#define PROCTABLE_KEEPER_KEEPER_H_

#include <optional>

#include "backend.h"
#include "keeper/clock.h"
#include "keeper/leftovers.h"
#include "keeper/members.h"
#include "keeper/owner.h"
#include "keeper/protocol.h"
#include "keeper/request.h"
#include "posix/fd.h"

namespace proctable {

// Blocks every signal. A Keeper lets in SIGCHLD and SIGCONT while it waits, only to be woken.
void TakeOverSignals();

// A failure means that the peer has died, which the next read shows.
void Send(const Fd& socket, const std::vector<Report>& reports);

// How a tree began.
struct Tree {
  Pid command = 0;
  Pid group = kUnknown;  // the command's
  Stdio stdio;
  bool adopts_orphans = false;
};

// Reaps a tree and reports on it while the owner lives, and kills it when the owner has died.
class Keeper {
 public:
  Keeper(const Tree& tree, const KillPlan& plan, Owner owner, Fd socket, Fd stand_in);

  // Returns when the tree is empty, or when the owner is dead and there is no more to be done.
  void Run();

 private:
  void TakeOrder();
  void TakeSignal();
  void OnOwnerDeath();
  void OnCommandEnd(Report status);
  Pid InterruptedGroup(const std::vector<Row>& rows) const;
  void Sort();
  void Ask();
  void Linger();
  void StartGrace(double from);
  void ForceSoon();
  void Force();
  bool Reap();
  bool IsEmpty();
  void SendNews(bool is_empty);
  double NextDeadline() const;
  void Wait(double deadline);

  const Tree tree_;
  const KillPlan plan_;
  Owner owner_;
  Fd socket_;    // closed once the owner has died
  Fd stand_in_;  // closed once it has died, or has been told of the command's end
  Members members_;
  std::optional<Report> status_;  // the command's
  std::vector<Report> unsent_;
  std::set<Pid> busy_;    // the leftovers that get until `linger_until_`
  int interruption_ = 0;  // a signal that has reached the owner's group without our help
  bool released_ = false;
  bool is_forcing_ = false;

  double busy_at_ = Now();  // polls are close together after this, and then spread out
  double ended_at_ = kNever;
  double linger_until_ = 0;
  double quiet_until_ = 0;  // an interrupted tree gets no signal of ours before this
  double grace_from_ = kNever;
  // When each step is next due.
  double sort_at_ = kNever;
  double ask_at_ = kNever;
  double linger_at_ = kNever;
  double force_at_ = kNever;
  double give_up_at_ = kNever;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_KEEPER_H_
