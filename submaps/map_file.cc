#include "submaps/map_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "submaps/layer_codec.h"

namespace cairn {
namespace {

constexpr int kApplicationId = 0x4341524E;  // "CARN"
constexpr double kFarthestM = 1e8;

constexpr const char* kSchema = R"(
  CREATE TABLE settings(cell_m REAL, point_voxel_m REAL, range_m REAL, camera_from_lidar BLOB);
  CREATE TABLE classes(label INTEGER PRIMARY KEY, name TEXT, role INTEGER, ids TEXT);
  CREATE TABLE scans(id INTEGER PRIMARY KEY, time_s REAL, state INTEGER, odom_from_scan BLOB);
  CREATE TABLE nodes(id INTEGER PRIMARY KEY, scan INTEGER, first_scan INTEGER, piece INTEGER,
                     voxels INTEGER, travel_m REAL, odom_from_node BLOB, fit REAL,
                     covariance BLOB, map_from_node BLOB);
  CREATE TABLE edges(id INTEGER PRIMARY KEY, older INTEGER, newer INTEGER, kind INTEGER,
                     older_from_newer BLOB, covariance BLOB);
  CREATE TABLE loops(id INTEGER PRIMARY KEY, query INTEGER, match INTEGER, match_from_query BLOB);
  CREATE TABLE landmarks(node INTEGER PRIMARY KEY, level_from_node BLOB, layer BLOB);
  CREATE TABLE cells(id INTEGER PRIMARY KEY, node INTEGER, last_scan INTEGER, origin BLOB,
                     layer BLOB);
  CREATE INDEX cells_by_age ON cells(last_scan, node);
  CREATE TABLE points(node INTEGER, is_later INTEGER, layer BLOB);
  CREATE INDEX points_by_node ON points(node, is_later);
)";

// Only a map with fixes has this table.
constexpr const char* kFixesSchema = R"(
  CREATE TABLE IF NOT EXISTS fixes(id INTEGER PRIMARY KEY, node INTEGER, antenna BLOB,
                                   in_earth BLOB, sigma_m REAL, weight REAL)
)";

using PackedPose = Eigen::Vector<double, 7>;

template <class Matrix>
Blob BlobOf(const Matrix& matrix) {
  return {{reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof matrix(0)}};
}

PackedPose Packed(const Pose& pose) {
  PackedPose packed;
  packed << pose.translation(), Eigen::Quaterniond(pose.linear()).coeffs();
  return packed;
}

bool IsSame(const Pose& a, const Pose& b) { return a.matrix() == b.matrix(); }
bool IsSame(const Edge& a, const Edge& b) {
  return a.older == b.older && a.newer == b.newer && IsSame(a.older_from_newer, b.older_from_newer);
}
bool IsSame(const Loop& a, const Loop& b) { return a.query == b.query && a.match == b.match; }

template <class Row, class Write>
void ForChanged(const std::vector<Row>& rows, const std::vector<Row>& stored, const Write& write) {
  for (size_t id = 0; id < rows.size(); ++id) {
    if (id >= stored.size() || !IsSame(rows[id], stored[id])) write(id, rows[id]);
  }
}

template <class Row, class Write>
void ForLayers(std::span<const Row> rows, const Write& write) {
  constexpr size_t kRows = size_t{1} << 15;  // So few that encoding them stays in the cache.
  for (size_t done = 0; done < rows.size(); done += kRows) {
    write(rows.subspan(done, std::min(kRows, rows.size() - done)));
  }
}

}  // namespace

void MapSettings::Admit(const MapSettings& other) {
  if (cell_m != other.cell_m) {
    throw Error(fmt::format("has cells of {} m, not {} m", other.cell_m, cell_m));
  }
  if (classes.empty()) classes = other.classes;
  if (!other.classes.empty() && other.classes != classes) {
    throw Error("the classes differ; use one model or class map, or --semantics off");
  }
  point_voxel_m = std::min(point_voxel_m, other.point_voxel_m);
  range_m = std::max(range_m, other.range_m);
}

// Through SQLite, because closing the file in any other way drops the locks of this process's
// writer. Another program could then take itself for the last, and delete the log.
bool MapFile::HasSignature(const Path& path) {
  try {
    return Database(path, Database::Mode::kSalvage).Number("PRAGMA application_id") ==
           kApplicationId;
  } catch (const Error&) {
    if (StartsWith(path, "SQLite format 3")) throw;
    return false;
  }
}

