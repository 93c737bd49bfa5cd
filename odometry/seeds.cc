#include "odometry/seeds.h"

#include <Eigen/Eigenvalues>
#include <array>
#include <set>

#include "geometry/lie.h"

namespace cairn {

// A lattice along the covariance's axes, visited from the middle outwards.
Seeds::Seeds(const Matrix6d& covariance, double cell_m, size_t most) {
  constexpr double kSigmas = 3;
  constexpr double kReachRad = 10 * kDegree;
  const double reach_m = 0.35 * cell_m;
  const Vector6d reach(reach_m, reach_m, reach_m, kReachRad, kReachRad, kReachRad);
  const Eigen::SelfAdjointEigenSolver<Matrix6d> solver(
      covariance.cwiseQuotient(reach * reach.transpose()));
  const Vector6d sigmas = solver.eigenvalues().cwiseMax(1e-12).cwiseSqrt();
  extent = kSigmas * sigmas.maxCoeff();

  using Point = std::array<int, 6>;
  std::set<std::pair<double, Point>> open = {{0, {}}};
  std::set<Point> seen = {{}};
  for (; !open.empty() && motions.size() < most; open.erase(open.begin())) {
    const Point point = open.begin()->second;
    const Vector6d at = 2 * Eigen::Vector<int, 6>(point.data()).cast<double>();
    motions.emplace_back(reach.cwiseProduct(solver.eigenvectors() * at));
    for (int axis = 0; axis < 6; ++axis) {
      for (const int way : {-1, 1}) {
        if (way * point[axis] < 0) continue;
        Point next = point;
        next[axis] += way;
        // To the nearest pose that this seed is needed for.
        const Vector6d edge = ((at + 2 * way * Vector6d::Unit(axis)).array().abs() - 1).max(0);
        const double chi2 = edge.cwiseQuotient(sigmas).squaredNorm();
        if (chi2 < kSigmas * kSigmas && seen.insert(next).second) open.emplace(chi2, next);
      }
    }
  }
  is_complete = open.empty();
}

}  // namespace cairn
