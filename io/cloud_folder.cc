#include "io/cloud_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iomanip>
#include <sstream>
#include <utility>

#include "io/bin_layout.h"
#include "io/cloud_files.h"
#include "io/number_table.h"
#include "io/point_table.h"
#include "io/pose_files.h"
#include "io/ros/wire.h"
#include "sensors/scan_shape.h"

namespace cairn {
namespace {

using Format = CloudFolder::Format;

constexpr std::array<std::string_view, 5> kFormatNames = {"PCD or PLY", "kitti", "mulran", "nclt",
                                                          "nuscenes"};

// Where each data set keeps its scans.
constexpr std::array<std::pair<std::string_view, Format>, 9> kLayouts = {
    {{"velodyne_points/data", Format::kKitti},
     {"data", Format::kKitti},
     {"sensor_data/Ouster", Format::kMulran},
     {"Ouster", Format::kMulran},
     {"velodyne_sync", Format::kNclt},
     {"samples/LIDAR_TOP", Format::kNuscenes},
     {"sweeps/LIDAR_TOP", Format::kNuscenes},
     {"velodyne", Format::kCloud},
     {".", Format::kCloud}}};

// A name that ends in a time, in any unit, as opposed to a scan's number.
std::optional<double> TimeInName(const Path& file) {
  std::string name = file.stem();
  if (name.ends_with(".pcd")) name.resize(name.size() - 4);
  name.erase(0, name.find_last_not_of("0123456789.") + 1);
  std::optional<double> time = ParseNumber(name);
  if (!time || (*time < 1e8 && !name.contains('.'))) return std::nullopt;
  while (*time > 1e11) *time /= 1000;
  return time;
}

// Returns the format that their place tells, if any.
Format FindFiles(const Path& folder, std::vector<std::string>& files) {
  Format format = Format::kCloud;
  for (const auto& [subfolder, layout] : kLayouts) {
    // nuScenes splits a drive between two folders.
    const bool is_more = format == Format::kNuscenes && layout == format;
    if (!is_directory(folder / subfolder) || (!files.empty() && !is_more)) continue;
    const Path place = subfolder == "." ? folder : folder / subfolder;
    const std::vector<std::string> found = ListFilesAsText(place, {".pcd", ".ply", ".bin"});
    files.insert(files.end(), found.begin(), found.end());
    if (is_more) std::ranges::stable_sort(files, {}, TimeInName);
    if (!found.empty()) format = layout;
  }
  if (files.empty())
    throw FileError(
        folder,
        "has no velodyne/ folder, and no scans or bag files; each scan must be a .pcd, .ply or "
        ".bin file");
  const std::string whole = canonical(Path(files[0]).parent_path());
  if (Path(files[0]).stem().extension() == ".pcd") return Format::kNuscenes;
  for (const auto& [subfolder, layout] : kLayouts) {
    if (subfolder != "data" && whole.ends_with(fmt::format("/{}", subfolder))) return layout;
  }
  return Format::kCloud;
}

PointTable LayoutOf(Format format) {
  using enum FieldType;
  if (format == Format::kNclt) {
    return {{{"x", 0, kUint16}, {"y", 2, kUint16}, {"z", 4, kUint16}, {"intensity", 6, kUint8}}, 8};
  }
  return {{{"x", 0}, {"y", 4}, {"z", 8}, {"intensity", 12}},
          format == Format::kNuscenes ? 20U : 16U};
}

void DecodeBin(Format format, const PointTable& table, Scan& scan) {
  DecodePointTable(table, scan);
  if (format == Format::kNclt) {  // Its z points down.
    for (Eigen::Vector3f& point : scan.points) {
      point =
          ((point.cast<double>().array() * 0.005 - 100) * Eigen::Array3d(1, -1, -1)).cast<float>();
    }
  }
  constexpr size_t kBeams = 64;
  constexpr size_t kColumns = 1024;
  if (format == Format::kMulran && table.width == kBeams * kColumns) {
    for (size_t column = 0; column < kColumns; ++column) {
      scan.point_times_s.resize((column + 1) * kBeams,
                                0.1F * static_cast<float>(column) / kColumns);
    }
  }
}

// In seconds, from times that may be in ms, us or ns. Returns what they were divided by.
double ToSeconds(std::vector<double>& times) {
  constexpr double kLongestPeriodS = 30;
  std::vector<double> steps;
  for (size_t i = 1; i < times.size(); ++i) steps.push_back(times[i] - times[i - 1]);
  if (steps.empty()) return 1;
  std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 2);
  double per_second = 1;
  while (steps[steps.size() / 2] > kLongestPeriodS * per_second && per_second < 1e9)
    per_second *= 1000;
  for (double& time : times) time /= per_second;
  return per_second;
}

// The sensor's pose that a PCD file's header gives.
Pose ViewpointOf(std::string_view file) {
  while (!file.empty()) {
    const std::string line = Lowercase(std::string(TakeLine(file)));
    if (line.starts_with("data")) break;
    if (!line.starts_with("viewpoint")) continue;
    std::vector<double> values = ParseNumbers(line.substr(9)).value_or(std::vector<double>());
    if (values.size() != 7 || Eigen::Vector4d(&values[3]).isZero()) break;
    std::rotate(values.begin() + 3, values.begin() + 4, values.end());  // Its w comes first.
    return PoseFromQuaternion(values);
  }
  return Pose::Identity();
}

}  // namespace

