#include "core/runtime/lru_cache.h"
#include "core/runtime/memory_planner.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

TEST(MemoryPlanner, LiveBlocksNeverOverlap) {
  std::mt19937 random(0);
  MemoryPlanner planner(64);
  std::map<size_t, size_t> live;
  for (int i = 0; i < 5000; ++i) {
    if (live.size() > random() % 20) {
      const auto victim = std::next(live.begin(), static_cast<int>(random() % live.size()));
      planner.give_back(victim->first, victim->second);
      live.erase(victim);
      continue;
    }
    const size_t size = 1 + random() % 1000;
    ASSERT_TRUE(live.emplace(planner.take(size), size).second);
    size_t end = 0;
    for (const auto& [offset, length] : live) {
      ASSERT_TRUE(offset >= end && offset % 64 == 0);
      end = offset + length;
    }
    ASSERT_LE(end, planner.arena_size());
  }
  for (const auto& [offset, size] : live) planner.give_back(offset, size);
  const size_t whole = planner.arena_size();
  EXPECT_EQ(planner.take(whole), 0U);
  EXPECT_EQ(planner.arena_size(), whole);
}

TEST(LruCache, ForgetsTheLeastRecentlyUsedPastItsCap) {
  LruCache<int, int> cache(100);
  cache.insert(1, std::make_shared<int>(10), 40);
  cache.insert(2, std::make_shared<int>(20), 40);
  EXPECT_EQ(*cache.insert(1, std::make_shared<int>(11), 40), 10);
  cache.find(1);
  cache.insert(3, std::make_shared<int>(30), 40);
  EXPECT_TRUE(cache.find(1) && !cache.find(2) && cache.find(3));
}

constexpr const char* kChain = R"(
    input %x: float32[n, 256]
    %a = Neg(%x)  %b = Exp(%a)  %c = Softmax(%b) {axis = 1}  %d = Sqrt(%c)  %y = Add(%d, %x)
    return %y)";

TEST(Arena, ARepeatAllocatesOnlyTheOutputs) {
  const Model model = model_of(kChain);
  const std::vector<Tensor> inputs = random_inputs(model, 50);
  run(model, inputs);
  const int64_t before = host_memory_info().allocations;
  run(model, inputs);
  EXPECT_EQ(host_memory_info().allocations - before, 1);
}

TEST(Arena, AChainWorksInPlaceAndLeavesItsInputAlone) {
  const Model model = model_of(kChain, {.device = "CPU", .threads = 1});
  const std::vector<Tensor> inputs = random_inputs(model, 1000);
  const int64_t before = host_memory_info().current;
  run(model, inputs);
  EXPECT_LT(host_memory_info().current - before,
            static_cast<int64_t>(inputs[0].byte_size()) * 3 / 2);
  EXPECT_TRUE(is_close(inputs[0], random_inputs(model, 1000)[0]));
  EXPECT_TRUE(matches_reference(kChain, model, inputs));
}

}  // namespace
}  // namespace tenon::test
