#include "geometry/ground_plane.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

namespace cairn {
namespace {

constexpr size_t kTrials = 48;
constexpr float kLevelPreference = 3;

}  // namespace

std::optional<Eigen::Vector3f> NormalIfFlat(const Distribution& shape, float least_ratio) {
  if (shape.count < 6) return std::nullopt;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  const Eigen::Vector3f spread = solver.computeDirect(Unpack(shape.Covariance())).eigenvalues();
  if (spread[1] < std::max(least_ratio * spread[0], 0.1F)) return std::nullopt;
  return solver.eigenvectors().col(0);
}

GroundPlane::GroundPlane(std::span<const Distribution> cells) {
  const auto points_on = [&](const GroundPlane& plane) {
    Distribution on;
    for (const Distribution& cell : cells) {
      if (plane.Holds(cell)) on.Merge(cell);
    }
    return on;
  };
  Distribution best;
  float most = 0;
  const size_t stride = cells.size() / kTrials + 1;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::optional<Eigen::Vector3f> normal = NormalIfFlat(cells[i]);
    if (!normal) continue;
    const Distribution on = points_on({*normal, cells[i].mean});
    const float score = on.count * (std::abs(normal->z()) > 0.8F ? kLevelPreference : 1);
    if (score > most) {
      most = score;
      best = on;
    }
    i += stride - 1;
  }
  if (const std::optional<Eigen::Vector3f> normal = NormalIfFlat(best))
    *this = {*normal, best.mean};
}

}  // namespace cairn
