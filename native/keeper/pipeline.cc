#include "keeper/pipeline.h"

#include <unistd.h>

#include <algorithm>

namespace proctable {
namespace {

template <typename List, typename Test>
bool Any(const List& list, Test test) {
  return std::any_of(list.begin(), list.end(), test);
}

const End* SocketAt(const Traffic& traffic, int fd) {
  for (const End& end : traffic.ends) {
    if (end.fd == fd && end.kind == End::kSocket) return &end;
  }
  return nullptr;
}

// A socket is always open for reading, so it counts as an input only when it is stdin.
bool IsInput(const End& end) {
  return end.reads && (end.kind == End::kPipe || (end.kind == End::kSocket && end.fd == 0));
}

}  // namespace

Stdio ReadOwnStdio(int count) {
  Stdio stdio;
  for (int fd = 0; fd < count; fd++) stdio.insert(IdOfOwn(fd));
  return stdio;
}

Pipeline::Pipeline(const std::vector<Row>& parents_first, const Stdio& stdio) : stdio_(stdio) {
  for (const Row& row : parents_first) stages_.push_back({row, TrafficOf(row), {}});
  for (const Stage& stage : stages_) {
    is_any_withheld_ |= stage.traffic.is_withheld;
    for (const End& end : stage.traffic.ends) holders_.emplace(end.id, Holder{&stage, &end});
  }
  for (Stage& stage : stages_) stage.inputs = FindInputs(stage);
}

std::vector<Pipeline::Holder> Pipeline::HoldersOfPeer(const End& end) const {
  std::vector<Holder> holders;
  const auto [first, last] = holders_.equal_range(end.peer.value_or(0));
  for (auto it = first; it != last; ++it) holders.push_back(it->second);
  return holders;
}

std::vector<const Pipeline::Stage*> Pipeline::FeedersOf(const End& input) const {
  std::vector<const Stage*> feeders;
  for (const Holder& holder : HoldersOfPeer(input)) {
    if (holder.end->writes) feeders.push_back(holder.stage);
  }
  return feeders;
}

bool Pipeline::LeadsToFilter(const End& output) const {
  return Any(HoldersOfPeer(output), [](const Holder& holder) { return IsInput(*holder.end); });
}

// Tells an idle helper that Node has spawned from a filter. Node gives a child sockets for its
// stdio by default, so the helper's stdin was made inside the tree, as a filter's is. But the
// helper has no input waiting, and its stdout leads back to its parent or to nobody.
bool Pipeline::IsIdleHelper(const Stage& stage) const {
  const End* const input = SocketAt(stage.traffic, STDIN_FILENO);
  const End* const output = SocketAt(stage.traffic, STDOUT_FILENO);
  if (!output || IsCommandsStdio(*output) || (input && input->unread_bytes > 0)) return false;
  // A socket with no known peer leads to the network. But if stdin has no known peer either, this
  // system names no peers, and we assume a helper.
  if (!output->peer) return input && !input->peer;
  return *output->peer == 0 || (!HoldersOfPeer(*output).empty() && !LeadsToFilter(*output));
}

std::vector<const End*> Pipeline::FindInputs(const Stage& stage) const {
  std::vector<const End*> inputs;
  if (IsIdleHelper(stage)) return inputs;
  for (const End& end : stage.traffic.ends) {
    if (!IsInput(end) || IsCommandsStdio(end)) continue;
    // An event loop wakes itself through a pipe of which it has both ends.
    const auto feeds_it = [&](const End& other) { return other.writes && other.id == end.peer; };
    if (end.fd == STDIN_FILENO || !Any(stage.traffic.ends, feeds_it)) inputs.push_back(&end);
  }
  return inputs;
}

bool Pipeline::HasOutputWaiting(const Stage& stage) const {
  return Any(stage.traffic.ends, [&](const End& end) {
    return end.stall == End::kYes && (IsCommandsStdio(end) || LeadsToFilter(end));
  });
}

bool Pipeline::HoldsUpFeeder(const Stage& filter) const {
  const auto is_stalled = [](const Holder& holder) { return holder.end->stall == End::kYes; };
  return Any(filter.inputs,
             [&](const End* input) { return Any(HoldersOfPeer(*input), is_stalled); });
}

bool Pipeline::IsHeldUp(const Stage& stage, bool anywhere) const {
  const auto reads = [](const Holder& holder) { return holder.end->reads; };
  return Any(stage.traffic.ends, [&](const End& end) {
    if (end.stall < (stage.inputs.empty() ? End::kYes : End::kPerhaps)) return false;
    return IsCommandsStdio(end) ||
           (anywhere && !is_any_withheld_ && !Any(HoldersOfPeer(end), reads));
  });
}

}  // namespace proctable
