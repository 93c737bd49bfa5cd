#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <nlohmann/json.hpp>
#include <random>

#include "cairn/map.h"
#include "eval/revisits.h"
#include "eval/trajectory.h"
#include "io/result_files.h"
#include "tests/support.h"

namespace cairn {
namespace {

Lidar SkewedLidar(bool clockwise = true) {
  return Lidar::Spinning(EvenElevations(-24, 4, 48), 600, clockwise);
}

void DropTimes(size_t /*index*/, Scan& scan) { scan.point_times_s.clear(); }

TEST(Slam, ClosesALoopWithoutMovingOdometryAndStoresTheMap) {
  const Scratch scratch;
  const Drive drive({.block_m = 120, .rate_hz = 5}, SkewedLidar());
  const SlamResult result = MapAll(drive, {}, scratch / "map");
  const nlohmann::ordered_json score = ScoreLoops(drive.poses(), result.loops);
  EXPECT_EQ(score["stretches_closed"], 1);
  EXPECT_EQ(score["false"], 0);
  EXPECT_TRUE(IsNear(result.scans.back().map_from_scan, drive.poses().back(), 0.3, 0.5));
  EXPECT_LT(AbsoluteError(drive.poses(), PosesOf(result.scans, &ScanResult::map_from_scan)), 0.1);

  Options no_loops;
  no_loops.loop.enabled = false;
  const SlamResult open = MapAll(drive, no_loops);
  EXPECT_TRUE(open.loops.empty());
  EXPECT_EQ(open.scans.back().odom_from_scan.matrix(), result.scans.back().odom_from_scan.matrix());

  EXPECT_FALSE(exists(scratch / "map-wal"));
  const Map map(scratch / "map");
  const MapInfo info = map.Describe();
  EXPECT_EQ(std::tuple(info.scans, info.nodes, info.loops, info.parts),
            std::tuple(drive.size(), result.nodes, result.loops.size(), 1));
  EXPECT_TRUE(IsNear(map.Trajectory().scans.back().map_from_scan, result.scans.back().map_from_scan,
                     1e-6, 1e-4));
  EXPECT_GT(map.NodeCloud(map.NodeScans().back()).points.size(), 5000);
}

TEST(Slam, ThreadsAndTheWayOfAddingChangeNoBit) {
  const Drive drive({.block_m = 75, .laps = 1.3, .rate_hz = 4}, SmallLidar());
  Options options;
  options.threads = 1;
  Slam one_by_one(options);
  for (size_t i = 0; i < drive.size(); ++i) one_by_one.Add(drive.scan(i));
  const SlamResult expected = one_by_one.Finish();
  ASSERT_FALSE(expected.loops.empty());
  EXPECT_THAT([&] { one_by_one.Add({}); }, ThrowsError("has finished"));

  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 8);
  for (const int threads : {2, 5, 8}) {
    options.threads = threads;
    const SlamResult result =
        tbb::task_arena(threads).execute([&] { return MapAll(drive, options); });
    ASSERT_EQ(result.loops.size(), expected.loops.size());
    for (size_t i = 0; i < drive.size(); ++i) {
      ASSERT_EQ(result.scans[i].map_from_scan.matrix(), expected.scans[i].map_from_scan.matrix());
    }
  }
}

TEST(Slam, PointTimesDeskewASwayingSensor) {
  const Drive drive({.laps = 0.06, .speed_mps = 2, .moving_cars = 0, .sway_deg = 8}, SkewedLidar());
  Options raw = Geometric();
  raw.sensor.deskew = DeskewMode::kOff;
  const auto error = [&](const Options& options) {
    return AbsoluteError(drive.poses(),
                         PosesOf(MapAll(drive, options).scans, &ScanResult::map_from_scan));
  };
  EXPECT_LT(error(Geometric()), std::min(0.02, error(raw) / 2));
}

TEST(SelfCalibration, FindsSkewAndItsDirection) {
  for (const bool clockwise : {true, false}) {
    const Drive drive({.laps = 0.5, .rate_hz = 8}, SkewedLidar(clockwise));
    EXPECT_NEAR(MapChanged(drive, DropTimes).azimuth_sweep_s, clockwise ? 0.1 : -0.1, 0.02);
  }
}

TEST(SelfCalibration, FindsWhereTheSweepStarts) {
  for (const auto& [start_deg, is_shuffled] : {std::pair{0, true}, {90, false}, {140, false}}) {
    Lidar lidar = SkewedLidar(start_deg != 90);
    for (Lidar::Ray& ray : lidar.rays)
      ray.direction = At(0, 0, 0, start_deg - 180).cast<float>() * ray.direction;
    const Drive drive({.laps = 0.4, .rate_hz = 6}, lidar);
    const SlamResult result = MapChanged(drive, [shuffles = is_shuffled](size_t index, Scan& scan) {
      scan = {scan.time_s, scan.points};
      if (shuffles) std::ranges::shuffle(scan.points, std::mt19937(index));
    });
    EXPECT_NEAR(result.azimuth_sweep_s, start_deg != 90 ? 0.1 : -0.1, 0.02) << start_deg;
    EXPECT_NEAR(std::remainder(result.sweep_start_deg - start_deg, 360), 0, 1) << start_deg;
  }
}

TEST(SelfCalibration, LeavesAccurateSensorsAlone) {
  for (const char* name : {"vlp16", "hdl32"}) {
    Lidar lidar = Lidar::Named(name);
    lidar.sweep_s = 0;
    const SlamResult result = MapAll(Drive({.laps = 0.6, .rate_hz = 5}, lidar), Geometric());
    EXPECT_EQ(result.azimuth_sweep_s, 0) << name;
    EXPECT_EQ(result.elevation_correction_deg, 0) << name;
  }
}

TEST(SelfCalibration, FindsAnErrorOfElevation) {
  const Drive drive({.laps = 0.6, .rate_hz = 5}, SkewedLidar());
  const auto lower = [](size_t /*index*/, Scan& scan) {
    for (Eigen::Vector3f& point : scan.points) {
      point -= static_cast<float>(0.25 * kDegree) * Upwards(point);
    }
  };
  EXPECT_NEAR(MapChanged(drive, lower).elevation_correction_deg, 0.25, 0.07);
}

TEST(Slam, TrackGivesEachPoseAtOnceAndEndsAsAddDoes) {
  const Drive drive({.laps = 0.03}, Lidar::Named("hdl64"));
  Slam live;
  Slam plain;
  size_t rough = 0;
  for (size_t i = 0; i < drive.size(); ++i) {
    const Scan scan = drive.scan(i);
    std::vector<ScanResult> early;
    const ScanResult result = live.Track(scan, [&](const ScanResult& at) { early.push_back(at); });
    ASSERT_EQ(early.size(), 1);
    EXPECT_NEAR(early[0].time_s, result.time_s, 1e-3);
    EXPECT_EQ(result.odom_from_scan.matrix(), plain.Add(scan).odom_from_scan.matrix());
    EXPECT_TRUE(IsNear(early[0].map_from_scan, result.map_from_scan, 0.05, 0.2)) << i;
    rough += early[0].fit != result.fit ? 1 : 0;
  }
  EXPECT_GT(rough, 1);
  EXPECT_LT(rough, drive.size() / 2);
}

TEST(SelfCalibration, HoldsFromTheFirstScanAndLeavesOdometryWithoutAJump) {
  const Drive drive({.laps = 0.25, .rate_hz = 5, .moving_cars = 0}, SkewedLidar());
  const auto bent = [&](size_t i) {
    Scan scan = drive.scan(i);
    for (Eigen::Vector3f& point : scan.points)
      point -= static_cast<float>(0.3 * kDegree) * Upwards(point);
    return scan;
  };
  Slam found(Geometric());
  const std::vector<Pose> truth = drive.poses();
  Pose last = found.Track(bent(0)).odom_from_scan;
  for (size_t i = 1; i < drive.size(); ++i) {
    const Pose next = found.Track(bent(i)).odom_from_scan;
    ASSERT_TRUE(IsNear(last.inverse() * next, truth[i - 1].inverse() * truth[i], 0.1, 0.3)) << i;
    last = next;
  }
  const SlamResult result = found.Finish();
  Options told = Geometric();
  told.sensor.elevation_correction_deg = result.elevation_correction_deg;
  Slam given(told);
  for (size_t i = 0; i < drive.size(); ++i) given.Add(bent(i));
  EXPECT_GT(result.elevation_correction_deg, 0.2);
  EXPECT_LT(WorstError(result.scans, PosesOf(given.Finish().scans, &ScanResult::map_from_scan)),
            0.02);
}

TEST(Slam, SurvivesEmptyScansInvalidPointsAndBadClocks) {
  const Drive drive({.laps = 0.12, .rate_hz = 8}, SmallLidar());
  const SlamResult result = MapChanged(drive, [](size_t i, Scan& scan) {
    for (size_t k = 0; k < scan.points.size(); k += 3) {
      scan.points[k].setConstant(k % 2 == 0 ? NAN : 0);
    }
    if (i == 10 || i == 11) scan = {.time_s = scan.time_s};
    if (i == 20) scan.time_s -= 1 / 8.0;
    if (i >= 25) scan.time_s -= 100;
    if (i >= 30) scan.time_s += 1e6;
  });
  EXPECT_LT(WorstError(result.scans, drive.poses()), 0.4);
  for (size_t i = 0; i < drive.size(); ++i) {
    EXPECT_EQ(result.scans[i].state,
              i == 10 || i == 11 ? TrackingState::kSkipped : TrackingState::kTracking)
        << i;
  }
}

TEST(Slam, SaysWhenAScanDoesNotFit) {
  const Drive drive({.laps = 0.05, .rate_hz = 8}, SmallLidar());
  const SlamResult result = MapChanged(drive, [](size_t i, Scan& scan) {
    for (Eigen::Vector3f& point : scan.points) point.z() += i == 12 ? 40 : 0;
  });
  EXPECT_EQ(result.scans[12].state, TrackingState::kLost);
  EXPECT_TRUE(IsNear(result.scans.back().map_from_scan, drive.poses().back(), 0.2, 0.5));
}

TEST(Slam, DenseTrafficDoesNotDragThePose) {
  const Drive drive({.laps = 0.4, .rate_hz = 8, .moving_cars = 110}, Lidar::Named("hdl32"));
  EXPECT_LT(
      AbsoluteError(drive.poses(), PosesOf(MapAll(drive, {}).scans, &ScanResult::map_from_scan)),
      0.1);
}

}  // namespace
}  // namespace cairn
