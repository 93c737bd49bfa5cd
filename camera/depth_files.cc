#include "camera/depth_files.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace cairn {
namespace {

constexpr double kFusedVoxelM = 0.2;

}  // namespace

cv::Mat DenseDepths(const CodeWindow::Frame& frame) {
  Eigen::ArrayXf log_depths = frame.log_depths.array().min(std::log(kFarthestDepthM)).max(-1);
  cv::Mat depths_m;
  cv::resize(cv::Mat(kDepthRows, kDepthColumns, CV_32F, log_depths.data()), depths_m,
             frame.view.rgb.size());
  cv::exp(depths_m, depths_m);
  return depths_m;
}

void WriteDepthImage(const Path& path, const cv::Mat& depths_m) {
  cv::Mat steps;
  depths_m.convertTo(steps, CV_16U, 256);
  std::vector<uint8_t> bytes;
  cv::imencode(".png", steps, bytes);
  WriteFile(path, AsBytes(bytes));
}

FusedDepths::FusedDepths(const Path& folder)
    : folder_(folder),
      cloud_(folder / "cloud.ply", {}, false),
      taken_(kFusedVoxelM),
      obstacles_({.voxel_m = kFusedVoxelM, .min_height_m = 0.5}, kFusedVoxelM) {}

void FusedDepths::Add(const CodeWindow::Frame& frame) {
  // The sky and the edges of things have depths too, but unsure ones.
  constexpr float kMostErrorM = 0.8F;
  const Pose& map_from_camera = frame.map_from_camera.value();
  const Eigen::Matrix3f rays = frame.view.DepthIntrinsics().inverse();
  cv::Mat small;
  cv::resize(frame.view.rgb, small, {kDepthColumns, kDepthRows}, 0, 0, cv::INTER_AREA);
  std::vector<Eigen::Vector3f> seen;
  for (int y = 0, pixel = 0; y < kDepthRows; ++y) {
    for (int x = 0; x < kDepthColumns; ++x, ++pixel) {
      const float depth_m = std::exp(frame.log_depths[pixel]);
      if (depth_m * frame.basis.spread[pixel] > kMostErrorM || depth_m > ObstacleGrid::kRangeM)
        continue;
      seen.emplace_back(depth_m * rays * Eigen::Vector3i(x, y, 1).cast<float>());
      const Eigen::Vector3d position = map_from_camera * seen.back().cast<double>();
      const cv::Vec3b rgb = small.at<cv::Vec3b>(y, x);
      if (taken_.Take(position)) cloud_.Add(position, {}, 0, rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
    }
  }
  obstacles_.Add(map_from_camera, seen);
}

void FusedDepths::Finish() {
  cloud_.Finish();
  if (!obstacles_.bounds().isEmpty()) obstacles_.Write(folder_ / "obstacles.yaml");
}

}  // namespace cairn
