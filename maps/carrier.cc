#include "maps/carrier.h"

#include <algorithm>
#include <array>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kBodyM = 0.7;      // How far to the side a person or a small robot reaches.
constexpr double kCloseByM = 2.5;   // And a car.
constexpr double kOverheadM = 0.7;  // Above the sensor.
constexpr double kSoleM = 0.2;      // Above the floor.
constexpr float kBodyVoxelsPerM = 5;
// A node is chosen in hindsight, so the one before has taken points for this much longer.
constexpr double kHandoverM = 3.5;

VoxelKey SquareOf(const Eigen::Vector3d& position, double side_m) {
  const Eigen::Array2i square = (position.head<2>() / side_m).array().floor().cast<int>();
  return PackVoxel({square.x(), square.y(), 0});
}

// How far below the route most of what is around it lies: the floor, whatever its slope.
double FloorDepth(const Route& route, std::span<const Eigen::Vector3d> points) {
  constexpr double kBinM = 0.1;
  constexpr double kAroundM = 10;
  std::array<int, 25> counts{};
  std::array<double, 25> sums_m{};
  for (size_t i = 0; i < points.size() && !route.empty(); i += 4) {
    const Eigen::Vector3d offset = NearestOn(route, points[i]) - points[i];
    if (offset.norm() >= kAroundM || offset.z() <= 0 || offset.z() >= kBinM * counts.size())
      continue;
    const size_t bin = static_cast<size_t>(offset.z() / kBinM) % counts.size();
    ++counts[bin];
    sums_m[bin] += offset.z();
  }
  const auto most = std::ranges::max_element(counts) - counts.begin();
  return sums_m[most] / std::max(counts[most], 1);
}

}  // namespace

Carrier::Carrier(const Atlas& atlas, const ClassSet& classes)
    : atlas_(atlas), classes_(classes), routes_(RoutesOf(atlas)) {
  for (size_t node = 0; node < routes_.size(); ++node) {
    for (const Eigen::Vector3d& position : routes_[node]) {
      for (int i = 0; i < 4; ++i) {
        const Eigen::Vector3d corner(i % 2 == 0 ? -kBodyM : kBodyM, i < 2 ? -kBodyM : kBodyM, 0);
        stops_[SquareOf(position + corner, 2 * kBodyM)].push_back({position, node});
      }
    }
  }
  FindBody();
}

void Carrier::FindBody() {
  constexpr size_t kSamples = 12;
  constexpr int kLeastSamples = 2;
  constexpr double kLeastShare = 0.8;
  tsl::robin_map<VoxelKey, int, VoxelKeyHash> sightings;
  int samples = 0;
  for (size_t node = 0; node < routes_.size(); node += routes_.size() / kSamples + 1) {
    if (routes_[node].empty()) continue;
    ++samples;
    tsl::robin_set<VoxelKey, VoxelKeyHash> touched;
    for (const ScanPoint& point : atlas_.file().ReadPoints(node, PointSet::kOwnScan)) {
      if (point.position.norm() > kCloseByM) continue;
      const Eigen::Vector3i voxel = VoxelOf(point.position, kBodyVoxelsPerM);
      for (int i = 0; i < 27; ++i)
        touched.insert(PackVoxel(voxel + Eigen::Vector3i(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1)));
    }
    for (const VoxelKey voxel : touched) ++sightings[voxel];
  }
  for (const auto& [voxel, count] : sightings) {
    if (count >= kLeastSamples && count >= kLeastShare * samples) body_.insert(voxel);
  }
}

std::vector<Pose> Carrier::ScanFromMaps(size_t node) const {
  constexpr double kStep = 0.1;  // Metres and radians.
  const std::vector<Node>& nodes = atlas_.nodes();
  std::vector<Pose> poses;
  for (size_t scan = nodes[node].scan; scan < atlas_.scans().size(); ++scan) {
    const size_t owner = atlas_.submaps().NodeOf(scan);
    const Pose map_from_scan = atlas_.MapFromScan(scan);
    if (owner > node &&
        (owner > node + 1 || nodes[owner].piece != nodes[node].piece ||
         (map_from_scan.translation() - atlas_.graph().map_from_nodes()[owner].translation())
                 .norm() > kHandoverM)) {
      break;
    }
    if (poses.empty() || Log(poses.back() * map_from_scan).norm() > kStep)
      poses.push_back(map_from_scan.inverse());
  }
  return poses;
}

