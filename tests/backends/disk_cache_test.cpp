#include "kernel/disk_cache.hpp"

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include <lanesort/error.hpp>

#include "backends/cached_compile.hpp"
#include "backends/surroundings.hpp"

namespace lanesort::test {
namespace {

namespace fs = std::filesystem;

#ifdef _WIN32
constexpr const char* cache_variable = "LOCALAPPDATA";
#else
constexpr const char* cache_variable = "XDG_CACHE_HOME";
#endif

class DiskCacheTest : public testing::Test {
 protected:
  [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator(folder.path()), {}}; }

  const TemporaryFolder folder;
  const DiskCache cache{folder.path()};
  const DiskCache::Key key{"compiler 1", "source"};
  const std::string binary = std::string("line\n\0\r\n\xff", 9) + std::string(500, 'b');
};

TEST_F(DiskCacheTest, GivesBackTheBytesForTheSameSourceAndToolchainAlone) {
  EXPECT_EQ(cache.load(key), std::nullopt);
  cache.store(key, binary);
  EXPECT_EQ(DiskCache(folder.path()).load({"compiler 1", "source"}), binary);
  EXPECT_EQ(cache.load({"compiler 2", "source"}), std::nullopt);
  EXPECT_EQ(cache.load({"compiler 1", "source 2"}), std::nullopt);
  EXPECT_EQ(cache.load({"compiler 1s", "ource"}), std::nullopt);
  EXPECT_EQ(files().size(), 1);
}

TEST_F(DiskCacheTest, AnyDamageIsAMissThatTheNextStoreRepairs) {
  cache.store(key, binary);
  const fs::path entry = files().front();
  const std::uintmax_t size = fs::file_size(entry);
  for (std::uintmax_t position = 0; position < size; position += 7) {
    std::fstream(entry, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(position)).put('?');
    EXPECT_EQ(cache.load(key), std::nullopt) << "changed at " << position;
    cache.store(key, binary);
    fs::resize_file(entry, position);
    EXPECT_EQ(cache.load(key), std::nullopt) << "cut at " << position;
    cache.store(key, binary);
  }
  EXPECT_EQ(cache.load(key), binary);
  fs::resize_file(entry, size + 1);
  EXPECT_EQ(cache.load(key), std::nullopt);
}

TEST_F(DiskCacheTest, SomethingElseInAnEntrysPlaceIsAMiss) {
  cache.store(key, binary);
  const fs::path entry = files().front();
  fs::remove(entry);
  cache.store({"compiler 1", "another source"}, binary);
  fs::rename(files().front(), entry);
  EXPECT_EQ(cache.load(key), std::nullopt);

#ifndef _WIN32
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_EQ(cache.load(key), std::nullopt);
#endif

  fs::remove(entry);
  fs::create_directory(entry);
  cache.store(key, binary);
  EXPECT_EQ(cache.load(key), std::nullopt);
  EXPECT_EQ(files(), std::vector{entry});
}

#ifndef _WIN32
TEST_F(DiskCacheTest, AReadOnlyFolderIsReadAndLeftAlone) {
  cache.store(key, binary);
  fs::permissions(files().front(), fs::perms(0444));
  fs::permissions(folder.path(), fs::perms(0555));
  const bool is_root = geteuid() == 0;
  if (is_root && seteuid(65534) != 0) GTEST_SKIP() << "permissions do not bind this user";
  const std::optional<std::string> found = cache.load(key);
  cache.store({"compiler 1", "another source"}, binary);
  ASSERT_TRUE(!is_root || seteuid(0) == 0);
  fs::permissions(folder.path(), fs::perms(0700));

  EXPECT_EQ(found, binary);
  EXPECT_EQ(files().size(), 1);
}

// A limit on the size of files makes writes fail part of the way, as a full disk does.
TEST_F(DiskCacheTest, AFullDiskKeepsTheOldEntryAndNoPartOfANewOne) {
  cache.store(key, binary);
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {0, 100, 20000}) {
    const rlimit full{room, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    cache.store(key, std::string(30000, 'n'));
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_EQ(cache.load(key), binary) << room;
    EXPECT_EQ(files().size(), 1) << room;
  }
  std::signal(SIGXFSZ, handler);
}
#endif

TEST_F(DiskCacheTest, AFolderThatCannotBeMadeKeepsNothing) {
  std::ofstream(folder.path() / "file") << "text";
  for (const fs::path& path : {folder.path() / "file", folder.path() / "file/below", fs::path()}) {
    DiskCache(path).store(key, binary);
    EXPECT_EQ(DiskCache(path).load(key), std::nullopt) << path;
  }
  EXPECT_EQ(fs::file_size(folder.path() / "file"), 4);
}

TEST_F(DiskCacheTest, TheBoundDropsWhatWasUnusedLongestAndNoOneElsesFiles) {
  const DiskCache small(folder.path(), 2000);  // Room for three.
  std::ofstream(folder.path() / "notes.txt") << std::string(5000, 'n');
  const auto let_time_pass = [&] {
    for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  };
  for (const char* source : {"a", "b", "c"}) {
    small.store({"", source}, binary);
    let_time_pass();
  }
  EXPECT_EQ(small.load({"", "a"}), binary);
  small.store({"", "d"}, binary);

  EXPECT_EQ(small.load({"", "b"}), std::nullopt);
  for (const char* source : {"a", "c", "d"}) EXPECT_EQ(small.load({"", source}), binary) << source;
  EXPECT_TRUE(fs::exists(folder.path() / "notes.txt"));
}

// A cache holds no state but its folder, so threads stand for processes.
TEST_F(DiskCacheTest, ThoseWhoShareAFolderAlwaysSeeAWholeEntry) {
  std::vector<std::thread> users;
  for (char letter = 'a'; letter < 'e'; ++letter) {
    users.emplace_back([&, letter] {
      const DiskCache own(folder.path());
      for (int turn = 0; turn < 50; ++turn) {
        own.store(key, std::string(100000, letter));
        const std::string found = own.load(key).value_or("?");
#ifdef _WIN32
        if (found == "?") continue;  // A file cannot be opened while it is being replaced, which is a miss.
#endif
        ASSERT_TRUE(found == std::string(100000, found[0]));
      }
    });
  }
  for (std::thread& user : users) user.join();
  EXPECT_EQ(files().size(), 1);
}

TEST_F(DiskCacheTest, TheStandardFolderFollowsTheEnvironment) {
  const Variable user_cache(cache_variable, folder.path());
  const Variable unset("LANESORT_CACHE_DIR", nullptr);
  DiskCache::standard().store(key, "in the user's");
  const Variable chosen("LANESORT_CACHE_DIR", folder.path() / "a/b");
  DiskCache::standard().store(key, "in the chosen");

  EXPECT_EQ(DiskCache(folder.path() / "lanesort").load(key), "in the user's");
  EXPECT_EQ(DiskCache(folder.path() / "a/b").load(key), "in the chosen");
}

TEST_F(DiskCacheTest, ABinaryThatTheDriverRefusesIsCompiledAgain) {
  const Variable chosen("LANESORT_CACHE_DIR", folder.path());
  cache.store(key, "stale");
  int compiles = 0;
  const auto compile = [&] {
    ++compiles;
    return backends::Compiled{std::make_unique<Program>(), "fresh"};
  };
  const auto load = [](const std::string& found) {
    if (found != "fresh") throw DeviceError("not for this card");
    return std::make_unique<Program>();
  };
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_NE(backends::load_or_compile({"device", "kernel", "compiler 1", "source", compile, load}), nullptr);
  }
  EXPECT_EQ(compiles, 1);
}

}  // namespace
}  // namespace lanesort::test
