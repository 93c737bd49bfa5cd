#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cairn/slam.h"
#include "descriptors/landmarks.h"
#include "io/database.h"
#include "semantics/classes.h"
#include "submaps/local_map.h"
#include "submaps/node.h"

namespace cairn {

struct MapSettings {
  double cell_m = 1;
  double point_voxel_m = 0.2;
  double range_m = 100;  // No sensor that made the map saw farther.
  Pose camera_from_lidar = Pose::Identity();
  std::vector<SemanticClass> classes = {};  // Empty if nothing is labelled.

  // Makes these hold for a map that takes in another. Throws if the two cannot be one map.
  void Admit(const MapSettings& other);
};

// The part of a map that loops change.
struct MapGraph {
  std::vector<Pose> map_from_nodes;
  std::vector<Edge> edges;
  std::vector<Loop> loops;
  std::vector<NodeFix> fixes = {};
};

// Cells of one node that left the local map together.
struct CellBatch {
  int64_t id = 0;
  size_t node = 0;
  size_t last_scan = 0;  // The last at which they were in the local map.
};

// A node keeps its own scan, and what the scans after it added.
enum class PointSet { kOwnScan, kLater };

// map.cairn, as docs/formats.md describes it. Writes last from the next Commit on. All that is read
// is checked, and a fault is an Error that names the file.
class MapFile {
 public:
  static constexpr int kVersion = 1;

  static bool HasSignature(const Path& path);
  // Never writes. It sees the map as it is now, whatever a run adds later.
  static MapFile Open(const Path& file_or_folder);
  // `path` must not exist. An empty one gives a temporary file.
  static MapFile Create(const Path& path, const MapSettings& settings);
  static MapFile Copy(const MapFile& original, const Path& path);

  const Path& path() const { return database_.path(); }

  // Checks the whole file's structure, and not only what is read.
  void Verify() const;

  MapSettings ReadSettings() const;
  void SetSettings(const MapSettings& settings);

  // Of each scan, the time, state and odom pose are kept.
  size_t CountScans() const;
  using ScanSink = std::function<void(size_t index, const ScanResult& scan)>;
  void ReadScans(size_t first, size_t end, const ScanSink& take) const;
  void AddScan(size_t index, const ScanResult& scan);

  std::vector<Node> ReadNodes() const;
  void AddNode(size_t id, const Node& node);

  MapGraph ReadGraph() const;
  // Writes the rows in which `graph` differs from `stored`, which the file must hold.
  void SetGraph(const MapGraph& graph, const MapGraph& stored);

  Landmarks ReadLandmarks(size_t node) const;
  void AddLandmarks(size_t node, const Landmarks& landmarks);

  // In the order of their last scans.
  std::vector<CellBatch> ListCells() const;
  UnloadedCells ReadCells(const CellBatch& batch) const;
  // Appends what it stored to `batches`.
  void AddCells(size_t node, size_t last_scan, const UnloadedCells& cells,
                std::vector<CellBatch>& batches);
  void RemoveCells(const CellBatch& batch);

  // In the node's frame.
  std::vector<ScanPoint> ReadPoints(size_t node, PointSet set) const;
  std::vector<size_t> NodesWithPoints() const;
  void AddPoints(size_t node, PointSet set, std::span<const ScanPoint> points);
  void ReplaceLaterPoints(size_t node, std::span<const ScanPoint> points);

  // Removes a node's landmarks and points.
  void Strip(size_t node);

  // Makes it a copy of `original` again, or empties it of all but its settings.
  void Reset(const MapFile* original);

  // Once it returns, the writes survive a power cut.
  void Commit();
  // Commits, and leaves a single file.
  void Finish();

 private:
  explicit MapFile(Database database) : database_(std::move(database)) {}

  template <class Fill>
  static MapFile Make(const Path& path, const Fill& fill);

  void Require(bool holds, std::string_view what) const;
  size_t IndexBelow(size_t end, int64_t value) const;
  template <class Matrix>
  Matrix MatrixOf(std::string_view bytes) const;
  Pose PoseOf(std::string_view bytes) const;

  FolderLock lock_;
  Database database_;
};

}  // namespace cairn
