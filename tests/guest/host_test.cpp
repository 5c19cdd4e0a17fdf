// A program with settings of its own loads plugin.cpp. They must survive, and not reach the
// results.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <Eigen/Core>
#include <algorithm>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <limits>
#include <locale>
#include <map>
#include <sstream>
#include <string>

namespace {

template <class... Pieces>
std::string joined(const Pieces&... pieces) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  ((text << pieces << ' '), ...);
  return text.str();
}

bool keeps_denormals() {
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  const volatile float twice = tiny * 2;
  return twice != 0;
}

std::map<std::string, std::string> process_settings() {
  std::map<std::string, std::string> settings;
  settings["C locale"] = std::setlocale(LC_ALL, nullptr);
  settings["C++ locale"] = joined(&std::use_facet<std::numpunct<char>>(std::locale()));
  settings["cout"] = joined(std::cout.flags(), std::cout.precision(), std::cout.getloc().name());
  settings["floating point"] = joined(std::fegetround(), keeps_denormals());
  settings["terminate"] = joined(reinterpret_cast<void*>(std::get_terminate()));
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    settings[joined("signal", signal)] =
        joined(reinterpret_cast<void*>(action.sa_handler), sigismember(&blocked, signal));
  }
  settings["Eigen"] = joined(Eigen::nbThreads(), Eigen::l1CacheSize());
  settings["spdlog"] = joined(spdlog::default_logger_raw(), static_cast<int>(spdlog::get_level()));
  spdlog::apply_all([&](const auto& logger) { settings["spdlog"] += logger->name(); });
  return settings;
}

class Guest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }
  void TearDown() override {
    std::locale::global(std::locale::classic());
    std::fesetround(FE_TONEAREST);
    std::filesystem::remove_all(folder_);
  }

  /// Loads the plugin, has it work, and unloads it.
  std::string work() const {
    const char* path = std::getenv("GUEST_PLUGIN");
    if (path == nullptr) throw std::runtime_error("GUEST_PLUGIN is not set; run this with ctest");
    void* plugin = dlopen(path, RTLD_NOW);
    if (plugin == nullptr) throw std::runtime_error(dlerror());
    using Work = const std::string* (*)(const char*);
    std::string report = *reinterpret_cast<Work>(dlsym(plugin, "guest_work"))(folder_.c_str());
    dlclose(plugin);
    return report;
  }

  /// The reports hold whole files, which are too long to print.
  static void expect_same(const std::string& report, const std::string& usual) {
    const size_t at = std::ranges::mismatch(report, usual).in1 - report.begin();
    const size_t from = at - std::min<size_t>(at, 40);
    EXPECT_EQ(report.substr(from, 80), usual.substr(from, 80));
  }

 private:
  std::string folder_ = testing::TempDir() + "spoolgrad-guest-" + std::to_string(getpid());
};

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

// This test comes first, so that it sees what happens on loading and on first use.
TEST_F(Guest, ChangesNoSettingOfTheHost) {
  std::setlocale(LC_ALL, "de_DE");
  std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  std::signal(SIGFPE, [](int /*signal*/) { std::abort(); });
  std::fesetround(FE_UPWARD);
  Eigen::setNbThreads(3);
  static std::ostringstream& log = *new std::ostringstream;
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "host", std::make_shared<spdlog::sinks::ostream_sink_mt>(log)));

  const auto before = process_settings();
  testing::internal::CaptureStderr();
  work();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("[spoolgrad] warning"));
  EXPECT_THAT(process_settings(), testing::ContainerEq(before));
  EXPECT_EQ(log.str(), "");
}

TEST_F(Guest, IgnoresTheGlobalLocale) {
  const std::string usual = work();
  EXPECT_THAT(usual, testing::HasSubstr("1234.5"));
  std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  expect_same(work(), usual);
}

TEST_F(Guest, IgnoresTheCLocale) {
  const std::string usual = work();
  if (std::setlocale(LC_ALL, "de_DE") == nullptr) GTEST_SKIP() << "there is no German locale";
  ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  expect_same(work(), usual);
}

TEST_F(Guest, IgnoresTheHostsEigen) {
  const std::string usual = work();
  Eigen::setCpuCacheSizes(1024, 2048, 4096);
  expect_same(work(), usual);
}

}  // namespace
