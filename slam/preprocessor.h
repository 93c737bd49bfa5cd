#pragma once

#include <array>
#include <optional>

#include "cairn/options.h"
#include "ndt/downsampled_scan.h"
#include "semantics/network.h"

namespace cairn {

// Step 1, segment: from a raw scan to a thin, labelled one. Threads may share a Preprocessor.
class Preprocessor {
 public:
  // The memory of one pass, kept for the next.
  struct Workspace {
    bool is_key = true;
    bool is_thinned = false;
    Scan thinned;
    Scan upright;
    VoxelCloud cloud;
    Eigen::Matrix3f scan_from_cloud;
  };

  // Validates the options, and loads the model or class map that they name.
  explicit Preprocessor(const Options& options);

  const ClassSet& classes() const { return classes_; }
  int class_count() const {
    return options_.semantics == Semantics::kOff ? 1 : static_cast<int>(classes_.size());
  }

  void Process(const Scan& scan, Workspace& workspace, DownsampledScan& downsampled) const {
    Voxelize(scan, /*is_key=*/true, workspace);
    Segment(scan, workspace, downsampled);
  }

  // Its two halves. A scan that is no key scan is thinned first, and the network doesn't see it.
  void Voxelize(const Scan& whole, bool is_key, Workspace& workspace) const;
  void Segment(const Scan& whole, Workspace& workspace, DownsampledScan& downsampled) const;

  // Whether it would take several times as long as between key scans.
  bool IsSlowAsKey(const Scan& scan) const;

  // Lets go of what the network has kept for further scans.
  void FreeMemory() {
    if (network_) network_->FreeMemory();
  }

 private:
  std::optional<Pose> MountOf(const Scan& scan) const {
    return options_.sensor.mount ? options_.sensor.mount : scan.base_from_lidar;
  }
  void RunNetwork(VoxelCloud& cloud) const;

  Options options_;
  std::optional<Network> network_;
  ClassSet classes_ = ClassSet::Default();
  std::array<uint8_t, 256> evidence_{};  // Of a vote, by its probability.
};

}  // namespace cairn
