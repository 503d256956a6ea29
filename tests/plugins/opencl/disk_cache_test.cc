#include "tenon/plugin/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <fstream>
#include <iterator>
#include <thread>

namespace tenon::plugin {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "tenon_cache_XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
    folder = root / "acme";
    setenv("HOME", (root / "home").c_str(), 1);
    for (const char* name : {"TENON_KERNEL_CACHE", "TENON_KERNEL_CACHE_MB", "XDG_CACHE_HOME"})
      unsetenv(name);
  }
  void TearDown() override { fs::remove_all(root); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }
  static std::string read(const fs::path& path) {
    std::ifstream in(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }
  static void write(const fs::path& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  fs::path root;
  fs::path folder;
};

TEST_F(DiskCacheTest, GivesBackAnyBytesUnderAnyKey) {
  const std::string odd("../\0\n\xff", 6);
  const DiskCache cache(folder, 1 << 20);
  EXPECT_EQ(cache.find(odd), std::nullopt);
  cache.store(odd, "old");
  cache.store(odd, odd);
  cache.store("", "");
  const DiskCache other(folder, 1 << 20);
  EXPECT_EQ(other.find(odd), odd);
  EXPECT_EQ(other.find(""), "");
  EXPECT_EQ(files().size(), 2);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, AnyDamageIsAMissUntilTheNextStore) {
  const DiskCache cache(folder, 1 << 20);
  cache.store("key", "value");
  const fs::path path = files().at(0);
  const std::string whole = read(path);
  std::vector<std::string> damaged = {whole + "x"};
  for (size_t i = 0; i < whole.size(); ++i) {
    damaged.push_back(whole.substr(0, i));
    damaged.emplace_back(whole)[i] ^= 1;
  }
  for (const std::string& entry : damaged) {
    write(path, entry);
    EXPECT_EQ(cache.find("key"), std::nullopt) << entry;
  }
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(DiskCacheTest, KeysWhoseFilesCollideAreToldApart) {
  const DiskCache cache(folder, 1 << 20);
  cache.store("a", "bc");
  const fs::path path = files().at(0);
  for (const char* key : {"b", "ab"}) {
    fs::remove(path);
    cache.store(key, "c");
    fs::rename(files().at(0), path);
    EXPECT_EQ(cache.find("a"), std::nullopt);
  }
}

TEST_F(DiskCacheTest, DropsTheLeastRecentlyUsedAndOnlyItsOwnFiles) {
  const DiskCache cache(folder, 3500);
  const std::string bytes(1000, 'x');
  for (const char* key : {"a", "b", "c"}) cache.store(key, bytes);
  write(folder / "notes.txt", std::string(9000, 'x'));
  EXPECT_TRUE(cache.find("a"));
  cache.store("d", bytes);
  cache.store("too large", std::string(3500, 'x'));
  for (const char* key : {"a", "c", "d"}) EXPECT_TRUE(cache.find(key)) << key;
  for (const char* key : {"b", "too large"}) EXPECT_FALSE(cache.find(key)) << key;
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCacheTest, WhatADeadWriterLeftCountsTowardsTheCap) {
  const DiskCache cache(folder, 1500);
  cache.store("a", std::string(1000, 'x'));
  const fs::path partial = files().at(0).string() + ".AbCdEf";
  fs::rename(files().at(0), partial);
  cache.store("b", std::string(1000, 'x'));
  EXPECT_FALSE(fs::exists(partial));
  EXPECT_TRUE(cache.find("b"));
}

// Permissions would not stop root, so these are obstacles of other kinds.
TEST_F(DiskCacheTest, APlaceThatCannotBeWrittenIsNoError) {
  write(root / "file", "");
  const DiskCache under_a_file(root / "file" / "acme", 1 << 20);
  under_a_file.store("key", "value");
  EXPECT_EQ(under_a_file.find("key"), std::nullopt);

  const DiskCache cache(folder, 1 << 20);
  cache.store("key", "value");
  const fs::path path = files().at(0);
  fs::remove(path);
  fs::create_directory(path);
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), std::nullopt);
  EXPECT_EQ(files(), std::vector{path});
}

TEST_F(DiskCacheTest, ThreadsAndProcessesAlwaysSeeAWholeEntry) {
  const DiskCache cache(folder, 1 << 20);
  const auto value_of = [](char letter) { return std::string(20000 + letter, letter); };
  const auto churn = [&](char letter) {
    for (int turn = 0; turn < 100; ++turn) {
      cache.store("key", value_of(letter));
      const std::optional<std::string> found = cache.find("key");
      if (!found || *found != value_of(found->front())) return false;
    }
    return true;
  };
  const pid_t child = fork();
  if (child == 0) _exit(churn('a') ? 0 : 1);
  std::thread thread([&] { EXPECT_TRUE(churn('b')); });
  EXPECT_TRUE(churn('c'));
  thread.join();
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(files().size(), 1);
}

TEST_F(DiskCacheTest, TheEnvironmentChoosesTheFolder) {
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(DiskCache("acme").folder(), root / "home/.cache/tenon/kernels/acme");
  unsetenv("HOME");
  EXPECT_FALSE(DiskCache("acme").is_on());
  setenv("XDG_CACHE_HOME", root.c_str(), 1);
  EXPECT_EQ(DiskCache("acme").folder(), root / "tenon/kernels/acme");
  setenv("TENON_KERNEL_CACHE", root.c_str(), 1);
  EXPECT_EQ(DiskCache("acme").folder(), folder);

  setenv("TENON_KERNEL_CACHE", "off", 1);
  DiskCache("acme").store("key", "value");
  EXPECT_EQ(DiskCache("acme").find("key"), std::nullopt);
  EXPECT_TRUE(fs::is_empty(root));
}

TEST_F(DiskCacheTest, TheEnvironmentChoosesTheCap) {
  setenv("TENON_KERNEL_CACHE_MB", "1", 1);
  const DiskCache cache("acme");
  cache.store("fits", std::string(1000000, 'x'));
  cache.store("does not", std::string(1 << 20, 'x'));
  EXPECT_TRUE(cache.find("fits"));
  EXPECT_FALSE(cache.find("does not"));
  for (const char* bad : {"-1", "1G", "1.5", "99999999999"}) {
    setenv("TENON_KERNEL_CACHE_MB", bad, 1);
    EXPECT_THROW(DiskCache("acme"), Error) << bad;
  }
}

}  // namespace
}  // namespace tenon::plugin