MapFile MapFile::Open(const Path& file_or_folder) {
  const Path path = MapPath(file_or_folder);
  if (!HasSignature(path)) throw FileError(path, "is not a Cairn map");
  MapFile file(Database(path, Database::Mode::kRead));
  file.database_.Execute("BEGIN");
  const int64_t version = file.database_.Number("PRAGMA user_version");
  if (version > kVersion) {
    throw FileError(path, fmt::format("comes from a newer version of Cairn: its format is {}, and "
                                      "this one reads up to {}",
                                      version, kVersion));
  }
  file.Require(version > 0, "version");
  return file;
}

// The file gets its name only once it is a map, so that no crash leaves less than one.
template <class Fill>
MapFile MapFile::Make(const Path& path, const Fill& fill) {
  if (std::error_code error; exists(path, error)) throw FileError(path, "exists already");
  const Path partial = path.empty() ? path : Path(path) += ".partial";
  for (const char* ending : {".partial", "-wal", "-shm"}) {
    if (std::error_code absent; !path.empty()) remove(Path(path) += ending, absent);
  }
  MapFile file(Database(partial, Database::Mode::kWrite));
  file.database_.Execute(
      "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL;"
      "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
  // A command's --overwrite would replace a map of this name under a program that is writing it.
  if (path.filename() == "map.cairn") file.lock_ = FolderLock(absolute(path).parent_path());
  fill(file);
  if (!path.empty()) {
    file.database_.Execute("PRAGMA journal_mode = WAL");
    file.database_ = Database({}, Database::Mode::kWrite);
    RenameDurably(partial, path);
    file.database_ = Database(path, Database::Mode::kWrite);
  }
  // With less than FULL, a commit is on the disk only from the next checkpoint on.
  file.database_.Execute("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; BEGIN");
  return file;
}

MapFile MapFile::Create(const Path& path, const MapSettings& settings) {
  return Make(path, [&](MapFile& file) {
    file.database_.Execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                       kApplicationId, kVersion, kSchema));
    file.SetSettings(settings);
  });
}

MapFile MapFile::Copy(const MapFile& original, const Path& path) {
  return Make(path, [&](MapFile& file) { file.database_.CopyFrom(original.database_); });
}

void MapFile::Reset(const MapFile* original) {
  if (original == nullptr) {
    for (const char* table : {"scans", "nodes", "edges", "loops", "landmarks", "cells", "points"}) {
      database_.Execute(fmt::format("DELETE FROM {}", table));
    }
    database_.Execute("DROP TABLE IF EXISTS fixes");
    return;
  }
  const MapSettings settings = ReadSettings();
  database_.Execute("ROLLBACK");
  database_.CopyFrom(original->database_);
  database_.Execute("BEGIN");
  SetSettings(settings);
}

void MapFile::Require(bool holds, std::string_view what) const {
  if (!holds) throw FileError(path(), fmt::format("is damaged: it has an impossible {}", what));
}

size_t MapFile::IndexBelow(size_t end, int64_t value) const {
  Require(static_cast<size_t>(value) < end, "index");
  return value;
}

template <class Matrix>
Matrix MapFile::MatrixOf(std::string_view bytes) const {
  Matrix matrix;
  Require(bytes.size() == sizeof matrix, "size");
  std::memcpy(matrix.data(), bytes.data(), bytes.size());
  Require(matrix.allFinite() && matrix.cwiseAbs().maxCoeff() < kFarthestM, "number");
  return matrix;
}

Pose MapFile::PoseOf(std::string_view bytes) const {
  const auto packed = MatrixOf<PackedPose>(bytes);
  Require(std::abs(packed.tail<4>().norm() - 1) < 1e-5, "rotation");
  return Eigen::Translation3d(packed.head<3>()) * Eigen::Quaterniond(packed.tail<4>()).normalized();
}

void MapFile::Verify() const {
  Database::Statement verdict = database_.Query("PRAGMA quick_check(1)");
  Require(verdict.Next() && verdict.Bytes(0) == "ok", "page");
}

