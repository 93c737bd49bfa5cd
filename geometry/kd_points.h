#pragma once

#include <Eigen/Core>
#include <vector>

namespace cairn {

// Points as nanoflann's trees read them.
// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
template <int kAxes>
struct KdPoints {
  size_t kdtree_get_point_count() const { return all.size(); }
  float kdtree_get_pt(size_t i, size_t axis) const { return all[i].data()[axis]; }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }

  std::vector<Eigen::Vector<float, kAxes>> all;
};
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

}  // namespace cairn
