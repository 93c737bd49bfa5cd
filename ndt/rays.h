#pragma once

#include <algorithm>
#include <cmath>

#include "ndt/grid.h"

namespace cairn {

// The way from a sensor to what it has hit, in a grid's frame.
class Ray {
 public:
  Ray(const Eigen::Vector3f& start, const Eigen::Vector3f& end)
      : start_(start), length_m_((end - start).norm()), direction_((end - start) / length_m_) {}

  // Calls `visit` with the index of each cell on the way.
  template <class Visit>
  void Cross(const NdtGrid& grid, NdtGrid::Cursor& cursor, const Visit& visit) const {
    constexpr float kRangeM = 30;  // Farther out, small errors of the pose would miss thin things.
    const auto steps = static_cast<int>(std::min(length_m_, kRangeM) / grid.cell_m()) - 1;
    for (int step = 1; step <= steps; ++step) {
      const Eigen::Vector3f point =
          start_ + direction_ * (static_cast<float>(step) * grid.cell_m());
      for (NdtGrid::Index index = cursor.First(VoxelOf(point, 1 / grid.cell_m()));
           index != NdtGrid::kNone; index = grid[index].next) {
        visit(index);
      }
    }
  }

  // NDT-OM's evidence against a cell, from 0 to 1: how far the ray passes through its distribution
  // and ends outside it. So a ray that grazes the ground leaves the ground alone.
  float Against(const Distribution& shape) const {
    if (shape.count == 0) return 0;
    const Eigen::Matrix3f information = InformationOf(shape);
    const Eigen::Vector3f offset = shape.mean - start_;
    const Eigen::Vector3f gradient = information * direction_;
    const float along_ray = gradient.dot(direction_);
    const float nearest_m =
        gradient.dot(offset) / along_ray;  // Where the density on the ray peaks.
    const Eigen::Vector3f miss = offset - nearest_m * direction_;
    const float miss2 = miss.dot(information * miss);
    const float end2 = (length_m_ - nearest_m) * (length_m_ - nearest_m) * along_ray;
    return miss2 > 9 || nearest_m > length_m_ || end2 < 25 ? 0 : std::exp(-miss2 / 4);
  }

 private:
  Eigen::Vector3f start_;
  float length_m_;
  Eigen::Vector3f direction_;
};

}  // namespace cairn
