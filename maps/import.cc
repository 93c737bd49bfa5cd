// A map from another system's cloud: a node at each viewpoint, all in one rigid piece.

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <numeric>

#include "cairn/map.h"
#include "geometry/lie.h"
#include "io/number_table.h"
#include "maps/las_file.h"
#include "maps/taken_voxels.h"
#include "maps/tile_store.h"
#include "maps/viewpoints.h"

namespace cairn {
namespace {

constexpr int kImportTileM = 6 * kViewpointSpacingM;  // A view ends within the tiles around it.
constexpr double kViewVoxelM = 0.4;
constexpr double kSubmapRangeM = 60;
constexpr size_t kMostViewpoints = 100'000;

using CloudTiles = TileStore<ScanPoint>;

// The first point in each voxel of a tile.
template <class Visit>
void ReadThinned(const CloudTiles& cloud, const Tile& tile, double voxel_m, const Visit& visit) {
  VoxelSet taken;
  cloud.Read(tile, [&](const ScanPoint& point) {
    if (taken.Insert(VoxelOf(point.position, static_cast<float>(1 / voxel_m)))) visit(point);
  });
}

class Importer {
 public:
  Importer(const Options& options, ProgressSink progress)
      : options_(options), progress_(std::move(progress)) {}

  void Read(const Path& path, bool is_las) {
    constexpr double kFarthestM = 5e7;
    constexpr double kHighestM = 3e4;
    const double voxel_m = std::min<double>(options_.map.point_voxel_m, VoxelCloud::kVoxelM);
    const CloudSink take = [&](const CloudPart& part, double share) {
      TakenVoxels taken(voxel_m);
      for (size_t i = 0; i < part.points.size(); ++i) {
        const Eigen::Vector3d& position = part.points[i];
        if (!position.allFinite() || position.isZero(0)) continue;
        if (position.cwiseAbs().maxCoeff() > kFarthestM || std::abs(position.z()) > kHighestM) {
          throw Error(fmt::format("has a point at {:g} {:g} {:g}; it must be in metres, with z up",
                                  position.x(), position.y(), position.z()));
        }
        if (!taken.Take(position)) continue;
        const float intensity = std::isfinite(part.intensities[i]) ? part.intensities[i] : 0;
        cloud_.Add(position, {Eigen::Vector3f::Zero(), 0, intensity});
      }
      Show(0.4 * share);
    };
    (is_las ? ReadLasFile : ReadCloudFile)(path, take);
    cloud_.Flush();
  }

  void PlaceViewpoints() {
    for (const Tile& tile : cloud_.tiles()) {
      std::vector<ScanPoint> points;
      ReadThinned(cloud_, tile, kViewVoxelM,
                  [&](const ScanPoint& point) { points.push_back(point); });
      const Floors floors(points, kImportTileM);
      for (const ScanPoint& point : points) {
        if (!floors.IsBuried(point.position))
          coarse_.Add(tile, cloud_.OriginOf(tile) + point.position.cast<double>(), point);
      }
      for (const Eigen::Vector3f& viewpoint : floors.Viewpoints()) {
        nodes_in_[tile].push_back(viewpoints_.size());
        viewpoints_.emplace_back(cloud_.OriginOf(tile) + viewpoint.cast<double>());
      }
      if (viewpoints_.size() > kMostViewpoints)
        throw Error("has over 5 square kilometres of floor; import it in parts");
      Show(0.4);
    }
    coarse_.Flush();
    if (viewpoints_.empty()) {
      throw Error(
          "has no floor of 3 square metres to stand on; it must be in metres, with z up, "
          "and not in degrees");
    }
  }

  void Write(const Path& path) {
    MapFile file = MapFile::Create(
        path, {options_.map.cell_m, options_.map.point_voxel_m, options_.sensor.max_range_m});
    WriteGraph(file);
    const std::vector<Tile> tiles = cloud_.tiles();
    for (size_t i = 0; i < tiles.size(); ++i) {
      WriteViews(tiles[i], file);
      const std::vector<size_t> nodes = NodesAround(tiles[i]);
      WriteCells(tiles[i], nodes, file);
      WritePoints(tiles[i], nodes, file);
      file.Commit();
      Show(0.4 + 0.6 * static_cast<double>(i + 1) / static_cast<double>(tiles.size()));
    }
    file.Finish();
  }

 private:
  void Show(double share) const {
    if (progress_) progress_(share);
  }

  void WriteGraph(MapFile& file) const {
    MapGraph graph;
    double travel_m = 0;
    for (size_t id = 0; id < viewpoints_.size(); ++id) {
      const Pose pose(Eigen::Translation3d{viewpoints_[id]});
      if (id > 0) {
        const Pose step = graph.map_from_nodes.back().inverse() * pose;
        graph.edges.push_back({id - 1, id, step, Variances(1e-4, 1e-6)});
        travel_m += step.translation().norm();
      }
      graph.map_from_nodes.push_back(pose);
      file.AddScan(id, {.state = TrackingState::kSkipped, .odom_from_scan = pose});
      // No later pass has so many voxels, and so none replaces it.
      file.AddNode(id, {id, id, 0, kMaxPointsPerScan, travel_m, pose, 1, Variances(0.02, 1e-3)});
    }
    file.SetGraph(graph, {});
  }