MapSettings MapFile::ReadSettings() const {
  Database::Statement row =
      database_.Query("SELECT cell_m, point_voxel_m, range_m, camera_from_lidar FROM settings");
  Require(row.Next(), "setting");
  MapSettings settings{row.Real(0), row.Real(1), row.Real(2), PoseOf(row.Bytes(3))};
  Require(settings.cell_m >= 0.1 && settings.cell_m <= 100 && settings.point_voxel_m >= 0.001 &&
              settings.point_voxel_m <= 100 && settings.range_m > 0 &&
              settings.range_m <= VoxelCloud::kMaxRangeM,
          "setting");
  Database::Statement rows = database_.Query("SELECT name, role, ids FROM classes ORDER BY label");
  while (rows.Next()) {
    SemanticClass& entry = settings.classes.emplace_back();
    entry.name = rows.Bytes(0);
    entry.role = static_cast<Role>(IndexBelow(4, rows.Integer(1)));
    std::istringstream ids{std::string(rows.Bytes(2))};
    for (uint16_t id = 0; ids >> id;) entry.ids.push_back(id);
    Require(!entry.ids.empty() && settings.classes.size() <= ClassSet::kMaxClasses, "class");
  }
  return settings;
}

void MapFile::SetSettings(const MapSettings& settings) {
  database_.Execute("DELETE FROM settings; DELETE FROM classes");
  database_.Run("INSERT INTO settings VALUES(?, ?, ?, ?)", settings.cell_m, settings.point_voxel_m,
                settings.range_m, BlobOf(Packed(settings.camera_from_lidar)));
  for (size_t label = 0; label < settings.classes.size(); ++label) {
    const SemanticClass& entry = settings.classes[label];
    database_.Run("INSERT INTO classes VALUES(?, ?, ?, ?)", label, entry.name,
                  static_cast<int>(entry.role), fmt::to_string(fmt::join(entry.ids, " ")));
  }
}

size_t MapFile::CountScans() const { return database_.Number("SELECT max(id) + 1 FROM scans"); }

void MapFile::ReadScans(size_t first, size_t end, const ScanSink& take) const {
  Database::Statement rows = database_.Query(
      "SELECT id, time_s, state, odom_from_scan FROM scans WHERE id >= ? ORDER BY id", first);
  for (size_t index = first; index < end; ++index) {
    Require(rows.Next() && static_cast<size_t>(rows.Integer(0)) == index, "index");
    take(index, {.state = static_cast<TrackingState>(IndexBelow(4, rows.Integer(2))),
                 .time_s = rows.Real(1),
                 .odom_from_scan = PoseOf(rows.Bytes(3))});
  }
}

void MapFile::AddScan(size_t index, const ScanResult& scan) {
  database_.Run("INSERT INTO scans VALUES(?, ?, ?, ?)", index, scan.time_s,
                static_cast<int>(scan.state), BlobOf(Packed(scan.odom_from_scan)));
}

std::vector<Node> MapFile::ReadNodes() const {
  const size_t scans = CountScans();
  std::vector<Node> nodes;
  Database::Statement rows = database_.Query(
      "SELECT id, scan, first_scan, piece, voxels, travel_m, odom_from_node, fit, covariance "
      "FROM nodes ORDER BY id");
  while (rows.Next()) {
    const size_t scan = IndexBelow(scans, rows.Integer(1));
    const Node node{scan,
                    IndexBelow(scan + 1, rows.Integer(2)),
                    IndexBelow(nodes.size() + 1, rows.Integer(3)),
                    IndexBelow(kMaxPointsPerScan + 1, rows.Integer(4)),
                    rows.Real(5),
                    PoseOf(rows.Bytes(6)),
                    rows.Real(7),
                    MatrixOf<Matrix6d>(rows.Bytes(8))};
    Require(rows.Integer(0) == std::ssize(nodes) &&
                (nodes.empty() || node.first_scan > nodes.back().scan),
            "node");
    nodes.push_back(node);
  }
  return nodes;
}

void MapFile::AddNode(size_t id, const Node& node) {
  database_.Run("INSERT INTO nodes VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", id, node.scan,
                node.first_scan, node.piece, node.voxels, node.travel_m,
                BlobOf(Packed(node.odom_from_node)), node.fit, BlobOf(node.covariance));
}

