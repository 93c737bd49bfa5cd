#include "graph/pose_graph.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "geometry/lie.h"
#include "graph/graph_solver.h"

namespace cairn {
namespace {

// In standard deviations.
constexpr double kContradiction = 10;  // A loop that ends up so far off is dropped.
constexpr double kGapLimit = 5;        // A gap whose guess is so far off is.

// A loop that changes less moves only the nodes within some edges of it, until Settle.
constexpr double kSmallChangeM = 0.5;
constexpr double kSmallChangeRad = 0.5 * kDegree;
constexpr int kNearbyEdges = 8;

// How well neighbouring nodes of two passes are known to each other.
const Matrix6d kReplacementError = Variances(0.03, 0.001);
// A bridge over no more nodes of one pass says what their odometry does.
constexpr size_t kOdometryReach = 4;

}  // namespace

void PoseGraph::AddFirstNode(const Pose& map_from_node) {
  poses_.push_back(map_from_node);
  replacement_of_.push_back(kKept);
}

void PoseGraph::AddNode(const Edge& edge) {
  AddFirstNode(Normalized(poses_[edge.older] * edge.older_from_newer));
  edges_.push_back(BetweenKept(edge));
}

void PoseGraph::Append(const std::vector<Pose>& map_from_nodes, const std::vector<Edge>& edges) {
  const size_t first = poses_.size();
  for (const Pose& pose : map_from_nodes) AddFirstNode(pose);
  for (Edge edge : edges) {
    edge.older += first;
    edge.newer += first;
    if (edge.kind == Edge::Kind::kReplaced) replacement_of_[edge.older] = replacements_.size();
    (edge.kind == Edge::Kind::kReplaced ? replacements_ : edges_).push_back(edge);
  }
}

Vector6d PoseGraph::Disagreement(const Edge& edge) const {
  return Log((poses_[edge.older] * edge.older_from_newer).inverse() * poses_[edge.newer]);
}

Edge PoseGraph::BetweenKept(Edge edge) const {
  while (!IsKept(edge.older)) {
    const Edge& tie = replacements_[replacement_of_[edge.older]];
    edge.older = tie.newer;
    edge.older_from_newer = tie.older_from_newer.inverse() * edge.older_from_newer;
    edge.covariance += TransformCovariance(edge.older_from_newer.inverse(), kReplacementError);
  }
  while (!IsKept(edge.newer)) {
    const Edge& tie = replacements_[replacement_of_[edge.newer]];
    edge.newer = tie.newer;
    edge.older_from_newer = edge.older_from_newer * tie.older_from_newer;
    edge.covariance =
        TransformCovariance(tie.older_from_newer.inverse(), edge.covariance) + kReplacementError;
  }
  if (edge.older > edge.newer) {
    std::swap(edge.older, edge.newer);
    edge.covariance = TransformCovariance(edge.older_from_newer, edge.covariance);
    edge.older_from_newer = edge.older_from_newer.inverse();
  }
  edge.older_from_newer = Normalized(edge.older_from_newer);
  return edge;
}

void PoseGraph::Replace(size_t node, size_t by) {
  replacement_of_[node] = replacements_.size();
  replacements_.push_back(
      {node, by, poses_[node].inverse() * poses_[by], Matrix6d::Identity(), Edge::Kind::kReplaced});
  const auto own = std::stable_partition(edges_.begin(), edges_.end(), [&](const Edge& edge) {
    return edge.older != node && edge.newer != node;
  });
  const std::vector<Edge> handed_over(own, edges_.end());
  edges_.erase(own, edges_.end());
  for (const Edge& old : handed_over) {
    Edge edge = BetweenKept(old);
    if (edge.kind != Edge::Kind::kGap) edge.kind = Edge::Kind::kBridge;
    // It adds nothing if a short chain of odometry, or an edge of its own kind, joins its ends.
    size_t steps = 0;
    bool is_doubled = false;
    for (const Edge& other : edges_) {
      const bool within = other.older >= edge.older && other.newer <= edge.newer;
      steps += within && other.kind == Edge::Kind::kOdometry ? 1 : 0;
      is_doubled |= other.older == edge.older && other.newer == edge.newer &&
                    other.kind != Edge::Kind::kLoop && other.kind != Edge::Kind::kGap;
    }
    const size_t span = edge.newer - edge.older;
    if (!is_doubled && (span > kOdometryReach || steps < span)) edges_.push_back(edge);
  }
}

std::vector<size_t> PoseGraph::Parts(bool across_gaps) const {
  std::vector<size_t> parts(poses_.size());
  std::iota(parts.begin(), parts.end(), 0);
  const auto root = [&](size_t node) {
    while (parts[node] != node) node = parts[node] = parts[parts[node]];
    return node;
  };
  for (const std::vector<Edge>* edges : {&edges_, &replacements_}) {
    for (const Edge& edge : *edges) {
      if (edge.kind == Edge::Kind::kGap && !across_gaps) continue;
      const size_t a = root(edge.older);
      const size_t b = root(edge.newer);
      parts[std::max(a, b)] = std::min(a, b);
    }
  }
  for (size_t node = 0; node < parts.size(); ++node) parts[node] = root(node);
  return parts;
}

void PoseGraph::Move(std::span<const size_t> parts, size_t part, const Pose& new_from_old) {
  for (size_t node = 0; node < poses_.size(); ++node) {
    if (parts[node] == part) poses_[node] = Normalized(new_from_old * poses_[node]);
  }
}

void PoseGraph::Join(const Edge& loop) {
  const std::vector<size_t> measured = Parts(false);
  if (measured[loop.older] == measured[loop.newer]) return;
  const Relation guess = RelationsTo(loop.newer)[loop.older];
  if (std::isfinite(guess.path_m) &&
      Mahalanobis2(Disagreement(loop), guess.covariance + loop.covariance) <
          kGapLimit * kGapLimit) {
    return;
  }
  const size_t later = std::max(measured[loop.older], measured[loop.newer]);
  const auto connects = [&] {
    const std::vector<size_t> parts = Parts();
    return parts[loop.older] == parts[loop.newer];
  };
  // The gap by which the later piece hangs on earlier ones goes first, then those after it.
  for (const bool earlier_only : {true, false}) {
    if (!connects()) break;
    std::erase_if(edges_, [&](const Edge& edge) {
      const auto [low, high] = std::minmax(measured[edge.older], measured[edge.newer]);
      return edge.kind == Edge::Kind::kGap && (high == later || (!earlier_only && low == later));
    });
  }
  const std::vector<size_t> parts = Parts();
  const Pose shift = poses_[loop.older] * loop.older_from_newer * poses_[loop.newer].inverse();
  if (parts[loop.older] < parts[loop.newer]) {
    Move(parts, parts[loop.newer], shift);
  } else {
    Move(parts, parts[loop.older], shift.inverse());
  }
}

std::vector<bool> PoseGraph::Around(const std::vector<Edge>& loops) const {
  std::vector<bool> is_near(poses_.size());
  for (const Edge& loop : loops) is_near[loop.newer] = true;
  for (int step = 0; step < kNearbyEdges; ++step) {
    const std::vector<bool> before = is_near;
    for (const Edge& edge : edges_) {
      if (before[edge.older] || before[edge.newer])
        is_near[edge.older] = is_near[edge.newer] = true;
    }
  }
  return is_near;
}

std::vector<Edge> PoseGraph::Close(const std::vector<Edge>& loops) {
  bool is_small = true;
  for (const Edge& measured : loops) {
    const Edge loop = BetweenKept(measured);
    if (loop.older == loop.newer) continue;
    const Vector6d change = Disagreement(loop);
    is_small &=
        change.head<3>().norm() < kSmallChangeM && change.tail<3>().norm() < kSmallChangeRad;
    Join(loop);
    edges_.push_back(loop);
  }
  is_settled_ = !is_small;
  Optimize(is_small ? Around(loops) : std::vector<bool>(poses_.size(), true));
  const auto holds = [this](const Edge& edge) {
    return edge.kind != Edge::Kind::kLoop ||
           Mahalanobis2(Disagreement(edge), edge.covariance) <= kContradiction * kContradiction;
  };
  std::vector<Edge> contradicted;
  while (!std::all_of(edges_.begin(), edges_.end(), holds)) {
    const auto rest = std::stable_partition(edges_.begin(), edges_.end(), holds);
    contradicted.insert(contradicted.end(), rest, edges_.end());
    edges_.erase(rest, edges_.end());
    Optimize(std::vector<bool>(poses_.size(), true));
  }
  return contradicted;
}

void PoseGraph::Settle() {
  if (!std::exchange(is_settled_, true)) Optimize(std::vector<bool>(poses_.size(), true));
}

void PoseGraph::Optimize(std::vector<bool> is_free) {
  const std::vector<size_t> parts = Parts();
  for (size_t node = 0; node < parts.size(); ++node) {
    if (parts[node] != node) continue;
    size_t first = node;
    while (!IsKept(first)) first = replacements_[replacement_of_[first]].newer;
    is_free[first] = false;
  }
  SolveGraph(edges_, is_free, poses_);
  std::for_each(replacements_.rbegin(), replacements_.rend(), [this](const Edge& tie) {
    poses_[tie.older] = poses_[tie.newer] * tie.older_from_newer.inverse();
  });
}

std::vector<PoseGraph::Relation> PoseGraph::RelationsTo(size_t node) const {
  std::vector<std::vector<const Edge*>> edges_at(poses_.size());
  for (const Edge& edge : edges_) {
    edges_at[edge.older].push_back(&edge);
    edges_at[edge.newer].push_back(&edge);
  }
  // Dijkstra's search, on the variance of the position.
  const Pose node_from_map = poses_[node].inverse();
  std::vector<Relation> relations(poses_.size());
  std::vector<double> variances(poses_.size(), std::numeric_limits<double>::infinity());
  using Entry = std::pair<double, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  open.emplace(variances[node] = 0, node);
  relations[node] = {Matrix6d::Zero(), 0, true};
  while (!open.empty()) {
    const auto [variance, at] = open.top();
    open.pop();
    if (variance > variances[at]) continue;
    for (const Edge* edge : edges_at[at]) {
      const size_t next = edge->older + edge->newer - at;
      if (variances[next] <= variance) continue;
      const Matrix6d sum =
          relations[at].covariance +
          TransformCovariance(node_from_map * poses_[edge->newer], edge->covariance);
      if (const double longer = sum.topLeftCorner<3, 3>().trace(); longer < variances[next]) {
        relations[next] = {sum, relations[at].path_m + edge->older_from_newer.translation().norm(),
                           relations[at].is_measured && edge->kind != Edge::Kind::kGap};
        open.emplace(variances[next] = longer, next);
      }
    }
  }
  return relations;
}

}  // namespace cairn
