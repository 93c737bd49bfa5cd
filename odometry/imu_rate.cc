#include "odometry/imu_rate.h"

#include <algorithm>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kKeptS = 60;       // Readings wait so long for a scan.
constexpr double kMostCoastS = 10;  // Later than this after a scan, they no longer tell a pose.

void CoastTo(const ImuStream& stream, double time_s, TimedState& timed) {
  State& state = timed.state;
  if (timed.scales.gyroscope == 0) {
    state.pose = state.pose * Exp((time_s - timed.time_s) * state.twist);
  } else {
    state = InertialMotion(stream, timed.scales).Coast(state, timed.time_s, time_s);
  }
  timed.time_s = time_s;
}

}  // namespace

std::vector<ImuPose> PosesBetween(const ImuStream& stream, const TimedState& last,
                                  const TimedState& next) {
  std::vector<ImuPose> poses;
  if (stream.empty()) return poses;
  TimedState coasting = last;
  CoastTo(stream, next.time_s, coasting);
  const Eigen::Vector3d missed_m =
      next.state.pose.translation() - coasting.state.pose.translation();
  const Eigen::Vector3d missed_rad =
      LogRotation(next.state.pose.linear() * coasting.state.pose.linear().transpose());
  coasting = last;
  const auto& readings = stream.readings();
  for (auto reading =
           std::ranges::upper_bound(readings, last.time_s, {}, &ImuStream::Reading::time_s);
       reading != readings.end() && reading->time_s <= next.time_s; ++reading) {
    CoastTo(stream, reading->time_s, coasting);
    const double share = (reading->time_s - last.time_s) / (next.time_s - last.time_s);
    Pose pose = coasting.state.pose;
    pose.translation() += share * missed_m;
    pose.linear() = ExpRotation(share * missed_rad) * pose.linear();
    pose = next.state.pose.inverse() * pose;
    poses.push_back({static_cast<float>(reading->time_s - next.time_s),
                     pose.translation().cast<float>(),
                     Eigen::Quaterniond(pose.linear()).cast<float>()});
  }
  return poses;
}

std::optional<Motion> ImuPredictor::Add(double time_s, const Eigen::Vector3d& angular_velocity,
                                        const Eigen::Vector3d& acceleration) {
  const std::lock_guard lock(mutex_);
  if (!stream_.empty() && time_s < stream_.readings().back().time_s - 1) {  // A new clock.
    stream_ = {};
    taken_s_ = -INFINITY;
    latest_.reset();
  }
  if (!stream_.Add(time_s, angular_velocity, acceleration)) return std::nullopt;
  stream_.ForgetBefore(time_s - kKeptS);
  if (!latest_ || time_s <= latest_->time_s || time_s > scan_time_s_ + kMostCoastS)
    return std::nullopt;
  // With a delay, the newest moments have no readings yet. They are not kept as if they had.
  const double known_s = std::min(time_s, time_s - latest_->state.imu_delay_s);
  if (known_s > latest_->time_s) CoastTo(stream_, known_s, *latest_);
  TimedState now = *latest_;
  CoastTo(stream_, time_s, now);
  return Motion{time_s, odom_from_state_ * now.state.pose, map_from_state_ * now.state.pose,
                now.state.twist};
}

std::vector<ImuSample> ImuPredictor::Take(double time_s) {
  const std::lock_guard lock(mutex_);
  std::vector<ImuSample> samples;
  const auto& readings = stream_.readings();
  for (auto reading = std::ranges::upper_bound(readings, taken_s_, {}, &ImuStream::Reading::time_s);
       reading != readings.end() && reading->time_s < time_s + 1; ++reading) {
    samples.push_back({static_cast<float>(reading->time_s - time_s),
                       reading->gyroscope.cast<float>(), reading->accelerometer.cast<float>()});
    taken_s_ = reading->time_s;
  }
  return samples;
}

void ImuPredictor::Correct(const TimedState& at_scan, const ScanResult& result) {
  const std::lock_guard lock(mutex_);
  latest_ = at_scan;
  latest_->time_s = scan_time_s_ = result.time_s;
  odom_from_state_ = result.odom_from_scan * at_scan.state.pose.inverse();
  map_from_state_ = result.map_from_scan * at_scan.state.pose.inverse();
}

}  // namespace cairn
