#include "submaps/map_file.h"

#include <fmt/format.h>

#include "submaps/layer_codec.h"

namespace cairn {
namespace {

constexpr int kApplicationId = 0x4341524E;  // "CARN"

constexpr const char* kSchema = R"(
  CREATE TABLE settings(cell_m REAL, point_voxel_m REAL);
  CREATE TABLE classes(label INTEGER PRIMARY KEY, name TEXT, role INTEGER, ids TEXT);
  CREATE TABLE scans(id INTEGER PRIMARY KEY, time_s REAL, state INTEGER, odom_from_scan BLOB);
  CREATE TABLE nodes(id INTEGER PRIMARY KEY, scan INTEGER, travel_m REAL, odom_from_node BLOB,
                     map_from_node BLOB);
  CREATE TABLE histograms(node INTEGER PRIMARY KEY, shares BLOB, directions BLOB);
  CREATE TABLE edges(older INTEGER, newer INTEGER, is_loop INTEGER, older_from_newer BLOB,
                     covariance BLOB);
  CREATE TABLE cells(node INTEGER, unloaded_at INTEGER, layer BLOB);
  CREATE INDEX cells_by_life ON cells(unloaded_at, node);
  CREATE TABLE points(node INTEGER PRIMARY KEY, layer BLOB);
)";

template <class Matrix>
Blob BlobOf(const Matrix& matrix) {
  return {{reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof matrix(0)}};
}

const Path& Unused(const Path& path) {
  if (std::error_code error; exists(path, error)) throw FileError(path, "exists already");
  return path;
}

}  // namespace

MapFile::MapFile(const Path& path, const Options& options, const ClassSet& classes)
    : database_(Unused(path)) {
  database_.Execute(fmt::format(
      "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
      "PRAGMA wal_autocheckpoint = 2000; BEGIN;"
      "PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
      kApplicationId, kVersion, kSchema));
  database_.Run("INSERT INTO settings VALUES(?, ?)", options.map.cell_m, options.map.point_voxel_m);
  for (size_t label = 0; options.semantics != Semantics::kOff && label < classes.size(); ++label) {
    const SemanticClass& entry = classes[label];
    database_.Run("INSERT INTO classes VALUES(?, ?, ?, ?)", label, entry.name,
                  static_cast<int>(entry.role), fmt::to_string(fmt::join(entry.ids, " ")));
  }
  Commit();
}

void MapFile::AddScan(size_t index, const ScanResult& scan) {
  database_.Run("INSERT INTO scans VALUES(?, ?, ?, ?)", index, scan.time_s,
                static_cast<int>(scan.state), BlobOf(scan.odom_from_scan.matrix()));
}

void MapFile::AddNode(size_t id, const Node& node, const Pose& map_from_node) {
  database_.Run("INSERT INTO nodes VALUES(?, ?, ?, ?, ?)", id, node.scan, node.travel_m,
                BlobOf(node.odom_from_node.matrix()), BlobOf(map_from_node.matrix()));
  database_.Run("INSERT INTO histograms VALUES(?, ?, ?)", id, BlobOf(node.histogram.shares),
                BlobOf(node.histogram.directions));
}

void MapFile::AddEdge(const Edge& edge) {
  database_.Run("INSERT INTO edges VALUES(?, ?, ?, ?, ?)", edge.older, edge.newer, edge.is_loop,
                BlobOf(edge.older_from_newer.matrix()), BlobOf(edge.covariance));
}

void MapFile::AddCells(size_t node, size_t unloaded_at, std::span<const UnloadedCell> cells) {
  database_.Run("INSERT INTO cells VALUES(?, ?, ?)", node, unloaded_at, Blob{EncodeCells(cells)});
}

void MapFile::AddPoints(size_t node, std::span<const ThinPoint> points) {
  database_.Run("INSERT INTO points VALUES(?, ?)", node, Blob{EncodePoints(points)});
}

void MapFile::SetGraph(std::span<const Pose> map_from_nodes, std::span<const Edge> edges) {
  for (size_t id = 0; id < map_from_nodes.size(); ++id) {
    database_.Run("UPDATE nodes SET map_from_node = ? WHERE id = ?",
                  BlobOf(map_from_nodes[id].matrix()), id);
  }
  database_.Execute("DELETE FROM edges");
  for (const Edge& edge : edges) AddEdge(edge);
}

std::vector<MapFile::NodeCells> MapFile::LoadCells(size_t last_node, size_t scan) const {
  std::vector<NodeCells> loaded;
  Database::Statement rows = database_.Query(
      "SELECT node, layer FROM cells WHERE unloaded_at >= ? AND node <= ? "
      "ORDER BY unloaded_at, node",
      scan, last_node);
  while (rows.Next()) {
    loaded.push_back({static_cast<size_t>(rows.Integer(0)),
                      AboutFile(database_.path(), [&] { return DecodeCells(rows.Bytes(1)); })});
  }
  return loaded;
}

void MapFile::Commit() { database_.Execute("COMMIT; BEGIN"); }

void MapFile::Finish() { database_.Execute("COMMIT; PRAGMA journal_mode = DELETE"); }

}  // namespace cairn
