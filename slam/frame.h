#pragma once

#include <optional>
#include <vector>

#include "cairn/slam.h"
#include "descriptors/place_index.h"
#include "loop/validation.h"
#include "submaps/local_map.h"

namespace cairn {

// One scan on its way through the pipeline. Its memory serves a later scan afterwards.
struct Frame {
  size_t index = 0;
  DownsampledScan downsampled;
  ScanResult result;
  bool is_mapped = false;     // Whether it went into the local map.
  bool starts_piece = false;  // Whether that was emptied for it.
  // On the second scan of a piece: the first one's deskewing, which only now is known.
  Correction correction_of_first;
  double elevation_rad = 0;  // The correction that it got.
  std::vector<Cell> view;    // The map's cells that the scan hit, in its frame.
  UnloadedCells unloaded;
  std::optional<UnloadedCells> snapshot;  // The rest of the local map, when it is time to save.

  PlaceView AsPlace() const { return {downsampled, view, result.odom_from_scan, result.travel_m}; }
  Keyframe AsKeyframe() const { return {downsampled.cells, result.fit, result.covariance}; }
};

// What follows the front end, and tells where in the map its frames are.
class BackEnd {
 public:
  virtual ~BackEnd() = default;

  // Sets the frame's `map_from_scan`.
  virtual void Add(Frame& frame) = 0;
  virtual SlamResult Result() const = 0;
};

}  // namespace cairn
