#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cairn/pose.h"
#include "cairn/scan.h"
#include "io/files.h"

namespace cairn {

// The scans from `first` up to but excluding `end`.
struct ScanRange {
  size_t first = 0;
  std::optional<size_t> end;

  // From "FIRST:END"; either may be left out.
  static ScanRange Parse(const std::string& text);

  // Throws, naming `source`, if none is in the range.
  template <class T>
  std::vector<T> Select(const std::vector<T>& all, const Path& source) const {
    const size_t stop = std::min(end.value_or(all.size()), all.size());
    if (first >= stop) {
      throw FileError(source,
                      "has " + std::to_string(all.size()) + " entries, and none is selected");
    }
    return {all.data() + first, all.data() + stop};
  }
};

// A KITTI-style folder, as docs/formats.md describes it. Threads may read scans at once.
class Sequence {
 public:
  enum class Labels { kIgnore, kRead };

  // Checks the folder's structure, and reads its times and calibration.
  explicit Sequence(Path folder, Labels labels = Labels::kIgnore, const ScanRange& range = {});

  size_t size() const { return files_.size(); }
  const Path& folder() const { return folder_; }
  const Path& file(size_t scan) const { return files_[scan]; }
  double time_s(size_t scan) const { return times_s_[scan]; }
  const Pose& camera_from_lidar() const { return camera_from_lidar_; }

  // Fills `scan`, reusing its memory. If the scan's file is empty, cut short or unreadable, leaves
  // it without points and returns why. Throws if its labels or point times don't match it.
  [[nodiscard]] std::optional<Error> Read(size_t index, Scan& scan) const;

  // For callers that cannot skip a scan.
  Scan ReadOrThrow(size_t index) const;

  // The poses in poses.txt as map_from_lidar, for scoring. Empty if there is no such file.
  std::vector<Pose> ReadReferencePoses() const;

 private:
  template <class T>
  std::vector<T> Select(const std::vector<T>& all, const Path& source, const char* what) const;
  std::vector<Path> Companions(const char* subfolder, const char* ending, const char* what) const;

  Path folder_;
  size_t scans_in_folder_ = 0;
  ScanRange range_;
  std::vector<Path> files_;
  std::vector<Path> label_files_;
  std::vector<Path> point_time_files_;
  std::vector<double> times_s_;
  Pose camera_from_lidar_ = Pose::Identity();
};

// SemanticKITTI .label files. Instance ids are dropped.
std::vector<uint16_t> ReadLabels(const Path& path);
void WriteLabels(const Path& path, std::span<const uint16_t> ids);

// Writes the points, and any labels and point times, under the scan's number.
void WriteScan(const Path& folder, size_t index, const Scan& scan);

// Writes times.txt, poses.txt and a calib.txt whose Tr is the identity.
void WriteSequenceTables(const Path& folder, std::span<const double> times_s,
                         std::span<const Pose> poses);

}  // namespace cairn
