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

  struct Relation {
    Matrix6d covariance = Matrix6d::Zero();  // Of one node relative to another, in its own frame.
    double path_m = 0;
  };
  // How `node` stands to each node along the most certain path, which a closed loop shortens.
  std::vector<Relation> RelationsTo(size_t node) const;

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
