#pragma once

#include <deque>
#include <span>

#include "cairn/map.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// Colours points from the last images. What lies beside or behind the camera now was ahead of it in
// an earlier one.
class Painter {
 public:
  // The scan's points show what is hidden from the image.
  void Add(Image image, const Pose& map_from_camera, std::span<const ScanPoint> points,
           const Pose& map_from_scan);

  // From the newest image that sees it, or else kUnpainted.
  uint32_t ColourAt(const Eigen::Vector3d& position) const;

 private:
  struct View {
    Image image;
    Pose camera_from_map;
    int cell_pixels = 1;
    Eigen::ArrayXXf clear_m;  // By cell, in x and y: how deep the camera sees.
  };

  std::deque<View> views_;  // The newest first.
};

}  // namespace cairn
