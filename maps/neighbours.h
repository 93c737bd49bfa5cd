#pragma once

#include <Eigen/Core>
#include <nanoflann.hpp>
#include <vector>

#include "geometry/kd_points.h"

namespace cairn {

// Finds the points within a radius, as seen from above.
class PlanNeighbours {
 public:
  explicit PlanNeighbours(std::vector<Eigen::Vector2f> points)
      : points_{std::move(points)}, tree_(2, points_) {}

  std::vector<uint32_t> Around(const Eigen::Vector2f& centre, float radius_m) const {
    Within within{radius_m * radius_m, {}};
    if (!points_.all.empty()) tree_.findNeighbors(within, centre.data(), {});
    return std::move(within.found);
  }

 private:
  using Points = KdPoints<2>;

  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static):
  // nanoflann calls these.
  struct Within {
    using DistanceType = float;
    using IndexType = uint32_t;

    bool addPoint(float /*distance2*/, uint32_t index) {
      found.push_back(index);
      return true;
    }
    float worstDist() const { return radius2; }
    bool full() const { return true; }
    void sort() {}

    float radius2;
    std::vector<uint32_t> found;
  };
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  Points points_;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Points>, Points, 2> tree_;
};

}  // namespace cairn
