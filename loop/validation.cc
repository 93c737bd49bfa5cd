#include "loop/validation.h"

#include <Eigen/Eigenvalues>
#include <vector>

#include "geometry/lie.h"
#include "ndt/alignment.h"

namespace cairn {
namespace {

constexpr double kLeastWeakestShare = 0.01;
constexpr double kAgreementM = 0.75;
constexpr double kAgreementRad = 2 * kDegree;

// The least, over all directions of the position, of the match's information over odometry's.
// Ground and walls fit just as well further down a street; poles and corners don't.
double LeastSupport(const Matrix6d& match_covariance, const Matrix6d& odometry_covariance) {
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::Matrix3d> ratios(
      odometry_covariance.topLeftCorner<3, 3>(), match_covariance.topLeftCorner<3, 3>(),
      Eigen::EigenvaluesOnly);
  return ratios.eigenvalues()[0];
}

bool Holds(const Registration& match, const Keyframe& keyframe, const LoopOptions& options) {
  return Fits(match, keyframe, options) && match.weakest_share >= kLeastWeakestShare &&
         LeastSupport(match.covariance, keyframe.covariance) >= options.min_support;
}

}  // namespace

bool Fits(const Registration& match, const Keyframe& keyframe, const LoopOptions& options) {
  return match.fit >= options.min_fit * keyframe.fit;
}

std::optional<Registration> Validate(const Keyframe& keyframe, const GridLevels& submap,
                                     const Pose& odom_from_node, std::span<const Pose> guesses,
                                     const LoopOptions& options) {
  std::vector<Pose> starts(guesses.begin(), guesses.end());
  for (Pose& start : starts) start = odom_from_node * start;
  SeNdt ndt(keyframe.cells, submap);
  Registration match = Register(ndt, starts);
  match.target_from_source = odom_from_node.inverse() * match.target_from_source;
  if (!Holds(match, keyframe, options) ||
      match.target_from_source.translation().norm() > kSubmapReachM) {
    return std::nullopt;
  }
  match.covariance += Variances(kSubmapErrorM, kSubmapErrorRad);
  return match;
}

bool Agree(const Pose& a, const Pose& b) {
  const Pose gap = a.inverse() * b;
  return gap.translation().norm() < kAgreementM && AngleOf(gap) < kAgreementRad;
}

}  // namespace cairn
