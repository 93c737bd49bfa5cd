#include "io/result_files.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "io/number_table.h"
#include "io/pose_files.h"

namespace cairn {
namespace {

size_t ScanNumber(double value) {
  if (value < 0 || value > UINT32_MAX || value != std::floor(value)) {
    throw Error(fmt::format("{} is not the number of a scan", value));
  }
  return static_cast<size_t>(value);
}

}  // namespace

const char* NameOf(TrackingState state) {
  constexpr std::array kNames = {"tracking", "degenerate", "lost", "skipped"};
  return kNames[std::to_underlying(state)];
}

std::string FreeAxes(const ScanResult& scan) {
  constexpr std::array kNames = {"x", "y", "z", "roll", "pitch", "yaw"};
  std::string names;
  for (size_t axis = 0; axis < kNames.size(); ++axis) {
    if (scan.free_axes[axis]) names += std::string(names.empty() ? "" : " ") + kNames[axis];
  }
  return names;
}

std::vector<Pose> PosesOf(std::span<const ScanResult> scans, Pose ScanResult::* member) {
  std::vector<Pose> poses;
  for (const ScanResult& scan : scans) poses.push_back(scan.*member);
  return poses;
}

PoseFiles::PoseFiles(const Path& folder, const Pose& camera_from_lidar)
    : camera_from_lidar_(camera_from_lidar),
      kitti_(folder / "poses_kitti.txt"),
      tum_(folder / "poses_tum.txt"),
      geo_path_(folder / "poses_geo.csv") {}

void PoseFiles::Add(const ScanResult& scan) {
  kitti_.Write(KittiRow(Reframed({&scan.map_from_scan, 1}, camera_from_lidar_).front()) + '\n');
  tum_.Write(TumRow(scan.time_s, scan.map_from_scan));
  if (const std::optional<Eigen::Vector3d>& place = scan.geodetic) {
    if (!geo_) geo_.emplace(geo_path_).Write("scan,time_s,lat,lon,alt\n");
    geo_->Write(fmt::format("{},{:.6f},{:.9f},{:.9f},{:.4f}\n", scans_, scan.time_s, (*place)[0],
                            (*place)[1], (*place)[2]));
  }
  ++scans_;
}

void PoseFiles::Finish() {
  kitti_.Finish();
  tum_.Finish();
  if (geo_) geo_->Finish();
}

std::string TumRow(double time_s, const Pose& pose) {
  return fmt::format("{:.6f} {}\n", time_s, QuaternionRow(pose, ' '));
}

std::string StatusRow(size_t index, const ScanResult& scan) {
  return fmt::format("{},{},{:.3f},{}\n", index, NameOf(scan.state), scan.fit, FreeAxes(scan));
}

void WriteLoops(const Path& path, std::span<const Loop> loops) {
  std::string text = "query,match,x,y,z,qx,qy,qz,qw\n";
  for (const Loop& loop : loops) {
    text += fmt::format("{},{},{}\n", loop.query, loop.match,
                        QuaternionRow(loop.match_from_query, ','));
  }
  WriteFile(path, text);
}

std::vector<Loop> ReadLoops(const Path& path) {
  std::vector<Loop> loops;
  for (const NumberRow& row :
       ReadColumns(path, {"query", "match", "x", "y", "z", "qx", "qy", "qz", "qw"})) {
    loops.push_back(AboutLine(path, row.line, [&] {
      return Loop{ScanNumber(row.values[0]), ScanNumber(row.values[1]),
                  PoseFromQuaternion(std::span(row.values).subspan(2))};
    }));
  }
  return loops;
}

void WriteMatches(const Path& path, std::span<const ScanMatch> matches) {
  std::string text = "query,match,score\n";
  for (const auto& [query, match, score] : matches) {
    text += fmt::format("{},{},{:.9g}\n", query, match, score);
  }
  WriteFile(path, text);
}

std::vector<ScanMatch> ReadMatches(const Path& path) {
  std::vector<ScanMatch> matches;
  for (const NumberRow& row : ReadColumns(path, {"query", "match", "score"})) {
    matches.push_back(AboutLine(path, row.line, [&] {
      return ScanMatch{ScanNumber(row.values[0]), ScanNumber(row.values[1]), row.values[2]};
    }));
  }
  return matches;
}

}  // namespace cairn
