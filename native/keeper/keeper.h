#ifndef PROCTABLE_KEEPER_KEEPER_H_
#define PROCTABLE_KEEPER_KEEPER_H_

#include <optional>

#include "backend.h"
#include "keeper/channel.h"
#include "keeper/clock.h"
#include "keeper/leftovers.h"
#include "keeper/members.h"
#include "keeper/owner.h"
#include "keeper/protocol.h"
#include "keeper/request.h"
#include "keeper/roster.h"
#include "posix/fd.h"

namespace proctable {

// How a tree began.
struct Tree {
  Pid command = 0;
  Pid group = kUnknown;  // the command's
  Stdio stdio;
  bool adopts_orphans = false;
};

// Reaps a tree and reports on it to the owner. Normally the owner kills the tree. The keeper does
// so itself if the owner has died, or has not acted by the time that a kill was due. So that nobody
// gets two polite signals, the owner claims each kill from the keeper before it sends any.
class Keeper {
 public:
  Keeper(const Tree& tree, Traces traces, const KillPlan& plan, Owner owner, Fd socket,
         Fd stand_in);

  // Returns when the tree is empty, or when the owner is dead and there is no more to be done.
  void Run();

 private:
  void TakeNews();
  void Obey(Order order, uint64_t first, uint64_t second);
  void GrantClaim(int signal);
  void TakeSignal();
  void OnOwnerDeath();
  void OnCommandEnd(Report status);
  Pid InterruptedGroup(const std::vector<Row>& rows) const;
  bool WasSentFromOutside(int signal) const;
  double GraceOrUsualMs() const;
  std::vector<Row> Look();
  void PostList(const std::vector<Row>& rows, Report what);
  void ReviewLeftovers();
  void StepIn();
  void Ask();
  void StartGrace(double from);
  void ForceSoon();
  void Force();
  void TellOfStrays();
  bool Reap();
  bool IsEmpty();
  bool IsDone();
  void SendNews(bool is_empty);
  double NextDeadline() const;

  const Tree tree_;
  const KillPlan plan_;
  Owner owner_;
  Channel channel_;
  Fd stand_in_;  // closed once it has died, or has been told of the command's end
  Members members_;
  std::vector<int64_t> told_strays_;
  bool has_only_strays_ = false;  // no SIGCHLD will tell of the tree's end
  Roster roster_;
  std::optional<Report> status_;  // the command's
  std::optional<Leftovers> leftovers_;
  int interruption_ = 0;  // a signal that has reached the owner's group without our help
  bool has_heard_from_owner_ = false;  // so it is not blocked in a synchronous spawn
  bool is_claimed_ = false;            // a kill of the owner's is under way

  bool has_stepped_in_ = false;  // we are killing the tree although the owner is alive
  bool is_overdue_ = false;      // the deadline has passed, so busy leftovers get no more time
  bool is_lingering_ = false;    // our kill is waiting for busy leftovers
  bool is_forcing_ = false;      // our kill has reached SIGKILL
  bool released_ = false;        // the owner has let the tree go, to outlive it

  double busy_at_ = Now();  // for NextPoll()
  double quiet_until_ = 0;  // an interrupted tree gets no signal of ours before this
  double echoed_at_ = 0;    // when TakeSignal() last dropped a signal as a duplicate
  double grace_from_ = kNever;
  // When each step is next due.
  double overdue_at_;
  double sweep_at_ = kNever;  // to kill the leftovers, for an owner in a synchronous spawn
  double ask_at_ = kNever;
  double force_at_ = kNever;
  double give_up_at_ = kNever;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_KEEPER_H_
