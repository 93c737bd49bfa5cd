#include <set>

#include "semantics/classes.h"
#include "tests/support.h"

namespace cairn {
namespace {

TEST(Simulator, SkewedPointsLieOnTheWallAtTheirOwnTimes) {
  World world;
  world.fixed.AddBox(At(21, 0, -50).cast<float>(), {2, 200, 100}, {});
  Lidar lidar = Lidar::Named("vlp16");
  lidar.range_noise_m = 0;
  const auto moving = [](double time_s) { return At(15 * time_s, 0, 0, 90 * time_s); };
  const Scan scan = Simulator(world).Sweep(lidar, moving, 0.2, Random(1));
  ASSERT_GT(scan.points.size(), 1000);
  for (size_t i = 0; i < scan.points.size(); ++i) {
    ASSERT_NEAR((moving(0.2 + scan.point_times_s[i]) * scan.points[i].cast<double>()).x(), 20,
                1e-3);
  }
}

TEST(Simulator, MoversAreWhereTheyWereAtEachRay) {
  World world;
  world.fixed.AddBox(At(0, 0, -900).cast<float>(), {1, 1, 1}, {});
  Mover& wall = world.movers.emplace_back(
      Mover{{}, [](double time_s) { return At(11 + 20 * time_s, 0, -50); }});
  wall.mesh.AddBox(Mesh::Place::Identity(), {2, 200, 100}, {Kind::kMovingCar});
  Lidar lidar = Lidar::Named("vlp16");
  lidar.range_noise_m = 0;
  const Scan scan = Simulator(world).Sweep(lidar, [](double) { return At(0, 0); }, 1, Random(1));
  ASSERT_GT(scan.points.size(), 1000);
  EXPECT_THAT(scan.labels, testing::Each(252));
  for (size_t i = 0; i < scan.points.size(); ++i) {
    ASSERT_NEAR(scan.points[i].x(), 30 + 20 * scan.point_times_s[i], 1e-3);
  }
}

TEST(Drive, ShowsEveryClassAndRepeatsExactly) {
  const DriveOptions options{.block_m = 90, .laps = 1, .rate_hz = 0.3};
  const Drive drive(options, SmallLidar());
  const ClassSet classes = ClassSet::Default();
  std::set<Label> seen;
  for (size_t i = 0; i < drive.size(); ++i) {
    for (const uint16_t id : drive.scan(i).labels) seen.insert(classes.LabelOf(id));
  }
  EXPECT_THAT(seen, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_EQ(Drive(options, SmallLidar()).scan(3).points, drive.scan(3).points);
}

TEST(Lap, ClosesAndKnowsItsDistance) {
  const Lap lap(90, 60);
  EXPECT_TRUE(IsNear(lap.At(lap.length_m() - 1e-6), lap.At(0), 1e-5, 1e-3));
  for (int at_m = 0; at_m < 300; at_m += 7) {
    EXPECT_NEAR(lap.DistanceTo(lap.At(at_m, -4).translation().head<2>()), 4, 1e-9);
  }
}

}  // namespace
}  // namespace cairn
