#ifndef PROCTABLE_KEEPER_ROSTER_H_
#define PROCTABLE_KEEPER_ROSTER_H_

#include <map>
#include <set>
#include <vector>

#include "backend.h"

namespace proctable {

enum class Standing {
  kOwed,    // it is to get the polite signal
  kAsked,   // it has had that signal, or may be cleaning up for one that has
  kSpared,  // it is to live
};

// Records which members have had the polite signal and which are spared, whether that was the work
// of the keeper, the owner or a kill from outside. A round is one kill's polite step. Every `rows`
// holds the live members, parents first.
class Roster {
 public:
  // A member that has been asked keeps that standing until EndRound(), unless it becomes spared.
  void Note(Pid pid, uint64_t start, Standing standing);

  void NoteIfNew(const Row& row, Standing standing) {
    standings_.try_emplace({row.pid, row.start}, standing);
  }

  // Notes that the owner has sent polite signals. Until EndRound() an unknown orphan counts as
  // asked, because a member may have started it in order to clean up.
  void NoteRound() { is_round_on_ = true; }

  // Notes that an outside kill seems to have sent `signal` to the whole tree. Only the members that
  // heed the signal count as asked. A command that lives on without heeding it cannot have had it.
  void NoteOutsideKill(const std::vector<Row>& rows, Pid command, int signal);

  void Forget(Pid pid, uint64_t start) { standings_.erase({pid, start}); }

  // Forgets who has been asked, so that the next kill sends them the polite signal again.
  void EndRound();

  // While this is set, a member with no noted standing is spared: the owner's `spare` callback has
  // not seen it yet.
  void SpareUnjudged(bool spares) { spares_unjudged_ = spares; }

  bool SparesAny() const;

  std::vector<Row> Unspared(const std::vector<Row>& rows) const;
  std::vector<Row> Unasked(const std::vector<Row>& rows) const;

  // Sends `signal` to the members that are owed it, continues those that are stopped, and returns
  // them. It leaves out the `busy` and their descendants. It also holds back the ancestors of a
  // sandbox, which is a nested PID namespace, until the sandbox has ended.
  std::vector<Row> Ask(const std::vector<Row>& rows, int signal, std::set<Pid> busy);

  bool HoldsAnyBack() const { return !held_back_.empty(); }

  // Signals the held-back members whose sandboxes have ended since. `spent` is the share of the
  // grace that has passed. From a half, the members that heed the signal get it anyway, since one
  // of them may be what ends the sandbox. From 1, all do.
  std::vector<Row> AskHeldBack(const std::vector<Row>& rows, int signal, double spent);

 private:
  std::map<Pid, Standing> Judge(const std::vector<Row>& rows) const;
  std::vector<Row> Owed(const std::vector<Row>& rows) const;
  bool IsTracedToSpared(const Row& row) const;
  bool WasAsked(const Row& row) const;
  std::set<Pid> AboveBusySandboxes(const std::vector<Row>& rows, int signal) const;

  std::map<std::pair<Pid, uint64_t>, Standing> standings_;  // by PID and start
  std::set<Pid> held_back_;
  bool is_round_on_ = false;
  bool spares_unjudged_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_ROSTER_H_
