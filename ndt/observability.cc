#include "ndt/observability.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr float kTiltVariance = 0.01F;  // A normal that is so uncertain counts half.
constexpr float kLevelM = 0.03F;        // How uneven a floor may be.
constexpr float kGrazingM = 0.3F;

}  // namespace

void Observability::AddNormal(const Pair& pair, const Eigen::Vector3f& normal, float certainty,
                              float error_share) {
  // A curved surface has its normal at the target's mean, and not at the source's.
  const Eigen::Vector3f place = source_from_grid_ * pair.target_mean;
  const Eigen::Vector3f in_grid = grid_from_source_.linear() * normal;
  const float variance = in_grid.dot(Unpack(pair.target_covariance) * in_grid) +
                         normal.dot(Unpack(pair.source_covariance) * normal);
  const float residual = normal.dot(pair.source_mean - place);
  const float score = 1 / (1 + residual * residual / (variance * kScoreWidth));
  const float information = certainty * pair.weight * score * score / variance;
  if (!(information > 0)) return;
  Vector6d jacobian;
  jacobian << normal.cast<double>(), place.cross(normal).cast<double>();
  along_normals_ += information * jacobian * jacobian.transpose();
  places_.Add(place, error_share * information);
}

// All its pairs share one normal, which is far better known than a cell's.
void Observability::AddPlane(const Pair& pair, const Eigen::Vector3f& normal) {
  AddNormal(pair, normal, 1, 0.1F);
}

// Far along a wall, each column of beams draws an upright line. Unlike a pole's, its rays have
// passed close by the column before.
bool Observability::IsGrazed(const Eigen::Vector3f& point) const {
  const Eigen::Vector3f ray = point - grid_from_source_.translation();
  const Eigen::Vector3f direction = ray.normalized();
  NdtGrid::Cursor cursor(*grid_);
  const auto steps = static_cast<int>(ray.norm() / 3 / grid_->cell_m());
  for (int step = 1; step <= steps; ++step) {
    const Eigen::Vector3f passed = point - static_cast<float>(step) * grid_->cell_m() * direction;
    const NdtGrid::Index index = grid_->Nearest(passed, kAnyClass, cursor);
    if (index == NdtGrid::kNone) continue;
    const Eigen::Vector3f offset = point - (*grid_)[index].shape.mean;
    if (offset.dot(direction) > kGrazingM && offset.cross(direction).norm() < 2 * kGrazingM) {
      return true;
    }
  }
  return false;
}

// Whether the next beam has drawn its trace at the same height.
bool Observability::IsOnFloor(const Distribution& trace) const {
  const auto is_level = [](const Distribution& shape) {
    return shape.scatter[5] < kLevelM * kLevelM * shape.count;
  };
  const Eigen::Vector3f ray = trace.mean - grid_from_source_.translation();
  if (!is_level(trace) || std::abs(ray.z()) < kGrazingM) return false;
  const Eigen::Vector3f outwards = Eigen::Vector3f(ray.x(), ray.y(), 0).normalized();
  NdtGrid::Cursor cursor(*grid_);
  for (const float steps : {-1.F, 1.F, -2.F, 2.F, -4.F}) {
    const NdtGrid::Index index =
        grid_->Nearest(trace.mean + steps * grid_->cell_m() * outwards, kAnyClass, cursor);
    if (index == NdtGrid::kNone) continue;
    const Distribution& other = (*grid_)[index].shape;
    const Eigen::Vector3f offset = other.mean - trace.mean;
    if (is_level(other) && std::abs(offset.z()) < kLevelM &&
        std::abs(offset.dot(outwards)) > kGrazingM)
      return true;
  }
  return false;
}

void Observability::Add(const Pair& pair, const Distribution& target) {
  if (target.count < 4) return;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  solver.computeDirect(Unpack(target.Covariance() + Ball(kRangeNoiseM * kRangeNoiseM)));
  const Eigen::Vector3f& spread = solver.eigenvalues();
  const Eigen::Matrix3f axes = source_from_grid_.linear() * solver.eigenvectors();
  if (spread[2] > 8 * spread[1]) {
    // Any other line is the trace of a beam, on a surface whose normal it doesn't tell.
    if (std::abs(solver.eigenvectors()(2, 2)) < 0.7F) {
      if (!IsOnFloor(target)) return;
      Pair on_floor = pair;
      on_floor.source_covariance = on_floor.target_covariance = Ball(kLevelM * kLevelM);
      AddPlane(on_floor, source_from_grid_.linear().col(2));
      return;
    }
    if (IsGrazed(target.mean)) return;
    for (const int axis : {0, 1}) AddNormal(pair, axes.col(axis), 0.5F);
    return;
  }
  // The variance of a principal axis. A cell's points repeat, so they count as a few.
  const float gap = spread[1] - spread[0];
  const float tilt = spread[0] * spread[1] / (std::min(target.count, 16.F) * gap * gap + 1e-12F);
  // A trace that bends round a corner is flat too, but its plane passes through the sensor.
  const float distance_m = axes.col(0).dot(source_from_grid_ * target.mean);
  // So is one that runs across the floor and up a wall, far down a corridor.
  if (2 * std::abs(distance_m) > (source_from_grid_ * target.mean).norm() && IsGrazed(target.mean))
    return;
  const float facing = distance_m * distance_m / (distance_m * distance_m + kGrazingM * kGrazingM);
  AddNormal(pair, axes.col(0), facing * facing / (1 + tilt / kTiltVariance));
}

double Observability::WeakestShareOfPosition() const {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(along_normals_.topLeftCorner<3, 3>(), Eigen::EigenvaluesOnly);
  return std::max(solver.eigenvalues()[0], 0.0) /
         std::max(along_normals_.diagonal().head<3>().sum(), 1e-9);
}

std::vector<Observability::WeakMotion> Observability::WeakMotions(const Matrix6d& information,
                                                                  double least_share) const {
  // The mean square by which a motion moves the pairs.
  const double total = std::max<double>(places_.count, 1e-9);
  const Eigen::Matrix3d spread =
      Unpack(places_.scatter + Ball(1e-2F * total)).cast<double>() / total;
  const Eigen::Matrix3d hat = Hat(places_.mean.cast<double>());
  Matrix6d metric;
  metric << Eigen::Matrix3d::Identity(), -hat, hat,
      spread.trace() * Eigen::Matrix3d::Identity() - spread - hat * hat;
  const Eigen::GeneralizedSelfAdjointEigenSolver<Matrix6d> solver(along_normals_ / total, metric);
  std::vector<WeakMotion> weak;
  for (int i = 0; i < 6 && solver.eigenvalues()[i] < least_share; ++i) {
    const Vector6d direction = solver.eigenvectors().col(i);
    const double real = std::max((solver.eigenvalues()[i] - kNormalVariance) * total, 1e-4);
    const double claimed = std::max(direction.dot(information * direction), real);
    const Vector6d axes = direction.cwiseAbs2().cwiseProduct(metric.diagonal());
    weak.push_back({direction,
                    solver.eigenvalues()[i] < kWellConstrained ? 1 / real - 1 / claimed : 0,
                    solver.eigenvalues()[i], axes / axes.sum()});
  }
  return weak;
}

}  // namespace cairn