Route Carrier::RouteOfPoints(size_t node) const {
  Route route = routes_[node];
  if (route.empty() || node + 1 == routes_.size()) return route;
  const Eigen::Vector3d end = route.back();
  for (const Eigen::Vector3d& position : routes_[node + 1]) {
    if ((position - end).norm() > kHandoverM) break;
    route.push_back(position);
  }
  return route;
}

bool Carrier::IsInBody(const Eigen::Vector3d& position,
                       std::span<const Pose> scan_from_maps) const {
  return !body_.empty() && std::ranges::any_of(scan_from_maps, [&](const Pose& scan_from_map) {
    return body_.contains(
        PackVoxel(VoxelOf((scan_from_map * position).cast<float>(), kBodyVoxelsPerM)));
  });
}

double Carrier::DistanceToRoute(const Eigen::Vector3d& position, size_t first_node,
                                double depth_m) const {
  double least_m = INFINITY;
  const auto found = stops_.find(SquareOf(position, 2 * kBodyM));
  if (found == stops_.end()) return least_m;
  for (const Stop& stop : found->second) {
    const Eigen::Vector3d offset = position - stop.position;
    if (stop.node >= first_node && offset.z() > kSoleM - depth_m && offset.z() < kOverheadM)
      least_m = std::min(least_m, offset.head<2>().norm());
  }
  return least_m;
}

std::vector<Carrier::Contact> Carrier::Contacts(size_t node, std::span<const ScanPoint> points,
                                                size_t own) const {
  constexpr double kStackedM = 0.1;
  constexpr double kAboveM = 0.4;
  const Route route = RouteOfPoints(node);
  const Pose& map_from_node = atlas_.graph().map_from_nodes()[node];
  std::vector<Eigen::Vector3d> placed;
  for (const ScanPoint& point : points)
    placed.push_back(map_from_node * point.position.cast<double>());
  const double depth_m = FloorDepth(route, placed);
  // An earlier pass says nothing of what has been put there since.
  const size_t first_node = FirstOfPass(atlas_, node);

  // A wall goes on above the carrier.
  tsl::robin_set<VoxelKey, VoxelKeyHash> walls;
  std::vector<Contact> contacts(points.size(), Contact::kNone);
  for (size_t i = 0; i < points.size() && !route.empty(); ++i) {
    const Eigen::Vector3d offset = placed[i] - NearestOn(route, placed[i]);
    if (offset.head<2>().norm() > kCloseByM || offset.z() < kSoleM - depth_m) continue;
    if (offset.z() < kOverheadM) {
      if (i >= own || points[i].position.head<2>().norm() < kCloseByM) contacts[i] = Contact::kNear;
    } else if (offset.z() < kOverheadM + kAboveM) {
      for (int k = 0; k < 9; ++k)
        walls.insert(SquareOf(
            placed[i] + kStackedM * Eigen::Vector3i(k % 3 - 1, k / 3 - 1, 0).cast<double>(),
            kStackedM));
    }
  }
  const std::vector<Pose> poses = ScanFromMaps(node);
  for (size_t i = 0; i < points.size(); ++i) {
    const bool may_be_body =
        contacts[i] == Contact::kNear && !walls.contains(SquareOf(placed[i], kStackedM));
    // The floor is where the network says, if the sensor has dipped towards it.
    const bool is_ground = classes_.Is(points[i].label, Role::kGround);
    const double reach_m = is_ground ? depth_m / 2 : depth_m;
    if (DistanceToRoute(placed[i], first_node, reach_m) < (may_be_body ? kBodyM : kCoreM) ||
        (may_be_body && !is_ground && IsInBody(placed[i], poses)))
      contacts[i] = Contact::kSwept;
  }
  return contacts;
}

}  // namespace cairn
