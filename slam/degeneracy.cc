#include "slam/degeneracy.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "ndt/lie.h"

namespace cairn {
namespace {

// Shares of the hold on the position. A bare tunnel reaches the first by the beams' pattern alone.
constexpr double kFalseShare = 0.004;
constexpr double kSoundShare = 0.01;
// How far a prediction of one step may be off.
constexpr double kPredictionM = 0.5;
constexpr double kPredictionRad = 0.05;

}  // namespace

void ResolveFreeDirections(const Registration& match, const Pose& predicted, ScanResult& result) {
  result.odom_from_scan = match.target_from_source;
  result.covariance = match.covariance;
  if (match.weakest_share >= kSoundShare) return;
  result.state = TrackingState::kDegenerate;
  const Matrix6d information = match.covariance.ldlt().solve(Matrix6d::Identity());
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> holds;
  holds.computeDirect(information.topLeftCorner<3, 3>());
  const Eigen::Vector3d shares = holds.eigenvalues() / holds.eigenvalues().sum();
  const Vector6d to_prediction = Log(match.target_from_source.inverse() * predicted);
  Vector6d correction = Vector6d::Zero();
  Vector6d freedom = Vector6d::Zero();
  const auto set_free = [&](int first, const Eigen::Vector3d& way, double share, double deviation) {
    const double doubt = std::clamp((kSoundShare - share) / (kSoundShare - kFalseShare), 0.0, 1.0);
    Vector6d axis = Vector6d::Zero();
    axis.segment<3>(first) = way;
    correction += doubt * doubt * axis.dot(to_prediction) * axis;
    result.covariance += doubt * deviation * deviation * axis * axis.transpose();
    freedom += axis.cwiseAbs2();
  };
  set_free(0, holds.eigenvectors().col(0), shares[0], kPredictionM);
  if (shares[1] < kSoundShare) {  // A plain, on which the sensor can also turn.
    set_free(0, holds.eigenvectors().col(1), shares[1], kPredictionM);
    set_free(3, holds.eigenvectors().col(2), shares[1], kPredictionRad);
  }
  for (int axis = 0; axis < 6; ++axis) result.free_axes[axis] = freedom[axis] > 0.3;
  result.odom_from_scan = match.target_from_source * Exp(correction);
}

}  // namespace cairn
