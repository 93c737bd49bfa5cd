#include "submaps/submaps.h"

#include <algorithm>
#include <map>
#include <utility>

namespace cairn {
namespace {

// What a few more nodes saw first helps a return from the other direction.
constexpr size_t kLaterNodes = 3;
constexpr float kReloadRangeM = 80;

}  // namespace

Submaps::Submaps(MapFile& file)
    : file_(file),
      cell_m_(static_cast<float>(file.ReadSettings().cell_m)),
      nodes_(file.ReadNodes()),
      batches_(file.ListCells()) {}

size_t Submaps::NodeOf(size_t scan) const {
  const auto after =
      std::partition_point(nodes_.begin() + 1, nodes_.end(),
                           [scan](const Node& node) { return node.first_scan <= scan; });
  return after - nodes_.begin() - 1;
}

void Submaps::AddNode(const Node& node) {
  file_.AddNode(nodes_.size(), node);
  nodes_.push_back(node);
}

void Submaps::Write(const UnloadedCells& unloaded, size_t last_scan,
                    std::vector<CellBatch>& batches) {
  std::map<size_t, UnloadedCells> by_node;
  for (const UnloadedCell& cell : unloaded.cells) {
    by_node[NodeOf(cell.first_scan)].cells.push_back(cell);
  }
  for (auto& [node, cells] : by_node) {
    cells.origin = unloaded.origin;
    file_.AddCells(node, last_scan, cells, batches);
  }
}

void Submaps::Store(const UnloadedCells& unloaded, size_t last_scan) {
  Write(unloaded, last_scan, batches_);
}

void Submaps::StoreSnapshot(const UnloadedCells& loaded, size_t last_scan) {
  for (const CellBatch& batch : std::exchange(snapshot_, {})) file_.RemoveCells(batch);
  Write(loaded, last_scan, snapshot_);
}

void Submaps::Import(const MapFile& other, size_t first_node, size_t first_scan) {
  for (const CellBatch& batch : other.ListCells()) {
    file_.AddCells(first_node + batch.node, first_scan + batch.last_scan, other.ReadCells(batch),
                   batches_);
  }
}

Submaps::Users Submaps::UsersOf(const CellBatch& batch) const {
  return {std::max(nodes_[batch.node].piece, batch.node - std::min(batch.node, kLaterNodes)),
          NodeOf(batch.last_scan)};
}

std::vector<CellBatch> Submaps::BatchesOf(size_t node) const {
  std::vector<CellBatch> found;
  for (auto batch = std::partition_point(
           batches_.begin(), batches_.end(),
           [&](const CellBatch& other) { return other.last_scan < nodes_[node].first_scan; });
       batch != batches_.end(); ++batch) {
    if (batch->node <= node + kLaterNodes && nodes_[batch->node].piece == nodes_[node].piece) {
      found.push_back(*batch);
    }
  }
  return found;
}

GridLevels Submaps::Reload(size_t node) const {
  // Cells that were in the local map together agree in the odom frame, whatever loops do later.
  // The grid has that frame's axes, as theirs had, so that each keeps a voxel of its own.
  GridLevels levels(cell_m_);
  const double stride_m = levels.grids.back().cell_m();
  levels.origin = (nodes_[node].odom_from_node.translation() / stride_m).array().round() * stride_m;
  for (const CellBatch& batch : BatchesOf(node)) {
    UnloadedCells stored = file_.ReadCells(batch);
    const Eigen::Vector3f shift = (stored.origin - levels.origin).cast<float>();
    for (UnloadedCell& unloaded : stored.cells) {
      unloaded.cell.shape.mean += shift;
      if (unloaded.cell.shape.mean.norm() <= kReloadRangeM) levels.Merge(unloaded.cell);
    }
  }
  return levels;
}

void Submaps::Strip(size_t node, const std::function<bool(size_t)>& is_kept) {
  file_.Strip(node);
  for (const CellBatch& batch : BatchesOf(node)) {
    const Users users = UsersOf(batch);
    size_t user = users.first;
    while (user <= users.last && !is_kept(user)) ++user;
    if (user <= users.last) continue;
    file_.RemoveCells(batch);
    std::erase_if(batches_, [&](const CellBatch& other) { return other.id == batch.id; });
  }
}

}  // namespace cairn
