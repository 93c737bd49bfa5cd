#include <fmt/format.h>

#include <algorithm>

#include "cairn/map.h"
#include "geometry/lie.h"
#include "loop/same_place.h"
#include "maps/removed_loops.h"
#include "maps/saved_map.h"

namespace cairn {
namespace {

// The kept node that stands for a scan.
size_t NodeFor(const Atlas& atlas, size_t scan) {
  if (scan >= atlas.scans().size())
    throw Error(fmt::format("there is no scan {}; the map has {}", scan, atlas.scans().size()));
  const size_t piece = atlas.nodes()[atlas.submaps().NodeOf(scan)].piece;
  const double travel_m = atlas.scans()[scan].travel_m;
  size_t node = atlas.submaps().NodeOf(scan);
  if (node + 1 < atlas.nodes().size() && atlas.nodes()[node + 1].piece == piece &&
      atlas.graph().IsKept(node + 1)) {
    const auto away_m = [&](size_t id) {
      return std::abs(atlas.scans()[atlas.nodes()[id].scan].travel_m - travel_m);
    };
    if (!atlas.graph().IsKept(node) || away_m(node + 1) < away_m(node)) ++node;
  }
  if (!atlas.graph().IsKept(node))
    throw Error(fmt::format("the map keeps nothing of scan {}; another pass stands for it", scan));
  return node;
}

// Where the map has the newer node, and where it is if the two scans were taken at one spot,
// whichever way they face.
std::vector<Pose> GuessesOfLoop(const Atlas& atlas, size_t older_scan, size_t newer_scan,
                                const Edge& loop) {
  constexpr int kHeadings = 18;
  const Pose older_from_map = atlas.graph().map_from_nodes()[loop.older].inverse();
  const Pose& map_from_newer = atlas.graph().map_from_nodes()[loop.newer];
  std::vector<Pose> guesses = {older_from_map * map_from_newer};
  for (int i = 0; i < kHeadings; ++i) {
    guesses.push_back(older_from_map *
                      FromAngles(atlas.MapFromScan(older_scan).translation(),
                                 {0, 0, 360 * kDegree * i / kHeadings}) *
                      Eigen::Translation3d(-atlas.MapFromScan(newer_scan).translation()) *
                      map_from_newer);
  }
  return guesses;
}

Error LoopRefusal(size_t older_scan, size_t newer_scan, const char* cause) {
  return Error(fmt::format("scans {} and {} {}", older_scan, newer_scan, cause));
}

// Of the loop between the nodes at these scans, or the end.
auto FindLoop(const Atlas& atlas, const std::vector<Edge>& edges, size_t older_scan,
              size_t newer_scan) {
  return std::ranges::find_if(edges, [&](const Edge& edge) {
    return edge.kind == Edge::Kind::kLoop && atlas.nodes()[edge.older].scan == older_scan &&
           atlas.nodes()[edge.newer].scan == newer_scan;
  });
}

bool HasLoop(const Atlas& atlas, size_t older_scan, size_t newer_scan) {
  const std::vector<Edge>& edges = atlas.graph().edges();
  return FindLoop(atlas, edges, older_scan, newer_scan) != edges.end();
}

Edge MeasureLoop(const Atlas& atlas, size_t older_scan, size_t newer_scan,
                 const LoopOptions& options) {
  const auto refusal = [&](const char* cause) {
    return LoopRefusal(older_scan, newer_scan, cause);
  };
  if (HasLoop(atlas, older_scan, newer_scan)) throw refusal("have a loop already");
  Edge loop{.older = NodeFor(atlas, older_scan),
            .newer = NodeFor(atlas, newer_scan),
            .kind = Edge::Kind::kLoop};
  const std::vector<Node>& nodes = atlas.nodes();
  const Node& newer = nodes[loop.newer];
  if (loop.newer <= loop.older + (nodes[loop.older].piece == newer.piece ? 1 : 0))
    throw refusal("are too close along the route for a loop");
  if (HasLoop(atlas, nodes[loop.older].scan, newer.scan)) throw refusal("have a loop already");
  const Submap submap(atlas, loop.older);
  const Keyframe keyframe = KeyframeOf(atlas, loop.newer);
  const Registration match =
      RegisterIn(keyframe, submap, GuessesOfLoop(atlas, older_scan, newer_scan, loop));
  loop.older_from_newer = match.target_from_source;
  loop.covariance = match.covariance;
  // As in a run, the nodes before and after it have their say.
  Evidence evidence;
  evidence.Add(keyframe, newer.odom_from_node, submap, match);
  for (const size_t id : {loop.newer - 1, loop.newer + 1}) {
    if (id >= nodes.size() || nodes[id].piece != newer.piece || !atlas.graph().IsKept(id)) continue;
    const Pose guess =
        loop.older_from_newer * newer.odom_from_node.inverse() * nodes[id].odom_from_node;
    if (guess.translation().norm() > kSubmapReachM) continue;
    const Keyframe other = KeyframeOf(atlas, id);
    evidence.Add(other, nodes[id].odom_from_node, submap, RefineIn(other, submap, guess));
  }
  if (!(evidence.LogRatio() >= options.min_evidence) ||
      loop.older_from_newer.translation().norm() > kSubmapReachM)
    throw refusal("do not show the same place, as far as can be told");
  return loop;
}

void EditLoops(Atlas& atlas, const MapEdits& edits, const Options& options,
               std::vector<Edge>& removed) {
  for (const auto& [a, b] : edits.remove_loops) {
    const auto [older, newer] = std::minmax(a, b);
    const auto loop = FindLoop(atlas, atlas.graph().edges(), older, newer);
    if (loop == atlas.graph().edges().end())
      throw Error(fmt::format(
          "the map has no loop between scans {} and {} to remove; see its loops.csv", a, b));
    removed.push_back(*loop);
    atlas.RemoveLoop(newer, older);
  }
  atlas.Settle();
  for (const auto& [a, b] : edits.add_loops) {
    const auto [older, newer] = std::minmax(a, b);
    const auto known = FindLoop(atlas, removed, older, newer);
    const Edge loop =
        known == removed.end() ? MeasureLoop(atlas, older, newer, options.loop) : *known;
    if (known != removed.end()) removed.erase(known);
    atlas.Close({loop});
    atlas.Settle();
    if (!HasLoop(atlas, atlas.nodes()[loop.older].scan, atlas.nodes()[loop.newer].scan))
      throw LoopRefusal(older, newer,
                        "fit, but other loops contradict that; remove any that is wrong");
  }
}

// The rotation about the first scan that makes the nodes' ground planes level on average.
Pose LevelFromMap(const Atlas& atlas) {
  std::vector<Eigen::Vector3d> normals;
  for (size_t node = 0; node < atlas.nodes().size(); ++node) {
    const std::vector<ScanPoint> points = atlas.file().ReadPoints(node, PointSet::kOwnScan);
    if (points.empty()) continue;
    const Eigen::Vector3f normal = DownsampledScan::Of(points).cells.ground.normal();
    normals.emplace_back(atlas.graph().map_from_nodes()[node].linear() * normal.cast<double>());
  }
  Eigen::Vector3d up = Eigen::Vector3d::UnitZ();
  for (const double reach_deg : {50, 20, 10, 5}) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const Eigen::Vector3d& normal : normals) {
      // A ceiling does as well.
      if (std::abs(normal.dot(up)) > std::cos(reach_deg * kDegree))
        sum += std::copysign(1, normal.dot(up)) * normal;
    }
    if (sum.isZero() && reach_deg == 50)
      throw Error("the map shows no ground within 50 degrees of level; move it nearer first");
    if (!sum.isZero()) up = sum.normalized();
  }
  const Eigen::Translation3d pivot(atlas.MapFromScan(0).translation());
  return pivot * LeastRotation(up, Eigen::Vector3d::UnitZ()) * pivot.inverse();
}

