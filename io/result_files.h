#pragma once

#include <span>
#include <vector>

#include "cairn/slam.h"
#include "io/files.h"

namespace cairn {

// The text files of a run, as docs/formats.md describes them.

void WriteKittiPoses(const Path& path, std::span<const ScanResult> scans,
                     const Pose& camera_from_lidar);
void WriteTumPoses(const Path& path, std::span<const ScanResult> scans);
std::string TumRow(double time_s, const Pose& pose);
void WriteStatus(const Path& path, std::span<const ScanResult> scans);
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
std::vector<Pose> PosesOf(std::span<const ScanResult> scans, Pose ScanResult::*member);

const char* NameOf(TrackingState state);

// Such as "x y yaw".
std::string FreeAxes(const ScanResult& scan);

}  // namespace cairn
