#include "core/src/output_file.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <thread>

#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

#if defined(SPOOLGRAD_TEST_POSIX)
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#elif defined(_WIN32)
#include <share.h>
#endif

namespace spoolgrad::detail {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

void save(const std::string& path, const std::string& content) {
  OutputFile file("save", path);
  file.write(content);
  file.commit();
}

TEST(OutputFile, KeepsTheOldFileUntilTheCommit) {
  const test::TempFolder folder;
  folder.write("file", "old");
  const std::string large(100'000, 'x');
  {
    OutputFile dropped("save", folder / "file");
    dropped.write(large);
    EXPECT_EQ(folder.read("file"), "old");
  }
  EXPECT_EQ(folder.read("file"), "old");

  OutputFile file("save", folder / "file");
  file.write("new");
  file.commit();
  EXPECT_EQ(folder.read("file"), "new");
  EXPECT_THAT(folder.names(), ElementsAre("file"));
  EXPECT_ERROR(file.write("more"), "closed already");
}

TEST(OutputFile, KeepsEveryByteUnderAnyName) {
  const test::TempFolder folder;
  const std::string bytes("\n\r\n\x1a\0\n", 6);
  for (int i = 0; i < 2; ++i) save(folder / "größe 猫 🐈", bytes);
  EXPECT_THAT(folder.names(), ElementsAre("größe 猫 🐈"));
  EXPECT_EQ(folder.read("größe 猫 🐈"), bytes);
}

#if defined(_WIN32)

TEST(OutputFile, LeavesAFileThatIsOpenOrReadOnly) {
  const test::TempFolder folder;
  folder.write("file", "old");
  {
    const std::ifstream reader(to_path(folder / "file"));
    EXPECT_ERROR(save(folder / "file", "new"), "open in a program");
  }
  fs::permissions(to_path(folder / "file"), fs::perms::owner_read);
  // Wine lets root write all the same.
  if (!std::ofstream(to_path(folder / "file"), std::ios::app)) {
    EXPECT_ERROR(save(folder / "file", "new"), "Permission denied");
  }
  fs::permissions(to_path(folder / "file"), fs::perms::all);
  EXPECT_EQ(folder.read("file"), "old");
  EXPECT_THAT(folder.names(), ElementsAre("file"));
}

TEST(OutputFile, WritesIntoADeviceAndRefusesBadNames) {
  const test::TempFolder folder;
  save("NUL", "nothing");
  EXPECT_ERROR(save(folder.path() + "/gr\xf6n", ""), "is not UTF-8");
  for (const char* name : {"nul.pt", "run 12:30.pt", "what?.pt"}) {
    EXPECT_ERROR(save(folder.path() + "\\" + name, ""), name, "does not allow such a name");
  }
  EXPECT_TRUE(folder.names().empty());
}

// A path on a network share starts in the same way.
TEST(OutputFile, TakesAPathThatStartsWithTwoBackslashes) {
  const test::TempFolder folder;
  for (const char* content : {"made", "replaced"}) {
    save(R"(\\?\)" + folder / "file", content);
    EXPECT_EQ(folder.read("file"), content);
  }
}

TEST(OutputFile, WaitsForAReaderThatIsSoonDone) {
  const test::TempFolder folder;
  folder.write("file", "old");
  std::FILE* reader = _wfsopen(to_path(folder / "file").c_str(), L"rb", _SH_DENYWR);
  std::thread closer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::fclose(reader);
  });
  EXPECT_NO_THROW(save(folder / "file", "new"));
  closer.join();
  EXPECT_EQ(folder.read("file"), "new");
}

#elif defined(SPOOLGRAD_TEST_POSIX)

