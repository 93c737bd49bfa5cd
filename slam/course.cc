#include "slam/course.h"

#include <cmath>
#include <utility>

#include "geometry/lie.h"
#include "loop/submap.h"
#include "odometry/settings.h"
#include "odometry/smooth_motion.h"

namespace cairn {
namespace {

constexpr double kLongestCoastS = 2;
constexpr double kYawReachRad = 15 * kDegree;  // Of a registration.
constexpr double kMostYawRad = 50 * kDegree;

}  // namespace

void Course::Add(const Pose& map_from_scan, double time_s) {
  const double seconds = time_s - std::exchange(time_s_, time_s);
  twist_.reset();
  if (map_from_scan_ && seconds > 0 && seconds < kLongestCoastS)
    twist_ = Log(map_from_scan_->inverse() * map_from_scan) / seconds;
  map_from_scan_ = map_from_scan;
}

bool Course::Outlook::Allows(const Pose& map_from_scan) const {
  return Mahalanobis2(Log(expected.other_from_own.inverse() * map_from_scan), expected.covariance) <
         kFilter.chi2_gate;
}

std::optional<Course::Outlook> Course::At(double time_s) const {
  const double seconds = time_s - time_s_;
  if (!map_from_scan_ || seconds <= 0 || seconds > kLongestCoastS) return std::nullopt;
  const Eigen::Vector3d up = map_from_scan_->linear().row(2);
  const Transition coasted = SmoothMotion::Agile(up).Advance(
      {.pose = *map_from_scan_, .twist = twist_.value_or(Vector6d::Zero())}, seconds);
  // The error of the twist at the start adds as much again.
  Matrix6d covariance = 2 * coasted.noise.topLeftCorner<6, 6>() + SubmapError();
  if (!twist_) covariance += (seconds * UnknownTwist(up)).cwiseAbs2().asDiagonal();
  const Pose& pose = coasted.next.pose;
  Outlook outlook{{pose, covariance}, {pose}};
  const double yaw_rad = 2 * std::sqrt(up.dot(covariance.bottomRightCorner<3, 3>() * up));
  for (double turn_rad = kYawReachRad; turn_rad < std::min(yaw_rad, kMostYawRad);
       turn_rad += kYawReachRad) {
    for (const double sign : {-1, 1})
      outlook.guesses.push_back(pose * Eigen::AngleAxisd(sign * turn_rad, up));
  }
  return outlook;
}

}  // namespace cairn
