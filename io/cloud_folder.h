#pragma once

#include <vector>

#include "cairn/recording.h"
#include "io/files.h"

namespace cairn {

// A folder with one file per scan: PCD, PLY, or a data set's .bin files.
class CloudFolder : public Recording {
 public:
  enum class Format { kCloud, kKitti, kMulran, kNclt, kNuscenes };

  CloudFolder(Path folder, const RecordingOptions& options);

  size_t size() const override { return files_.size(); }
  std::string Name(size_t index) const override { return files_[index].stem(); }
  std::vector<Pose> ReadReferencePoses() const override;

 private:
  std::optional<Error> Fill(size_t index, Scan& scan) const override;

  Path folder_;
  ScanRange range_;
  Format format_ = Format::kCloud;
  std::vector<Path> files_;
  std::vector<double> times_s_;
};

}  // namespace cairn
