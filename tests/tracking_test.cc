// Degeneracy, lost tracking and drift.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "eval/revisits.h"
#include "io/result_files.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

using enum TrackingState;

World Corridor() {
  World world;
  AddBox(world, At(0, 0), {400, 2, 2.6F});
  return world;
}

TEST(Degeneracy, ACorridorNamesItsFreeDirectionAndFollowsThePrior) {
  for (const char* name : {"vlp16", "hdl32"}) {
    const Scene scene(
        Corridor(), Lidar::Named(name), [](double t) { return At(t, 0.1, 1); }, 12, 5);
    const SlamResult alone = MapAll(scene, Geometric());
    const SlamResult guided =
        MapChanged(scene, [&](size_t i, Scan& scan) { scan.prior = scene.WorldFromScan(i); });
    for (size_t i = 1; i < scene.size(); ++i) {
      ASSERT_EQ(alone.scans[i].state, kDegenerate) << name << " " << i;
      ASSERT_EQ(FreeAxes(alone.scans[i]), "x") << name << " " << i;
      ASSERT_GT(alone.scans[i].covariance(0, 0), 100 * alone.scans[i].covariance(1, 1));
    }
    EXPECT_LT(WorstError(guided.scans, scene.poses()), 0.3) << name;
  }
}

TEST(Degeneracy, OnAPlainTheSensorKeepsItsSpeed) {
  World world = Plain();
  for (int i = 0; i < 12; ++i)
    AddBox(world, At(-20 + 4 * i, i % 2 == 0 ? 9 + i : -8 - i, 0, 25 * i), {3, 2, 5});
  Lidar lidar = SmallLidar();
  lidar.max_range_m = 40;
  const Scene scene(world, lidar, [](double t) { return At(8 * t, 0, 1.75); }, 14, 5);
  const SlamResult result = MapAll(scene, Geometric());
  EXPECT_EQ(result.scans.back().state, kDegenerate);
  EXPECT_EQ(FreeAxes(result.scans.back()), "x y yaw");
  EXPECT_NEAR(result.scans.back().velocity.x(), 8, 0.8);
}

TEST(Degeneracy, AFastStartOnRailsIsTrackedOrFlagged) {
  World world = Plain();
  for (const double y : {-0.75, 0.75}) AddBox(world, At(0, y), {900, 0.1F, 0.18F});
  for (int i = 0; i < 5; ++i) AddBox(world, At(45 * i - 30, i % 2 == 0 ? 60 : -75), {12, 10, 8});
  const Scene scene(world, Lidar::Named("hdl32"), [](double t) { return At(20 * t, 0, 2); }, 5);
  const SlamResult result = MapAll(scene, {});
  for (size_t i = 1; i < scene.size(); ++i) {
    if (result.scans[i].state != kTracking) continue;
    ASSERT_NEAR(result.scans[i].velocity.x(), 20, 3) << i;
  }
}

// A round hall.
World Silo(float radius_m) {
  constexpr int kFacets = 720;
  World world = Plain();
  const auto foot = [&](int i) -> Eigen::Vector3f {
    return (At(0, 0, 0, 360.0 * i / kFacets) * Eigen::Vector3d(radius_m, 0, 0)).cast<float>();
  };
  const Eigen::Vector3f up(0, 0, 6);
  for (int i = 0; i < kFacets; ++i)
    world.fixed.AddQuad({foot(i), foot(i + 1), foot(i + 1) + up, foot(i) + up}, {});
  return world;
}

TEST(Degeneracy, ASiloLeavesTheHeadingFreeAndFollowsThePrior) {
  const Scene scene(
      Silo(7), Lidar::Named("vlp16"), [](double t) { return At(0, 0, 1.2, 25 * t); }, 4);
  const SlamResult alone = MapAll(scene, Geometric());
  for (size_t i = 1; i < scene.size(); ++i) ASSERT_EQ(FreeAxes(alone.scans[i]), "yaw") << i;
  const SlamResult guided =
      MapChanged(scene, [&](size_t i, Scan& scan) { scan.prior = scene.WorldFromScan(i); });
  EXPECT_TRUE(IsNear(guided.scans.back().map_from_scan, scene.poses().back(), 0.1, 3));
}

TEST(Lost, AGapAmongRowsThatRepeatEndsRightOrLost) {
  for (const double gap_s : {3, 8, 20}) {
    const Drive drive({.laps = (gap_s + 8) * 1.5 / Lap(150, 100).length_m(),
                       .speed_mps = 1.5,
                       .rate_hz = 4,
                       .height_m = 1,
                       .scenery = Scenery::kOrchard,
                       .gap_at_s = 6,
                       .gap_s = gap_s},
                      SmallLidar());
    const SlamResult result = MapAll(drive, Geometric());
    EXPECT_TRUE(IsNear(result.scans[24].map_from_scan, drive.poses()[24], 0.3, 1));
    EXPECT_TRUE(CountState(result.scans, kLost) > 0 ||
                WorstError(result.scans, drive.poses()) < 1.5)
        << gap_s;
  }
}

