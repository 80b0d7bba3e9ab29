#include "linux/tree.h"

#include <algorithm>
#include <iterator>

#include "linux/pass.h"

namespace proctable {
namespace {

constexpr Error kNeedsFullPass{ENOTSUP, "read"};
constexpr int kMaxWalks = 3;

struct Link {
  Pid child;
  Pid parent;

  bool operator<(const Link& other) const { return child < other.child; }
  bool operator==(const Link& other) const {
    return child == other.child && parent == other.parent;
  }
};

// Sets `links` to the children of those `parents` that are in the table, in ascending order.
Error ReadLinks(const Procfs& proc, const Pass& pass, const std::vector<Pid>& parents,
                std::vector<Link>& links) {
  links.clear();
  std::vector<Pid> children;
  for (const Pid parent : parents) {
    const Row* const row = pass.Find(parent);
    if (!row || row->state == State::kZombie) continue;
    children.clear();
    // Whatever the reason for a failure, the tree is not as we thought.
    if (Error error = ReadChildren(proc, parent, row->threads, children)) {
      return IsShortage(error) ? error : kNeedsFullPass;
    }
    for (const Pid child : children) links.push_back({child, parent});
  }
  std::sort(links.begin(), links.end());
  return {};
}

Error Walk(const Procfs& proc, const Query& query, Table& table) {
  Pass pass(proc, query.columns, table);
  std::vector<Pid> visited;
  std::vector<Link> all_links;
  std::vector<Link> links;
  for (std::vector<Pid> level = query.pids; !level.empty();) {
    if (Error error = pass.Read(level)) return error;
    if (Error error = ReadLinks(proc, pass, level, links)) return error;
    all_links.insert(all_links.end(), links.begin(), links.end());
    const auto added = visited.insert(visited.end(), level.begin(), level.end());
    std::inplace_merge(visited.begin(), added, visited.end());

    level.clear();
    for (const Link& link : links) {
      if (!level.empty() && level.back() == link.child) continue;
      if (!std::binary_search(visited.begin(), visited.end(), link.child)) {
        level.push_back(link.child);
      }
    }
  }

  // A second reading that agrees shows that no child was skipped, born or reparented meanwhile.
  std::sort(all_links.begin(), all_links.end());
  if (Error error = ReadLinks(proc, pass, visited, links)) return error;
  if (links != all_links) return kNeedsFullPass;
  for (Unreadable& entry : table.unreadable) {
    const auto link = std::lower_bound(links.begin(), links.end(), Link{entry.pid, 0});
    if (link != links.end() && link->child == entry.pid) entry.ppid = link->parent;
  }
  const bool agrees = std::all_of(links.begin(), links.end(), [&](const Link& link) {
    const Row* const row = pass.Find(link.child);
    return !row || row->ppid == link.parent;
  });
  return agrees ? Error{} : kNeedsFullPass;
}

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

Error ReadTrees(const Procfs& proc, const Query& query, Table& table) {
  for (int walks = 0; walks < kMaxWalks; walks++) {
    const Error error = Walk(proc, query, table);
    if (error.code != ENOTSUP) return error;
    table = Table();
  }
  return kNeedsFullPass;
}

}  // namespace proctable
