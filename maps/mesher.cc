#include "maps/mesher.h"

#include <tsl/robin_map.h>

#include <Eigen/Eigenvalues>

#include "io/option_table.h"

namespace cairn {
namespace {

constexpr int kMeshTileVoxels = 128;
constexpr int kSeamVoxels = 5;

// Values at some points of a lattice, in the order in which they came.
template <class Value>
class Lattice {
 public:
  Value& operator[](const Eigen::Vector3i& at) {
    const auto [entry, is_new] = indices_.try_emplace(PackVoxel(at), entries_.size());
    if (is_new) entries_.emplace_back(at, Value());
    return entries_[entry->second].second;
  }
  const Value* Find(const Eigen::Vector3i& at) const {
    const auto found = indices_.find(PackVoxel(at));
    return found == indices_.end() ? nullptr : &entries_[found->second].second;
  }
  const std::vector<std::pair<Eigen::Vector3i, Value>>& entries() const { return entries_; }

 private:
  tsl::robin_map<VoxelKey, size_t, VoxelKeyHash> indices_;
  std::vector<std::pair<Eigen::Vector3i, Value>> entries_;
};

// The i-th point of a cube with this many along each side.
Eigen::Vector3i InCube(int i, int side) { return {i % side, i / side % side, i / (side * side)}; }

// A weighted mean of colours.
class Paint {
 public:
  void Add(uint32_t rgb) {
    if (rgb == kUnpainted) return;
    sum_ += Eigen::Array<uint32_t, 4, 1>(rgb >> 16, rgb >> 8 & 255, rgb & 255, 1).cast<float>();
  }
  void Add(const Paint& other, float weight) { sum_ += weight * other.sum_; }

  uint32_t Mean() const {
    if (sum_[3] == 0) return kGrey;
    const Eigen::Array4i mean = (sum_ / sum_[3] + 0.5F).cast<int>();
    return mean[0] << 16 | mean[1] << 8 | mean[2];
  }

 private:
  Eigen::Array4f sum_ = Eigen::Array4f::Zero();
};

// From here on, lengths are in voxels.
struct Surfel {
  Distribution shape;
  Eigen::Vector3f to_sensor = Eigen::Vector3f::Zero();
  Label label = kAnyClass;
  float lead = 0;
  Paint paint;
};

struct SignedDistance {
  float sum = 0;
  float weight = 0;
  Label label = kAnyClass;
  float lead = 0;
  Paint paint;

