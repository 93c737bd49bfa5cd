#include "io/sequence.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/point_table.h"
#include "io/pose_files.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

using KittiPoint = std::array<float, 4>;  // x, y, z, intensity

template <class T>
std::vector<T> ReadValues(const Path& path) {
  const std::string bytes = ReadFile(path, kMaxPointsPerScan * sizeof(T));
  std::vector<T> values(AboutFile(path, [&] { return CountRecords(bytes.size(), sizeof(T)); }));
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return values;
}

CloudFolder::Listing ListScans(const Path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    throw FileError(folder, error ? error.message() : "is not a folder");
  }
  const Path scans = folder / "velodyne";
  if (!fs::is_directory(scans, error)) throw FileError(folder, "has no velodyne/ folder of scans");
  CloudFolder::Listing listing{CloudFolder::Format::kKitti, ListFilesAsText(scans, {".bin"})};
  if (listing.files.empty()) throw FileError(scans, "holds no .bin scan");
  return listing;
}

void CheckCount(const Path& path, size_t count, const char* what, size_t expected, const char* of) {
  if (count != expected) {
    throw FileError(path, fmt::format("has {} {} for {} {}", count, what, expected, of));
  }
}

}  // namespace

Sequence::Sequence(const Path& folder, Labels labels, const ScanRange& range)
    : CloudFolder(folder, ListScans(folder), range) {
  description_ = "a KITTI-style folder";

  if (labels == Labels::kRead) label_files_ = Companions("labels", ".label", "labels");
  if (fs::exists(folder_ / "point_times")) {
    point_time_files_ = Companions("point_times", ".bin", "times");
  }
}

std::vector<Path> Sequence::Companions(const char* subfolder, const char* ending,
                                       const char* what) const {
  const Path source = folder_ / subfolder;
  std::vector<Path> files =
      SelectPerScan(range_, ListFiles(source, {ending}), all_scans_, source, "files");
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].stem() != Name(i)) {
      throw FileError(files[i],
                      "is not named like its scan, " + Path(files_[i]).filename().string());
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
  if (std::optional<Error> fault = CloudFolder::Fill(index, scan)) return fault;
  if (!label_files_.empty()) {
    scan.labels = ReadLabels(label_files_[index]);
    CheckCount(label_files_[index], scan.labels.size(), "labels", scan.points.size(), "points");
  }
  if (!point_time_files_.empty()) {
    const Path& path = point_time_files_[index];
    scan.point_times_s = ReadValues<float>(path);
    CheckCount(path, scan.point_times_s.size(), "times", scan.points.size(), "points");
  }
  return std::nullopt;
}

std::vector<uint16_t> ReadLabels(const Path& path) {
  const std::vector<uint32_t> labels = ReadValues<uint32_t>(path);
  return {labels.begin(), labels.end()};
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
