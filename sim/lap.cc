#include "sim/lap.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kCornerM = std::numbers::pi / 2 * Lap::kCornerRadiusM;

}  // namespace

double Lap::length_m() const {
  return 2 * (width_m_ + height_m_) + 4 * (kCornerM - 2 * kCornerRadiusM);
}

Pose Lap::At(double distance_m, double left_m) const {
  double left_to_go_m = distance_m - std::floor(distance_m / length_m()) * length_m();
  Pose pose = Pose::Identity();
  const auto drive = [&](double most_m, double curvature) {
    const double step_m = std::min(left_to_go_m, most_m);
    pose = pose * Exp(step_m * (Vector6d::Unit(0) + curvature * Vector6d::Unit(5)));
    left_to_go_m -= step_m;
  };
  for (int side = 0; side < 4 && left_to_go_m > 0; ++side) {
    drive((side % 2 == 0 ? width_m_ : height_m_) - 2 * kCornerRadiusM, 0);
    drive(kCornerM, 1 / kCornerRadiusM);
  }
  return pose * Eigen::Translation3d(0, left_m, 0);
}

double Lap::DistanceTo(const Eigen::Vector2d& point) const {
  const Eigen::Array2d inner = Eigen::Array2d(width_m_, height_m_) / 2 - kCornerRadiusM;
  const Eigen::Array2d beyond =
      (point.array() - Eigen::Array2d(inner.x(), height_m_ / 2)).abs() - inner;
  return std::abs(beyond.max(0).matrix().norm() + std::min(beyond.maxCoeff(), 0.0) -
                  kCornerRadiusM);
}

}  // namespace cairn
