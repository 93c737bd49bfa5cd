#pragma once

#include <Eigen/Core>
#include <opencv2/core.hpp>
#include <span>
#include <vector>

#include "io/camera_stream.h"

namespace cairn {

// The network takes every image at one size, and gives its depth at half of that.
inline constexpr int kDepthRows = 40;
inline constexpr int kDepthColumns = 128;
inline constexpr int kDepthPixels = kDepthRows * kDepthColumns;
inline constexpr int kCodeSize = 32;
inline constexpr float kFarthestDepthM = 80;

// An image, and any lidar points in its camera's frame.
struct DepthView {
  static DepthView Of(const EncodedImage& image, std::span<const Eigen::Vector3f> lidar_points);

  cv::Mat rgb;
  Eigen::Matrix3d intrinsics;
  std::vector<Eigen::Vector3f> points;  // Only those in view.
  // A degree of pitch is a tenth of the road's depth. A lidar that is about level tells it.
  Eigen::Vector3d down = Eigen::Vector3d::UnitY();

  // Those of the network's result.
  Eigen::Matrix3f DepthIntrinsics() const;
  // For each of its pixels, row by row: the log depth of the point nearest to its centre, or NaN.
  Eigen::ArrayXf MeasuredLogDepths() const;
};

// What the network makes of an image, with a row for each pixel. The logarithm of the depth is
// linear in the code, whose prior is a standard normal distribution.
struct DepthBasis {
  Eigen::VectorXf mean;
  Eigen::Matrix<float, Eigen::Dynamic, kCodeSize> by_code;
  Eigen::VectorXf spread;  // The mean error that is left with the best code.
};

}  // namespace cairn
