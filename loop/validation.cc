#include "loop/validation.h"

#include <Eigen/Eigenvalues>
#include <vector>

#include "ndt/se_ndt.h"

namespace cairn {
namespace {

constexpr double kLeastWeakestShare = 0.01;
constexpr double kFarthestM = 20;
// A submap is bent by the drift within it, which registration cannot see.
constexpr double kSubmapErrorM = 0.05;
constexpr double kSubmapErrorRad = 0.002;

// The least, over all directions of the position, of the match's information over odometry's.
// Ground and walls fit just as well further down a street; poles and corners don't.
double LeastSupport(const Matrix6d& match_covariance, const Matrix6d& odometry_covariance) {
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::Matrix3d> ratios(
      odometry_covariance.topLeftCorner<3, 3>(), match_covariance.topLeftCorner<3, 3>(),
      Eigen::EigenvaluesOnly);
  return ratios.eigenvalues()[0];
}

}  // namespace

std::optional<Edge> Validate(const Sighting& sighting, const Submaps& submaps, size_t node,
                             std::span<const Pose> guesses, const LoopOptions& options) {
  const GridLevels submap = submaps.Reload(node);
  const Pose& odom_from_node = submaps.nodes()[node].odom_from_node;
  std::vector<Pose> starts(guesses.begin(), guesses.end());
  for (Pose& start : starts) start = odom_from_node * start;
  SeNdt ndt(sighting.cells, submap);
  const Registration match = ndt.Refine(ndt.Search(starts).target_from_source);
  Edge loop{node, submaps.nodes().size() - 1, odom_from_node.inverse() * match.target_from_source,
            match.covariance, true};
  if (match.fit < options.min_fit * sighting.fit || match.weakest_share < kLeastWeakestShare ||
      LeastSupport(match.covariance, sighting.covariance) < options.min_support ||
      loop.older_from_newer.translation().norm() > kFarthestM) {
    return std::nullopt;
  }
  loop.covariance.diagonal().head<3>().array() += kSubmapErrorM * kSubmapErrorM;
  loop.covariance.diagonal().tail<3>().array() += kSubmapErrorRad * kSubmapErrorRad;
  return loop;
}

}  // namespace cairn
