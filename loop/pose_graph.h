#pragma once

#include <vector>

#include "submaps/node.h"

namespace cairn {

// The nodes' poses in the map, and the measurements between them. The first node stays put.
class PoseGraph {
 public:
  const std::vector<Pose>& map_from_nodes() const { return poses_; }
  const std::vector<Edge>& edges() const { return edges_; }

  void AddFirstNode(const Pose& map_from_node) { poses_ = {map_from_node}; }
  // Appends the node that an odometry edge leads to.
  void AddNode(const Edge& odometry);

  // Adds the loops and optimises. A loop, new or old, that the rest of the graph then contradicts
  // is taken out.
  void Close(const std::vector<Edge>& loops);

  // For each node, how uncertain the pose of `node` is relative to it, as a covariance in the frame
  // of `node`. It is summed along the most certain path, so a closed loop shrinks it.
  std::vector<Matrix6d> RelativeCovariances(size_t node) const;

  // The twist from where an edge puts its newer node to where the graph has it.
  Vector6d Disagreement(const Edge& edge) const;

 private:
  void Optimize();

  std::vector<Pose> poses_;
  std::vector<Edge> edges_;
};

// error^T covariance^-1 error
double Mahalanobis2(const Vector6d& error, const Matrix6d& covariance);

}  // namespace cairn
