#include "descriptors/netvlad_recognizer.h"

#include <nanoflann.hpp>
#include <utility>

#include "cairn/error.h"
#include "descriptors/kernels.h"
#include "geometry/kd_points.h"

namespace cairn {
namespace {

constexpr size_t kNearestPlaces = 3;

// The nearest of the places that count.
class CountedNeighbours : public nanoflann::KNNResultSet<float> {
 public:
  explicit CountedNeighbours(const std::vector<bool>& counts)
      : KNNResultSet(kNearestPlaces), counts_(counts) {
    init(places.data(), squares.data());
  }

  bool addPoint(float square, size_t place) {
    return place >= counts_.size() || !counts_[place] || KNNResultSet::addPoint(square, place);
  }

  std::array<size_t, kNearestPlaces> places{};
  std::array<float, kNearestPlaces> squares{};

 private:
  const std::vector<bool>& counts_;
};

}  // namespace

class NetVladRecognizer::Tree {
 public:
  Tree(const float* descriptors, size_t places)
      : rows_(RowsOf(descriptors, places)), index_(NetVlad::kSize, rows_) {}

  size_t size() const { return rows_.all.size(); }
  void Search(const float* descriptor, CountedNeighbours& found) const {
    index_.findNeighbors(found, descriptor, {});
  }

 private:
  using Rows = KdPoints<NetVlad::kSize>;

  static Rows RowsOf(const float* descriptors, size_t places) {
    Rows rows;
    rows.all.reserve(places);
    for (size_t i = 0; i < places; ++i) rows.all.emplace_back(descriptors + i * NetVlad::kSize);
    return rows;
  }

  Rows rows_;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Adaptor<float, Rows>, Rows, NetVlad::kSize>
      index_;
};

void PointPool::Observe(const PlaceView& view) {
  std::vector<Eigen::Vector3f>& points = pool_.Observe(view);
  for (const ScanPoint& point : view.scan.points) points.push_back(point.position);
}

Scan PointPool::Current() const {
  Scan all;
  pool_.ForEach([&](const Eigen::Isometry3f& level_from_layer, const auto& points) {
    for (const Eigen::Vector3f& point : points) {
      const Eigen::Vector3f at = level_from_layer * point;
      if (at.head<2>().norm() < LocalFeatures::kRangeM) all.points.push_back(at);
    }
  });
  return all;
}

NetVladRecognizer::NetVladRecognizer(const Model& model, NetVlad net, double pool_m)
    : network_(model), net_(std::move(net)), pool_(pool_m) {
  if (net_.model_checksum != ChecksumOf(model)) {
    throw Error("places.weights were trained with another model; set `model` to that one");
  }
}

NetVladRecognizer::~NetVladRecognizer() = default;

void NetVladRecognizer::Add(const PlaceView& view) {
  PointPool alone(0);
  alone.Observe(view);
  Add(alone.Current());
}

void NetVladRecognizer::Add(const Scan& points) {
  constexpr size_t kLeastUnindexed = 16;
  const size_t indexed = tree_ ? tree_->size() : 0;
  if (size() - indexed > kLeastUnindexed + indexed / 4)
    tree_ = std::make_unique<Tree>(descriptors_.data(), size());
  const Eigen::VectorXf descriptor = net_.Describe(LocalFeatures::Of(points, network_));
  descriptors_.insert(descriptors_.end(), descriptor.begin(), descriptor.end());
}

void NetVladRecognizer::Row(size_t query, std::span<float> row) const {
  kernels::Dots({&descriptors_[query * NetVlad::kSize], NetVlad::kSize}, descriptors_.data(),
                NetVlad::kSize, row);
}

std::vector<PlaceCandidate> NetVladRecognizer::Search(size_t query,
                                                      const std::vector<bool>& counts) const {
  const auto descriptor = [this](size_t place) {
    return Eigen::VectorXf::Map(&descriptors_[place * NetVlad::kSize], NetVlad::kSize);
  };
  CountedNeighbours found(counts);
  if (tree_) tree_->Search(descriptor(query).data(), found);
  for (size_t place = tree_ ? tree_->size() : 0; place < size(); ++place)
    found.addPoint((descriptor(place) - descriptor(query)).squaredNorm(), place);
  std::vector<PlaceCandidate> nearest(found.size());
  for (size_t i = 0; i < nearest.size(); ++i)
    nearest[i] = {found.places[i], descriptor(found.places[i]).dot(descriptor(query)), {}};
  return nearest;
}

}  // namespace cairn
