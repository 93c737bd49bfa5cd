#include <algorithm>

#include "cairn/map.h"
#include "loop/loop_detector.h"
#include "loop/redundancy.h"

namespace cairn {
namespace {

// Finds the loops from the nodes that begin at `first` to those before, as a run would have.
void Link(Atlas& atlas, Places& places, size_t first, bool is_coarser, const Options& options) {
  const size_t end = atlas.nodes().size();
  std::vector<bool> is_linked(end);
  // Once the maps lie right, less evidence will do, as where one recording ends and the next
  // begins.
  for (int round = 0; round < 2; ++round) {
    LoopDetector detector(options.loop, places, atlas);
    for (size_t id = first; id < end; ++id) {
      if (!atlas.graph().IsKept(id) || is_linked[id]) continue;
      for (const size_t linked : detector.Close(id, KeyframeOf(atlas, id), first))
        is_linked[linked] = true;
    }
    if (!std::ranges::contains(is_linked, true)) return;
  }
  atlas.Settle();
  for (size_t id = first; id < end; ++id) {
    const bool has_ended = id + 1 == end || atlas.nodes()[id + 1].piece != atlas.nodes()[id].piece;
    DropRedundant(atlas, {id, is_coarser ? first : 0, has_ended});
  }
}

}  // namespace

MergeResult MergeMaps(std::span<const Path> maps, const Path& map_file, const Options& options) {
  options.Validate();
  if (maps.empty()) throw Error("there is no map to merge");
  MapSettings settings = MapFile::Open(maps.front()).ReadSettings();
  for (const Path& path : maps) {
    const MapFile map = MapFile::Open(path);
    map.Verify();
    if (map.ReadNodes().empty()) throw FileError(path, "is an empty map");
    const MapSettings own = map.ReadSettings();
    AboutFile(path, [&] { settings.Admit(own); });
  }
  Atlas atlas(MapFile::Create(map_file, settings));
  Places places(options, atlas);
  double finest_m = std::numeric_limits<double>::infinity();
  std::vector<size_t> first_nodes;
  for (const Path& path : maps) {
    first_nodes.push_back(atlas.nodes().size());
    const MapFile map = MapFile::Open(path);
    const double voxel_m = map.ReadSettings().point_voxel_m;
    atlas.Import(map);
    if (first_nodes.back() > 0)
      Link(atlas, places, first_nodes.back(), voxel_m > finest_m, options);
    finest_m = std::min(finest_m, voxel_m);
    atlas.Save();
  }
  atlas.SetApart(1);
  atlas.Save();
  atlas.file().Finish();

  MergeResult merged{atlas.Result(), {}, settings.camera_from_lidar};
  const std::vector<size_t> parts = atlas.graph().Parts();
  for (const size_t node : first_nodes) {
    merged.groups.push_back(std::ranges::upper_bound(first_nodes, parts[node]) -
                            first_nodes.begin() - 1);
  }
  return merged;
}

}  // namespace cairn
