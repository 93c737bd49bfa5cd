#pragma once

#include <bitset>
#include <optional>

#include "cairn/map.h"
#include "graph/utm.h"
#include "maps/cloud_writer.h"
#include "maps/las_file.h"
#include "maps/mesher.h"

namespace cairn {

// The classes and the region that an export is to hold.
class Selection {
 public:
  // Throws if the map has no such class.
  Selection(const SavedMap& map, const ExportOptions& options);

  bool Takes(const Eigen::Vector3d& position, Label label);
  // Throws if there was a choice, and it has taken nothing.
  void RequireAny() const;

 private:
  std::bitset<256> labels_;
  std::optional<Eigen::AlignedBox3d> region_;
  bool has_taken_ = false;
};

// Writes the chosen points as the file's ending asks, or a mesh of them.
class PointExport {
 public:
  PointExport(const SavedMap& map, const Path& file, const ExportOptions& options);

  // They were seen from this route.
  void Add(std::span<const PlacedPoint> points, const Route& route);
  void Finish();

 private:
  // The map's own, or that of the zone which its fixes lie in.
  std::string ChooseCrs();

  const Atlas& atlas_;
  PoseGraph::EarthFrames earth_;
  std::optional<UtmZone> zone_;
  const ClassSet& classes_;
  Selection selection_;
  bool is_painted_;
  std::vector<PlacedPoint> chosen_;
  std::optional<CloudWriter> cloud_;
  std::optional<Mesher> mesher_;  // Writes to `cloud_`.
  std::optional<LasWriter> las_;
};

}  // namespace cairn
