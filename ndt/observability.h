#pragma once

#include <vector>

#include "cairn/pose.h"
#include "ndt/grid.h"
#include "ndt/pair_cost.h"

namespace cairn {

inline constexpr float kRangeNoiseM = 0.01F;

// Which of the six motions of a scan its pairs really measure.
//
// A pair's cost also has information along its surface: the grid cuts the surface into pieces, and
// the beams draw a pattern on it that travels with the sensor. That would hold a sensor back in a
// tunnel. So here each pair counts only along its normal, and only as far as that normal is known.
class Observability {
 public:
  // Over this share, a motion is measured as well as the cost says.
  static constexpr double kWellConstrained = 0.003;
  static constexpr double kNormalVariance = 0.001;  // The share that the normals' own errors give.

  Observability(const NdtGrid& grid, const Pose& grid_from_source)
      : grid_(&grid),
        grid_from_source_(grid_from_source.cast<float>()),
        source_from_grid_(grid_from_source_.inverse()) {}

  // A pair whose target is this cell of the map.
  void Add(const Pair& pair, const Distribution& target);
  // A pair on a plane that is known, in the source's frame.
  void AddPlane(const Pair& pair, const Eigen::Vector3f& normal);

  // As Registration::weakest_share.
  double WeakestShareOfPosition() const;

  struct WeakMotion {
    Vector6d direction;  // In the source's frame. It moves the scene by a metre.
    // What must be added to the variance of the pairs' cost along it, to leave what is real.
    double variance = 0;
    double share = 0;  // As below.
    Vector6d axes;     // How much of it is each axis. These sum to 1.
  };
  // The motions that hardly move any surface along its normal: the mean squared cosine between the
  // two is under `least_share`. `information` is the cost's.
  std::vector<WeakMotion> WeakMotions(const Matrix6d& information, double least_share) const;

 private:
  void AddNormal(const Pair& pair, const Eigen::Vector3f& normal, float certainty,
                 float error_share = 1);
  bool IsOnFloor(const Distribution& trace) const;
  bool IsGrazed(const Eigen::Vector3f& point) const;

  const NdtGrid* grid_;
  Eigen::Isometry3f grid_from_source_;
  Eigen::Isometry3f source_from_grid_;
  Matrix6d along_normals_ = Matrix6d::Zero();
  Distribution
      places_;  // Of the pairs, weighted by the information that their normals' errors scale.
};

}  // namespace cairn
