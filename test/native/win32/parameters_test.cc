// Reads from another process's memory, in layouts and states that no fixture under Wine has.
#include <cstring>
#include <string>

#include "../harness.h"
#include "child.h"
#include "hooks.h"

using namespace proctable;
using namespace std::literals;

namespace {

// A child that seems to be a 32-bit process, with a PEB that the test writes.
class Child32 {
 public:
  Child32() {
    CHECK(VirtualAllocEx(child_.handle(), At(0), kSize, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
    WriteNumber(0x10, kPeb + kParameters);
    hooks.query = [](HANDLE process, ProcessInfo info, void* reply, ULONG size) {
      if (info != ProcessInfo::kWow64Peb) return ReallyQuery(process, info, reply, size);
      *static_cast<void**>(reply) = At(0);
      return NtStatus::kSuccess;
    };
  }

  void SetDirectory(std::u16string_view path) {
    Write(kDirectory, path.data(), 2 * path.size());
    WriteNumber(kParameters + 0x24, 2 * path.size());
    WriteNumber(kParameters + 0x28, kPeb + kDirectory);
  }

  void SetEnvironment(std::u16string_view block) {
    Write(kEnvironment, block.data(), 2 * block.size());
    WriteNumber(kParameters + 0x48, kPeb + kEnvironment);
    ClaimEnvironmentSize(2 * block.size());
  }

  void ClaimEnvironmentSize(uint32_t bytes) { WriteNumber(kParameters + 0x290, bytes); }

  Row Read(std::vector<std::string> variables = {}) const {
    Query query{Scope::kPids, {child_.pid}, kCwd | kEnv};
    query.env = std::move(variables);
    Table table;
    CHECK(!ReadTable(query, table));
    return table.rows.at(0);
  }

 private:
  static constexpr uint32_t kPeb = 0x30000000, kSize = 0x1000;
  static constexpr uint32_t kParameters = 0x40, kDirectory = 0x400, kEnvironment = 0x800;

  static void* At(uint32_t offset) { return reinterpret_cast<void*>(uintptr_t{kPeb + offset}); }

  void Write(uint32_t offset, const void* bytes, size_t size) {
    CHECK(WriteProcessMemory(child_.handle(), At(offset), bytes, size, nullptr));
  }

  void WriteNumber(uint32_t offset, uint32_t number) { Write(offset, &number, sizeof number); }

  const Child child_;
};

}  // namespace

TEST(ReadsTheDirectoryOfA32BitProcess) {
  Child32 child;
  child.SetDirectory(u"D:\\x\\");
  CHECK(child.Read().cwd == "D:\\x");
}

TEST(KeepsOnlyTheNamedVariablesWhateverTheirCase) {
  Child32 child;
  child.SetEnvironment(u"=C:=C:\\\0Path=x\0RUN_ID=1\0SECRET=2\0\u00e4=3\0\0"sv);
  CHECK(child.Read({"PATH", "RUN", "\u00c4"}).env == "=x\0\0=3\0\0"s);
  child.SetEnvironment(u"\0"sv);
  CHECK(child.Read({"PATH"}).env == "\0\0"s);
}

TEST(AnEnvironmentOfAFalseSizeIsWithheld) {
  Child32 child;
  child.SetEnvironment(u"RUN_ID=1234\0\0"sv);
  for (const uint32_t bytes : {0u, 18u, 24u, 0xffffffffu}) {
    child.ClaimEnvironmentSize(bytes);
    CHECK(child.Read({"RUN_ID"}).env.empty());
  }
}

TEST(AnEnvironmentIsBelievedOnceItHoldsStill) {
  Child32 child;
  int changes = 0;
  const auto change_until = [&](int last) {
    hooks.read_memory = [&, last] {
      if (changes < last) child.SetEnvironment(u"N="s + char16_t(u'a' + ++changes) + u"\0\0"s);
    };
  };
  change_until(9);
  CHECK(child.Read({"N"}).env == "=j\0\0"s);
  change_until(1000);
  CHECK(child.Read({"N"}).env.empty());
}
