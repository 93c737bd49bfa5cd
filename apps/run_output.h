#pragma once

#include <chrono>
#include <span>

#include "apps/arguments.h"
#include "cairn/slam.h"

namespace cairn {

// The folder of one run's results.
class RunOutput {
 public:
  // Checks the folder, and clears the results that --overwrite gives up.
  RunOutput(const OutputArguments& arguments, const Options& options);

  Path map_file() const { return folder_ / "map.cairn"; }

  // Writes the other files, and says what happened. With reference poses, scores the run too.
  void Write(const SlamResult& result, const Pose& camera_from_lidar,
             std::span<const Pose> reference) const;

 private:
  Path folder_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace cairn
