// Point times, invalid points, mountings, IMUs and priors.

#include "eval/trajectory.h"
#include "io/point_table.h"
#include "io/result_files.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

constexpr float kHalfM = 25;

Lidar WideLidar(double sweep_s = 0.1) {
  Lidar lidar = Lidar::Spinning(EvenElevations(-20, 15, 32), 600);
  lidar.sweep_s = sweep_s;
  return lidar;
}

// 15 m/s and 90 degrees per second.
Scene Circling(double sweep_s = 0.1) {
  return {
      Yard(kHalfM), WideLidar(sweep_s),
      [](double t) { return At(0, -9.5, 1.75) * Exp(t * Vector6d(15, 0, 0, 0, 0, 90 * kDegree)); },
      2};
}

double Blur(const Scene& scene, const Change& change = {}, const Options& options = Geometric()) {
  const Scratch scratch;
  Feed(Slam(options, scratch / "map"), scene, change);
  return WallError(PointsOf(scratch / "map"), scene.WorldFromScan(0), kHalfM);
}

// Passes a scan through a driver's message: its stamp lies `stamp_s` from the middle of the sweep,
// and `time` gives a point's value from the stamp and its seconds since.
template <class T>
Change AsDriver(const char* field, FieldType type, double stamp_s, double (*time)(double, double)) {
  return [=](size_t /*index*/, Scan& scan) {
    scan.time_s += 1.7e9 + stamp_s;
    std::string data;
    for (size_t i = 0; i < scan.points.size(); ++i) {
      const auto value = static_cast<T>(time(scan.time_s, scan.point_times_s[i] - stamp_s));
      data.append(reinterpret_cast<const char*>(&scan.points[i]), 12)
          .append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    DecodePointTable({{{"x", 0}, {"y", 4}, {"z", 8}, {field, 12, type}},
                      12 + sizeof(T),
                      scan.points.size(),
                      1,
                      0,
                      false,
                      data},
                     scan);
  };
}

TEST(PointTimes, EveryDriversConventionMapsAsSharplyAsAStillSweep) {
  using enum FieldType;
  const double still_m = Blur(Circling(0));
  const Scene scene = Circling();
  const std::vector<std::pair<const char*, Change>> drivers = {
      {"Velodyne", AsDriver<float>("time", kFloat32, 0.05, [](double, double s) { return s; })},
      {"from the start",
       AsDriver<float>("time", kFloat32, -0.05, [](double, double s) { return s; })},
      {"Ouster",
       AsDriver<uint32_t>("t", kUint32, -0.0501, [](double, double s) { return 1e9 * s; })},
      {"Hesai",
       AsDriver<double>("timestamp", kFloat64, -0.05, [](double at, double s) { return at + s; })},
      {"RoboSense",
       AsDriver<double>("timestamp", kFloat64, 0.05, [](double at, double s) { return at + s; })},
      {"Livox", AsDriver<double>("timestamp", kFloat64, -0.05,
                                 [](double at, double s) { return 1e9 * (at + s); })},
      {"two clocks",
       AsDriver<double>("timestamp", kFloat64, -0.05, [](double, double s) { return 500 + s; })}};
  const SlamResult plain = MapAll(scene, Geometric());
  for (const auto& [name, driver] : drivers) {
    EXPECT_LT(Blur(scene, driver), still_m + 0.01) << name;
    const ScanResult last = MapChanged(scene, driver).scans.back();
    EXPECT_TRUE(IsNear(last.map_from_scan, plain.scans.back().map_from_scan, 0.02, 0.05)) << name;
    EXPECT_NEAR(last.time_s, 1.7e9 + 1.9, 2e-3) << name;
  }
  Options skewed = Geometric();
  skewed.sensor.deskew = DeskewMode::kOff;
  EXPECT_GT(Blur(scene, {}, skewed), 3 * still_m);
}

TEST(PointTimes, ASweepNeedNotFillTheGapBetweenScans) {
  EXPECT_LT(Blur(Circling(0.05)), Blur(Circling(0)) + 0.01);
}

TEST(PointTimes, OutliersAndOneConstantTimeDoNoHarm) {
  const Scene scene = Circling();
  const Pose expected = MapAll(scene, Geometric()).scans.back().map_from_scan;
  const auto stray = [](size_t /*index*/, Scan& scan) {
    for (size_t i = 0; i < scan.points.size(); i += 500) scan.point_times_s[i] = 3.6F;
  };
  EXPECT_TRUE(IsNear(MapChanged(scene, stray).scans.back().map_from_scan, expected, 0.01, 0.02));
  const ScanResult constant = MapChanged(scene, [](size_t, Scan& scan) {
                                std::ranges::fill(scan.point_times_s, 0);
                              }).scans.back();
  EXPECT_EQ(constant.sweep_s, 0);
  EXPECT_TRUE(IsNear(constant.map_from_scan, expected, 2, 5));
}

TEST(InvalidPoints, ChangeNoPoseAndLeaveNoTrail) {
  const Scratch scratch;
  const Scene scene = Circling();
  Options options = Geometric();
  options.sensor.min_range_m = 0;
  const SlamResult dirty =
      Feed(Slam(options, scratch / "map"), scene, [](size_t /*index*/, Scan& scan) {
        scan.labels.clear();
        scan.intensities.clear();
        for (size_t i = 0, size = scan.points.size(); i < 2 * size; ++i) {
          scan.points.emplace_back(Eigen::Vector3f::Constant(i < size     ? 0
                                                             : i % 9 == 0 ? INFINITY
                                                                          : NAN));
          scan.point_times_s.push_back(scan.point_times_s[i % size]);
        }
      });
  EXPECT_TRUE(IsNear(dirty.scans.back().map_from_scan,
                     MapAll(scene, options).scans.back().map_from_scan, 1e-4, 1e-3));
  for (const MapPoint& point : PointsOf(scratch / "map")) {
    const Eigen::Vector3d at = scene.WorldFromScan(0) * point.position.cast<double>();
    ASSERT_FALSE(at.z() > 1 && at.head<2>().norm() < 15);
  }
}

TEST(Mounting, AnyTiltClosesLoopsAndGivesALevelMap) {
  for (const Eigen::Vector3d& angles : {Eigen::Vector3d(0, 20, 0), Eigen::Vector3d(180, 0, 90)}) {
    const Pose mount = FromAngles({0, 0, 1.75}, kDegree * angles);
    const Scene scene(
        SmallTown(), WideLidar(), [&](double t) { return Lap(90, 60).At(8 * t) * mount; }, 44, 4);
    for (const bool is_given : {false, true}) {
      Options options;
      if (is_given) options.sensor.mount = mount;
      const SlamResult result = MapAll(scene, options);
      EXPECT_GE(result.loops.size(), 2) << angles.transpose() << is_given;
      EXPECT_LT(AbsoluteError(scene.poses(), PosesOf(result.scans, &ScanResult::map_from_scan)),
                0.2);
      const Eigen::Vector3d far = result.scans[70].map_from_scan.translation();
      EXPECT_NEAR(far.z(), is_given ? 1.75 : 0, 0.01 * far.norm()) << angles.transpose();
    }
  }
}

TEST(Imu, GravityLevelsTheMap) {
  const Scene scene(
      SmallTown(), WideLidar(),
      [](double t) {
        return AlongSmallTown(2 * t + 0.3 * t * t) * FromAngles({0, 0, 0}, {0.1, 0.3, 0});
      },
      7);
  const SlamResult result = MapChanged(scene, scene.WithImu());
  const Eigen::Vector3d up =
      result.scans[0].map_from_scan.linear() * scene.WorldFromScan(0).linear().row(2).transpose();
  EXPECT_GT(up.z(), std::cos(0.5 * kDegree));
}

TEST(Imu, AGyroscopeSharpensAShakenSensorAndAWrongOneDoesNoHarm) {
  const Scene scene(
      Yard(kHalfM), WideLidar(),
      [](double t) {
        return At(t, 0, 1.75) *
               FromAngles({0, 0, 0}, {0, 0.05 * std::sin(17 * t),
                                      0.3 * (1 - std::cos(14 * t)) * std::min(t * t, 1.0)});
      },
      3);
  const double without_m = Blur(scene);
  EXPECT_LT(Blur(scene, scene.WithImu()), without_m / 2);
  const Scene even = Circling();
  const auto mirrored = [&](size_t i, Scan& scan) {
    even.WithImu()(i, scan);
    for (ImuSample& sample : scan.imu) sample = {sample.time_s, -sample.turn_rate};
  };
  EXPECT_LT(Blur(even, mirrored), Blur(even) + 0.01);
}

TEST(Prior, CarriesStepsThatAreTooLongAndSurvivesItsOwnJumps) {
  const Scene scene(
      SmallTown(), SmallLidar(),
      [](double t) { return AlongSmallTown(9 * t + 7 * std::sin(2 * t)); }, 25, 1);
  const SlamResult result = MapChanged(scene, [&](size_t i, Scan& scan) {
    scan.prior = At(4.5e5, 5.4e6, 0, 30) * scene.WorldFromScan(i);
  });
  EXPECT_LT(WorstError(result.scans, scene.poses()), 1);
  const Scene even = Circling();
  const auto jumping = [&](size_t i, Scan& scan) {
    scan.prior = At(i < 10 ? 0 : 300, 0) * even.WorldFromScan(i);
  };
  EXPECT_LT(WorstError(MapChanged(even, jumping).scans, even.poses()), 0.1);
  EXPECT_THAT([] { Slam().Add({.prior = At(NAN, 0)}); }, ThrowsError("not a rigid transform"));
}

}  // namespace
}  // namespace cairn
