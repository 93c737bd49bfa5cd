#pragma once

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
    Scan upright;
    VoxelCloud cloud;
    Network::Workspace network;
  };

  // Validates the options, and loads the model or class map that they name.
  explicit Preprocessor(const Options& options);

  const ClassSet& classes() const { return classes_; }
  int class_count() const {
    return options_.semantics == Semantics::kOff ? 1 : static_cast<int>(classes_.size());
  }

  void Process(const Scan& scan, Workspace& workspace, DownsampledScan& downsampled) const;

 private:
  void AssignLabels(const Scan& scan, Workspace& workspace) const;

  Options options_;
  std::optional<Network> network_;
  ClassSet classes_ = ClassSet::Default();
};

}  // namespace cairn
