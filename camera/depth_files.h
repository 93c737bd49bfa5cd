#pragma once

#include "camera/code_window.h"
#include "maps/cloud_writer.h"
#include "maps/obstacle_grid.h"
#include "maps/taken_voxels.h"

namespace cairn {

// In metres, at the image's size.
cv::Mat DenseDepths(const CodeWindow::Frame& frame);

// As KITTI has them: 16 bits, in 1/256 m.
void WriteDepthImage(const Path& path, const cv::Mat& depths_m);

// The depths of images with poses, as cloud.ply and obstacles.yaml. The map frame has z up.
class FusedDepths {
 public:
  explicit FusedDepths(const Path& folder);

  void Add(const CodeWindow::Frame& frame);
  void Finish();

 private:
  Path folder_;
  CloudWriter cloud_;
  TakenVoxels taken_;
  ObstacleGrid obstacles_;
};

}  // namespace cairn
