#include "loop/pose_graph.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/loss_function.h>
#include <ceres/manifold.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <Eigen/Cholesky>
#include <functional>
#include <queue>
#include <utility>

#include "ndt/lie.h"

namespace cairn {
namespace {

// In standard deviations. Past the first, a loop pulls no harder; past the second, it is dropped.
constexpr double kRobustWidth = 3;
constexpr double kContradiction = 10;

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
    const Eigen::Quaternion<T> turn =
        measured * older_from_map * Eigen::Quaternion<T>(newer_rotation);
    const Vector offset = older_from_map * (Vector(newer_position) - Vector(older_position));
    Eigen::Matrix<T, 6, 1> error;
    error << measured * (offset - position_), turn.vec() * (turn.w() < 0.0 ? -2.0 : 2.0);
    Eigen::Matrix<T, 6, 1>::Map(residual) = weight_.lazyProduct(error);
    return true;
  }

 private:
  Eigen::Vector3d position_;
  Eigen::Quaterniond inverse_rotation_;
  Matrix6d weight_;
};

}  // namespace

double Mahalanobis2(const Vector6d& error, const Matrix6d& covariance) {
  return error.dot(covariance.llt().solve(error));
}

void PoseGraph::AddNode(const Edge& odometry) {
  poses_.push_back(Normalized(poses_[odometry.older] * odometry.older_from_newer));
  edges_.push_back(odometry);
}

Vector6d PoseGraph::Disagreement(const Edge& edge) const {
  return Log((poses_[edge.older] * edge.older_from_newer).inverse() * poses_[edge.newer]);
}

void PoseGraph::Close(const std::vector<Edge>& loops) {
  edges_.insert(edges_.end(), loops.begin(), loops.end());
  const auto is_contradicted = [this](const Edge& edge) {
    return edge.is_loop &&
           Mahalanobis2(Disagreement(edge), edge.covariance) > kContradiction * kContradiction;
  };
  do {
    Optimize();
  } while (std::erase_if(edges_, is_contradicted) > 0);
}

void PoseGraph::Optimize() {
  std::vector<Eigen::Vector3d> positions;
  std::vector<Eigen::Quaterniond> rotations;
  for (const Pose& pose : poses_) {
    positions.emplace_back(pose.translation());
    rotations.emplace_back(pose.linear());
  }
  ceres::Problem problem;
  for (size_t i = 0; i < poses_.size(); ++i) {
    problem.AddParameterBlock(positions[i].data(), 3);
    problem.AddParameterBlock(rotations[i].coeffs().data(), 4, new ceres::EigenQuaternionManifold);
  }
  problem.SetParameterBlockConstant(positions.front().data());
  problem.SetParameterBlockConstant(rotations.front().coeffs().data());
  for (const Edge& edge : edges_) {
    problem.AddResidualBlock(
        new ceres::AutoDiffCostFunction<EdgeCost, 6, 3, 4, 3, 4>(new EdgeCost(edge)),
        edge.is_loop ? new ceres::HuberLoss(kRobustWidth) : nullptr, positions[edge.older].data(),
        rotations[edge.older].coeffs().data(), positions[edge.newer].data(),
        rotations[edge.newer].coeffs().data());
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
  for (size_t i = 0; i < poses_.size(); ++i) {
    poses_[i] = Eigen::Translation3d(positions[i]) * rotations[i].normalized();
  }
}

std::vector<PoseGraph::Relation> PoseGraph::RelationsTo(size_t node) const {
  std::vector<std::vector<const Edge*>> edges_at(poses_.size());
  for (const Edge& edge : edges_) {
    edges_at[edge.older].push_back(&edge);
    edges_at[edge.newer].push_back(&edge);
  }
  // Dijkstra's search, on the variance of the position.
  const Pose node_from_map = poses_[node].inverse();
  std::vector<Relation> relations(poses_.size());
  std::vector<double> variances(poses_.size(), std::numeric_limits<double>::infinity());
  using Entry = std::pair<double, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  open.emplace(variances[node] = 0, node);
  while (!open.empty()) {
    const auto [variance, at] = open.top();
    open.pop();
    if (variance > variances[at]) continue;
    for (const Edge* edge : edges_at[at]) {
      const size_t next = edge->older + edge->newer - at;
      if (variances[next] <= variance) continue;
      const Matrix6d sum =
          relations[at].covariance +
          TransformCovariance(node_from_map * poses_[edge->newer], edge->covariance);
      if (const double longer = sum.topLeftCorner<3, 3>().trace(); longer < variances[next]) {
        relations[next] = {sum, relations[at].path_m + edge->older_from_newer.translation().norm()};
        open.emplace(variances[next] = longer, next);
      }
    }
  }
  return relations;
}

}  // namespace cairn
