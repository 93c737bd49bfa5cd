#include "camera/images.h"

#include <fmt/format.h>

#include <map>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace cairn {
namespace {

constexpr size_t kLongestSide = 16384;

// OpenCV has no read-only matrices; nothing writes to these.
cv::Mat Over(const std::string& bytes, size_t rows, size_t columns, int channels, size_t step) {
  return {static_cast<int>(rows), static_cast<int>(columns), CV_8UC(channels),
          const_cast<char*>(bytes.data()), step};
}

cv::Mat DecodeRaw(const EncodedImage& image) {
  struct Layout {
    int channels;
    int conversion;
  };
  // OpenCV names a Bayer pattern by its second row.
  static const std::map<std::string, Layout> kLayouts = {
      {"rgb8", {3, -1}},
      {"bgr8", {3, cv::COLOR_BGR2RGB}},
      {"8UC3", {3, cv::COLOR_BGR2RGB}},
      {"rgba8", {4, cv::COLOR_RGBA2RGB}},
      {"bgra8", {4, cv::COLOR_BGRA2RGB}},
      {"mono8", {1, cv::COLOR_GRAY2RGB}},
      {"8UC1", {1, cv::COLOR_GRAY2RGB}},
      {"yuv422", {2, cv::COLOR_YUV2RGB_UYVY}},
      {"yuv422_yuy2", {2, cv::COLOR_YUV2RGB_YUY2}},
      {"bayer_rggb8", {1, cv::COLOR_BayerBG2RGB}},
      {"bayer_bggr8", {1, cv::COLOR_BayerRG2RGB}},
      {"bayer_gbrg8", {1, cv::COLOR_BayerGR2RGB}},
      {"bayer_grbg8", {1, cv::COLOR_BayerGB2RGB}}};
  if (!kLayouts.contains(image.encoding))
    throw Error(fmt::format("has the encoding '{}'; Cairn reads those of 8 bits", image.encoding));
  const auto [channels, conversion] = kLayouts.at(image.encoding);
  if (std::max(image.width, image.height) > kLongestSide || image.step < image.width * channels ||
      image.bytes.size() < image.step * image.height || image.width * image.height == 0)
    throw Error("is damaged: its size doesn't match its data");
  const cv::Mat raw = Over(image.bytes, image.height, image.width, channels, image.step);
  if (conversion < 0) return raw.clone();
  cv::Mat rgb;
  cv::cvtColor(raw, rgb, conversion);
  return rgb;
}

cv::Mat DecodeFile(const std::string& bytes) {
  // libjpeg would fill in what is missing with grey.
  const bool is_cut =
      bytes.starts_with("\xFF\xD8") && (bytes.rfind("\xFF\xD9") == std::string::npos ||
                                        bytes.rfind("\xFF\xD9") < bytes.rfind("\xFF\xDA"));
  cv::Mat pixels;
  if (!bytes.empty() && !is_cut)
    pixels = cv::imdecode(Over(bytes, 1, bytes.size(), 1, bytes.size()),
                          cv::IMREAD_COLOR | cv::IMREAD_IGNORE_ORIENTATION);
  if (pixels.empty()) throw Error("is damaged, or is no image");
  cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return pixels;
}

void CheckSize(const CameraModel& camera, cv::Size size) {
  const cv::Size declared(static_cast<int>(camera.width), static_cast<int>(camera.height));
  const Eigen::Array2d centre = camera.intrinsics.col(2).head<2>();
  const Eigen::Array2d off_centre = (centre / Eigen::Array2d(size.width, size.height) - 0.5).abs();
  if (!declared.empty() && declared != size) {
    throw Error(fmt::format("has {} by {} pixels, and its calibration is for {} by {}", size.width,
                            size.height, declared.width, declared.height));
  }
  // A crop often takes the sky off, and seldom one side.
  if (declared.empty() && (off_centre > Eigen::Array2d(0.15, 0.4)).any()) {
    throw Error(
        fmt::format("has {} by {} pixels, and its calibration is for another size: it has the "
                    "centre at {:.0f}, {:.0f}",
                    size.width, size.height, centre.x(), centre.y()));
  }
}

}  // namespace

cv::Mat DecodePixels(const EncodedImage& image) {
  return AboutFile(image.source, [&] {
    try {
      return image.encoding.empty() ? DecodeFile(image.bytes) : DecodeRaw(image);
    } catch (const cv::Exception& error) {
      throw Error("is damaged: " + error.err);
    }
  });
}

cv::Mat DecodePinhole(const EncodedImage& image) {
  cv::Mat pixels = DecodePixels(image);
  const CameraModel& camera = image.camera;
  AboutFile(image.source, [&] { CheckSize(camera, pixels.size()); });
  if (!camera.is_fisheye &&
      std::all_of(camera.distortion.begin(), camera.distortion.end(), std::logical_not()))
    return pixels;
  const cv::Matx33d intrinsics = cv::Matx33d(camera.intrinsics.data()).t();
  std::vector<double> distortion = camera.distortion;
  distortion.resize(camera.is_fisheye ? 4 : 14);
  cv::Mat straight;
  if (camera.is_fisheye) {
    cv::fisheye::undistortImage(pixels, straight, intrinsics, distortion, intrinsics);
  } else {
    cv::undistort(pixels, straight, intrinsics, distortion);
  }
  return straight;
}

Image DecodeForPainting(const EncodedImage& image) {
  const cv::Mat pixels = DecodePinhole(image);
  return {image.time_s,
          pixels.cols,
          pixels.rows,
          {pixels.datastart, pixels.dataend},
          image.camera.intrinsics,
          image.camera.camera_from_lidar.value()};
}

Eigen::Matrix3d Resized(const Eigen::Matrix3d& intrinsics, cv::Size from, cv::Size to) {
  const double x = static_cast<double>(to.width) / from.width;
  const double y = static_cast<double>(to.height) / from.height;
  // A pixel's centre lies on whole numbers.
  return Eigen::Matrix3d{{x, 0, (x - 1) / 2}, {0, y, (y - 1) / 2}, {0, 0, 1}} * intrinsics;
}

}  // namespace cairn
