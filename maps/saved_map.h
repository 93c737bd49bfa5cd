#pragma once

#include <functional>
#include <span>
#include <string>

#include "maps/route.h"

namespace cairn {

// Colours are 0xRRGGBB. A point that no image has painted is drawn by its class, or in grey among
// painted ones.
inline constexpr uint32_t kUnpainted = UINT32_MAX;
inline constexpr uint32_t kGrey = 0x808080;

// In the map frame.
struct PlacedPoint {
  Eigen::Vector3d position;
  float intensity = 0;
  Label label = kAnyClass;
  double time_s = 0;  // Zero unless it comes from the recording.
  uint32_t rgb = kUnpainted;

  uint32_t ColourOrGrey() const { return rgb == kUnpainted ? kGrey : rgb; }
};

// A map that is open for reading.
struct SavedMap {
  explicit SavedMap(const Path& path);

  // One point per voxel, without what moved, a node at a time and with where they were seen from.
  void ReadPoints(
      double voxel_m,
      const std::function<void(std::span<const PlacedPoint>, const Route&)>& take) const;

  // Whether floats would cost its coordinates a millimetre.
  bool IsFarFromOrigin() const;

  Atlas atlas;
  MapSettings settings;
  const ClassSet& classes = atlas.classes();
};

// The coordinate reference system that an imported cloud brought, as WKT. Empty if there is none.
std::string ReadCrs(const Path& map);

// Has `make` finish a map file, which then gets this CRS and its name. A failure leaves nothing.
void MakeWholeMap(const Path& map_file, const std::string& crs,
                  const std::function<void(const Path& unfinished)>& make);

}  // namespace cairn
