#include "graph/graph_solver.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/loss_function.h>
#include <ceres/manifold.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <Eigen/Cholesky>

namespace cairn {
namespace {

constexpr double kRobustWidth = 3;  // In standard deviations. Past it, a loop pulls no harder.

// An edge's disagreement with its two nodes, weighted by the edge's information.
class EdgeCost {
 public:
  explicit EdgeCost(const Edge& edge)
      : position_(edge.older_from_newer.translation()),
        inverse_rotation_(edge.older_from_newer.linear().transpose()),
        weight_(edge.covariance.llt().matrixL().solve(Matrix6d::Identity())) {}

  template <class T>
  bool operator()(const T* older_position, const T* older_rotation, const T* newer_position,
                  const T* newer_rotation, T* residual) const {
    using Vector = Eigen::Matrix<T, 3, 1>;
    const Eigen::Quaternion<T> older_from_map = Eigen::Quaternion<T>(older_rotation).conjugate();
    const Eigen::Quaternion<T> measured = inverse_rotation_.cast<T>();
    const Eigen::Quaternion<T> rotation =
        measured * older_from_map * Eigen::Quaternion<T>(newer_rotation);
    const Vector offset = older_from_map * (Vector(newer_position) - Vector(older_position));
    Eigen::Matrix<T, 6, 1> error;
    error << measured * (offset - position_), rotation.vec() * (rotation.w() < 0.0 ? -2.0 : 2.0);
    Eigen::Matrix<T, 6, 1>::Map(residual) = weight_.lazyProduct(error);
    return true;
  }

 private:
  Eigen::Vector3d position_;
  Eigen::Quaterniond inverse_rotation_;
  Matrix6d weight_;
};

}  // namespace

void SolveGraph(std::span<const Edge> edges, const std::vector<bool>& is_free,
                std::vector<Pose>& poses) {
  std::vector<Eigen::Vector3d> positions(poses.size());
  std::vector<Eigen::Quaterniond> rotations(poses.size());
  ceres::Problem problem;
  for (const Edge& edge : edges) {
    if (!is_free[edge.older] && !is_free[edge.newer]) continue;
    for (const size_t i : {edge.older, edge.newer}) {
      if (problem.HasParameterBlock(positions[i].data())) continue;
      positions[i] = poses[i].translation();
      rotations[i] = poses[i].linear();
      problem.AddParameterBlock(positions[i].data(), 3);
      problem.AddParameterBlock(rotations[i].coeffs().data(), 4,
                                new ceres::EigenQuaternionManifold);
      if (is_free[i]) continue;
      problem.SetParameterBlockConstant(positions[i].data());
      problem.SetParameterBlockConstant(rotations[i].coeffs().data());
    }
    problem.AddResidualBlock(
        new ceres::AutoDiffCostFunction<EdgeCost, 6, 3, 4, 3, 4>(new EdgeCost(edge)),
        edge.kind == Edge::Kind::kLoop ? new ceres::HuberLoss(kRobustWidth) : nullptr,
        positions[edge.older].data(), rotations[edge.older].coeffs().data(),
        positions[edge.newer].data(), rotations[edge.newer].coeffs().data());
  }
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  options.sparse_linear_algebra_library_type = ceres::EIGEN_SPARSE;  // No BLAS, so no threads.
  options.initial_trust_region_radius = 1e12;  // Damping stalls the bending of a long chain.
  options.function_tolerance = 1e-4;
  options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  if (!summary.IsSolutionUsable()) return;
  for (size_t i = 0; i < poses.size(); ++i) {
    if (!is_free[i] || !problem.HasParameterBlock(positions[i].data())) continue;
    poses[i] = Eigen::Translation3d(positions[i]) * rotations[i].normalized();
  }
}

}  // namespace cairn
