#pragma once

#include <deque>
#include <vector>

#include "descriptors/staged_recognizer.h"
#include "graph/pose_graph.h"
#include "submaps/submaps.h"

namespace cairn {

// A map file, and what is kept of it in memory: scans, nodes, places and the graph. Cells and
// points stay in the file until they are needed.
class Atlas {
 public:
  // `pool_m` is for describing new places.
  explicit Atlas(MapFile file, double pool_m = 0);
  Atlas(const Atlas&) = delete;
  Atlas& operator=(const Atlas&) = delete;

  MapFile& file() { return file_; }
  const MapFile& file() const { return file_; }
  Submaps& submaps() { return submaps_; }
  const Submaps& submaps() const { return submaps_; }
  PoseGraph& graph() { return graph_; }
  const PoseGraph& graph() const { return graph_; }
  // Place i is node i.
  StagedRecognizer& places() { return places_; }
  const StagedRecognizer& places() const { return places_; }
  const std::vector<Node>& nodes() const { return submaps_.nodes(); }
  const std::deque<ScanResult>& scans() const { return scans_; }

  void AddScan(const ScanResult& scan);
  // Appends another map, unconnected.
  void Import(const MapFile& other);

  Pose MapFromOdom(size_t node) const;
  Pose MapFromScan(size_t scan) const;

  void Close(const std::vector<Edge>& loops);

  // Replaces the older nodes along whose scans the pass up to `node` has lately run.
  void ReplaceCovered(size_t node, std::span<const PoseGraph::Relation> relations);

  // Moves each part that begins at `first_node` or later clear of those before it.
  void SetApart(size_t first_node);

  // Of the scans from `first_scan` on, and numbered from there.
  SlamResult Result(size_t first_scan = 0) const;

  // Writes the graph, and commits.
  void Save();

 private:
  void MeasureTravel();
  bool IsCovered(size_t node, std::span<const Pose> path) const;

  MapFile file_;
  Submaps submaps_;
  MapGraph stored_;
  PoseGraph graph_;
  StagedRecognizer places_;
  std::deque<ScanResult> scans_;
  std::vector<Loop> loops_;
};

}  // namespace cairn
