#include "io/sequence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/pose_files.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

using KittiPoint = std::array<float, 4>;  // x, y, z, intensity

// Calls `take(index, record)` for each record of a file, after `resize(count)`.
template <class Record, class Resize, class Take>
void ReadRecords(const Path& path, const Resize& resize, const Take& take) {
  std::ifstream file = OpenFile(path);
  const size_t bytes = fs::file_size(path);
  const size_t count = bytes / sizeof(Record);
  if (bytes % sizeof(Record) != 0) {
    throw FileError(path, fmt::format("is cut short: {} bytes are not whole records of {}", bytes,
                                      sizeof(Record)));
  }
  if (count > kMaxPointsPerScan) {
    throw FileError(path, fmt::format("has {} points; the limit is {}", count, kMaxPointsPerScan));
  }
  resize(count);
  std::vector<Record> chunk(4096);
  for (size_t done = 0; done < count; done += chunk.size()) {
    chunk.resize(std::min(chunk.size(), count - done));
    if (!file.read(reinterpret_cast<char*>(chunk.data()), chunk.size() * sizeof(Record))) {
      throw FileError(path, "cannot be read");
    }
    for (size_t i = 0; i < chunk.size(); ++i) take(done + i, chunk[i]);
  }
}

template <class Record, class T>
void ReadValues(const Path& path, std::vector<T>& values) {
  ReadRecords<Record>(
      path, [&](size_t count) { values.resize(count); },
      [&](size_t i, Record record) { values[i] = static_cast<T>(record); });
}

void CheckCount(const Path& path, size_t count, const char* what, size_t expected, const char* of) {
  if (count != expected) {
    throw FileError(path, fmt::format("has {} {} for {} {}", count, what, expected, of));
  }
}

}  // namespace

Sequence::Sequence(Path folder, Labels labels, const ScanRange& range)
    : folder_(std::move(folder)), range_(range) {
  std::error_code error;
  if (!fs::is_directory(folder_, error)) {
    throw FileError(folder_, error ? error.message() : "is not a folder");
  }
  const Path scans = folder_ / "velodyne";
  if (!fs::is_directory(scans, error)) throw FileError(folder_, "has no velodyne/ folder of scans");
  const std::vector<Path> files = ListFiles(scans, {".bin"});
  if (files.empty()) throw FileError(scans, "holds no .bin scan");
  all_scans_ = files.size();
  files_ = Select(range_, files, scans);
  description_ = "a KITTI-style folder";

  if (labels == Labels::kRead) label_files_ = Companions("labels", ".label", "labels");
  if (fs::exists(folder_ / "point_times")) {
    point_time_files_ = Companions("point_times", ".bin", "times");
  }
  if (const Path times = folder_ / "times.txt"; fs::exists(times)) {
    times_s_ = SelectPerScan(range_, ReadTimes(times), all_scans_, times, "times");
  } else {
    for (size_t i = 0; i < size(); ++i) {
      times_s_.push_back(kDefaultPeriodS * static_cast<double>(i));
    }
  }
  if (const Path calib = folder_ / "calib.txt"; fs::exists(calib)) {
    camera_from_lidar_ = ReadCalibration(calib);
  }
}

std::vector<Path> Sequence::Companions(const char* subfolder, const char* ending,
                                       const char* what) const {
  const Path source = folder_ / subfolder;
  std::vector<Path> files =
      SelectPerScan(range_, ListFiles(source, {ending}), all_scans_, source, "files");
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].stem() != files_[i].stem()) {
      throw FileError(files[i], "is not named like its scan, " + files_[i].filename().string());
    }
    // Found here, a mismatch costs nothing. A scan that is itself faulty is skipped later.
    std::error_code error;
    const size_t bytes = fs::file_size(files_[i], error);
    if (error || bytes == 0 || bytes % sizeof(KittiPoint) != 0) continue;
    const size_t values = fs::file_size(files[i], error) / sizeof(float);
    if (error) throw FileError(files[i], error.message());
    CheckCount(files[i], values, what, bytes / sizeof(KittiPoint), "points");
  }
  return files;
}

std::optional<Error> Sequence::Fill(size_t index, Scan& scan) const {
  scan.time_s = times_s_[index];
  const auto resize = [&](size_t count) {
    scan.points.resize(count);
    scan.intensities.resize(count);
  };
  try {
    ReadRecords<KittiPoint>(files_[index], resize, [&](size_t i, const KittiPoint& point) {
      scan.points[i] = {point[0], point[1], point[2]};
      scan.intensities[i] = point[3];
    });
    if (scan.points.empty()) throw FileError(files_[index], "is empty");
  } catch (const Error& fault) {
    return fault;
  }
  if (!label_files_.empty()) {
    scan.labels = ReadLabels(label_files_[index]);
    CheckCount(label_files_[index], scan.labels.size(), "labels", scan.points.size(), "points");
  }
  if (!point_time_files_.empty()) {
    const Path& path = point_time_files_[index];
    ReadValues<float>(path, scan.point_times_s);
    CheckCount(path, scan.point_times_s.size(), "times", scan.points.size(), "points");
  }
  return std::nullopt;
}

std::vector<Pose> Sequence::ReadReferencePoses() const {
  return ReadReference(folder_, range_, all_scans_, camera_from_lidar_);
}

std::vector<Pose> ReadReference(const Path& folder, const ScanRange& range, size_t all_scans,
                                const Pose& camera_from_lidar) {
  const Path path = folder / "poses.txt";
  if (!fs::exists(path)) return {};
  return Reframed(SelectPerScan(range, ReadPoses(path), all_scans, path, "poses"),
                  camera_from_lidar.inverse());
}

std::vector<uint16_t> ReadLabels(const Path& path) {
  std::vector<uint16_t> ids;
  ReadValues<uint32_t>(path, ids);
  return ids;
}

void WriteLabels(const Path& path, std::span<const uint16_t> ids) {
  WriteFile(path, AsBytes(std::vector<uint32_t>(ids.begin(), ids.end())));
}

void WriteScan(const Path& folder, size_t index, const Scan& scan) {
  const auto file = [&](const char* subfolder, const char* ending) {
    PrepareOutput(folder / subfolder, {}, true);
    return folder / subfolder / fmt::format("{:06}{}", index, ending);
  };
  std::vector<KittiPoint> points(scan.points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3f& p = scan.points[i];
    points[i] = {p.x(), p.y(), p.z(), scan.intensities.empty() ? 0 : scan.intensities[i]};
  }
  WriteFile(file("velodyne", ".bin"), AsBytes(points));
  if (scan.labels.size() == points.size()) WriteLabels(file("labels", ".label"), scan.labels);
  if (!scan.point_times_s.empty()) {
    WriteFile(file("point_times", ".bin"), AsBytes(scan.point_times_s));
  }
}

void WriteSequenceTables(const Path& folder, std::span<const double> times_s,
                         std::span<const Pose> poses) {
  std::string text;
  for (const double time_s : times_s) text += fmt::format("{:.6f}\n", time_s);
  WriteFile(folder / "times.txt", text);
  text.clear();
  for (const Pose& pose : poses) text += KittiRow(pose) + '\n';
  WriteFile(folder / "poses.txt", text);
  WriteFile(folder / "calib.txt", "Tr: " + KittiRow(Pose::Identity()) + '\n');
}

}  // namespace cairn
