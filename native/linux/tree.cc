#include "linux/tree.h"

#include <algorithm>
#include <iterator>

#include "linux/pidfd.h"

namespace proctable {
namespace {

constexpr int kMaxRounds = 8;

}  // namespace

Error ReadChildren(const Procfs& proc, Pid pid, int32_t threads, std::vector<Pid>& children) {
  std::vector<Pid> ids{pid};
  if (threads != 1) {
    if (Error error = ListThreads(proc.fd(), pid, ids)) return error;
  }
  std::string text;
  for (const Pid id : ids) {
    if (Error error = ReadFile(proc.fd(), PidPath(pid, id, "children").c_str(), text)) {
      // A thread that has exited has handed its children to another.
      if (id != pid && (error.code == ENOENT || error.code == ESRCH)) continue;
      return error;
    }
    if (!ParseChildren(text, children)) return {EPROTO, "read"};
  }
  return {};
}

Error Walk::ListChildren(Pid parent, std::vector<Pid>& children) {
  children.clear();
  const Row* const row = pass_.Find(parent);
  if (!row || row->state == State::kZombie) return {};
  if (Error error = ReadChildren(proc_, parent, row->threads, children)) {
    if (IsShortage(error)) return error;
    children.clear();
    return IsProcess(parent) ? kNeedsFullPass : pass_.Reread(parent);
  }
  // A child moves from one thread's list to another's when its thread exits, so it may be in both.
  std::sort(children.begin(), children.end());
  children.erase(std::unique(children.begin(), children.end()), children.end());
  return {};
}

Error Walk::Add(std::vector<Pid> level) {
  std::vector<Pid> next;
  std::vector<Pid> children;
  for (; !level.empty(); level = std::exchange(next, {})) {
    const auto was_visited = [this](Pid pid) { return !visited_.insert(pid).second; };
    level.erase(std::remove_if(level.begin(), level.end(), was_visited), level.end());
    std::sort(level.begin(), level.end());
    if (Error error = pass_.Read(level)) return error;
    for (const Pid parent : level) {
      if (Error error = ListChildren(parent, children)) return error;
      next.insert(next.end(), children.begin(), children.end());
      // Settle() need not read an empty list of a single-threaded process again. The kernel can
      // have skipped no child in it, and any that it gains was born after this walk began.
      const Row* const row = pass_.Find(parent);
      if (!children.empty() || (row && row->threads > 1)) lists_[parent] = children;
    }
  }
  return {};
}

Error Walk::Settle() {
  std::vector<Pid> children;
  for (int round = 0; round < kMaxRounds; round++) {
    std::vector<Pid> moved;
    for (auto& [parent, listed] : lists_) {
      if (Error error = ListChildren(parent, children)) return error;
      std::set_symmetric_difference(listed.begin(), listed.end(), children.begin(), children.end(),
                                    std::back_inserter(moved));
      listed = children;
    }
    if (moved.empty()) return {};
    // A process that has left or joined a list has died or has a new parent, so its row is stale.
    for (const Pid pid : moved) {
      if (Error error = Has(pid) ? pass_.Reread(pid) : Error{}) return error;
    }
    if (Error error = Add(std::move(moved))) return error;
  }
  return kNeedsFullPass;
}

Pid Walk::ParentOf(Pid child) const {
  for (const auto& [parent, listed] : lists_) {
    if (std::binary_search(listed.begin(), listed.end(), child)) return parent;
  }
  return kUnknown;
}

Error ReadTrees(const Procfs& proc, const Query& query, Table& table) {
  Pass pass(proc, query, table);
  Walk walk(proc, pass);
  Error error = walk.Add(query.pids);
  if (!error) error = walk.Settle();
  if (error) table = Table();
  for (Unreadable& entry : table.unreadable) entry.ppid = walk.ParentOf(entry.pid);
  return error;
}

}  // namespace proctable
