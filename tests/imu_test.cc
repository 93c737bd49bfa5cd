// Inertial fusion, and IMUs that are not as they are said to be.

#include "io/result_files.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Carried and swung from the first scan on.
Pose Swung(double t) {
  return At(1.2 * t - 4, 0.3 * std::sin(2.1 * t), 1.6 + 0.05 * std::sin(9 * t)) *
         FromAngles({0, 0, 0},
                    {0.15 * std::sin(4.1 * t), 0.12 * std::sin(5.3 * t), 0.5 * std::sin(2.9 * t)});
}

Scene Carried(double seconds = 7) {
  return {Yard(15), Lidar::Spinning(EvenElevations(-25, 20, 24), 400), Swung, seconds};
}

// In the first scan's frame, whichever way the map is levelled.
double WorstDrift(const SlamResult& result, const Scene& scene) {
  std::vector<Pose> truth = scene.poses();
  for (Pose& pose : truth) pose = result.scans[0].map_from_scan * pose;
  return WorstError(result.scans, truth);
}

double TiltDeg(const SlamResult& result, const Scene& scene) {
  const Eigen::Vector3d up =
      result.scans[0].map_from_scan.linear() * scene.WorldFromScan(0).linear().row(2).transpose();
  return std::acos(std::min(up.z(), 1.0)) / kDegree;
}

SlamResult MapWithFault(const Scene& scene, const SimulatedImu& imu,
                        const std::function<void(Scan&)>& fault) {
  return MapChanged(scene, [&](size_t i, Scan& scan) {
    scene.WithImu(imu)(i, scan);
    fault(scan);
  });
}

TEST(ImuCalibration, FindsBiasesDelayAndAxesWithoutAStandingStart) {
  const Scene scene = Carried();
  for (const double delay_s : {-0.1, 0.0, 0.03, 0.1}) {
    SimulatedImu imu = SimulatedImu::Mems(4);
    imu.delay_s = delay_s;
    const SlamResult result = MapWithFault(scene, imu, [&](Scan& scan) {
      if (delay_s < 0) scan.lidar_from_imu->linear().setIdentity();
      if (delay_s == 0.03) scan.lidar_from_imu->rotate(At(0, 0, 0, 30).linear());
    });
    const ImuCalibration found = result.imu.value();
    EXPECT_NEAR(found.delay_s, delay_s, 0.002);
    EXPECT_TRUE(IsNear(found.lidar_from_imu, imu.lidar_from_imu, 1e-9, 0.5)) << delay_s;
    EXPECT_LT((found.gyroscope_bias - imu.lidar_from_imu.linear() * imu.gyroscope_bias).norm(),
              0.003);
    EXPECT_EQ(found.findings.empty(), delay_s == 0);
    EXPECT_LT(WorstDrift(result, scene), 0.05) << delay_s;
    EXPECT_LT(TiltDeg(result, scene), 1) << delay_s;
  }
}

TEST(ImuCalibration, FindsUnitsAndSignsAndLeavesOutWhatDisagrees) {
  struct Fault {
    float gyroscope;
    float accelerometer;
    double gyroscope_scale;
    double accelerometer_scale;
  };
  const Scene scene = Carried();
  for (const Fault& fault : {Fault{1, 1 / 9.81F, 1, 9.81},
                             {1 / kDegree, 1, kDegree, 1},
                             {1, -1, 1, -1},
                             {1, 0.03F, 1, 0},
                             {0, 1, 0, 0}}) {
    const SlamResult result = MapWithFault(scene, SimulatedImu::Mems(5), [&](Scan& scan) {
      for (ImuSample& sample : scan.imu)
        sample = {sample.time_s, fault.gyroscope * sample.turn_rate,
                  fault.accelerometer * sample.acceleration};
    });
    SCOPED_TRACE(testing::Message() << fault.gyroscope << " " << fault.accelerometer);
    EXPECT_EQ(result.imu.value().gyroscope_scale, fault.gyroscope_scale);
    EXPECT_EQ(result.imu.value().accelerometer_scale, fault.accelerometer_scale);
    EXPECT_LT(WorstDrift(result, scene), 0.15);
    EXPECT_LT(TiltDeg(result, scene), 2);
    if (fault.accelerometer_scale == 0) {
      EXPECT_THAT(result.imu.value().findings, ElementsAre(HasSubstr("is left out")));
    }
  }
}

TEST(ImuCalibration, ARobotOnAFloorFindsTheAxesFromItsAccelerations) {
  const Scene scene(
      Yard(15), SmallLidar(),
      [](double t) {
        return At(t + std::sin(2 * t), 0.5 * std::sin(1.5 * t), 1, 30 * std::sin(t));
      },
      8);
  const SimulatedImu imu{.lidar_from_imu = At(0, 0, 0, 90)};
  const SlamResult result =
      MapWithFault(scene, imu, [](Scan& scan) { scan.lidar_from_imu.reset(); });
  EXPECT_TRUE(IsNear(result.imu.value().lidar_from_imu, imu.lidar_from_imu, 1e-9, 5));
  EXPECT_LT(WorstDrift(result, scene), 0.05);
}

