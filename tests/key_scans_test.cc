#include "slam/key_scans.h"

#include "tests/support.h"

namespace cairn {
namespace {

TEST(KeyScans, ThinOrSlowSensorsKeepAllAndDenseOnesSome) {
  const auto count = [](double period_s, size_t voxels) {
    KeyScans keys;
    int taken = 0;
    for (int i = 0; i < 60; ++i) taken += keys.Takes(1.7e9 + i * period_s, voxels) ? 1 : 0;
    return taken;
  };
  EXPECT_EQ(count(0.1, 8000), 60);
  EXPECT_EQ(count(0.5, 130000), 60);
  EXPECT_EQ(count(0, 30000), 60);
  EXPECT_EQ(count(0.1, 30000), 20);
  EXPECT_EQ(count(0.1, 130000), 12);
}

}  // namespace
}  // namespace cairn
