#ifndef PROCTABLE_KEEPER_ROSTER_H_
#define PROCTABLE_KEEPER_ROSTER_H_

#include <map>
#include <set>
#include <vector>

#include "backend.h"

namespace proctable {

enum class Standing {
  kOwed,    // it is to get the polite signal
  kAsked,   // it has had it, or may be the clean-up of one that has
  kSpared,  // it is to live
};

// Whom the keeper may signal, whoever has been at work on the tree before: it, the owner, or a kill
// from outside. Every `rows` holds the live members, parents first.
class Roster {
 public:
  // One that has been asked stays so until EndRound(), unless it is spared.
  void Note(Pid pid, uint64_t start, Standing standing);

  void NoteIfNew(const Row& row, Standing standing) {
    standings_.try_emplace({row.pid, row.start}, standing);
  }

  // For the owner's kill, whose signals leave helpers behind as orphans too.
  void NoteRound() { is_round_on_ = true; }

  // A kill from outside has sent `signal` to all. So it seems: a command that lives on without
  // heeding it cannot have had it.
  void NoteOutsideKill(const std::vector<Row>& rows, Pid command, int signal);

  void Forget(Pid pid, uint64_t start) { standings_.erase({pid, start}); }

  // The next kill asks afresh.
  void EndRound();

  // While this is set, those of whom the owner has yet to judge are spared.
  void SetCautious(bool is_cautious) { is_cautious_ = is_cautious; }

  bool SparesAny() const;

  std::vector<Row> Unspared(const std::vector<Row>& rows) const;
  std::vector<Row> Unasked(const std::vector<Row>& rows) const;

  // Sends the signal to the owed, continues those that are stopped, and returns whom it has asked.
  // It leaves out the `busy` and their descendants, and holds back those above a sandbox that has
  // yet to end.
  std::vector<Row> Ask(const std::vector<Row>& rows, int signal, std::set<Pid> busy);

  bool HoldsAnyBack() const { return !held_back_.empty(); }

  // Asks those held back whose sandboxes have ended since. With half of the grace `spent` it also
  // asks those that heed the signal, since one of them may be who ends the sandbox, and then all.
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
  bool is_cautious_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_ROSTER_H_