CloudFolder::Listing CloudFolder::List(const Path& folder, const std::string& format) {
  if (!is_directory(folder)) throw FileError(folder, "is neither a folder of scans nor a bag");
  Listing found;
  found.format = FindFiles(folder, found.files);
  if (!format.empty()) {
    const auto* named = std::find(kFormatNames.begin() + 1, kFormatNames.end(), Lowercase(format));
    if (named == kFormatNames.end()) {
      throw Error(
          fmt::format("--format is '{}'; it must be kitti, mulran, nclt or nuscenes", format));
    }
    found.format = static_cast<Format>(named - kFormatNames.begin());
  }
  const std::string ending = Lowercase(Path(found.files[0]).extension());
  if (std::ranges::any_of(
          found.files, [&](const Path& file) { return Lowercase(file.extension()) != ending; })) {
    throw FileError(folder, "mixes .pcd, .ply and .bin files; keep one kind");
  }
  if (ending != ".bin") {
    found.format = Format::kCloud;
  } else if (found.format == Format::kCloud) {
    throw FileError(folder,
                    "has .bin files, whose layout needs --format kitti, mulran, nclt or nuscenes");
  }
  return found;
}

CloudFolder::CloudFolder(Path folder, const Listing& listing, const ScanRange& range)
    : folder_(std::move(folder)),
      range_(range),
      files_(Select(range, listing.files, folder_)),
      format_(listing.format) {
  all_scans_ = listing.files.size();
  times_s_ = ListTimes();
  CheckLayout();
  is_at_viewpoints_ = AreAtViewpoints();
  if (const Path calib = folder_ / "calib.txt"; exists(calib)) {
    camera_from_lidar_ = ReadCalibration(calib);
  }
  description_ = fmt::format("a folder of {} files", kFormatNames[static_cast<size_t>(format_)]);
}

std::vector<double> CloudFolder::ListTimes() {
  if (const Path path = folder_ / "times.txt"; exists(path)) {
    std::vector<double> times_s = ReadTimes(path);
    if (const double per_second = ToSeconds(times_s); per_second != 1) {
      warnings_.push_back(fmt::format("{}: by its steps, it counts {:.0f} to the second",
                                      path.string(), per_second));
    }
    return SelectPerScan(range_, times_s, all_scans_, path, "times");
  }
  if (const Path path = canonical(Path(files_[0]).parent_path()).parent_path() / "timestamps.txt";
      path.parent_path().filename() == "velodyne_points" && exists(path)) {
    return SelectPerScan(range_, ReadCalendarTimes(path), all_scans_, path, "times");
  }
  const bool are_named =
      std::ranges::all_of(files_, [](const Path& file) { return TimeInName(file).has_value(); });
  std::vector<double> times_s(files_.size());
  for (size_t i = 0; i < files_.size(); ++i) {
    times_s[i] = are_named ? *TimeInName(files_[i]) : kDefaultPeriodS * static_cast<double>(i);
  }
  return times_s;
}

