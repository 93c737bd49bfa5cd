#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cairn/recording.h"
#include "io/files.h"

namespace cairn {

// A camera's calibration. Its frame has x to the right, y down and z ahead.
struct CameraModel {
  Eigen::Matrix3d intrinsics = Eigen::Matrix3d::Identity();
  size_t width = 0;  // Zero where the calibration doesn't say.
  size_t height = 0;
  std::vector<double> distortion = {};  // In OpenCV's order.
  bool is_fisheye = false;
  std::optional<Pose> camera_from_lidar = {};
};

// An image as it is stored. Decoding takes OpenCV, which only the optional programs have.
struct EncodedImage {
  std::string source;  // For messages.
  CameraModel camera = {};
  double time_s = 0;
  std::string bytes = {};
  // Of raw pixels, as ROS names it. Empty for an image file's bytes.
  std::string encoding = {};
  size_t width = 0;
  size_t height = 0;
  size_t step = 0;
};

// The images that go with a recording's scans.
class CameraStream {
 public:
  // Null if it has none, or the topic is "none". Throws if their calibration is missing. The
  // recording must outlive the stream.
  static std::unique_ptr<CameraStream> Open(const Recording& recording, const std::string& topic);
  virtual ~CameraStream() = default;

  // Of a scan whose sweep has its middle at this time.
  virtual std::optional<EncodedImage> Nearest(size_t scan, double time_s) const = 0;
};

// Throws if there are none.
std::vector<Path> ListImages(const Path& folder);
EncodedImage ReadImageFile(const Path& path);

// A KITTI-style folder's image_2/, with P2 and Tr from calib.txt or from calib/NAME.txt.
class ImageFolder {
 public:
  explicit ImageFolder(Path folder);

  size_t size() const { return files_.size(); }
  std::string Name(size_t index) const { return files_[index].stem(); }
  std::optional<size_t> Find(const std::string& name) const;

  EncodedImage Read(size_t index) const;
  // This camera's pose from the one whose poses the folder's pose files hold.
  const Pose& CameraFromReference() const { return first_.camera_from_reference; }

 private:
  struct Calibration {
    explicit Calibration(const Path& file);

    CameraModel camera;
    Pose camera_from_reference;
  };

  Path CalibrationOf(size_t index) const;

  Path folder_;
  std::vector<Path> files_;
  std::map<std::string, size_t> index_of_;
  bool has_own_calibrations_;  // One for each image.
  Calibration first_;
};

}  // namespace cairn
