#include <algorithm>
#include <thread>

#include "support.h"

using Ids = std::vector<uint32_t>;

static std::unique_ptr<ExitQueue> OpenQueue() {
  std::unique_ptr<ExitQueue> queue;
  CHECK(!OpenExitQueue(queue));
  return queue;
}

static Ids Take(ExitQueue& queue) {
  Ids ids;
  CHECK(!queue.Wait(ids));
  std::sort(ids.begin(), ids.end());
  return ids;
}

static bool IsQuiet(ExitQueue& queue) {
  queue.Interrupt();
  return Take(queue).empty();
}

TEST(IdsShareAProcess) {
  const auto queue = OpenQueue();
  const auto process = Open(Fork(1, 10));
  for (const uint32_t id : {1, 2, 3}) CHECK(!queue->Add(*process, id));
  queue->Remove(*process, 2);
  CHECK(IsQuiet(*queue));
  Exit(10);
  CHECK(Take(*queue) == Ids{1, 3} && IsQuiet(*queue));
  CHECK(!queue->Add(*process, 4) && !queue->Add(*process, 5));
  queue->Remove(*process, 5);
  CHECK(Take(*queue) == Ids{4});
}

TEST(NoAttachmentOutlivesItsUse) {
  const auto queue = OpenQueue();
  const auto process = Open(Fork(1, 10));
  CHECK(!queue->Add(*process, 1) && CountAttachments() == 1);
  queue->Remove(*process, 1);
  Before("attach", [] { Recycle(10); });
  CHECK(!queue->Add(*process, 2) && Take(*queue) == Ids{2} && CountAttachments() == 0);
}

TEST(WhatCannotBeWatchedIsLeftToPolling) {
  const auto queue = OpenQueue();
  const auto process = Open(Fork(1, 10));
  procs[10].life = kUnfindable;
  CHECK(queue->Add(*process, 1).code == EAGAIN);
  failures["attach"] = ENOMEM;
  CHECK(queue->Add(*process, 1).code == ENOMEM && IsQuiet(*queue));
}

TEST(AnEventStaysWithItsProcess) {
  for (const bool in_flight : {false, true}) {
    const auto queue = OpenQueue();
    const auto first = Open(Fork(1, 10));
    CHECK(!queue->Add(*first, 1));
    const auto second = Open(Recycle(10));
    const auto add = [&] { CHECK(!queue->Add(*second, 2) && !queue->Add(*first, 3)); };
    in_flight ? Before("delivered", add) : add();
    CHECK(Take(*queue) == Ids{1, 3});
    queue->Remove(*first, 1);
    Reap(10);
    CHECK(Take(*queue) == Ids{2});
  }
}

TEST(OneThreadWaitsWhileAnotherAdds) {
  constexpr uint32_t kCount = 600;
  const auto queue = OpenQueue();
  Ids ids;
  std::thread waiter([&] {
    while (ids.size() < kCount) CHECK(!queue->Wait(ids));
  });
  std::vector<std::unique_ptr<Process>> processes;
  for (uint32_t id = 1; id <= kCount; ++id) {
    Process& process = *processes.emplace_back(Open(Fork(1, 10)));
    CHECK(!queue->Add(process, kCount + id));
    queue->Remove(process, kCount + id);
    CHECK(!queue->Add(process, id));
    Reap(10);
  }
  waiter.join();
  std::sort(ids.begin(), ids.end());
  for (uint32_t id = 1; id <= kCount; ++id) CHECK(ids[id - 1] == id);
}
