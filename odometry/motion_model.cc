#include "odometry/motion_model.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kLeastPeriodS = 0.005;  // Scans closer in time give no velocity.
constexpr double kMostPriorStepM = 200;  // A longer one is a reset of that odometry.
constexpr double kMostStretch = 5;       // A longer gap may be the clock's fault.

// The rotation vector from one time to another. Each reading holds up to halfway to the next.
Eigen::Vector3d TurnBetween(std::span<const ImuSample> imu, double from_s, double to_s) {
  if (to_s < from_s) return -TurnBetween(imu, to_s, from_s);
  Pose turn = Pose::Identity();
  for (size_t i = 0; i < imu.size() && from_s < to_s; ++i) {
    const double end_s =
        i + 1 < imu.size() ? std::min<double>((imu[i].time_s + imu[i + 1].time_s) / 2, to_s) : to_s;
    if (end_s <= from_s) continue;
    Vector6d twist;
    twist << 0, 0, 0, imu[i].turn_rate.cast<double>() * (end_s - from_s);
    turn = turn * Exp(twist);
    from_s = end_s;
  }
  return Log(turn).tail<3>();
}

}  // namespace

double MotionModel::SecondsTo(const DownsampledScan& scan) const {
  const double elapsed_s = scan.time_s - last_time_s_;
  // Where the clock stands still or steps back, the last period is the best guess.
  if (!std::isfinite(elapsed_s) || elapsed_s < kLeastPeriodS) return step_s_;
  return std::max(elapsed_s, scan.sweep_s);
}

std::vector<Pose> MotionModel::Guesses(const DownsampledScan& scan) const {
  // Scans come at a fixed rate or after a fixed distance, and a carried sensor sways to and fro.
  const double elapsed_s = SecondsTo(scan);
  const double stretch =
      step_s_ > 0 && elapsed_s > 0 ? std::min(elapsed_s / step_s_, kMostStretch) : 1;
  std::vector<Pose> guesses;
  if (scan.prior && last_prior_) {
    const Pose step = last_prior_->inverse() * *scan.prior;
    if (step.translation().norm() < kMostPriorStepM) guesses.push_back(step);
  }
  Vector6d twist = stretch * step_;
  guesses.push_back(Exp(twist));
  if (!scan.imu.empty()) {
    twist.tail<3>() = TurnBetween(scan.imu, -elapsed_s, 0);
    guesses.insert(guesses.end() - (gyroscope_agrees_ ? 1 : 0), Exp(twist));
  }
  if (std::abs(stretch - 1) * step_.head<3>().norm() > 0.5) guesses.push_back(Exp(step_));
  twist << step_.head<3>(), 0, 0, 0;
  if (step_.tail<3>().norm() > 2 * kDegree) guesses.push_back(Exp(twist));
  for (Pose& guess : guesses) guess = Normalized(odom_from_last_ * guess);
  return guesses;
}

Vector6d MotionModel::VelocityTo(const DownsampledScan& scan, const Pose& odom_from_scan) const {
  const double elapsed_s = SecondsTo(scan);
  if (elapsed_s == 0) return Vector6d::Zero();
  return Log(odom_from_last_.inverse() * odom_from_scan) / elapsed_s;
}

std::optional<Eigen::Vector3d> MotionModel::EvenOutTurn(DownsampledScan& scan,
                                                        double sweep_s) const {
  if (!gyroscope_agrees_ || scan.imu.empty() || sweep_s == 0) return std::nullopt;
  constexpr int kSteps = 16;
  const Eigen::Vector3d even = TurnBetween(scan.imu, -sweep_s / 2, sweep_s / 2);
  std::array<Eigen::Vector3f, kSteps + 1> uneven;
  for (int step = 0; step <= kSteps; ++step) {
    const double phase = static_cast<double>(step) / kSteps - 0.5;
    uneven[step] = (TurnBetween(scan.imu, 0, phase * sweep_s) - phase * even).cast<float>();
  }
  scan.Apply([&](const Eigen::Vector3f& point, float phase) -> Eigen::Vector3f {
    const float at = std::clamp((phase + 0.5F) * kSteps, 0.F, kSteps - 1e-3F);
    const auto step = static_cast<size_t>(at);
    return point +
           (uneven[step] + (at - std::floor(at)) * (uneven[step + 1] - uneven[step])).cross(point);
  });
  return even;
}

void MotionModel::SetStep(const DownsampledScan& scan, const Pose& odom_from_scan) {
  step_s_ = SecondsTo(scan);
  step_ = Log(odom_from_last_.inverse() * odom_from_scan);
  const Eigen::Vector3d turn = TurnBetween(scan.imu, -step_s_, 0);
  gyroscope_agrees_ = (turn - step_.tail<3>()).norm() < 0.3 * kDegree + 0.2 * turn.norm();
}

void MotionModel::Advance(const DownsampledScan& scan, const Pose& odom_from_scan,
                          bool is_measured) {
  if (is_measured) SetStep(scan, odom_from_scan);
  odom_from_last_ = odom_from_scan;
  last_time_s_ = scan.time_s;
  last_prior_ = scan.prior;
}

}  // namespace cairn