void MoveMap(Atlas& atlas, const Pose& new_from_old) {
  atlas.graph().Move(std::vector<size_t>(atlas.nodes().size()), 0, new_from_old);
}

// The graph stays whole, since what is left hangs together by it. Nodes outside lose their place.
void Crop(Atlas& atlas, const Eigen::AlignedBox3d& region) {
  MapFile& file = atlas.file();
  size_t left = 0;
  for (size_t node = 0; node < atlas.nodes().size(); ++node) {
    if (!atlas.graph().IsKept(node)) continue;
    const Pose& map_from_node = atlas.graph().map_from_nodes()[node];
    std::array sets = {std::pair(PointSet::kOwnScan, file.ReadPoints(node, PointSet::kOwnScan)),
                       std::pair(PointSet::kLater, file.ReadPoints(node, PointSet::kLater))};
    file.Strip(node);
    for (auto& [set, points] : sets) {
      std::erase_if(points, [&](const ScanPoint& point) {
        return !region.contains(map_from_node * point.position.cast<double>());
      });
      file.AddPoints(node, set, points);
      left += points.size();
    }
    const Eigen::AlignedBox2d plan(region.min().head<2>(), region.max().head<2>());
    if (plan.contains(map_from_node.translation().head<2>()))
      file.AddLandmarks(node, atlas.places().landmarks(node));
  }
  if (left == 0) throw Error("nothing of the map lies in this region");
  std::vector<CellBatch> written;
  for (const CellBatch& batch : file.ListCells()) {
    UnloadedCells stored = file.ReadCells(batch);
    const Pose map_from_batch = atlas.MapFromOdom(batch.node) * Eigen::Translation3d(stored.origin);
    std::erase_if(stored.cells, [&](const UnloadedCell& cell) {
      return !region.contains(map_from_batch * cell.cell.shape.mean.cast<double>());
    });
    file.AddCells(batch.node, batch.last_scan, stored, written);
    file.RemoveCells(batch);
  }
}

}  // namespace

EditResult EditMap(const Path& map, const MapEdits& edits, const Path& map_file,
                   const Options& options) {
  constexpr double kFarthestMoveM = 2e7;
  options.Validate();
  if (edits.move && !(IsRigid(*edits.move) && edits.move->translation().norm() < kFarthestMoveM))
    throw Error("the move must be a rigid transform, of at most 20,000 km");
  const MapFile original = MapFile::Open(map);
  original.Verify();
  if (original.ReadNodes().empty()) throw FileError(map, "is an empty map");
  EditResult edited{{}, original.ReadSettings().camera_from_lidar};
  // A map that has moved is no longer in its CRS.
  MakeWholeMap(map_file, edits.level || edits.move ? "" : ReadCrs(original.path()),
               [&](const Path& unfinished) {
                 Atlas atlas(MapFile::Copy(original, unfinished));
                 std::vector<Edge> removed = ReadRemovedLoops(original.path());
                 EditLoops(atlas, edits, options, removed);
                 if (edits.level) MoveMap(atlas, LevelFromMap(atlas));
                 if (edits.move) MoveMap(atlas, *edits.move);
                 if (edits.crop) Crop(atlas, *edits.crop);
                 atlas.Save();
                 atlas.file().Finish();
                 WriteRemovedLoops(unfinished, removed);
                 edited.result = atlas.Result();
               });
  return edited;
}

}  // namespace cairn
