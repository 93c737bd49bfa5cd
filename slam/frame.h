#pragma once

#include <vector>

#include "cairn/slam.h"
#include "descriptors/place_index.h"
#include "submaps/local_map.h"

namespace cairn {

// One scan on its way through the pipeline. Its memory serves a later scan afterwards.
struct Frame {
  size_t index = 0;
  ThinScan thin;
  ScanResult result;
  std::vector<Cell> view;  // The map's cells that the scan hit, in its frame.
  UnloadedCells unloaded;

  bool IsMapped() const { return result.state != TrackingState::kSkipped; }
  PlaceView AsPlace() const { return {thin, view, result.odom_from_scan, result.travel_m}; }
};

}  // namespace cairn
