#pragma once

#include "cairn/registration.h"
#include "cairn/slam.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// Fills in a scan's pose, covariance, state and free axes from its match. Along a direction that
// the scene leaves free, the match holds on to the pattern of the beams, which travels with the
// sensor. So there the pose follows `predicted`, and the covariance is that of a prediction.
void ResolveFreeDirections(const DownsampledScan& scan, const Registration& match,
                           const Pose& predicted, ScanResult& result);

}  // namespace cairn
