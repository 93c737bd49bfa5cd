#pragma once

#include <span>
#include <vector>

#include "cairn/slam.h"
#include "io/files.h"

namespace cairn {

// The text files of a run, as docs/formats.md describes them.

// poses_kitti.txt, poses_tum.txt and any poses_geo.csv, a scan at a time.
class PoseFiles {
 public:
  PoseFiles(const Path& folder, const Pose& camera_from_lidar);

  void Add(const ScanResult& scan);
  void Finish();

 private:
  Pose camera_from_lidar_;
  WholeFile kitti_;
  WholeFile tum_;
  Path geo_path_;
  std::optional<WholeFile> geo_;
  size_t scans_ = 0;
};

std::string TumRow(double time_s, const Pose& pose);
inline constexpr std::string_view kStatusHeader = "scan,state,fit,free\n";
std::string StatusRow(size_t index, const ScanResult& scan);
void WriteLoops(const Path& path, std::span<const Loop> loops);

std::vector<Loop> ReadLoops(const Path& path);

// A scan's best match. A higher score is more alike.
struct ScanMatch {
  size_t query = 0;
  size_t match = 0;
  double score = 0;
};

void WriteMatches(const Path& path, std::span<const ScanMatch> matches);
std::vector<ScanMatch> ReadMatches(const Path& path);

// Each scan's `odom_from_scan` or `map_from_scan`.
std::vector<Pose> PosesOf(std::span<const ScanResult> scans, Pose ScanResult::* member);

const char* NameOf(TrackingState state);

// Such as "x y yaw".
std::string FreeAxes(const ScanResult& scan);

}  // namespace cairn
