#include <spoolgrad/spoolgrad.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>
#include <limits>
#include <thread>

#include "nn/src/formats/tensorboard_record.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

#if defined(SPOOLGRAD_TEST_POSIX)
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace spoolgrad::test {
namespace {

struct LoggedPoint {
  bool operator==(const LoggedPoint&) const = default;

  std::string tag;
  float value = 0;
  int64_t step = 0;
};
using LoggedPoints = std::vector<LoggedPoint>;

/// Takes an event file apart, and throws at anything that is out of place.
struct EventReader {
  std::string_view take(size_t count) {
    SPOOLGRAD_CHECK(count <= rest.size(), "a record is cut off");
    const std::string_view front = rest.substr(0, count);
    rest.remove_prefix(count);
    return front;
  }
  template <class T>
  T number() {
    T value{};
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }
  uint64_t varint() {
    const auto byte = number<uint8_t>();
    return byte < 0x80 ? byte : (byte & 0x7f) | varint() << 7;
  }
  EventReader& key(uint8_t expected) {
    SPOOLGRAD_CHECK(number<uint8_t>() == expected, "another field was expected");
    return *this;
  }
  EventReader nested(uint8_t expected) { return {take(key(expected).varint())}; }
  EventReader checked(size_t count) {
    const std::string_view bytes = take(count);
    uint32_t crc = 0xffffffff;
    for (const char byte : bytes) {
      crc ^= static_cast<uint8_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
    }
    SPOOLGRAD_CHECK(number<uint32_t>() == std::rotr(~crc, 15) + 0xa282ead8, "a checksum is wrong");
    return {bytes};
  }
  EventReader event() {
    EventReader fields = checked(checked(8).number<uint64_t>());
    EXPECT_NEAR(fields.key(0x09).number<double>(), static_cast<double>(time(nullptr)), 600);
    return fields;
  }

  std::string_view rest;
};

LoggedPoints logged_points(const TempFolder& folder, size_t file = 0) {
  const std::string bytes = folder.read(folder.names().at(file));
  EventReader reader{bytes};
  EXPECT_EQ(reader.event().nested(0x1a).rest, "brain.Event:2");
  LoggedPoints points;
  while (!reader.rest.empty()) {
    EventReader event = reader.event();
    const auto step = static_cast<int64_t>(event.key(0x10).varint());
    EventReader value = event.nested(0x2a).nested(0x0a);
    const std::string tag(value.nested(0x0a).rest);
    points.push_back({tag, value.key(0x15).number<float>(), step});
  }
  return points;
}

TEST(SummaryWriter, StartsAsTensorBoardsOwnFilesDo) {
  using namespace std::string_view_literals;
  EXPECT_EQ(detail::version_record(std::bit_cast<double>(0x41d7d69938800000)),
            "\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22\x09\0\0\x80\x38\x99\xd6\xd7\x41\x1a\x0d"
            "brain.Event:2\x12\x4b\x36\xab"sv);
}

TEST(SummaryWriter, WritesNumbersAndTensors) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const TempFolder folder;
  const std::string long_tag(20'000, 'x');
  SummaryWriter writer(folder.path());
  writer.add_scalar("loss", 0, 0);
  writer.add_scalar("Verlust/größe", 0.25F, 128);
  writer.add_scalar(long_tag, 1e300, INT64_MAX);
  writer.add_scalar("loss", tensor({{1.5}}, requires_grad()) * 2, -1);
  writer.add_scalar("count", tensor(7), 3);
  writer.add_scalar("half", tensor(0.5).to(cuda::is_available() ? kCUDA : kCPU, kFloat16), 4);
  EXPECT_EQ(logged_points(folder), (LoggedPoints{{"loss", 0, 0},
                                                 {"Verlust/größe", 0.25, 128},
                                                 {long_tag, kInfinity, INT64_MAX},
                                                 {"loss", 3, -1},
                                                 {"count", 7, 3},
                                                 {"half", 0.5, 4}}));
  writer.add_scalar("loss", std::nan(""), 5);
  EXPECT_TRUE(std::isnan(logged_points(folder).back().value));
}

TEST(SummaryWriter, GivesEachRunANewFileInOrder) {
  const TempFolder folder;
  for (int run = 0; run < 20; ++run) SummaryWriter(folder.path()).add_scalar("run", run, 0);
  ASSERT_EQ(folder.names().size(), 20);
  for (int run = 0; run < 20; ++run) {
    EXPECT_TRUE(folder.names()[run].starts_with("events.out.tfevents."));
    EXPECT_EQ(logged_points(folder, run), (LoggedPoints{{"run", static_cast<float>(run), 0}}));
  }
  const SummaryWriter nested(folder / "new/run");
  EXPECT_FALSE(std::filesystem::is_empty(detail::to_path(folder / "new/run")));
}

#if defined(SPOOLGRAD_TEST_POSIX)

TEST(SummaryWriter, AKilledRunLosesNothing) {
  const TempFolder folder;
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    SummaryWriter writer(folder.path());
    for (int step = 0; step < 100; ++step) writer.add_scalar("loss", step, step);
    raise(SIGKILL);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(logged_points(folder).size(), 100);
}

TEST(SummaryWriter, AFailedWriteThrowsAndLeavesWholeRecords) {
  const TempFolder folder;
  SummaryWriter writer(folder.path());
  writer.add_scalar("loss", 1, 1);

  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit tight{folder.read(folder.names()[0]).size() + 10, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto threw = throws_error([&] { writer.add_scalar("loss", 2, 2); },
                                  {"add_scalar", folder.path(), "cannot be written"});
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(threw);

  writer.add_scalar("loss", 3, 3);
  EXPECT_EQ(logged_points(folder), (LoggedPoints{{"loss", 1, 1}, {"loss", 3, 3}}));
}

#endif

TEST(SummaryWriter, RefusesBadInput) {
  const TempFolder folder;
  SummaryWriter writer(folder.path());
  EXPECT_ERROR(writer.add_scalar("", 1, 0), "the tag is empty");
  EXPECT_ERROR(writer.add_scalar("gr\xf6n", 1, 0), "not UTF-8");
  EXPECT_ERROR(writer.add_scalar("loss", Tensor(), 0), "'loss' is undefined");
  EXPECT_ERROR(writer.add_scalar("loss", ones({2, 3}), 0), "[2, 3]", "one element");
  EXPECT_ERROR(writer.add_scalar("loss", ones({}, kComplexFloat), 0), "complex");
  writer.flush();
  writer.close();
  writer.close();
  EXPECT_ERROR(writer.add_scalar("loss", 1, 0), "is closed");
  EXPECT_TRUE(logged_points(folder).empty());

  EXPECT_ERROR(SummaryWriter(""), "empty");
  EXPECT_ERROR(SummaryWriter(folder / std::string("a\0b", 3)), "zero byte");
  EXPECT_ERROR(SummaryWriter(folder / folder.names()[0]), "SummaryWriter", folder.path());
}

TEST(SummaryWriter, ThreadsShareOne) {
  SKIP_WITHOUT_THREADS();
  const TempFolder folder;
  SummaryWriter writer(folder.path());
  const auto log = [&](const char* tag) {
    for (int step = 0; step < 200; ++step) writer.add_scalar(tag, step, step);
  };
  std::thread other(log, "one");
  log("another");
  other.join();
  EXPECT_EQ(logged_points(folder).size(), 400);
}

TEST(SummaryWriter, NoReplaySkipsAPoint) {
  const TempFolder folder;
  const Warnings warnings;
  SummaryWriter writer(folder.path());
  const auto with_number = capture_static([&](const Tensor& x) {
    writer.add_scalar("calls", 1, 0);
    return x + 1;
  });
  for (int call = 0; call < 10; ++call) with_number(ones({2}));
  EXPECT_EQ(logged_points(folder).size(), 10);
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_NE(warnings.messages[0].find("SummaryWriter"), std::string::npos);

  const auto with_tensor =
      capture_static([&](const Tensor& x) { writer.add_scalar("sum", x.sum(), 0); });
  EXPECT_ERROR(with_tensor(ones({2})), "add_scalar", "capture_static");
}

}  // namespace
}  // namespace spoolgrad::test