TEST(Imu, GapsAndSaturationDoNoHarm) {
  const Scene scene = Carried();
  const SlamResult result = MapWithFault(scene, SimulatedImu::Mems(6), [](Scan& scan) {
    std::erase_if(scan.imu, [&](const ImuSample& sample) {
      return std::abs(scan.time_s + sample.time_s - 4) < 0.7;
    });
    for (ImuSample& sample : scan.imu)
      sample.turn_rate = sample.turn_rate.cwiseMin(1.2F).cwiseMax(-1.2F);
  });
  EXPECT_EQ(CountState(result.scans, TrackingState::kLost), 0);
  EXPECT_LT(WorstDrift(result, scene), 0.1);
}

TEST(Imu, IsNotBlamedForScansThatFitNothing) {
  const Scene scene = Carried(4);
  const SimulatedImu imu = SimulatedImu::Mems(8);
  const SlamResult result = MapChanged(scene, [&](size_t i, Scan& scan) {
    // Never long enough in one place to check it against the lidar.
    const float scale = std::pow(1.7F, static_cast<float>(i / 6 % 3));
    for (Eigen::Vector3f& point : scan.points) point /= scale;
    scene.WithImu(imu)(i, scan);
  });
  EXPECT_GT(result.restarts, 0);
  EXPECT_EQ(result.imu.value().gyroscope_scale, 1);
}

TEST(Imu, CarriesThePoseThroughABlindMomentAndGivesItAtEachReading) {
  const Scene scene = Carried(9);
  const SimulatedImu imu = SimulatedImu::Mems(7);
  Slam slam(Geometric());
  std::vector<Motion> live;
  for (size_t i = 0; i < scene.size(); ++i) {
    Scan scan = scene.scan(i);
    for (const ImuMessage& reading : imu.Read(Swung, scan.time_s - 0.045, scan.time_s + 0.056)) {
      if (const auto motion =
              slam.AddImu(reading.time_s, reading.angular_velocity, reading.acceleration))
        live.push_back(*motion);
    }
    if (i >= 60 && i < 75) scan = {.time_s = scan.time_s};
    scan.lidar_from_imu = imu.lidar_from_imu;
    slam.Track(scan);
  }
  const SlamResult result = slam.Finish();
  EXPECT_EQ(result.restarts, 0);
  EXPECT_LT(WorstDrift(result, scene), 0.15);
  const Pose map_from_world = result.scans[0].map_from_scan * Swung(0).inverse();
  size_t poses = 0;
  slam.ReadImuPoses(result, [&](double time_s, const Pose& map_from_lidar) {
    ++poses;
    EXPECT_TRUE(IsNear(map_from_lidar, map_from_world * Swung(time_s),
                       std::abs(time_s - 6.8) < 1 ? 0.15 : 0.05, 0.5))
        << time_s;
  });
  EXPECT_NEAR(poses, 8.9 * imu.rate_hz, 1);
  ASSERT_NEAR(live.size(), 8.9 * imu.rate_hz, 2);
  for (size_t i = 1400; i < live.size(); i += 50) {
    if (std::abs(live[i].time_s - 7.5) < 0.3) continue;
    const Pose step = live[i - 7].odom_from_lidar.inverse() * live[i].odom_from_lidar;
    EXPECT_TRUE(
        IsNear(step, Swung(live[i - 7].time_s).inverse() * Swung(live[i].time_s), 0.02, 0.2))
        << i;
  }
  EXPECT_THAT([&] { slam.AddImu(10, {NAN, 0, 0}, {0, 0, 0}); }, ThrowsError("no reading"));
}

TEST(Imu, WithOtherOdometryItOutvotesALidarInALift) {
  // The lidar sees a room that rises with it.
  const auto height_m = [](double t) {
    return 2 * (1 - std::cos(std::numbers::pi * std::clamp((t - 3) / 4, 0.0, 1.0)));
  };
  const Scene seen(Yard(6), SmallLidar(), [](double) { return At(0, 0, 1); }, 8);
  const Scene felt(Plain(), SmallLidar(), [&](double t) { return At(0, 0, 1 + height_m(t)); }, 8);
  const SlamResult result = MapChanged(seen, [&](size_t i, Scan& scan) {
    felt.WithImu()(i, scan);
    scan.prior = felt.WorldFromScan(i);
  });
  EXPECT_GT(result.restarts, 0);
  EXPECT_EQ(CountState(std::span(result.scans).first(30), TrackingState::kTracking), 30);
}

}  // namespace
}  // namespace cairn
