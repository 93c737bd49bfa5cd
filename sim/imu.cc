#include "sim/imu.h"

#include <cmath>

#include "geometry/lie.h"

namespace cairn {
namespace {

Eigen::Vector3d Noise(Random& random, float sigma) {
  return Eigen::Vector3f{random.Normal(sigma), random.Normal(sigma), random.Normal(sigma)}
      .cast<double>();
}

}  // namespace

SimulatedImu SimulatedImu::Mems(uint64_t seed) {
  Random random(seed, 0x1A0);
  return {.lidar_from_imu = FromAngles({-0.1, 0.05, -0.15}, kDegree * Eigen::Vector3d(180, 2, -90)),
          .gyroscope_bias = Noise(random, 0.005F),
          .accelerometer_bias = Noise(random, 0.05F),
          .gyroscope_noise = 0.003F,
          .accelerometer_noise = 0.04F,
          .seed = seed};
}

std::vector<ImuMessage> SimulatedImu::Read(const Trajectory& world_from_lidar, double from_s,
                                           double to_s) const {
  const double step_s = 1 / rate_hz;
  std::vector<ImuMessage> readings;
  for (auto i = static_cast<int64_t>(std::ceil(from_s * rate_hz));
       static_cast<double>(i) * step_s <= to_s; ++i) {
    const double time_s = static_cast<double>(i) * step_s;
    const auto at = [&](int steps) -> Pose {
      return world_from_lidar(time_s - delay_s + steps * step_s) * lidar_from_imu;
    };
    const Pose before = at(-1);
    const Pose now = at(0);
    const Pose after = at(1);
    const Eigen::Vector3d force =
        (before.translation() - 2 * now.translation() + after.translation()) / (step_s * step_s) +
        Eigen::Vector3d(0, 0, 9.81);
    Random random(~seed, i);
    readings.push_back({time_s, "",
                        LogRotation(before.linear().transpose() * after.linear()) / (2 * step_s) +
                            gyroscope_bias + Noise(random, gyroscope_noise),
                        now.linear().transpose() * force + accelerometer_bias +
                            Noise(random, accelerometer_noise)});
  }
  return readings;
}

}  // namespace cairn
