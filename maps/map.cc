#include "cairn/map.h"

#include <algorithm>
#include <set>

#include "io/number_table.h"
#include "maps/nav2_export.h"
#include "maps/object_files.h"
#include "maps/point_export.h"
#include "util/even_sample.h"

namespace cairn {

struct Map::State : SavedMap {
  using SavedMap::SavedMap;
};

Eigen::AlignedBox3d RegionOf(std::span<const double> corners) {
  Eigen::AlignedBox3d region(Eigen::Vector3d::Constant(-INFINITY),
                             Eigen::Vector3d::Constant(INFINITY));
  const size_t axes = corners.size() / 2;
  if (corners.size() == 4 || corners.size() == 6) {
    std::copy_n(corners.begin(), axes, region.min().begin());
    std::ranges::copy(corners.last(axes), region.max().begin());
    if ((region.min().array() < region.max().array()).all()) return region;
  }
  throw Error("a region is 'x0 y0 x1 y1' or 'x0 y0 z0 x1 y1 z1', with the lesser corner first");
}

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

Pose Map::MapFromScan(size_t scan) const {
  if (scan >= state_->atlas.scans().size()) throw Error("there is no scan " + std::to_string(scan));
  return state_->atlas.MapFromScan(scan);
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
  std::vector<size_t> nodes;
  for (const size_t scan : EvenSample(NodeScans(), most))
    nodes.push_back(atlas.submaps().NodeOf(scan));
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

void Map::ReadPoints(double voxel_m, const std::function<void(std::span<const MapPoint>)>& take,
                     const Eigen::Vector3d& origin) const {
  std::vector<MapPoint> points;
  state_->ReadPoints(voxel_m, [&](std::span<const PlacedPoint> placed, const Route& /*route*/) {
    points.clear();
    for (const PlacedPoint& point : placed) {
      points.push_back({(point.position - origin).cast<float>(), point.intensity,
                        state_->classes.IdOf(point.label)});
    }
    take(points);
  });
}

void Map::ReadCells(const std::function<void(std::span<const MapCell>)>& take,
                    const Eigen::Vector3d& origin) const {
  const Atlas& atlas = state_->atlas;
  std::vector<MapCell> cells;
  for (const CellBatch& batch : atlas.submaps().batches()) {
    if (!atlas.graph().IsKept(batch.node)) continue;
    const UnloadedCells stored = atlas.file().ReadCells(batch);
    const Eigen::Isometry3f map_from_batch =
        (Eigen::Translation3d(-origin) * atlas.MapFromOdom(batch.node) *
         Eigen::Translation3d(stored.origin))
            .cast<float>();
    cells.clear();
    for (const auto& [cell, occupancy, first_scan] : stored.cells) {
      const Distribution shape = cell.shape.Transformed(map_from_batch);
      cells.push_back({shape.mean, Unpack(shape.Covariance()), shape.count, occupancy,
                       state_->classes.IdOf(cell.label)});
    }
    take(cells);
  }
}

std::vector<MapObject> Map::Objects() const { return ObjectsOf(*state_); }

std::vector<Path> Map::ExportedFiles(const Path& file) const {
  return Lowercase(file.extension()) == ".yaml" ? Nav2Files(*state_, file) : std::vector{file};
}

void Map::Export(const Path& file, const ExportOptions& options) const {
  const std::string ending = Lowercase(file.extension());
  if (options.images) throw Error("images colour the points of a recording, not those of a map");
  if (options.cells) {
    if (options.mesh) throw Error("cells and a mesh are two exports; choose one");
    if (ending != ".pcd" && ending != ".ply") throw FileError(file, "must end in .pcd or .ply");
    Selection selection(*state_, options);
    CloudWriter writer(file, {"xx", "xy", "xz", "yy", "yz", "zz", "points", "occupancy"},
                       state_->IsFarFromOrigin());
    const Eigen::Vector3d origin = state_->IsFarFromOrigin()
                                       ? Eigen::Vector3d(state_->atlas.MapFromScan(0).translation())
                                       : Eigen::Vector3d::Zero();
    const auto write = [&](std::span<const MapCell> cells) {
      for (const MapCell& cell : cells) {
        const Eigen::Vector3d mean = origin + cell.mean.cast<double>();
        if (!selection.Takes(mean, state_->classes.LabelOf(cell.label))) continue;
        Eigen::Array<float, 8, 1> values;
        values << Pack(cell.covariance), cell.points, cell.occupancy;
        writer.Add(mean, {values.data(), 8}, cell.label, ColourOf(cell.label));
      }
    };
    ReadCells(write, origin);
    selection.RequireAny();
    writer.Finish();
  } else if ((ending == ".csv" || ending == ".geojson") && !options.mesh) {
    WriteObjects(*state_, file, options);
  } else if (ending == ".yaml" && !options.mesh) {
    WriteNav2(*state_, file, options);
  } else {
    PointExport writer(*state_, file, options);
    state_->ReadPoints(options.mesh ? 0 : options.voxel_m,
                       [&](auto points, const Route& route) { writer.Add(points, route); });
    writer.Finish();
  }
}

}  // namespace cairn