MapGraph MapFile::ReadGraph() const {
  MapGraph graph;
  for (auto rows = database_.Query("SELECT map_from_node FROM nodes ORDER BY id"); rows.Next();) {
    graph.map_from_nodes.push_back(PoseOf(rows.Bytes(0)));
  }
  for (auto rows = database_.Query(
           "SELECT older, newer, kind, older_from_newer, covariance FROM edges ORDER BY id");
       rows.Next();) {
    Edge& edge = graph.edges.emplace_back();
    edge.newer = IndexBelow(graph.map_from_nodes.size(), rows.Integer(1));
    edge.older = IndexBelow(edge.newer, rows.Integer(0));
    edge.kind = static_cast<Edge::Kind>(IndexBelow(5, rows.Integer(2)));
    edge.older_from_newer = PoseOf(rows.Bytes(3));
    if (edge.kind == Edge::Kind::kReplaced) continue;
    edge.covariance = MatrixOf<Matrix6d>(rows.Bytes(4));
    Require(edge.covariance.llt().info() == Eigen::Success, "covariance");
  }
  const size_t scans = CountScans();
  for (auto rows = database_.Query("SELECT query, match, match_from_query FROM loops ORDER BY id");
       rows.Next();) {
    graph.loops.push_back({IndexBelow(scans, rows.Integer(0)), IndexBelow(scans, rows.Integer(1)),
                           PoseOf(rows.Bytes(2))});
  }
  if (database_.Number("SELECT count(*) FROM sqlite_master WHERE name = 'fixes'") == 0)
    return graph;
  for (auto rows = database_.Query(
           "SELECT node, antenna, in_earth, sigma_m, weight FROM fixes ORDER BY id");
       rows.Next();) {
    const NodeFix& fix = graph.fixes.emplace_back(
        NodeFix{IndexBelow(graph.map_from_nodes.size(), rows.Integer(0)),
                MatrixOf<Eigen::Vector3d>(rows.Bytes(1)), MatrixOf<Eigen::Vector3d>(rows.Bytes(2)),
                rows.Real(3), rows.Real(4)});
    Require(fix.sigma_m > 0 && fix.sigma_m < kFarthestM && fix.weight >= 0 && fix.weight <= 1,
            "fix");
  }
  return graph;
}

void MapFile::SetGraph(const MapGraph& graph, const MapGraph& stored) {
  ForChanged(graph.map_from_nodes, stored.map_from_nodes, [&](size_t id, const Pose& pose) {
    database_.Run("UPDATE nodes SET map_from_node = ? WHERE id = ?", BlobOf(Packed(pose)), id);
  });
  ForChanged(graph.edges, stored.edges, [&](size_t id, const Edge& edge) {
    database_.Run("INSERT OR REPLACE INTO edges VALUES(?, ?, ?, ?, ?, ?)", id, edge.older,
                  edge.newer, static_cast<int>(edge.kind), BlobOf(Packed(edge.older_from_newer)),
                  edge.kind == Edge::Kind::kReplaced ? Blob{} : BlobOf(edge.covariance));
  });
  ForChanged(graph.loops, stored.loops, [&](size_t id, const Loop& loop) {
    database_.Run("INSERT OR REPLACE INTO loops VALUES(?, ?, ?, ?)", id, loop.query, loop.match,
                  BlobOf(Packed(loop.match_from_query)));
  });
  // Fixes are only ever added.
  for (size_t id = stored.fixes.size(); id < graph.fixes.size(); ++id) {
    const NodeFix& fix = graph.fixes[id];
    if (id == 0) database_.Execute(kFixesSchema);
    database_.Run("INSERT INTO fixes VALUES(?, ?, ?, ?, ?, ?)", id, fix.node, BlobOf(fix.antenna),
                  BlobOf(fix.in_earth), fix.sigma_m, fix.weight);
  }
  database_.Run("DELETE FROM edges WHERE id >= ?", graph.edges.size());
  database_.Run("DELETE FROM loops WHERE id >= ?", graph.loops.size());
}

Landmarks MapFile::ReadLandmarks(size_t node) const {
  auto row = database_.Query("SELECT level_from_node, layer FROM landmarks WHERE node = ?", node);
  if (!row.Next()) return {};
  return {AboutFile(path(), [&] { return DecodeLandmarks(row.Bytes(1)); }),
          Eigen::Quaternionf(MatrixOf<Eigen::Vector4f>(row.Bytes(0)))};
}

