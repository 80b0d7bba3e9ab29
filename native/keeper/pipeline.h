#ifndef PROCTABLE_KEEPER_PIPELINE_H_
#define PROCTABLE_KEEPER_PIPELINE_H_

#include <map>
#include <set>
#include <vector>

#include "backend.h"
#include "keeper/traffic.h"

namespace proctable {

// The streams that the command was given. Any other was made or opened inside the tree.
using Stdio = std::set<StreamId>;

// The streams at this process's descriptors below `count`.
Stdio ReadOwnStdio(int count);

// One look at how the members are connected by pipes and sockets.
class Pipeline {
 public:
  struct Stage {
    Row row;
    Traffic traffic;
    // The streams made inside the tree from which it reads. A member that has any is a filter, like
    // `tee` in `server | tee log`.
    std::vector<const End*> inputs;
  };

  Pipeline(const std::vector<Row>& parents_first, const Stdio& stdio);
  Pipeline(const Pipeline&) = delete;

  const std::vector<Stage>& parents_first() const { return stages_; }

  // The members that can write to `input`.
  std::vector<const Stage*> FeedersOf(const End& input) const;

  // Whether the stage is waiting to write to an output of the command, or to the input of a filter.
  bool HasOutputWaiting(const Stage& stage) const;

  // Whether another member is waiting to write to one of the filter's inputs.
  bool HoldsUpFeeder(const Stage& filter) const;

  // Whether the stage is waiting for the reader of the command's output. With `anywhere`, for any
  // reader outside the tree.
  bool IsHeldUp(const Stage& stage, bool anywhere) const;

 private:
  struct Holder {
    const Stage* stage;
    const End* end;
  };

  bool IsCommandsStdio(const End& end) const { return stdio_.count(end.id) > 0; }
  std::vector<Holder> HoldersOfPeer(const End& end) const;
  bool LeadsToFilter(const End& output) const;
  bool IsIdleHelper(const Stage& stage) const;
  std::vector<const End*> FindInputs(const Stage& stage) const;

  const Stdio& stdio_;
  std::vector<Stage> stages_;
  std::multimap<StreamId, Holder> holders_;
  bool is_any_withheld_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_PIPELINE_H_
