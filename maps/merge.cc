#include <algorithm>

#include "cairn/map.h"
#include "loop/loop_detector.h"

namespace cairn {
namespace {

Keyframe KeyframeOf(const Atlas& atlas, size_t id) {
  const Node& node = atlas.nodes()[id];
  return {DownsampledScan::Of(atlas.file().ReadPoints(id, PointSet::kOwnScan)).cells, node.fit,
          node.covariance};
}

// Finds the loops from the nodes that begin at `first` to those before, as a run would have.
void Link(Atlas& atlas, size_t first, const Options& options) {
  LoopDetector detector(options, atlas.places(), atlas);
  const auto for_each_node = [&](const auto& work) {
    for (size_t id = first; id < atlas.nodes().size(); ++id) {
      if (atlas.graph().IsKept(id)) work(id, atlas.graph().RelationsTo(id));
    }
  };
  std::vector<bool> is_linked(atlas.nodes().size());
  for_each_node([&](size_t id, const auto& relations) {
    const std::vector<Edge> loops = detector.Detect({id, KeyframeOf(atlas, id), relations, first});
    for (const Edge& loop : loops) is_linked[loop.newer] = true;
    atlas.Close(loops);
  });
  // Once the maps lie right, short overlaps can be trusted too, such as where one recording ends
  // and the next begins.
  for_each_node([&](size_t id, const auto& relations) {
    if (is_linked[id]) return;
    if (const auto loop = detector.MatchNearest({id, KeyframeOf(atlas, id), relations, first})) {
      atlas.Close({*loop});
    }
  });
  atlas.graph().Settle();
  for_each_node([&](size_t id, const auto& relations) { atlas.ReplaceCovered(id, relations); });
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
  std::vector<size_t> first_nodes;
  for (const Path& path : maps) {
    first_nodes.push_back(atlas.nodes().size());
    atlas.Import(MapFile::Open(path));
    if (first_nodes.back() > 0) Link(atlas, first_nodes.back(), options);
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
