#include "cairn/map.h"

#include <algorithm>
#include <map>
#include <set>

#include "io/number_table.h"
#include "io/option_table.h"
#include "maps/cloud_writer.h"
#include "maps/obstacle_grid.h"
#include "maps/static_points.h"
#include "submaps/point_layer.h"

namespace cairn {
namespace {

// The voxels that have their point already, in tiles that can be forgotten.
class TakenVoxels {
 public:
  explicit TakenVoxels(double voxel_m)
      : voxel_m_(voxel_m), tile_voxels_(4 * std::ceil(kTileM / (4 * voxel_m))) {}

  // Whether the voxel was free.
  bool Take(const Eigen::Vector3d& position) {
    const Eigen::Array3d index = (position / voxel_m_).array().floor();
    const Eigen::Array3d tile = (index / tile_voxels_).floor();
    if (last_ == nullptr || (tile != last_tile_).any()) {
      last_tile_ = tile;
      last_ = &tiles_[{tile.x(), tile.y(), tile.z()}];
    }
    return last_->Insert((index - tile * tile_voxels_).cast<int>());
  }

  // Keeps the tiles that these nodes can reach.
  void KeepNear(std::span<const Pose> nodes, double range_m) {
    const double tile_m = tile_voxels_ * voxel_m_;
    last_ = nullptr;
    std::erase_if(tiles_, [&](const auto& tile) {
      const Eigen::Vector3d centre = (Eigen::Array3d(tile.first.data()) + 0.5) * tile_m;
      return std::none_of(nodes.rbegin(), nodes.rend(), [&](const Pose& node) {
        return (node.translation() - centre).norm() < range_m + tile_m;
      });
    });
  }

 private:
  static constexpr double kTileM = 64;

  double voxel_m_;
  double tile_voxels_;
  std::map<std::array<double, 3>, VoxelSet> tiles_;
  Eigen::Array3d last_tile_ = Eigen::Array3d::Zero();
  VoxelSet* last_ = nullptr;
};

}  // namespace

struct Map::State {
  explicit State(const Path& path)
      : atlas(MapFile::Open(path)),
        settings(atlas.file().ReadSettings()),
        classes(settings.classes.empty() ? ClassSet::Default() : ClassSet(settings.classes)) {}

