#include "eval/trajectory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cairn/error.h"
#include "geometry/lie.h"

namespace cairn {

std::vector<double> Travelled(std::span<const Pose> poses) {
  std::vector<double> path_m(poses.size(), 0);
  for (size_t i = 1; i < poses.size(); ++i) {
    path_m[i] = path_m[i - 1] + (poses[i].translation() - poses[i - 1].translation()).norm();
  }
  return path_m;
}

Pose Alignment(std::span<const Pose> reference, std::span<const Pose> estimate) {
  if (reference.size() != estimate.size()) {
    throw Error(fmt::format("has {} poses for {} scans", estimate.size(), reference.size()));
  }
  Eigen::Matrix3Xd from(3, estimate.size());
  Eigen::Matrix3Xd to(3, estimate.size());
  for (Eigen::Index i = 0; i < from.cols(); ++i) {
    from.col(i) = estimate[i].translation();
    to.col(i) = reference[i].translation();
  }
  return Pose(Eigen::umeyama(from, to, false));
}

double AbsoluteError(std::span<const Pose> reference, std::span<const Pose> estimate) {
  const Pose alignment = Alignment(reference, estimate);
  double sum = 0;
  for (size_t i = 0; i < estimate.size(); ++i) {
    sum += (alignment * estimate[i].translation() - reference[i].translation()).squaredNorm();
  }
  return std::sqrt(sum / static_cast<double>(estimate.size()));
}

nlohmann::ordered_json ScoreTrajectory(std::span<const Pose> reference,
                                       std::span<const Pose> estimate) {
  nlohmann::ordered_json figures = {{"ate_m", AbsoluteError(reference, estimate)}};
  const std::vector<double> path_m = Travelled(reference);
  double shift = 0;
  double rotation = 0;
  int segments = 0;
  for (size_t first = 0; first < reference.size(); first += 10) {
    for (int length_m = 100; length_m <= 800; length_m += 100) {
      const size_t last =
          std::upper_bound(path_m.begin(), path_m.end(), path_m[first] + length_m) - path_m.begin();
      if (last == reference.size()) break;
      const Pose error =
          estimate[last].inverse() * estimate[first] * reference[first].inverse() * reference[last];
      shift += error.translation().norm() / length_m;
      rotation += AngleOf(error) / kDegree / length_m;
      ++segments;
    }
  }
  if (segments > 0) {
    figures["drift_percent"] = 100 * shift / segments;
    figures["drift_deg_per_100m"] = 100 * rotation / segments;
  }
  return figures;
}

}  // namespace cairn
