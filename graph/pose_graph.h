#pragma once

#include <limits>
#include <span>
#include <vector>

#include "submaps/node.h"

namespace cairn {

// The nodes' poses in the map, and the measurements between them. In each connected part, the first
// node stays put.
class PoseGraph {
 public:
  PoseGraph() = default;
  PoseGraph(const std::vector<Pose>& map_from_nodes, const std::vector<Edge>& edges) {
    Append(map_from_nodes, edges);
  }

  const std::vector<Pose>& map_from_nodes() const { return poses_; }
  // Between kept nodes.
  const std::vector<Edge>& edges() const { return edges_; }
  // Those of kind kReplaced, oldest first.
  const std::vector<Edge>& replacements() const { return replacements_; }
  bool IsKept(size_t node) const { return replacement_of_[node] == kKept; }

  // A node that no edge leads to.
  void AddFirstNode(const Pose& map_from_node);
  // Appends the node that an edge leads to.
  void AddNode(const Edge& edge);
  // Another graph, whose nodes are numbered after these.
  void Append(const std::vector<Pose>& map_from_nodes, const std::vector<Edge>& edges);

  // Adds the loops and optimises: only nearby, if they change little. Takes out and returns the
  // loops, new or old, that the rest of the graph then contradicts.
  std::vector<Edge> Close(const std::vector<Edge>& loops);
  // Optimises the whole graph, if Close has left that undone.
  void Settle();

  // Fixes a node to a newer one, which takes over its edges. So revisits don't grow the problem.
  void Replace(size_t node, size_t by);

  // For each node, the first of those that edges connect it with.
  std::vector<size_t> Parts(bool across_gaps = true) const;
  // Moves the nodes that `parts` gives this number.
  void Move(std::span<const size_t> parts, size_t part, const Pose& new_from_old);

  struct Relation {
    Matrix6d covariance = Matrix6d::Zero();  // Of one node relative to another, in its own frame.
    double path_m = std::numeric_limits<double>::infinity();
    bool is_measured = false;  // Whether there is a path, and it crosses no gap.
  };
  // How `node` stands to each node along the most certain path, which a closed loop shortens.
  std::vector<Relation> RelationsTo(size_t node) const;

  // The twist from where an edge puts its newer node to where the graph has it.
  Vector6d Disagreement(const Edge& edge) const;

 private:
  static constexpr size_t kKept = SIZE_MAX;

  // The same measurement between the kept nodes that stand for its own.
  Edge BetweenKept(Edge edge) const;
  // Makes way for a loop between nodes that no measurement relates.
  void Join(const Edge& loop);
  std::vector<bool> Around(const std::vector<Edge>& loops) const;
  void Optimize(std::vector<bool> is_free);

  std::vector<Pose> poses_;
  std::vector<Edge> edges_;
  std::vector<Edge> replacements_;
  std::vector<size_t> replacement_of_;  // By node: an index into `replacements_`, or kKept.
  bool is_settled_ = true;
};

}  // namespace cairn
