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

  // On the sensor's side. Zero if there is none.
  const Eigen::Vector3f& normal() const { return normal_; }
  // The sensor's distance from it.
  float height_m() const { return std::abs(offset_m_); }
  bool Holds(const Distribution& shape) const {
    constexpr float kThinM = 0.05F;
    // Real ground is not quite a plane, and farther out there is less to tell it by.
    return std::abs(normal_.dot(shape.mean) - offset_m_) < 0.1F + 0.01F * shape.mean.norm() &&
           normal_.dot(Unpack(shape.scatter) * normal_) < kThinM * kThinM * shape.count;
  }

 private:
  GroundPlane(const Eigen::Vector3f& normal, const Eigen::Vector3f& point)
      : normal_(normal.dot(point) > 0 ? -normal : normal), offset_m_(normal_.dot(point)) {}

  Eigen::Vector3f normal_ = Eigen::Vector3f::Zero();
  float offset_m_ = 1e9F;
};

}  // namespace cairn
