#pragma once

#include <functional>
#include <vector>

#include "submaps/map_file.h"

namespace cairn {

// The nodes, and the cells that have been stored for each: those that it saw first.
class Submaps {
 public:
  // Takes up what the file holds. `file` must outlive this object.
  explicit Submaps(MapFile& file);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<CellBatch>& batches() const { return batches_; }

  // The node that a scan moves with.
  size_t NodeOf(size_t scan) const;

  void AddNode(const Node& node);

  // The cells were in the local map until `last_scan`, which never decreases.
  void Store(const UnloadedCells& unloaded, size_t last_scan);
  // Stores what is still in the local map, in place of the last such snapshot. It serves a map
  // whose run is killed; this object never reloads it.
  void StoreSnapshot(const UnloadedCells& loaded, size_t last_scan);
  // Takes the cells of a map whose nodes have been added, with its first node and scan at these.
  void Import(const MapFile& other, size_t first_node, size_t first_scan);

  // The nodes from `first` to `last` reload a batch.
  struct Users {
    size_t first = 0;
    size_t last = 0;
  };
  Users UsersOf(const CellBatch& batch) const;

  // The batches that were in the local map at a node's scan.
  std::vector<CellBatch> BatchesOf(size_t node) const;

  // Their cells, in the odom frame of the node's piece.
  GridLevels Reload(size_t node) const;

  // Removes what is stored for a node that has been replaced, unless a kept one needs it.
  void Strip(size_t node, const std::function<bool(size_t node)>& is_kept);

 private:
  void Write(const UnloadedCells& unloaded, size_t last_scan, std::vector<CellBatch>& batches);

  MapFile& file_;
  float cell_m_;
  std::vector<Node> nodes_;
  std::vector<CellBatch> batches_;  // In the order of their last scans.
  std::vector<CellBatch> snapshot_;
};

}  // namespace cairn
