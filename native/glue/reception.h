#ifndef PROCTABLE_GLUE_RECEPTION_H_
#define PROCTABLE_GLUE_RECEPTION_H_

#ifndef _WIN32

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "backend.h"
#include "keeper/protocol.h"
#include "posix/fd.h"

namespace proctable {

// The socket at which the stand-ins of contain() fetch their requests (keeper/stand_in.h). It is
// served by a thread of its own, because the program may be blocked in a synchronous spawn of the
// very stand-in that is asking.
class Reception {
 public:
  // `notify` runs on that thread whenever a stand-in has presented a valid ticket.
  explicit Reception(std::function<void()> notify) : notify_(std::move(notify)) {}
  ~Reception();

  // Called once.
  Error Open(const std::string& address);

  // The first child of this process to present the ticket gets the request.
  void Offer(Ticket ticket, std::string request);

  // Ends an offer. Returns the socket of the stand-in that has presented the ticket, if one has.
  Fd Close(Ticket ticket);

  // The tickets that have been presented, and not yet closed.
  std::vector<Ticket> Arrivals();

 private:
  struct Visitor {
    Pid pid;
    Fd socket;
  };

  void Run();
  bool Attend();
  void Admit(Fd socket);
  Fd Remove(std::vector<Visitor>::iterator visitor);
  size_t CountOffers();
  void Serve(Fd visitor);

  const std::function<void()> notify_;
  Fd listener_;
  Fd stop_, stopped_;  // shutting the first down ends the thread
  std::thread thread_;
  std::vector<Visitor> visitors_;  // connected, no ticket yet, oldest first; not shared

  std::mutex mutex_;
  std::map<Ticket, std::string> offers_;
  std::map<Ticket, Fd> arrivals_;
};

}  // namespace proctable

#endif

#endif  // PROCTABLE_GLUE_RECEPTION_H_
