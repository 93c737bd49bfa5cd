#pragma once

#include <Eigen/Geometry>
#include <string>

namespace cairn {

// A zone of WGS 84's Universal Transverse Mercator grid, or the stereographic one around a pole.
// Heights are above the ellipsoid.
class UtmZone {
 public:
  // The one that holds this point of the earth frame.
  explicit UtmZone(const Eigen::Vector3d& in_earth);

  // As OGC's well-known text, version 1.
  std::string Wkt() const;

  // It is exact at `near`, and right to a millimetre within 100 m. It goes on past the zone's edge.
  Eigen::Affine3d GridFromEarth(const Eigen::Vector3d& near) const;

 private:
  Eigen::Vector3d Project(const Eigen::Vector3d& in_earth) const;

  int number_ = 0;  // Zero at a pole.
  bool is_north_ = true;
};

}  // namespace cairn