/// Makes writing fail past a size, as a full disk does, until the end of the scope.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limited = {bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
  }
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST(OutputFile, AFullDiskLeavesTheOldFile) {
  const test::TempFolder folder;
  folder.write("file", "old");
  // The first fails while it is written, and the second when the buffer is flushed.
  for (const size_t size : {100'000, 200}) {
    const auto save_too_much = [&] {
      const SizeLimit limit(100);
      save(folder / "file", std::string(size, 'x'));
    };
    EXPECT_ERROR(save_too_much(), "save: '", folder / "file", "too large");
    EXPECT_EQ(folder.read("file"), "old");
    EXPECT_THAT(folder.names(), ElementsAre("file"));
  }
}

TEST(OutputFile, FollowsLinksAndKeepsThem) {
  const test::TempFolder folder;
  fs::create_symlink("second", folder / "first");
  fs::create_symlink(folder / "file", folder / "second");
  for (const char* content : {"made", "replaced"}) {
    save(folder / "first", content);
    EXPECT_EQ(folder.read("file"), content);
    EXPECT_TRUE(fs::is_symlink(folder / "first") && fs::is_symlink(folder / "second"));
  }
  fs::create_symlink("loop", folder / "loop");
  EXPECT_ERROR(save(folder / "loop", ""), "loop", "symbolic links");
}

TEST(OutputFile, HasTheUsualOrTheOldPermissions) {
  const test::TempFolder folder;
  folder.write("usual", "");
  save(folder / "file", "");
  EXPECT_EQ(fs::status(folder / "file").permissions(), fs::status(folder / "usual").permissions());

  fs::permissions(folder / "file", fs::perms(0640));
  save(folder / "file", "old");
  EXPECT_EQ(fs::status(folder / "file").permissions(), fs::perms(0640));

  if (geteuid() == 0) return;  // Permissions do not bind root.
  fs::permissions(folder / "file", fs::perms(0440));
  EXPECT_ERROR(save(folder / "file", "new"), "Permission denied");
  EXPECT_EQ(folder.read("file"), "old");
}

TEST(OutputFile, WritesIntoAPipe) {
  const test::TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  save(folder / "pipe", "news");
  std::string got(4, ' ');
  EXPECT_EQ(::read(reader, got.data(), got.size()), 4);
  close(reader);
  EXPECT_EQ(got, "news");
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

// As /dev/stdout is, when the shell sends the program's output to a file.
TEST(OutputFile, ContinuesAnOpenDescriptor) {
  const test::TempFolder folder;
  const int log = open((folder / "log").c_str(), O_WRONLY | O_CREAT, 0600);
  fs::create_symlink(str("/dev/fd/", log), folder / "output");
  EXPECT_EQ(::write(log, "a", 1), 1);
  save(folder / "output", "b");
  EXPECT_EQ(::write(log, "c", 1), 1);
  close(log);
  EXPECT_EQ(folder.read("log"), "abc");
}

TEST(OutputFile, TakesTheLongestName) {
  const test::TempFolder folder;
  const std::string name(255, 'n');
  save(folder / name, "content");
  EXPECT_EQ(folder.read(name), "content");
}

#endif

TEST(OutputFile, NamesTheFileAndTheCause) {
  const test::TempFolder folder;
  folder.write("file", "");
  EXPECT_ERROR(save(folder.path(), ""), folder.path(), "Is a directory");
  EXPECT_ERROR(save(folder / "absent/file", ""), "absent/file", "make its folder first");
  EXPECT_ERROR(save(folder / "absent/", ""), "absent/", "No such file");
#if defined(_WIN32)
  EXPECT_ERROR(save(folder / "file/below", ""), "file/below", "directory");
#else
  EXPECT_ERROR(save(folder / "file/below", ""), "file/below", "Not a directory");
#endif
  EXPECT_ERROR(save("", ""), "the path is empty");
  EXPECT_ERROR(save(folder / std::string("a\0b", 3), ""), "zero byte");
  EXPECT_THAT(folder.names(), ElementsAre("file"));
}

}  // namespace
}  // namespace spoolgrad::detail