void CloudFolder::CheckLayout() const {
  if (format_ == Format::kCloud || format_ == Format::kNclt) return;
  std::optional<std::string> fault;
  for (const size_t index : {size_t{0}, size() / 2, size() - 1}) {
    if (std::error_code error; !is_regular_file(Path(files_[index]), error)) return;
    fault = LayoutFault(files_[index], LayoutOf(format_).step / sizeof(float));
    if (!fault) return;
  }
  throw FileError(folder_, fmt::format("its .bin files {}; --format kitti reads 4 float32 for each "
                                       "point, and --format nuscenes 5",
                                       *fault));
}

// Some writers store the points in the frame in which VIEWPOINT gives the sensor, and others in the
// sensor's own. In the right one, the scans stay around the origin.
bool CloudFolder::AreAtViewpoints() const {
  if (Lowercase(Path(files_[0]).extension()) != ".pcd") return false;
  constexpr size_t kSamples = 5;
  std::array<std::vector<Eigen::Vector3d>, 2> centres;  // As stored, and from the viewpoint.
  Scan scan;
  for (size_t i = 0; i < kSamples; ++i) {
    try {
      const std::string file =
          ReadFile(files_[i * (size() - 1) / (kSamples - 1)], kMaxMessageBytes);
      const Pose viewpoint = ViewpointOf(file);
      DecodePcd(file, scan);
      centres[0].emplace_back(ScanShape(scan.points).centre().cast<double>());
      centres[1].emplace_back(viewpoint.inverse() * centres[0].back());
    } catch (const Error&) {
      continue;  // It is reported when its scan is read.
    }
  }
  const auto wandering_m = [](const std::vector<Eigen::Vector3d>& all) {
    double sum_m = 0;
    // A narrow view has its centre well ahead, so the distance itself counts for little.
    for (const Eigen::Vector3d& centre : all)
      sum_m += (centre - all[0]).norm() + centre.norm() / 10;
    return sum_m;
  };
  return wandering_m(centres[1]) < wandering_m(centres[0]);
}

void CloudFolder::Decode(const Path& path, Scan& scan) const {
  PointTable table = LayoutOf(format_);
  if (std::error_code error; format_ != Format::kCloud && is_regular_file(path, error))
    table.width = AboutFile(path, [&] { return CountRecords(file_size(path), table.step); });
  // Fresh memory for each file would cost as much as reading it.
  thread_local std::string file;
  table.data = file = ReadFile(path, kMaxMessageBytes, std::move(file));
  AboutFile(path, [&] {
    if (file.empty()) throw Error("is empty");
    if (format_ != Format::kCloud) return DecodeBin(format_, table, scan);
    if (Lowercase(path.extension()) != ".pcd") return DecodePly(file, scan);
    DecodePcd(file, scan);
    if (!is_at_viewpoints_) return;
    const Pose sensor_from_file = ViewpointOf(file).inverse();
    for (Eigen::Vector3f& point : scan.points) {
      if (!point.isZero(0)) point = (sensor_from_file * point.cast<double>()).cast<float>();
    }
  });
}

std::optional<Error> CloudFolder::Fill(size_t index, Scan& scan) const {
  scan.time_s = times_s_[index];
  try {
    Decode(files_[index], scan);
  } catch (const Error& fault) {
    scan.points.clear();
    return fault;
  }
  return std::nullopt;
}

std::vector<Pose> CloudFolder::ReadReferencePoses() const {
  return ReadReference(folder_, range_, all_scans_, camera_from_lidar_);
}

std::vector<Pose> ReadReference(const Path& folder, const ScanRange& range, size_t all_scans,
                                const Pose& camera_from_lidar) {
  const Path path = folder / "poses.txt";
  if (!exists(path)) return {};
  return Reframed(SelectPerScan(range, ReadPoses(path, all_scans), all_scans, path, "poses"),
                  camera_from_lidar.inverse());
}

}  // namespace cairn