void MapFile::AddLandmarks(size_t node, const Landmarks& landmarks) {
  database_.Run("INSERT INTO landmarks VALUES(?, ?, ?)", node,
                BlobOf(landmarks.level_from_scan.coeffs()), Blob{EncodeLandmarks(landmarks.all)});
}

std::vector<CellBatch> MapFile::ListCells() const {
  const size_t nodes = database_.Number("SELECT count(*) FROM nodes");
  const size_t scans = CountScans();
  std::vector<CellBatch> batches;
  auto rows = database_.Query("SELECT id, node, last_scan FROM cells ORDER BY last_scan, node");
  while (rows.Next()) {
    batches.push_back(
        {rows.Integer(0), IndexBelow(nodes, rows.Integer(1)), IndexBelow(scans, rows.Integer(2))});
  }
  return batches;
}

UnloadedCells MapFile::ReadCells(const CellBatch& batch) const {
  auto row = database_.Query("SELECT origin, layer FROM cells WHERE id = ?", batch.id);
  Require(row.Next(), "index");
  return {MatrixOf<Eigen::Vector3d>(row.Bytes(0)),
          AboutFile(path(), [&] { return DecodeCells(row.Bytes(1)); })};
}

void MapFile::AddCells(size_t node, size_t last_scan, const UnloadedCells& cells,
                       std::vector<CellBatch>& batches) {
  ForLayers<UnloadedCell>(cells.cells, [&](auto layer) {
    database_.Run("INSERT INTO cells VALUES(NULL, ?, ?, ?, ?)", node, last_scan,
                  BlobOf(cells.origin), Blob{EncodeCells(layer)});
    batches.push_back({database_.LastRow(), node, last_scan});
  });
}

void MapFile::RemoveCells(const CellBatch& batch) {
  database_.Run("DELETE FROM cells WHERE id = ?", batch.id);
}

std::vector<ScanPoint> MapFile::ReadPoints(size_t node, PointSet set) const {
  constexpr size_t kMostPoints = 64 * kMaxLayerRows;
  std::vector<ScanPoint> points;
  auto rows =
      database_.Query("SELECT layer FROM points WHERE node = ? AND is_later = ? ORDER BY rowid",
                      node, set == PointSet::kLater);
  while (rows.Next()) {
    Require(points.size() < kMostPoints, "size");
    const auto layer = AboutFile(path(), [&] { return DecodePoints(rows.Bytes(0)); });
    points.insert(points.end(), layer.begin(), layer.end());
  }
  return points;
}

std::vector<size_t> MapFile::NodesWithPoints() const {
  const size_t count = database_.Number("SELECT count(*) FROM nodes");
  std::vector<size_t> nodes;
  for (auto rows = database_.Query("SELECT DISTINCT node FROM points ORDER BY node"); rows.Next();)
    nodes.push_back(IndexBelow(count, rows.Integer(0)));
  return nodes;
}

void MapFile::AddPoints(size_t node, PointSet set, std::span<const ScanPoint> points) {
  ForLayers(points, [&](auto layer) {
    database_.Run("INSERT INTO points VALUES(?, ?, ?)", node, set == PointSet::kLater,
                  Blob{EncodePoints(layer)});
  });
}

void MapFile::ReplaceLaterPoints(size_t node, std::span<const ScanPoint> points) {
  database_.Run("DELETE FROM points WHERE node = ? AND is_later = 1", node);
  AddPoints(node, PointSet::kLater, points);
}

void MapFile::Strip(size_t node) {
  database_.Run("DELETE FROM landmarks WHERE node = ?", node);
  database_.Run("DELETE FROM points WHERE node = ?", node);
}

void MapFile::Commit() { database_.Execute("COMMIT; BEGIN"); }

void MapFile::Finish() {
  database_.Execute("PRAGMA incremental_vacuum; COMMIT");
  try {
    database_.Execute(
        "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 200;"
        "PRAGMA journal_mode = DELETE");
  } catch (const Error&) {
    // A reader has it open. The file is complete in either journal mode.
    if (std::error_code error; file_size(Path(path()) += "-wal", error) != 0) throw;
  }
}

}  // namespace cairn