  void WriteViews(const Tile& tile, MapFile& file) const {
    const auto found = nodes_in_.find(tile);
    if (found == nodes_in_.end()) return;
    const std::vector<size_t>& nodes = found->second;
    std::vector<ScanPoint> around;
    for (int i = 0; i < 9; ++i) {
      const Eigen::Vector2i step(i % 3 - 1, i / 3 - 1);
      coarse_.Read({tile[0] + step.y(), tile[1] + step.x()}, [&](ScanPoint point) {
        point.position.head<2>() += (kImportTileM * step).cast<float>();
        around.push_back(point);
      });
    }
    std::vector<std::pair<std::vector<ScanPoint>, Landmarks>> views(nodes.size());
    tbb::parallel_for(size_t{0}, nodes.size(), [&](size_t i) {
      const Eigen::Vector3f viewpoint =
          (viewpoints_[nodes[i]] - cloud_.OriginOf(tile)).cast<float>();
      View view = ViewFrom(viewpoint, around, kViewVoxelM);
      LandmarkPool pool(0);
      pool.Observe({DownsampledScan::Of(view.glimpsed), {}, Pose::Identity()});
      views[i] = {std::move(view.nearest), pool.Current()};
    });
    for (size_t i = 0; i < nodes.size(); ++i) {
      file.AddPoints(nodes[i], PointSet::kOwnScan, views[i].first);
      file.AddLandmarks(nodes[i], views[i].second);
    }
  }

  // Those whose submaps hold some of a tile, in order; or else the nearest.
  std::vector<size_t> NodesAround(const Tile& tile) const {
    const Eigen::Vector2d corner = cloud_.OriginOf(tile).head<2>();
    const Eigen::AlignedBox2d square(corner, corner + Eigen::Vector2d::Constant(kImportTileM));
    const auto distance_m = [&](size_t id) {
      return square.exteriorDistance(viewpoints_[id].head<2>());
    };
    std::vector<size_t> nodes(viewpoints_.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    const size_t nearest = std::ranges::min(nodes, {}, distance_m);
    std::erase_if(nodes,
                  [&](size_t id) { return id != nearest && distance_m(id) > kSubmapRangeM; });
    return nodes;
  }

  // A node reloads the cells that an earlier one saw first and a later one last.
  void WriteCells(const Tile& tile, std::span<const size_t> nodes, MapFile& file) const {
    const double cell_m = options_.map.cell_m;
    UnloadedCells cells{(cloud_.OriginOf(tile) / cell_m).array().floor() * cell_m, {}};
    const Eigen::Vector3f shift = (cloud_.OriginOf(tile) - cells.origin).cast<float>();
    NdtGrid grid(static_cast<float>(cell_m));
    ReadThinned(cloud_, tile, VoxelCloud::kVoxelM,
                [&](const ScanPoint& point) { grid.Add(point.position + shift, kAnyClass); });
    for (NdtGrid::Index i = 0; i < grid.size(); ++i) cells.cells.push_back({{grid[i].shape}, 1});
    std::vector<CellBatch> batches;
    file.AddCells(nodes.front(), nodes.back(), cells, batches);
  }

  // Each square metre of a storey goes to the nearest node.
  void WritePoints(const Tile& tile, std::span<const size_t> nodes, MapFile& file) const {
    const Eigen::Vector3d origin = cloud_.OriginOf(tile);
    tsl::robin_map<VoxelKey, size_t, VoxelKeyHash> owners;
    std::map<size_t, std::vector<ScanPoint>> owned;
    ReadThinned(cloud_, tile, options_.map.point_voxel_m, [&](ScanPoint point) {
      const Eigen::Vector3d position = origin + point.position.cast<double>();
      auto [owner, is_new] = owners.try_emplace(PackVoxel(VoxelOf(point.position, 1)));
      if (is_new)
        owner.value() = std::ranges::min(
            nodes, {}, [&](size_t id) { return (viewpoints_[id] - position).squaredNorm(); });
      point.position = (position - viewpoints_[owner->second]).cast<float>();
      owned[owner->second].push_back(point);
    });
    for (const auto& [node, points] : owned) file.AddPoints(node, PointSet::kLater, points);
  }

  const Options& options_;
  ProgressSink progress_;
  CloudTiles cloud_{kImportTileM};
  CloudTiles coarse_{kImportTileM};
  std::vector<Eigen::Vector3d> viewpoints_;
  std::map<Tile, std::vector<size_t>> nodes_in_;
};

}  // namespace

MapInfo ImportCloud(const Path& cloud, const Path& map_file, const Options& options,
                    const ProgressSink& progress) {
  options.Validate();
  const std::string ending = Lowercase(cloud.extension());
  const bool is_las = ending == ".las" || ending == ".laz";
  if (!is_las && ending != ".pcd" && ending != ".ply")
    throw FileError(cloud, "must end in .pcd, .ply, .las or .laz");
  const std::string crs = is_las ? ReadLasCrs(cloud) : "";
  if (Lowercase(crs).contains("foot\""))
    throw FileError(cloud, "has a CRS in feet; reproject it to metres");
  MakeWholeMap(map_file, crs, [&](const Path& unfinished) {
    Importer importer(options, progress);
    importer.Read(cloud, is_las);
    AboutFile(cloud, [&] { importer.PlaceViewpoints(); });
    tbb::task_arena(options.threads > 0 ? options.threads : tbb::task_arena::automatic)
        .execute([&] { importer.Write(unfinished); });
  });
  return Map(map_file).Describe();
}

}  // namespace cairn
