#pragma once

#include <optional>
#include <span>

#include "geometry/distribution.h"

namespace cairn {

// The normal of a cell that is a flat patch: this much wider than thick, in variance.
std::optional<Eigen::Vector3f> NormalIfFlat(const Distribution& shape, float least_ratio = 20);

// The largest plane of a scan, a level one by preference. Beams draw rings on it that travel with
// the sensor, so a match there must say nothing about motion along it.
class GroundPlane {
 public:
  GroundPlane() = default;
  // From the scan's coarsest cells.
  explicit GroundPlane(std::span<const Distribution> cells);

  // Zero if there is none.
  const Eigen::Vector3f& normal() const { return normal_; }
  bool Holds(const Distribution& shape) const;

 private:
  GroundPlane(const Eigen::Vector3f& normal, const Eigen::Vector3f& point)
      : normal_(normal), offset_m_(normal.dot(point)) {}

  Eigen::Vector3f normal_ = Eigen::Vector3f::Zero();
  float offset_m_ = 1e9F;
};

}  // namespace cairn
