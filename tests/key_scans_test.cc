#include "slam/key_scans.h"

#include <rapidcheck.h>

#include "sensors/thinning.h"
#include "tests/support.h"

namespace cairn {
namespace {

TEST(KeyScans, ThinOrSlowSensorsKeepAllAndDenseOnesSome) {
  const auto count = [](double period_s, size_t voxels) {
    KeyScans keys;
    int taken = 0;
    keys.SetVoxels(voxels);
    for (int i = 0; i < 60; ++i) taken += keys.Takes(1.7e9 + i * period_s) ? 1 : 0;
    return taken;
  };
  EXPECT_EQ(count(0.1, 8000), 60);
  EXPECT_EQ(count(0.5, 130000), 60);
  EXPECT_EQ(count(0, 30000), 60);
  EXPECT_EQ(count(0.1, 11900), 60);
  EXPECT_EQ(count(0.1, 20000), 20);
  EXPECT_EQ(count(0.1, 30000), 12);
  EXPECT_EQ(count(0.1, 130000), 12);
}

TEST(KeyScans, ThinningKeepsEveryBeamAndEachPointsOwnValues) {
  EXPECT_TRUE(rc::check([] {
    const int beams = *rc::gen::inRange(1, 193);
    Scan all{.time_s = 7, .prior = At(1, 2)};
    for (int i = 0; i < 1000 * beams; ++i) {
      all.points.emplace_back(i, 1, 0);
      all.labels.push_back(i % beams);
    }
    const size_t wanted = all.points.size() / *rc::gen::inRange(2, 10);
    Scan some;
    RC_ASSERT(ThinTo(wanted, all, some));
    RC_ASSERT(some.time_s == 7 && some.prior.has_value() && some.intensities.empty());
    RC_ASSERT(3 * some.points.size() > 2 * wanted && 2 * some.points.size() < 3 * wanted);
    std::vector<size_t> of_beam(beams);
    for (size_t i = 0; i < some.points.size(); ++i) {
      RC_ASSERT(some.labels[i] == static_cast<int>(some.points[i].x()) % beams);
      ++of_beam[some.labels[i]];
    }
    RC_ASSERT(2 * std::ranges::min(of_beam) * beams > some.points.size());
    all.labels.pop_back();
    RC_ASSERT(!ThinTo(wanted, all, some));
  }));
}

}  // namespace
}  // namespace cairn
