#include "io/cloud_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iomanip>
#include <sstream>
#include <utility>

#include "io/cloud_files.h"
#include "io/number_table.h"
#include "io/point_table.h"
#include "io/pose_files.h"
#include "io/ros/wire.h"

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
  if (!time || (*time < 1e8 && name.find('.') == std::string::npos)) return std::nullopt;
  while (*time > 1e11) *time /= 1000;
  return time;
}

// KITTI's "2011-09-26 13:02:25.964389445".
std::vector<double> ReadCalendarTimes(const Path& path) {
  const std::string content = ReadFile(path, kMaxMessageBytes);
  std::string_view text = content;
  std::vector<double> times_s;
  for (size_t line = 1; !text.empty(); ++line) {
    const std::string_view row = TakeLine(text);
    if (SplitFields(row).empty()) continue;
    std::istringstream stream{std::string(row)};
    std::tm date{};
    double fraction = 0;
    if (!(stream >> std::get_time(&date, "%Y-%m-%d %H:%M:%S") >> fraction)) {
      throw LineError(path, line, "is not a time like 2011-09-26 13:02:25.964");
    }
    times_s.push_back(static_cast<double>(timegm(&date)) + fraction);
  }
  return times_s;
}

// Returns the format that their place tells, if any.
Format FindFiles(const Path& folder, std::vector<Path>& files) {
  Format format = Format::kCloud;
  for (const auto& [subfolder, layout] : kLayouts) {
    // nuScenes splits a drive between two folders.
    const bool is_more = format == Format::kNuscenes && layout == format;
    if (!is_directory(folder / subfolder) || (!files.empty() && !is_more)) continue;
    const Path place = subfolder == "." ? folder : folder / subfolder;
    const std::vector<Path> found = ListFiles(place, {".pcd", ".ply", ".bin"});
    files.insert(files.end(), found.begin(), found.end());
    if (is_more) std::ranges::stable_sort(files, {}, TimeInName);
    if (!found.empty()) format = layout;
  }
  if (files.empty()) throw FileError(folder, "has no velodyne/ folder, and no scans or bag files");
  const std::string whole = canonical(files[0].parent_path());
  if (files[0].stem().extension() == ".pcd") return Format::kNuscenes;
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

void DecodeBin(Format format, std::string_view file, Scan& scan) {
  PointTable table = LayoutOf(format);
  table.width = CountRecords(file.size(), table.step);
  table.data = file;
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
  const std::string ending = Lowercase(found.files[0].extension());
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
  if (const Path calib = folder_ / "calib.txt"; exists(calib)) {
    camera_from_lidar_ = ReadCalibration(calib);
  }
  description_ = fmt::format("a folder of {} files", kFormatNames[static_cast<size_t>(format_)]);
}

std::vector<double> CloudFolder::ListTimes() const {
  if (const Path path = folder_ / "times.txt"; exists(path)) {
    return SelectPerScan(range_, ReadTimes(path), all_scans_, path, "times");
  }
  if (const Path path = canonical(files_[0].parent_path()).parent_path() / "timestamps.txt";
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

std::optional<Error> CloudFolder::Fill(size_t index, Scan& scan) const {
  scan.time_s = times_s_[index];
  const Path& path = files_[index];
  try {
    if (std::error_code error; format_ != Format::kCloud && is_regular_file(path, error)) {
      AboutFile(path, [&] { CountRecords(file_size(path), LayoutOf(format_).step); });
    }
    const std::string file = ReadFile(path, kMaxMessageBytes);
    AboutFile(path, [&] {
      if (file.empty()) throw Error("is empty");
      if (format_ != Format::kCloud) return DecodeBin(format_, file, scan);
      return Lowercase(path.extension()) == ".pcd" ? DecodePcd(file, scan) : DecodePly(file, scan);
    });
  } catch (const Error& fault) {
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
  return Reframed(SelectPerScan(range, ReadPoses(path), all_scans, path, "poses"),
                  camera_from_lidar.inverse());
}

}  // namespace cairn
