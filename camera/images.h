#pragma once

#include <opencv2/core.hpp>

#include "cairn/map.h"
#include "io/camera_stream.h"

namespace cairn {

// Three bytes for each pixel: red, green and blue. Throws if it is damaged.
cv::Mat DecodePixels(const EncodedImage& image);

// The same without distortion. Throws too if its size doesn't suit its calibration.
cv::Mat DecodePinhole(const EncodedImage& image);

// For colouring. The camera's mounting must be known.
Image DecodeForPainting(const EncodedImage& image);

// Those of a pinhole camera, after its image has been resized.
Eigen::Matrix3d Resized(const Eigen::Matrix3d& intrinsics, cv::Size from, cv::Size to);

}  // namespace cairn
