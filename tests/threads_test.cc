// The threads that Cairn starts itself. ThreadSanitizer cannot see how TBB's hand work over, so
// these tests keep TBB to one.

#include <tbb/global_control.h>

#include <thread>

#include "cairn/map.h"
#include "tests/support.h"

namespace cairn {
namespace {

TEST(Threads, TrackingLiveGivesTheSameBitsWhileAnotherThreadReadsTheMap) {
  const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
  const Scratch scratch;
  const Drive drive({.block_m = 60, .laps = 1.25, .rate_hz = 3}, SmallLidar());
  const SlamResult expected = MapAll(drive, Geometric());
  ASSERT_FALSE(expected.loops.empty());

  Slam live(Geometric(), scratch / "map");
  std::jthread reader([&](const std::stop_token& stop) {
    for (size_t stored = 0; !stop.stop_requested();
         std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
      const size_t scans = Map(scratch / "map").Describe().scans;
      EXPECT_GE(scans, stored);
      stored = scans;
    }
  });
  for (size_t i = 0; i < drive.size(); ++i) {
    EXPECT_EQ(live.Track(drive.scan(i)).odom_from_scan.matrix(),
              expected.scans[i].odom_from_scan.matrix());
    if (i == 20) live.Save();
  }
  EXPECT_EQ(live.Finish().scans.back().map_from_scan.matrix(),
            expected.scans.back().map_from_scan.matrix());
}

}  // namespace
}  // namespace cairn
