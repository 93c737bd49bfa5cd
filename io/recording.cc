#include "cairn/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "io/bags/bag_recording.h"
#include "io/cloud_folder.h"
#include "io/gnss_file.h"
#include "io/imu_file.h"
#include "io/number_table.h"
#include "io/pose_files.h"
#include "io/sequence.h"

namespace cairn {
namespace {

std::unique_ptr<Recording> OpenByLayout(const Path& path, const RecordingOptions& options) {
  if (std::error_code error; !exists(path, error)) {
    throw FileError(path, error ? error.message() : "No such file or directory");
  }
  const bool may_be_kitti = options.format.empty() || Lowercase(options.format) == "kitti";
  const Path whole = canonical(path);
  const Path kitti =
      whole.filename() == "velodyne" && !exists(path / "velodyne") ? whole.parent_path() : path;
  const bool is_kitti = may_be_kitti && is_directory(kitti / "velodyne") &&
                        ListFiles(kitti / "velodyne", {".pcd", ".ply"}).empty();
  if (options.labels && !is_kitti)
    throw FileError(path, "is no KITTI folder, so it has no labels/");
  if (const std::vector<Path> files = is_kitti ? std::vector<Path>() : FindBagFiles(path);
      !files.empty()) {
    return std::make_unique<BagRecording>(path, files, options);
  }
  if (!(options.topic + (IsNone(options.imu_topic) ? "" : options.imu_topic) + options.odom_topic +
        (IsNone(options.gnss_topic) ? "" : options.gnss_topic))
           .empty()) {
    throw FileError(path, "is no bag, so it has no topics");
  }
  if (!is_kitti) {
    return std::make_unique<CloudFolder>(path, CloudFolder::List(path, options.format),
                                         options.range);
  }
  return std::make_unique<Sequence>(
      kitti, options.labels ? Sequence::Labels::kRead : Sequence::Labels::kIgnore, options.range);
}

}  // namespace

ScanRange ScanRange::Parse(const std::string& text) {
  std::smatch parts;
  if (text.size() > 30 || !std::regex_match(text, parts, std::regex(R"((\d{0,12}):(\d{0,12}))"))) {
    throw Error(fmt::format("--scans is '{}'; it must be FIRST:END, such as 0:500", text));
  }
  ScanRange range;
  if (parts.length(1) > 0) range.first = std::stoull(parts[1]);
  if (parts.length(2) > 0) range.end = std::stoull(parts[2]);
  return range;
}

std::unique_ptr<Recording> Recording::Open(const Path& path, const RecordingOptions& options) {
  std::unique_ptr<Recording> recording = OpenByLayout(path, options);
  const auto* folder = dynamic_cast<const CloudFolder*>(recording.get());
  if (!options.imu.empty()) {
    recording->UseImu(options.imu);
  } else if (folder != nullptr && !IsNone(options.imu_topic) &&
             exists(folder->folder() / "imu.csv")) {
    recording->UseImu(folder->folder() / "imu.csv");
  }
  recording->UseGnss(options);
  if (options.prior.empty()) return recording;
  std::vector<Pose> priors = ReadPoses(options.prior, recording->all_scans_);
  recording->priors_ =
      priors.size() == recording->size()
          ? std::move(priors)
          : SelectPerScan(options.range, priors, recording->all_scans_, options.prior, "poses");
  return recording;
}

double Recording::TimeOf(size_t index) const {
  Scan scan;
  Fill(index, scan);
  return scan.time_s;
}

void Recording::UseGnss(const RecordingOptions& options) {
  const auto* own = dynamic_cast<const CloudFolder*>(this);
  Path path = options.gnss;
  for (const char* name : {"gnss.csv", "oxts"}) {
    if (path.empty() && own != nullptr && !IsNone(options.gnss_topic) &&
        exists(own->folder() / name))
      path = own->folder() / name;
  }
  if (!path.empty()) {
    fixes_ = is_directory(path) ? ReadOxts(path) : ReadGnssFile(path, warnings_);
    description_ += ", fixes in " + path.filename().string();
  }
  if (fixes_.empty()) return;
  const double first_s = TimeOf(0);
  const double last_s = TimeOf(size() - 1);
  if (fixes_.back().time_s >= first_s && fixes_.front().time_s <= last_s) return;
  warnings_.push_back(fmt::format(
      "The fixes' times, {:.3f} to {:.3f} s, are not on the scans' clock, {:.3f} to {:.3f} s; they "
      "are not used.",
      fixes_.front().time_s, fixes_.back().time_s, first_s, last_s));
}

void Recording::UseImu(const Path& file) {
  // Two clocks whose recordings are this alike in length were started and stopped together.
  constexpr double kSameLengthS = 2;
  const auto imu = std::make_shared<ImuFile>(file);
  const double first_s = TimeOf(0);
  const double last_s = TimeOf(size() - 1);
  if (imu->last_s() < first_s || imu->first_s() > last_s) {
    const bool is_whole_run = size() == all_scans_ && std::abs(imu->last_s() - imu->first_s() -
                                                               (last_s - first_s)) < kSameLengthS;
    warnings_.push_back(fmt::format(
        "{}: its times, {:.3f} to {:.3f} s, are not on the scans' clock, {:.3f} to {:.3f} s; {}",
        file.string(), imu->first_s(), imu->last_s(), first_s, last_s,
        is_whole_run ? "the middles of the two are taken to coincide" : "the IMU is not used"));
    if (!is_whole_run) return;
    imu->Shift((first_s + last_s - imu->first_s() - imu->last_s()) / 2);
  }
  imu_file_ = imu;
  description_ += ", an IMU in " + file.filename().string();
}

std::optional<Error> Recording::Read(size_t index, Scan& scan) const {
  if (index >= size()) throw Error(fmt::format("there is no scan {} among {}", index, size()));
  scan.points.clear();
  scan.intensities.clear();
  scan.point_times_s.clear();
  scan.labels.clear();
  scan.imu.clear();
  scan.prior = scan.lidar_from_imu = scan.base_from_lidar = std::nullopt;
  std::optional<Error> fault = Fill(index, scan);
  if (scan.points.empty()) {
    scan.intensities.clear();
    scan.point_times_s.clear();
  }
  if (!priors_.empty()) scan.prior = priors_[index];
  if (imu_file_) imu_file_->Attach(SecondsBefore(index), scan);
  const Rig::Window window = Rig::WindowOf(scan.time_s, SecondsBefore(index));
  scan.fixes.assign(std::ranges::lower_bound(fixes_, window.from_s, {}, &Fix::time_s),
                    std::ranges::upper_bound(fixes_, window.to_s, {}, &Fix::time_s));
  return fault;
}

Scan Recording::ReadOrThrow(size_t index) const {
  Scan scan;
  if (const std::optional<Error> fault = Read(index, scan)) throw Error(*fault);
  return scan;
}

}  // namespace cairn
