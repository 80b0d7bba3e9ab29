#include "glue/changes.h"

namespace proctable {

Table Changes::Take(const Table& table) {
  Table changes{{}, table.unreadable, table.hidden, table.settled, table.start_origin_ms};
  changes.is_partial = true;
  changes.gone = table.gone;
  if (!table.is_partial) {
    auto row = table.rows.begin();
    for (const auto& [pid, old] : rows_) {
      while (row != table.rows.end() && row->pid < pid) ++row;
      if (row == table.rows.end() || row->pid != pid) changes.gone.push_back(pid);
    }
  }
  for (const Pid pid : changes.gone) rows_.erase(pid);
  for (const Row& row : table.rows) {
    Row& old = rows_[row.pid];
    if (!HaveSameValues(old, row)) changes.rows.push_back(old = row);
  }
  return changes;
}

// Compares only the columns that were asked for, since a back end may fill others too.
bool Changes::HaveSameValues(const Row& a, const Row& b) const {
#define X(bit, name, field, ...) \
  if ((columns_ & bit) && a.field != b.field) return false;
  PROCTABLE_NUMBER_COLUMNS(X)
#undef X
#define X(bit, name, field) \
  if ((columns_ & bit) && a.field != b.field) return false;
  PROCTABLE_TEXT_COLUMNS(X)
#undef X
  if ((columns_ & (kName | kProgram)) && a.name != b.name) return false;
  if ((columns_ & kState) && a.state != b.state) return false;
  return a.pid == b.pid && a.start == b.start && a.ppid == b.ppid && a.pgid == b.pgid &&
         a.sid == b.sid && (a.state == State::kZombie) == (b.state == State::kZombie);
}

}  // namespace proctable
