// The files are real, for the back end looks them up. Who holds them is up to the fake kernel.
#include "files.h"

#include <sys/proc_info.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support.h"

namespace {

namespace fs = std::filesystem;

struct Worktree {
  std::string base = fs::canonical(fs::temp_directory_path()) / "proctable-XXXXXX";

  Worktree() {
    CHECK(mkdtemp(base.data()));
    for (const char* name : {"app", "app-two"}) {
      fs::create_directory(At(name));
      std::ofstream(At(name) + "/a");
    }
    fs::create_directory_symlink(At("app"), At("link"));
  }
  ~Worktree() { fs::remove_all(base); }

  std::string At(const std::string& name) const { return base + "/" + name; }

  FileUsers Search(const std::string& name, bool only_as_cwd = false) const {
    FileUsers found;
    CHECK(!ReadFileUsers({At(name), only_as_cwd}, found));
    return found;
  }

  Ints UsersOf(const std::string& name, bool only_as_cwd = false) const {
    Ints pids;
    for (const Holder& user : Search(name, only_as_cwd).users) pids.push_back(user.pid);
    return pids;
  }
};

Socket UnixSocket(const std::string& name, const std::string& peer_name = "") {
  Socket socket{0};
  socket.name = name;
  socket.peer_name = peer_name;
  return socket;
}

}  // namespace

TEST(AFolderIsUsedInFourWaysAndNotByAWatcher) {
  const Worktree tree;
  for (const int first : {100, 200}) {
    const std::string folder = tree.At(first == 100 ? "app" : "app-two");
    Fork(1, first).cwd = folder;
    OpenFile(Fork(1, first + 1).pid, {folder + "/a"});
    Fork(1, first + 2).mapped = {{"/usr/lib/dyld"}, {folder + "/a"}};
    Fork(1, first + 3).exe = folder + "/a";
    OpenFile(Fork(1, first + 4).pid, {folder + "/a", O_EVTONLY});
  }
  CHECK(tree.UsersOf("link") == Ints{100, 101, 102, 103});
  CHECK(tree.UsersOf("link/a") == Ints{101, 102, 103});
  CHECK(tree.UsersOf("link", true) == Ints{100});
}

TEST(AFileIsItselfUnderAnotherName) {
  const Worktree tree;
  fs::create_hard_link(tree.At("app/a"), tree.At("hard"));
  OpenFile(Fork(1, 100).pid, {tree.At("app/a")});
  CHECK(tree.UsersOf("hard") == Ints{100});
}

TEST(AFolderIsSpeltAsTheKernelSpellsIt) {
  const Worktree tree;
  Fork(1, getpid());
  spellings[tree.At("app")] = "/Users/me/App";
  Fork(1, 100).cwd = "/Users/me/App/deleted";
  CHECK(tree.UsersOf("app") == Ints{100});
  CHECK(tree.UsersOf("app/deleted", true) == Ints{100});
  FileUsers found;
  CHECK(ReadFileUsers({tree.At("app/deleted")}, found).code == ENOENT);
}

TEST(AUnixSocketIsHeldByItsServerAlone) {
  const Worktree tree;
  Hold(Fork(1, 100).pid, UnixSocket(tree.At("link/a")));
  Fork(1, 101).cwd = tree.base;
  Hold(101, UnixSocket("app/a"));
  Hold(Fork(1, 102).pid, UnixSocket("", tree.At("app/a")));
  Hold(Fork(1, 103).pid, UnixSocket(tree.At("app-two/a")));
  CHECK(tree.UsersOf("app") == Ints{100, 101});
  // Only the type of the file matters, and the fake kernel's bind() makes none.
  fs::remove(tree.At("app/a"));
  CHECK(mknod(tree.At("app/a").c_str(), S_IFSOCK | 0600, 0) == 0);
  CHECK(tree.UsersOf("app/a") == Ints{100, 101});
}

TEST(AFileThatCannotBeToldIsWithheldUnlessAnotherMatches) {
  const Worktree tree;
  Fork(1, 100).uid = 0;
  OpenFile(Fork(1, 101).pid, {"/Volumes/share/a", 0, EIO});
  Fork(1, 102).mapped = {{"/Volumes/share/a", 0, EIO}};
  OpenFile(Fork(1, 103).pid, {"/Volumes/share/a", 0, EIO});
  OpenFile(103, {tree.At("app/a")});
  OpenFile(Fork(1, 104).pid, {"/dev/ttys001", 0, ENOENT});
  Exit(Fork(1, 105).pid);
  CHECK(tree.Search("app").withheld == Ints{1, 100, 101, 102});
  CHECK(tree.UsersOf("app") == Ints{103});

  failures["info1"] = ENOMEM;
  FileUsers found;
  CHECK(ReadFileUsers({tree.At("app")}, found).code == ENOMEM);
}

TEST(AUserThatForksAndExitsIsFollowed) {
  const Worktree tree;
  int user = Fork(1, 100).pid;
  int last = 103;
  // It hops between each list and the reading of the rows.
  std::function<void()> hop = [&] {
    Fork(user, user + 1).cwd = tree.At("app");
    Reap(user++);
    if (user < last) Before("listpids", [&] { Before("pid", hop); });
  };
  Before("pid", hop);
  CHECK(tree.UsersOf("app") == Ints{103});

  last = 1000;
  Before("pid", hop);
  CHECK(tree.Search("app").hidden);
}

TEST(AUserHasTheStartThatItHadBeforeItsFilesWereRead) {
  const Worktree tree;
  const uint64_t start = Fork(1, 100).start;
  Before("info9", [&] { Recycle(100).cwd = tree.At("app"); });
  const FileUsers found = tree.Search("app");
  CHECK(found.users.size() == 1 && found.users[0].start == start);
}