TEST(Indoors, StairsAreClimbed) {
  Lidar thin = Lidar::Spinning(EvenElevations(-15, 15, 16), 400);
  thin.sweep_s = 0;
  for (const Lidar& lidar : {Lidar::Spinning(EvenElevations(-30, 10, 32), 400), thin}) {
    const Drive drive({.laps = 1.5, .scenery = Scenery::kStairs}, lidar);
    const std::vector<ScanResult> scans = MapAll(drive, {}).scans;
    const Pose climb = scans[0].map_from_scan.inverse() * scans.back().map_from_scan;
    EXPECT_TRUE(IsNear(climb, drive.poses().back(), 0.12, 3));
  }
}

TEST(Covariance, BoundsNearlyAllStepErrors) {
  constexpr double kChiSquare95 = 12.59;
  double within = 0;
  double steps = 0;
  uint64_t seed = 20;
  for (const char* name : {"vlp16", "hdl32", "hdl64", "os128", "rosette"}) {
    for (const double sway_deg : {0.3, 3.0}) {
      const Drive drive({.seed = ++seed,
                         .laps = sway_deg > 1 ? 0.025 : 0.1,
                         .speed_mps = sway_deg > 1 ? 2.0 : 8.0,
                         .sway_deg = sway_deg},
                        Lidar::Named(name));
      const std::vector<Pose> truth = drive.poses();
      const std::vector<ScanResult> scans = MapAll(drive, {}).scans;
      double own = 0;
      for (size_t i = 1; i < scans.size(); ++i) {
        const Pose step = scans[i - 1].odom_from_scan.inverse() * scans[i].odom_from_scan;
        own += Mahalanobis2(Log(step.inverse() * truth[i - 1].inverse() * truth[i]),
                            scans[i].covariance) < kChiSquare95
                   ? 1
                   : 0;
      }
      EXPECT_GT(own, 0.65 * static_cast<double>(scans.size() - 1)) << name << " " << sway_deg;
      within += own;
      steps += static_cast<double>(scans.size() - 1);
    }
  }
  fmt::print("{:.1f}% of {} steps lie within the 95% bound\n", 100 * within / steps, steps);
  EXPECT_NEAR(within / steps, 0.945, 0.045);
}

TEST(Lost, ACornerThatSkewsAScanCostsNoMoreThanThatScan) {
  const Scene scene(
      SmallTown(), Lidar::Spinning(EvenElevations(-22, 6, 15), 500),
      [](double t) { return AlongSmallTown(50 + 10 * t); }, 5, 4);
  const SlamResult result = MapAll(scene, Geometric());
  EXPECT_EQ(result.restarts, 0);
  EXPECT_LT(WorstError(result.scans, scene.poses()), 0.5);
}

TEST(Lost, ATurnInTheDarkIsFoundAgain) {
  const Scene scene(
      SmallTown(), SmallLidar(),
      [](double t) { return AlongSmallTown(3 * t) * At(0, 0, 0, t < 4.1 ? 0 : 130); }, 8, 5);
  const SlamResult result = MapAll(scene, Geometric());
  EXPECT_EQ(result.restarts, 0);
  EXPECT_TRUE(IsNear(result.scans.back().map_from_scan, scene.poses().back(), 0.1, 0.3));
}

TEST(Lost, ASensorThatIsCarriedOffStartsAPieceThatALoopJoins) {
  const Scene scene(
      SmallTown(), SmallLidar(),
      [](double t) { return AlongSmallTown(8 * t + (t < 12.1 ? 0 : 110)); }, 32, 4);
  const SlamResult result = MapAll(scene, {});
  EXPECT_EQ(result.scans[49].state, kLost);
  EXPECT_EQ(result.restarts, 1);
  EXPECT_EQ(ScoreLoops(scene.poses(), result.loops)["false"], 0);
  for (const size_t i : {55, 127})
    EXPECT_TRUE(IsNear(result.scans[i].map_from_scan, scene.poses()[i], 0.5, 1)) << i;
}

TEST(Drift, HeightsMeetDespiteAnErrorOfElevation) {
  const Drive drive({.block_m = 125, .laps = 1.15, .rate_hz = 4}, SmallLidar());
  const SlamResult result = MapChanged(drive, [](size_t /*index*/, Scan& scan) {
    for (Eigen::Vector3f& point : scan.points)
      point += static_cast<float>(0.2 * kDegree) * Upwards(point);
  });
  const std::vector<Pose> truth = drive.poses();
  const auto start = std::ranges::min_element(
      truth.begin(), truth.begin() + 60, {},
      [&](const Pose& pose) { return (pose.translation() - truth.back().translation()).norm(); });
  EXPECT_NEAR(result.scans.back().map_from_scan.translation().z(),
              result.scans[start - truth.begin()].map_from_scan.translation().z(), 0.1);
}

TEST(Indoors, AThinHandHeldSensorStaysLevelAndOnCourse) {
  const Scene scene(
      LookAlikeRooms(5, 7, 6), Lidar::Named("vlp16"),
      [](double t) {
        return FromAngles(
            {2 + t, 0.2 * std::sin(t), 0.04 * std::sin(11 * t)},
            {0.08 * std::sin(5 * t), 0.12 * std::sin(2.3 * t), 0.5 * std::sin(0.9 * t)});
      },
      28);
  const SlamResult result = MapAll(scene, {});
  EXPECT_EQ(CountState(result.scans, kLost), 0);
  EXPECT_LT(WorstError(result.scans, scene.poses()), 0.3);
}

}  // namespace
}  // namespace cairn
