// Seeded drives over sensors, worlds and motions.

#include <nlohmann/json.hpp>

#include "eval/revisits.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

Lidar DrawLidar(Random& random) {
  const size_t kind = random.Below(5);
  Lidar lidar = kind == 0   ? Lidar::Rosette(70, 10000)
                : kind == 1 ? Lidar::Spinning(EvenElevations(-15, 15, 16), 700)
                : kind == 2 ? Lidar::Spinning(EvenElevations(-30, 10, 32), 120)
                : kind == 3 ? Lidar::Spinning(EvenElevations(-24, 2, 64), 250)
                            : Lidar::Spinning(EvenElevations(-45, 45, 64), 250, false);
  lidar.sweep_s = 0.05 * static_cast<double>(random.Below(3));
  lidar.max_range_m = random.Uniform(40, 120);
  lidar.range_noise_m = random.Uniform(0.005F, 0.04F);
  return lidar;
}

World OpenRoad(Random& random) {
  World world = Plain();
  for (size_t left = 3 + random.Below(40); left > 0; --left) {
    AddBox(world,
           At(random.Uniform(-50, 200), (left % 2 == 0 ? 1.0 : -1.0) * random.Uniform(10, 60), 0,
              random.Uniform(0, 90)),
           {random.Uniform(0.3F, 8), random.Uniform(0.3F, 8), random.Uniform(1, 9)});
  }
  return world;
}

Scene DrawScene(uint64_t seed, std::optional<double> duration_s = {}) {
  Random random(seed);
  const Lidar lidar = DrawLidar(random);
  const bool is_indoors = seed % 5 == 0;
  const bool is_lap = seed % 10 == 1;
  const bool is_carried = is_indoors || seed % 5 == 2;
  const double speed_mps = is_carried ? random.Uniform(0.5F, 2)
                           : is_lap   ? 10
                                      : random.Uniform(3, 25);
  const double sway_rad = kDegree * (is_carried ? random.Uniform(2, 10) : random.Uniform(0, 1));
  const Pose mount = FromAngles({0, 0, 0}, {0, random.Below(3) == 0 ? random.Around(0.35F) : 0.0,
                                            random.Below(3) == 0 ? random.Around(3) : 0.0});
  const Lap lap(seed % 5 == 3 || is_indoors ? 1000 : is_lap ? 60 : 120, is_lap ? 45 : 80);
  const Pose start = is_indoors ? At(2, 0) : At(0, 0, 1.75);
  World world = is_indoors ? LookAlikeRooms(4, random.Uniform(5, 20), random.Uniform(5, 14))
                : seed % 5 == 3
                    ? OpenRoad(random)
                    : BuildTown(lap, static_cast<int>(random.Below(12)), speed_mps, seed);
  const auto pose_at = [=](double t) {
    const double distance_m = speed_mps * (t + 0.1 - 0.3 * std::sin(t));
    const Eigen::Vector3d chord =
        lap.At(distance_m + 2).translation() - lap.At(std::max(distance_m - 2, 0.0)).translation();
    return start *
           FromAngles(lap.At(distance_m).translation(),
                      {sway_rad * std::sin(3.1 * t), sway_rad * std::sin(4.3 * t),
                       std::atan2(chord.y(), chord.x()) + 3 * sway_rad * std::sin(1.7 * t)}) *
           mount;
  };
  return {std::move(world), lidar, pose_at, duration_s.value_or(is_lap ? 25 : 5),
          is_lap ? 6.0 : 10.0};
}

class Drives : public testing::TestWithParam<int> {};

TEST_P(Drives, GiveNoFalseLoopAndNoWrongStepThatIsCalledTracking) {
  size_t scans = 0;
  size_t tracked = 0;
  for (int seed = 20 * GetParam(); seed < 20 * (GetParam() + 1); ++seed) {
    const Scene scene = DrawScene(seed);
    const std::vector<Pose> truth = scene.poses();
    const SlamResult result = MapAll(scene, {});
    std::vector<size_t> wrong;
    EXPECT_EQ(ScoreLoops(truth, result.loops)["false"], 0) << seed;
    for (size_t i = 1; i < truth.size(); ++i) {
      if (result.scans[i].state != TrackingState::kTracking) continue;
      const Pose step =
          result.scans[i - 1].odom_from_scan.inverse() * result.scans[i].odom_from_scan;
      if (!IsNear(step, truth[i - 1].inverse() * truth[i], 1, 15)) wrong.push_back(i);
    }
    EXPECT_THAT(wrong, testing::IsEmpty()) << "seed " << seed;
    scans += truth.size();
    tracked += CountState(result.scans, TrackingState::kTracking);
  }
  EXPECT_GT(tracked, scans * 3 / 4);
}

INSTANTIATE_TEST_SUITE_P(Twenties, Drives, testing::Range(0, 10));

// In these, the first scans fit each other best where the beams' pattern repeats.
TEST(Start, InMotionIsNotTakenForAStandstill) {
  for (const int seed : {223, 339, 404, 526, 606}) {
    const Scene scene = DrawScene(seed, 1.5);
    EXPECT_TRUE(IsNear(MapAll(scene, {}).scans.back().odom_from_scan, scene.poses().back(), 1, 2))
        << seed;
  }
}

}  // namespace
}  // namespace cairn
