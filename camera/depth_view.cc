#include "camera/depth_view.h"

#include "camera/images.h"

namespace cairn {

DepthView DepthView::Of(const EncodedImage& image, std::span<const Eigen::Vector3f> lidar_points) {
  constexpr float kNearestM = 0.5F;
  DepthView view{DecodePinhole(image), image.camera.intrinsics, {}};
  if (image.camera.camera_from_lidar) {
    constexpr double kLeastCosine = 0.996;  // 5 degrees.
    const Eigen::Vector3d down = -image.camera.camera_from_lidar->linear().col(2);
    if (down.y() > kLeastCosine) view.down = down;
  }
  if (lidar_points.empty()) return view;
  if (!image.camera.camera_from_lidar)
    throw FileError(image.source, "its calibration has no Tr, which ties the images to the scans");
  const Eigen::Isometry3f camera_from_lidar = image.camera.camera_from_lidar->cast<float>();
  const Eigen::Matrix3f intrinsics = view.intrinsics.cast<float>();
  const Eigen::Array2f size = Eigen::Array2i(view.rgb.cols, view.rgb.rows).cast<float>();
  for (const Eigen::Vector3f& point : lidar_points) {
    const Eigen::Vector3f in_camera = camera_from_lidar * point;
    const Eigen::Array2f pixel = (intrinsics * in_camera).hnormalized().array() + 0.5F;
    if (in_camera.z() > kNearestM && in_camera.z() < kFarthestDepthM &&
        (pixel >= 0 && pixel < size).all())
      view.points.push_back(in_camera);
  }
  return view;
}

Eigen::Matrix3f DepthView::DepthIntrinsics() const {
  return Resized(intrinsics, rgb.size(), {kDepthColumns, kDepthRows}).cast<float>();
}

Eigen::ArrayXf DepthView::MeasuredLogDepths() const {
  Eigen::ArrayXf depths = Eigen::ArrayXf::Constant(kDepthPixels, NAN);
  Eigen::ArrayXf offsets = Eigen::ArrayXf::Ones(kDepthPixels);
  const Eigen::Matrix3f small = DepthIntrinsics();
  for (const Eigen::Vector3f& point : points) {
    const Eigen::Array2f at = (small * point).hnormalized();
    const Eigen::Array2i pixel = (at + 1.5F).cast<int>() - 1;
    if (!(pixel >= 0 && pixel < Eigen::Array2i(kDepthColumns, kDepthRows)).all()) continue;
    const int index = pixel.y() * kDepthColumns + pixel.x();
    const float offset = (at - pixel.cast<float>()).square().sum();
    if (offset >= offsets[index]) continue;
    offsets[index] = offset;
    depths[index] = point.z();
  }
  return depths.log();
}

}  // namespace cairn