  Atlas atlas;
  MapSettings settings;
  ClassSet classes;
};

Map::Map(const Path& path) : state_(std::make_unique<State>(path)) {}
Map::~Map() = default;
Map::Map(Map&&) noexcept = default;
Map& Map::operator=(Map&&) noexcept = default;

bool Map::IsMap(const Path& path) { return is_regular_file(path) && MapFile::HasSignature(path); }

MapInfo Map::Describe() const {
  const Atlas& atlas = state_->atlas;
  atlas.file().Verify();
  const SlamResult trajectory = Trajectory();
  const std::vector<size_t> parts = atlas.graph().Parts();
  MapInfo info;
  info.version = MapFile::kVersion;
  info.scans = trajectory.scans.size();
  info.nodes = trajectory.nodes;
  info.loops = trajectory.loops.size();
  info.parts = std::set(parts.begin(), parts.end()).size();
  info.cell_m = state_->settings.cell_m;
  info.point_voxel_m = state_->settings.point_voxel_m;
  for (const SemanticClass& entry : state_->settings.classes) info.classes.push_back(entry.name);
  for (const ScanResult& scan : trajectory.scans) {
    info.bounds.extend(scan.map_from_scan.translation());
    info.travel_m = scan.travel_m;
  }
  for (const CellBatch& batch : atlas.submaps().batches()) {
    info.cells += atlas.file().ReadCells(batch).cells.size();
  }
  for (size_t node = 0; node < parts.size(); ++node) {
    for (const PointSet set : {PointSet::kOwnScan, PointSet::kLater}) {
      info.points += atlas.file().ReadPoints(node, set).size();
    }
  }
  return info;
}

SlamResult Map::Trajectory(size_t first_scan) const {
  return state_->atlas.Result(std::min(first_scan, state_->atlas.scans().size()));
}

std::vector<size_t> Map::NodeScans() const {
  std::vector<size_t> scans;
  for (size_t node = 0; node < state_->atlas.nodes().size(); ++node) {
    if (state_->atlas.graph().IsKept(node)) scans.push_back(state_->atlas.nodes()[node].scan);
  }
  return scans;
}

Scan Map::NodeCloud(size_t scan) const {
  const Atlas& atlas = state_->atlas;
  if (atlas.nodes().empty() || atlas.nodes()[atlas.submaps().NodeOf(scan)].scan != scan) {
    throw Error("no node stands at scan " + std::to_string(scan));
  }
  return ScanOf(atlas.file().ReadPoints(atlas.submaps().NodeOf(scan), PointSet::kOwnScan),
                state_->classes);
}

Eigen::MatrixXf Map::NodeSimilarity(size_t most) const {
  const Atlas& atlas = state_->atlas;
  const std::vector<size_t> scans = NodeScans();
  std::vector<size_t> nodes(std::min(most, scans.size()));
  for (size_t i = 0; i < nodes.size(); ++i)
    nodes[i] = atlas.submaps().NodeOf(scans[i * scans.size() / nodes.size()]);
  Eigen::MatrixXf similarity(nodes.size(), nodes.size());
  std::vector<float> row(atlas.nodes().size());
  for (Eigen::Index query = 0; query < similarity.rows(); ++query) {
    atlas.places().Row(nodes[query], row);
    for (Eigen::Index i = 0; i < similarity.cols(); ++i) similarity(query, i) = row[nodes[i]];
  }
  return similarity;
}

std::vector<std::pair<uint16_t, std::string>> Map::Classes() const {
  return NamesOf(state_->settings.classes);
}

void Map::ReadPoints(double voxel_m,
                     const std::function<void(std::span<const MapPoint>)>& take) const {
  constexpr double kMostNodeSpacingM = 100;
  if (voxel_m == 0) voxel_m = state_->settings.point_voxel_m;
  CheckRange("voxel", voxel_m, 0.001, 100);
  const std::vector<Pose>& poses = state_->atlas.graph().map_from_nodes();
  TakenVoxels taken(voxel_m);
  std::vector<MapPoint> fresh;
  ReadStaticPoints(state_->atlas, state_->classes, [&](size_t node, auto points) {
    fresh.clear();
    for (const ScanPoint& point : points) {
      const Eigen::Vector3f position =
          (poses[node] * point.position.cast<double>()).template cast<float>();
      if (!taken.Take(position.cast<double>())) continue;
      fresh.push_back({position, point.intensity, state_->classes.IdOf(point.label)});
    }
    take(fresh);
    if (node % 16 == 0) {
      taken.KeepNear(std::span(poses).first(node), state_->settings.range_m + kMostNodeSpacingM);
    }
  });
}

void Map::ReadCells(const std::function<void(std::span<const MapCell>)>& take) const {
  const Atlas& atlas = state_->atlas;
  std::vector<MapCell> cells;
  for (const CellBatch& batch : atlas.submaps().batches()) {
    if (!atlas.graph().IsKept(batch.node)) continue;
    const UnloadedCells stored = atlas.file().ReadCells(batch);
    const Eigen::Isometry3f map_from_batch =
        (atlas.MapFromOdom(batch.node) * Eigen::Translation3d(stored.origin)).cast<float>();
    cells.clear();
    for (const auto& [cell, occupancy, first_scan] : stored.cells) {
      const Distribution shape = cell.shape.Transformed(map_from_batch);
      cells.push_back({shape.mean, Unpack(shape.Covariance()), shape.count, occupancy,
                       state_->classes.IdOf(cell.label)});
    }
    take(cells);
  }
}

void Map::Export(const Path& file, const ExportOptions& options) const {
  const std::string ending = Lowercase(file.extension());
  if (ending == ".yaml" && !options.cells) {
    ObstacleGrid grid(options, state_->settings.point_voxel_m);
    ReadStaticPoints(state_->atlas, state_->classes, [&](size_t node, auto points) {
      grid.Add(state_->atlas.graph().map_from_nodes()[node],
               ScanOf(points, state_->classes).points);
    });
    grid.Write(file);
  } else if (ending != ".pcd" && ending != ".ply") {
    throw FileError(file,
                    options.cells ? "must end in .pcd or .ply" : "must end in .pcd, .ply or .yaml");
  } else if (options.cells) {
    CloudWriter writer(file, {"xx", "xy", "xz", "yy", "yz", "zz", "points", "occupancy"});
    ReadCells([&](std::span<const MapCell> cells) {
      for (const MapCell& cell : cells) {
        Eigen::Array<float, 8, 1> values;
        values << Pack(cell.covariance), cell.points, cell.occupancy;
        writer.Add(cell.mean, {values.data(), 8}, cell.label);
      }
    });
    writer.Finish();
  } else {
    CloudWriter writer(file, {"intensity"});
    ReadPoints(options.voxel_m, [&](std::span<const MapPoint> points) {
      for (const MapPoint& point : points)
        writer.Add(point.position, {&point.intensity, 1}, point.label);
    });
    writer.Finish();
  }
}

}  // namespace cairn
