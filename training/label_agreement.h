#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "cairn/slam.h"

namespace cairn {

using LabelSink = std::function<void(size_t index, std::span<const uint16_t> ids)>;

// Model-labels a recording for self-training. Odometry lays neighbouring scans over each other,
// and a point gets the class that the network gives its spot from most views. Where the views are
// few or disagree, it gets id 0. `sink` is called from several threads at once.
void LabelByAgreement(size_t count, const Slam::Source& source, const Options& options,
                      const LabelSink& sink);

}  // namespace cairn
