#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/scan_range.h"

namespace cairn {

// For scans without times.
inline constexpr double kDefaultPeriodS = 0.1;

// A KITTI-style folder.
class Sequence : public Recording {
 public:
  enum class Labels { kIgnore, kRead };

  // Checks the folder's structure, and reads its times and calibration.
  explicit Sequence(Path folder, Labels labels = Labels::kIgnore, const ScanRange& range = {});

  size_t size() const override { return files_.size(); }
  const Path& folder() const { return folder_; }
  const Path& file(size_t scan) const { return files_[scan]; }
  double time_s(size_t scan) const { return times_s_[scan]; }
  std::string Name(size_t index) const override { return files_[index].stem(); }
  std::vector<Pose> ReadReferencePoses() const override;

 private:
  // Throws if the scan's labels or point times don't match it.
  std::optional<Error> Fill(size_t index, Scan& scan) const override;
  std::vector<Path> Companions(const char* subfolder, const char* ending, const char* what) const;

  Path folder_;
  ScanRange range_;
  std::vector<Path> files_;
  std::vector<Path> label_files_;
  std::vector<Path> point_time_files_;
  std::vector<double> times_s_;
};

// The folder's poses.txt as map_from_lidar. Empty if there is none.
std::vector<Pose> ReadReference(const Path& folder, const ScanRange& range, size_t all_scans,
                                const Pose& camera_from_lidar);

// SemanticKITTI .label files. Instance ids are dropped.
std::vector<uint16_t> ReadLabels(const Path& path);
void WriteLabels(const Path& path, std::span<const uint16_t> ids);

// Writes the points, and any labels and point times, under the scan's number.
void WriteScan(const Path& folder, size_t index, const Scan& scan);

// Writes times.txt, poses.txt and a calib.txt whose Tr is the identity.
void WriteSequenceTables(const Path& folder, std::span<const double> times_s,
                         std::span<const Pose> poses);

}  // namespace cairn
