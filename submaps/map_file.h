#pragma once

#include <span>
#include <vector>

#include "cairn/slam.h"
#include "semantics/classes.h"
#include "submaps/database.h"
#include "submaps/local_map.h"
#include "submaps/node.h"

namespace cairn {

// map.cairn, as docs/formats.md describes it. Writes last from the next Commit on.
class MapFile {
 public:
  static constexpr int kVersion = 1;

  // Creates the file, which must not exist. An empty path gives a temporary one.
  MapFile(const Path& path, const Options& options, const ClassSet& classes);

  void AddScan(size_t index, const ScanResult& scan);
  void AddNode(size_t id, const Node& node, const Pose& map_from_node);
  void AddEdge(const Edge& edge);
  // In the node's frame. `unloaded_at` is the scan at which they left the local map.
  void AddCells(size_t node, size_t unloaded_at, std::span<const UnloadedCell> cells);
  void AddPoints(size_t node, std::span<const ThinPoint> points);

  // Replaces every node's pose in the map, and all edges.
  void SetGraph(std::span<const Pose> map_from_nodes, std::span<const Edge> edges);

  struct NodeCells {
    size_t node = 0;
    std::vector<UnloadedCell> cells;
  };
  // The cells of nodes up to `last_node` that were unloaded at `scan` or later.
  std::vector<NodeCells> LoadCells(size_t last_node, size_t scan) const;

  void Commit();
  // Commits, and leaves a single file.
  void Finish();

 private:
  Database database_;
};

}  // namespace cairn
