#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/cloud_folder.h"

namespace cairn {

// A KITTI-style folder, whose scans may have labels and point times beside them.
class Sequence : public CloudFolder {
 public:
  enum class Labels { kIgnore, kRead };

  explicit Sequence(const Path& folder, Labels labels = Labels::kIgnore,
                    const ScanRange& range = {});

 private:
  // Throws if the scan's labels or point times don't match it.
  std::optional<Error> Fill(size_t index, Scan& scan) const override;
  std::vector<Path> Companions(const char* subfolder, const char* ending, const char* what) const;

  std::vector<Path> label_files_;
  std::vector<Path> point_time_files_;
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