  float value() const { return sum / weight; }
};

Lattice<SignedDistance> DistancesTo(const Lattice<Surfel>& surfels) {
  constexpr int kLeastNeighbours = 4;
  constexpr float kReach2 = 1.6F * 1.6F;
  Lattice<SignedDistance> distances;
  for (const auto& [voxel, surfel] : surfels.entries()) {
    Surfel around;
    int neighbours = 0;
    for (int i = 0; i < 27; ++i) {
      const Surfel* other = surfels.Find(voxel + InCube(i, 3) - Eigen::Vector3i::Ones());
      if (other == nullptr) continue;
      around.shape.Add(other->shape.mean);
      around.to_sensor += other->to_sensor;
      ++neighbours;
    }
    if (neighbours < kLeastNeighbours) continue;
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
    Eigen::Vector3f normal =
        solver.computeDirect(Unpack(around.shape.scatter)).eigenvectors().col(0);
    if (normal.dot(around.to_sensor) < 0) normal = -normal;
    for (int i = 0; i < 64; ++i) {
      const Eigen::Vector3i corner = voxel + InCube(i, 4) - Eigen::Vector3i::Ones();
      const Eigen::Vector3f offset = corner.cast<float>() - surfel.shape.mean;
      if (offset.squaredNorm() > kReach2) continue;
      const float weight = std::exp(-offset.squaredNorm());
      SignedDistance& distance = distances[corner];
      distance.sum += weight * normal.dot(offset);
      distance.weight += weight;
      distance.paint.Add(surfel.paint, weight);
      if (surfel.label != kAnyClass) Vote(surfel.label, weight, distance.label, distance.lead);
    }
  }
  return distances;
}

// In a cube that the surface cuts: the mean of where it crosses the edges.
struct NetVertex {
  Eigen::Vector3f sum = Eigen::Vector3f::Zero();
  float crossings = 0;
  Label label = kAnyClass;
  Paint paint;
  int32_t index = -1;  // In the file.
};

using Quad = std::array<Eigen::Vector3i, 4>;  // Of cubes, counterclockwise from the front.

// Returns the quads that belong to this tile: one around each edge that the surface crosses.
std::vector<Quad> WeaveNet(const Lattice<SignedDistance>& distances, Lattice<NetVertex>& vertices) {
  std::vector<Quad> quads;
  for (const auto& [corner, distance] : distances.entries()) {
    for (int axis = 0; axis < 3; ++axis) {
      const SignedDistance* next = distances.Find(corner + Eigen::Vector3i::Unit(axis));
      if (next == nullptr || (next->sum < 0) == (distance.sum < 0)) continue;
      const float share = distance.value() / (distance.value() - next->value());
      const Eigen::Vector3i u = Eigen::Vector3i::Unit((axis + 1) % 3);
      const Eigen::Vector3i v = Eigen::Vector3i::Unit((axis + 2) % 3);
      Quad quad = {corner, corner - u, corner - u - v, corner - v};
      if (next->sum < 0) std::swap(quad[1], quad[3]);
      for (const Eigen::Vector3i& cube : quad) {
        NetVertex& vertex = vertices[cube];
        vertex.sum += (corner - cube).cast<float>() + share * Eigen::Vector3f::Unit(axis);
        vertex.crossings += 1;
        vertex.paint.Add(share < 0.5F ? distance.paint : next->paint, 1);
        if (vertex.label == kAnyClass) vertex.label = share < 0.5F ? distance.label : next->label;
      }
      if (corner.head<2>().minCoeff() >= 0 && corner.head<2>().maxCoeff() < kMeshTileVoxels)
        quads.push_back(quad);
    }
  }
  return quads;
}

}  // namespace

Mesher::Mesher(double voxel_m) : voxel_m_(voxel_m), samples_(kMeshTileVoxels * voxel_m) {
  CheckRange("the mesh's voxel", voxel_m, 0.02, 10);
}

void Mesher::Add(std::span<const PlacedPoint> points, const Route& route) {
  const Eigen::Vector3d margin(kSeamVoxels * voxel_m_, kSeamVoxels * voxel_m_, 0);
  for (const PlacedPoint& point : points) {
    const Eigen::Vector3d to_sensor = NearestOn(route, point.position) - point.position;
    // A view from afar grazes the ground, and counts for little.
    const Sample sample{Eigen::Vector3f::Zero(),
                        (to_sensor / std::pow(to_sensor.norm() + 1, 3)).cast<float>(), point.label,
                        point.rgb};
    const Tile low = samples_.TileOf(point.position - margin);
    const Tile high = samples_.TileOf(point.position + margin);
    for (int y = low[0]; y <= high[0]; ++y) {
      for (int x = low[1]; x <= high[1]; ++x) samples_.Add({y, x}, point.position, sample);
    }
  }
}

void Mesher::WriteTo(CloudWriter& writer, const ClassSet& classes, bool is_painted) {
  using Triangle = std::array<int32_t, 3>;
  samples_.Flush();
  Spool triangles;  // A PLY file has them after all vertices.
  std::vector<Triangle> batch;
  int32_t count = 0;
  for (const Tile& tile : samples_.tiles()) {
    Lattice<Surfel> surfels;
    samples_.Read(tile, [&](const Sample& sample) {
      const Eigen::Vector3f position = sample.position / static_cast<float>(voxel_m_);
      Surfel& surfel = surfels[VoxelOf(position, 1)];
      surfel.shape.Add(position);
      surfel.to_sensor += sample.to_sensor;
      surfel.paint.Add(sample.rgb);
      if (sample.label != kAnyClass) Vote(sample.label, 1.F, surfel.label, surfel.lead);
    });
    Lattice<NetVertex> vertices;
    const auto index_of = [&](const Eigen::Vector3i& cube) {
      NetVertex& vertex = vertices[cube];
      if (vertex.index >= 0) return vertex.index;
      if (count == INT32_MAX)
        throw Error("the mesh exceeds 2^31 vertices; choose a larger --voxel");
      const Eigen::Vector3d at = cube.cast<double>() + vertex.sum.cast<double>() / vertex.crossings;
      const uint16_t id = classes.IdOf(vertex.label);
      writer.Add(samples_.OriginOf(tile) + voxel_m_ * at, {}, id,
                 is_painted ? vertex.paint.Mean() : ColourOf(id));
      return vertex.index = count++;
    };
    batch.clear();
    for (const Quad& quad : WeaveNet(DistancesTo(surfels), vertices)) {
      batch.push_back({index_of(quad[0]), index_of(quad[1]), index_of(quad[2])});
      batch.push_back({index_of(quad[0]), index_of(quad[2]), index_of(quad[3])});
    }
    triangles.Put(batch);
  }
  if (count == 0) throw Error("the points are too sparse for a mesh; choose a larger --voxel");
  for (size_t offset = 0; offset < triangles.size();) {
    triangles.Get(offset, batch);
    for (const Triangle& triangle : batch) writer.AddTriangle(triangle);
  }
}

}  // namespace cairn
