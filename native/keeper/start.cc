#include "keeper/start.h"

#include <cstdio>
#include <cstring>

#include "keeper/channel.h"
#include "keeper/descriptors.h"
#include "keeper/keeper.h"
#include "keeper/launch.h"
#include "keeper/orphans.h"

namespace proctable {
namespace {

// The library that spawned the stand-in learns of a failure as it would from a shell.
void FailAsShell(const Fd& stand_in, const Command& command, int code) {
  fprintf(stderr, "proctable: cannot run %s: %s\n", command.file.c_str(), strerror(code));
  Send(stand_in, {{Report::kExited, code == ENOENT ? 127 : 126}, {Report::kEmpty, 0}});
}

}  // namespace

void Keep(Request request, Pid owner, Fd socket, Fd stand_in) {
  Tree tree;
  tree.adopts_orphans = AdoptOrphans();
  if (request.plan.linger_ms.value_or(0) > 0) tree.stdio = ReadOwnStdio(socket.get());
  Traces traces;
  if (!tree.adopts_orphans) {
    traces.LayTag();
    for (const int fd : request.command.own_outputs) traces.HoldStream(fd);
  }
  const Pid our_group = getpgrp();
  // Sent before the command starts. An owner that sees the command's output then knows that the
  // keeper is running and that an answer will follow.
  Send(socket, {{Report::kKeeper, getpid()}});
  Launched child;
  if (Error error = Launch(request.command, child)) {
    Send(socket, {{Report::kFailed, error.code}});
    if (stand_in) FailAsShell(stand_in, request.command, error.code);
    return;
  }
  tree.command = child.pid;
  traces.Begin(child.pid, child.start, child.is_marked);
  tree.group = request.command.place == Place::kOurGroup ? our_group : tree.command;
  request.command = {};
  std::vector<Fd*> kept = traces.descriptors();
  kept.insert(kept.end(), {&socket, &stand_in});
  LetGoOfAllBut(kept);
  const Report::Kind answer = tree.adopts_orphans ? Report::kContained : Report::kStarted;
  Send(socket, {{Report::kBorn, static_cast<int64_t>(child.start)}, {answer, tree.command}});
  Keeper(tree, std::move(traces), request.plan, Owner(owner), std::move(socket),
         std::move(stand_in))
      .Run();
}

}  // namespace proctable
