#include "odometry/degeneracy.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>

#include "geometry/lie.h"

namespace cairn {
namespace {

// Shares of the hold on the position. Walls reach the first along themselves.
constexpr double kFalseShare = 0.0005;
constexpr double kSoundShare = 0.01;
// How far a prediction of one step may be off.
constexpr double kPredictionM = 0.5;
constexpr double kPredictionRad = 0.05;

constexpr float kReachM = 20;

// The scene's length, if it is narrow.
std::optional<Eigen::Vector3f> NarrowWay(std::span<const Cell> cells) {
  constexpr float kMostSigmaM = 5;
  Distribution near;
  for (const Cell& cell : cells) {
    if (cell.shape.mean.norm() < kReachM) near.Merge(cell.shape);
  }
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  solver.computeDirect(Unpack(near.Covariance()));
  if (!(solver.eigenvalues()[1] < std::min(kMostSigmaM * kMostSigmaM, solver.eigenvalues()[2] / 2)))
    return std::nullopt;
  return solver.eigenvectors().col(2);
}

// Whether the scene has one cross-section all along this way: around it, each angle has one radius.
bool IsBareAlong(const Eigen::Vector3f& way, std::span<const ScanPoint> points) {
  constexpr int kAngles = 120;
  constexpr size_t kMostStrays = 12;
  const Eigen::Vector3f side = way.unitOrthogonal();
  const Eigen::Vector3f up = way.cross(side);
  std::array<std::vector<Eigen::Vector2f>, kAngles + 1> samples;  // Radius, and distance along.
  for (const ScanPoint& point : points) {
    const Eigen::Vector3f at(side.dot(point.position), up.dot(point.position),
                             way.dot(point.position));
    if (std::abs(at.z()) > kReachM) continue;
    samples[static_cast<size_t>((AzimuthPhase(at) + 0.5F) * kAngles)].emplace_back(
        at.head<2>().norm(), std::abs(at.z()));
  }
  size_t strays = 0;
  for (std::vector<Eigen::Vector2f>& around : samples) {
    if (around.empty()) continue;
    std::ranges::nth_element(around, around.begin() + std::ssize(around) / 2, {},
                             [](const auto& sample) { return sample.x(); });
    const float radius_m = around[around.size() / 2].x();
    strays += std::ranges::count_if(around, [&](const Eigen::Vector2f& sample) {
      return std::abs(sample.x() - radius_m) > 0.06F * (1 + radius_m) + 0.03F * sample.y();
    });
  }
  return strays <= kMostStrays;
}

}  // namespace

void ResolveFreeDirections(const DownsampledScan& scan, const Registration& match,
                           const Pose& predicted, ScanResult& result) {
  result.odom_from_scan = match.target_from_source;
  result.covariance = match.covariance;
  Eigen::Matrix3d keep = Eigen::Matrix3d::Identity();
  // Far down a corridor, the beams draw upright lines on the walls that pass for poles.
  if (const auto way = NarrowWay(scan.cells.back()); way && IsBareAlong(*way, scan.points)) {
    keep -= (*way * way->transpose()).cast<double>();
  }
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> holds;
  holds.computeDirect(keep * match.sound_hold * keep);
  const Eigen::Vector3d shares = holds.eigenvalues() / std::max(holds.eigenvalues().sum(), 1e-9);
  if (shares[0] >= kSoundShare) return;
  result.state = TrackingState::kDegenerate;
  const Vector6d to_prediction = Log(match.target_from_source.inverse() * predicted);
  Vector6d correction = Vector6d::Zero();
  Vector6d freedom = Vector6d::Zero();
  const auto set_free = [&](int first, const Eigen::Vector3d& way, double doubt, double sigma) {
    Vector6d axis = Vector6d::Zero();
    axis.segment<3>(first) = way;
    correction += doubt * doubt * axis.dot(to_prediction) * axis;
    result.covariance += doubt * sigma * sigma * axis * axis.transpose();
    freedom += axis.cwiseAbs2();
  };
  for (int i = 0; i < 2 && shares[i] < kSoundShare; ++i) {
    const Eigen::Vector3d way = holds.eigenvectors().col(i);
    const double real = std::max(shares[i] - kFalseShare, 0.0) * holds.eigenvalues().sum();
    const double doubt = 1 - real / std::max(way.dot(match.hold * way), 1e-9);
    set_free(0, way, doubt, kPredictionM);
    // With two free directions it is a plain, on which the sensor can also turn.
    if (i == 1) set_free(3, holds.eigenvectors().col(2), doubt, kPredictionRad);
  }
  for (int axis = 0; axis < 6; ++axis) result.free_axes[axis] = freedom[axis] > 0.3;
  result.odom_from_scan = match.target_from_source * Exp(correction);
}

}  // namespace cairn
