#include "maps/nav2_export.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "maps/obstacle_grid.h"
#include "maps/static_points.h"

namespace cairn {
namespace {

constexpr double kStoreyM = 2;  // The least height from one level to the next.

struct Storey {
  size_t level = 0;
  double lowest_m = -INFINITY;  // What a node saw beneath this height is on the level below.
};

bool PassesOver(const Route& upper, const Route& lower) {
  constexpr double kAboveM = 2.5;  // Horizontally.
  return std::ranges::any_of(upper, [&](const Eigen::Vector3d& position) {
    const Eigen::Vector3d offset = position - NearestOn(lower, position);
    return offset.head<2>().norm() < kAboveM && offset.z() > kStoreyM;
  });
}

// A node whose route passes over another's is on a higher level. The nodes around those two go
// with the one whose height they are nearer to. All others are on the lowest.
std::vector<Storey> StoreysOf(const std::vector<Route>& routes) {
  constexpr double kAroundM = 2 * ObstacleGrid::kRangeM;
  constexpr double kRunPerRise = 20;
  std::vector<size_t> nodes;
  std::vector<Eigen::Vector3d> middles(routes.size(), Eigen::Vector3d::Zero());
  for (size_t node = 0; node < routes.size(); ++node) {
    for (const Eigen::Vector3d& position : routes[node])
      middles[node] += position / routes[node].size();
    if (!routes[node].empty()) nodes.push_back(node);
  }
  std::ranges::stable_sort(nodes, {}, [&](size_t node) { return middles[node].z(); });
  std::vector<Storey> storeys(routes.size());
  std::vector<bool> is_stacked(routes.size());
  for (const size_t upper : nodes) {
    for (const size_t lower : nodes) {
      const Eigen::Vector3d offset = middles[upper] - middles[lower];
      if (offset.z() < kStoreyM) break;
      if (offset.norm() > kAroundM || !PassesOver(routes[upper], routes[lower])) continue;
      storeys[upper] = {std::max(storeys[upper].level, storeys[lower].level + 1),
                        middles[lower].z()};
      is_stacked[upper] = is_stacked[lower] = true;
    }
  }
  std::vector<size_t> stacked = nodes;
  std::erase_if(stacked, [&](size_t node) { return !is_stacked[node]; });
  for (const size_t node : nodes) {
    if (is_stacked[node]) continue;
    double least = INFINITY;
    for (const size_t other : stacked) {
      const Eigen::Vector3d offset = middles[node] - middles[other];
      const double unlikeness = offset.head<2>().norm() + kRunPerRise * std::abs(offset.z());
      if (offset.norm() > kAroundM || unlikeness >= least) continue;
      least = unlikeness;
      storeys[node] = storeys[other];
    }
    storeys[node].lowest_m = std::min(storeys[node].lowest_m, middles[node].z() - kStoreyM);
  }
  return storeys;
}

size_t CountLevels(std::span<const Storey> storeys) {
  return storeys.empty() ? 1 : std::ranges::max(storeys, {}, &Storey::level).level + 1;
}

Path FileOfLevel(const Path& yaml, size_t level) {
  return level == 0 ? yaml
                    : Path(yaml).replace_filename(fmt::format("{}-level{}{}", yaml.stem().string(),
                                                              level, yaml.extension().string()));
}

}  // namespace

std::vector<Path> Nav2Files(const SavedMap& map, const Path& yaml) {
  std::vector<Path> files;
  for (size_t level = 0, all = CountLevels(StoreysOf(RoutesOf(map.atlas))); level < all; ++level) {
    files.push_back(FileOfLevel(yaml, level));
    files.push_back(FileOfLevel(yaml, level).replace_extension(".pgm"));
  }
  return files;
}

void WriteNav2(const SavedMap& map, const Path& yaml, const ExportOptions& options) {
  if (!options.classes.empty()) throw Error("a map for Nav2 holds the obstacles of every class");
  const std::vector<Route> routes = RoutesOf(map.atlas);
  const std::vector<Storey> storeys = StoreysOf(routes);
  std::vector<ObstacleGrid> grids(CountLevels(storeys), {options, map.settings.point_voxel_m});
  size_t cleared = routes.size();
  size_t piece = 0;
  ReadStaticPoints(map.atlas, map.classes, [&](size_t node, std::span<const ScanPoint> points) {
    // Newest first: so only a later pass can block a route.
    if (piece != map.atlas.nodes()[node].piece) {
      piece = map.atlas.nodes()[node].piece;
      for (ObstacleGrid& grid : grids) grid.KeepObstacles();
    }
    while (cleared > FirstOfPass(map.atlas, node)) {
      --cleared;
      grids[storeys[cleared].level].Clear(routes[cleared]);
    }
    const Pose& map_from_node = map.atlas.graph().map_from_nodes()[node];
    std::vector<Eigen::Vector3f> view;
    for (const ScanPoint& point : points) {
      const double z = (map_from_node * point.position.cast<double>()).z();
      const bool is_wanted =
          !options.region || (z >= options.region->min().z() && z <= options.region->max().z());
      if (is_wanted && z > storeys[node].lowest_m) view.push_back(point.position);
    }
    grids[storeys[node].level].Add(map_from_node, view);
  });
  if (options.region) {
    for (ObstacleGrid& grid : grids) grid.Crop(*options.region);
  }
  const auto is_empty = [](const ObstacleGrid& grid) { return grid.bounds().isEmpty(); };
  if (std::ranges::all_of(grids, is_empty)) {
    throw Error(options.region ? "nothing of the map lies in this region"
                               : "the map has no points to make an obstacle map from");
  }
  for (size_t level = 0; level < grids.size(); ++level) {
    if (!is_empty(grids[level])) grids[level].Write(FileOfLevel(yaml, level));
  }
}

}  // namespace cairn
