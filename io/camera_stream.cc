#include "io/camera_stream.h"

#include <tuple>

#include "geometry/lie.h"
#include "io/bags/bag_recording.h"
#include "io/cloud_folder.h"
#include "io/pose_files.h"

namespace cairn {
namespace {

// P2 is intrinsics * camera_from_reference, up to its scale.
std::pair<Eigen::Matrix3d, Pose> ReadProjection(const Path& calibration) {
  const std::vector<double> values = ReadCalibrationRow(calibration, "P2");
  if (values.empty()) throw FileError(calibration, "has no P2, the projection of image_2/");
  const Eigen::Matrix<double, 3, 4> projection =
      Eigen::Matrix<double, 4, 3>(values.data()).transpose();
  const Eigen::Matrix3d left = projection.leftCols<3>();
  if (!(left.determinant() > 1e-9))
    throw FileError(calibration, "its P2 is no camera's projection");
  Pose pose = Pose::Identity();
  pose.linear().row(2) = left.row(2).normalized();
  pose.linear().row(0) = left.row(1).cross(left.row(2)).normalized();
  pose.linear().row(1) = pose.linear().row(2).cross(pose.linear().row(0));
  const Eigen::Matrix3d intrinsics = left * pose.linear().transpose();
  pose.translation() = intrinsics.inverse() * projection.col(3);
  return {intrinsics / intrinsics(2, 2), pose};
}

// An image has its scan's name, and is taken in the middle of its sweep.
class FolderCamera : public CameraStream {
 public:
  explicit FolderCamera(const CloudFolder& scans) : scans_(scans), images_(scans.folder()) {
    if (!images_.Read(0).camera.camera_from_lidar)
      throw FileError(scans.folder() / "calib.txt",
                      "has no Tr, which ties the images to the scans");
  }

  std::optional<EncodedImage> Nearest(size_t scan, double time_s) const override {
    const std::optional<size_t> index = images_.Find(scans_.Name(scan));
    if (!index) return std::nullopt;
    EncodedImage image = images_.Read(*index);
    image.time_s = time_s;
    return image;
  }

 private:
  const CloudFolder& scans_;
  ImageFolder images_;
};

}  // namespace

std::unique_ptr<CameraStream> CameraStream::Open(const Recording& recording,
                                                 const std::string& topic) {
  if (IsNone(topic)) return nullptr;
  if (const auto* bag = dynamic_cast<const BagRecording*>(&recording))
    return bag->OpenCamera(topic);
  const auto* scans = dynamic_cast<const CloudFolder*>(&recording);
  if (!topic.empty()) throw Error("the recording is no bag, so it has no topics");
  if (scans == nullptr || !exists(scans->folder() / "image_2")) return nullptr;
  return std::make_unique<FolderCamera>(*scans);
}

std::vector<Path> ListImages(const Path& folder) {
  std::vector<Path> images =
      ListFiles(folder, {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff"});
  if (images.empty()) throw FileError(folder, "holds no images");
  return images;
}

EncodedImage ReadImageFile(const Path& path) {
  constexpr size_t kMaxImageBytes = size_t{256} << 20;
  return {.source = path, .bytes = ReadFile(path, kMaxImageBytes)};
}

ImageFolder::Calibration::Calibration(const Path& file) {
  std::tie(camera.intrinsics, camera_from_reference) = ReadProjection(file);
  if (!ReadCalibrationRow(file, "Tr").empty())
    camera.camera_from_lidar = camera_from_reference * ReadCalibration(file);
}

ImageFolder::ImageFolder(Path folder)
    : folder_(std::move(folder)),
      files_(ListImages(folder_ / "image_2")),
      has_own_calibrations_(is_directory(folder_ / "calib")),
      first_(CalibrationOf(0)) {
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!index_of_.emplace(Name(i), i).second)
      throw FileError(files_[i], "has the name of another image");
  }
}

std::optional<size_t> ImageFolder::Find(const std::string& name) const {
  const auto found = index_of_.find(name);
  return found == index_of_.end() ? std::nullopt : std::optional(found->second);
}

Path ImageFolder::CalibrationOf(size_t index) const {
  if (has_own_calibrations_) return folder_ / "calib" / (Name(index) + ".txt");
  if (!exists(folder_ / "calib.txt"))
    throw FileError(folder_, "has no calib.txt with the camera's P2");
  return folder_ / "calib.txt";
}

EncodedImage ImageFolder::Read(size_t index) const {
  EncodedImage image = ReadImageFile(files_[index]);
  image.camera = has_own_calibrations_ ? Calibration(CalibrationOf(index)).camera : first_.camera;
  return image;
}

}  // namespace cairn
