#include "odometry/smooth_motion.h"

#include <algorithm>
#include <cmath>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {
namespace {

constexpr double kLongestMemoryS = 200;
constexpr double kShortestMemoryS = 0.05;
constexpr double kUsualS = 1;  // Over which the usual velocity is taken.
constexpr double kLearningRate = 0.04;

}  // namespace

Vector6d UnknownTwist(const Eigen::Vector3d& up) {
  const Eigen::Array3d vertical = up.array().square();
  const double less = std::pow(kFilter.off_ground_share, 4);
  Vector6d sigmas;
  sigmas << kFilter.speed_mps * (1 - vertical + less * vertical).sqrt(),
      kFilter.angular_speed_radps * (vertical + less * (1 - vertical)).sqrt();
  return sigmas;
}

SmoothMotion SmoothMotion::Agile(const Eigen::Vector3d& up) {
  const Eigen::Array3d vertical = up.array().square();
  const double less = kFilter.off_ground_share * kFilter.off_ground_share;
  SmoothMotion agile;
  agile.noise << std::pow(kFilter.acceleration_density, 2) * (1 - vertical + less * vertical),
      std::pow(kFilter.angular_acceleration_density, 2) * (vertical + less * (1 - vertical));
  agile.memory_s << 1 / ((1 - vertical) / kLongestMemoryS + vertical),
      1 / (vertical / 2 + (1 - vertical) / 0.2);
  return agile;
}

SmoothMotion SmoothMotion::Widened(const SmoothMotion& agile) const {
  return {(9 * noise).cwiseMax(agile.noise), memory_s, usual};
}

Transition SmoothMotion::Advance(const State& state, double seconds) const {
  // A long time is taken in parts, so that the doubt of the heading spreads sideways.
  const int parts = std::clamp(static_cast<int>(seconds / 0.5), 1, 16);
  const double part_s = seconds / parts;
  Vector6d kept;
  Vector6d travel_s;
  Matrix12d added = Matrix12d::Zero();
  for (int i = 0; i < 6; ++i) {
    const double memory = memory_s[i];
    const double x = part_s / memory;
    const double lost = -std::expm1(-x);
    kept[i] = 1 - lost;
    travel_s[i] = memory * lost;
    // The closed form cancels to rounding errors for a long memory.
    added(i, i) =
        noise[i] * std::pow(memory, 3) * (x < 0.01 ? x * x * x / 3 : x - lost - lost * lost / 2);
    added(i, i + 6) = added(i + 6, i) = noise[i] * travel_s[i] * travel_s[i] / 2;
    added(i + 6, i + 6) = noise[i] * travel_s[i] * (1 + kept[i]) / 2;
  }
  Transition result{.next = state, .seconds = seconds};
  for (int part = 0; part < parts; ++part) {
    const Vector6d motion = part_s * usual + travel_s.cwiseProduct(result.next.twist - usual);
    const Pose step = Exp(motion);
    result.next.pose = Normalized(result.next.pose * step);
    result.next.twist = usual + kept.cwiseProduct(result.next.twist - usual);
    Eigen::MatrixXd jacobian(12, 12);
    jacobian << Adjoint(step.inverse()), RightJacobian(motion) * travel_s.asDiagonal(),
        Matrix6d::Zero(), Matrix6d(kept.asDiagonal());
    result.jacobian = jacobian * Eigen::MatrixXd(result.jacobian);
    result.noise = jacobian * Eigen::MatrixXd(result.noise) * jacobian.transpose() + added;
  }
  return result;
}

void NoiseScale::Observe(const Vector6d& ratios) {
  const double rate = std::max(1 / (++count_ + 4), kLearningRate);
  // One jolt doesn't make the motion rough.
  factors_ = (factors_.array() * (1 + rate * (ratios.array().min(16) - 1))).max(least_).min(most_);
}

SmoothMotion MotionLearner::Model(const SmoothMotion& agile) const {
  // For such a process, the squared change in a short time t is 2 t / memory of the square.
  const Eigen::Array<double, 6, 1> weight = 0.01 * agile.noise;  // Of what is assumed at first.
  const Vector6d memory_s = (2 * squares_.array() + weight * agile.memory_s.array()) /
                            (squared_changes_per_s_.array() + weight);
  return {scale_.factors().cwiseProduct(agile.noise),
          memory_s.cwiseMax(kShortestMemoryS).cwiseMin(kLongestMemoryS), usual_};
}

void MotionLearner::Observe(const Transition& predicted, const Pose& odom_from_last,
                            const Pose& odom_from_scan, const Vector6d& unseen) {
  const Vector6d mean_twist = Log(odom_from_last.inverse() * odom_from_scan) / predicted.seconds;
  const Vector6d error = Log(predicted.next.pose.inverse() * odom_from_scan);
  // The error of the velocity at the start adds as much again. What the lidar's own errors add
  // counts as the motion's, so that the model never outweighs the scans by a claim of its own.
  const Vector6d variances = 2 * predicted.noise.diagonal().head<6>();
  Vector6d ratios = Vector6d::Ones();
  for (int axis = 0; axis < 6 && has_step_; ++axis) {
    if (unseen[axis] > 0.1) continue;
    ratios[axis] = error[axis] * error[axis] / variances[axis];
    if (axis < 3)
      usual_[axis] =
          std::lerp(mean_twist[axis], usual_[axis], std::exp(-predicted.seconds / kUsualS));
    squares_[axis] = (1 - kLearningRate) * squares_[axis] + mean_twist[axis] * last_twist_[axis];
    squared_changes_per_s_[axis] =
        (1 - kLearningRate) * squared_changes_per_s_[axis] +
        std::pow(mean_twist[axis] - last_twist_[axis], 2) / predicted.seconds;
  }
  scale_.Observe(ratios);
  has_step_ = true;
  last_twist_ = mean_twist;
}

}  // namespace cairn
