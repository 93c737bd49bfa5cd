#include "descriptors/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "cairn/error.h"
#include "util/random.h"
#include "util/sealed_bytes.h"

namespace cairn {
namespace {

constexpr Seal kSeal = {"CAIRNVOC", 1, "vocabulary"};
constexpr int kBranches = 10;
constexpr int kLevels = 4;
constexpr int kIterations = 8;
constexpr size_t kLeastToSplit = 25;
constexpr size_t kMostTrainingFeatures = 150000;

using Members = std::vector<const float*>;

uint32_t NearestColumn(const Eigen::Ref<const Eigen::MatrixXf>& centres,
                       const Eigen::Ref<const Eigen::VectorXf>& feature) {
  Eigen::Index nearest = 0;
  (centres.colwise() - feature).colwise().squaredNorm().minCoeff(&nearest);
  return nearest;
}

// k-means++: each further centre is a member, drawn by its squared distance from those so far.
Eigen::MatrixXf SeedCentres(const Members& members, Eigen::Index dimensions, Random& random) {
  Eigen::MatrixXf centres(dimensions, kBranches);
  std::vector<float> distances(members.size(), std::numeric_limits<float>::max());
  std::vector<double> sums(members.size());
  size_t drawn = random.Below(members.size());
  for (int k = 0; k < kBranches; ++k) {
    centres.col(k) = Eigen::VectorXf::Map(members[drawn], dimensions);
    double sum = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      const float distance =
          (Eigen::VectorXf::Map(members[i], dimensions) - centres.col(k)).squaredNorm();
      sums[i] = sum += distances[i] = std::min(distances[i], distance);
    }
    drawn = std::upper_bound(sums.begin(), sums.end() - 1, sum * random.Uniform()) - sums.begin();
  }
  return centres;
}

// Lloyd's iterations. Moves the centres, and returns each one's members.
std::vector<Members> Cluster(const Members& members, Eigen::MatrixXf& centres) {
  std::vector<Members> clusters;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    clusters.assign(kBranches, {});
    Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(centres.rows(), kBranches);
    for (const float* member : members) {
      const auto feature = Eigen::VectorXf::Map(member, centres.rows());
      const uint32_t nearest = NearestColumn(centres, feature);
      clusters[nearest].push_back(member);
      sums.col(nearest) += feature;
    }
    for (int k = 0; k < kBranches; ++k) {
      if (!clusters[k].empty()) {
        centres.col(k) = sums.col(k) / static_cast<float>(clusters[k].size());
      }
    }
  }
  return clusters;
}

Members SampleOf(std::span<const Features> places) {
  size_t total = 0;
  for (const Features& features : places) total += features.cols();
  if (total == 0) throw Error("the input has no features to learn a vocabulary from");
  const size_t stride = total / kMostTrainingFeatures + 1;
  Members sample;
  size_t seen = 0;
  for (const Features& features : places) {
    for (Eigen::Index i = 0; i < features.cols(); ++i) {
      if (seen++ % stride == 0) sample.push_back(features.col(i).data());
    }
  }
  return sample;
}

}  // namespace

Vocabulary Vocabulary::Train(std::span<const Features> places) {
  std::deque<std::pair<Members, int>> open = {{SampleOf(places), 0}};
  const Eigen::Index dimensions = places.front().rows();
  Vocabulary tree;
  tree.centres_.assign(dimensions, 0);
  Random random(1);
  uint32_t nodes = 1;
  for (; !open.empty(); open.pop_front()) {  // Breadth first, so that siblings lie together.
    tree.first_child_.push_back(nodes);
    const auto& [members, level] = open.front();
    if (level == kLevels || members.size() < kLeastToSplit) continue;
    Eigen::MatrixXf centres = SeedCentres(members, dimensions, random);
    std::vector<Members> clusters = Cluster(members, centres);
    for (int k = 0; k < kBranches; ++k) {
      if (clusters[k].empty()) continue;
      tree.centres_.insert(tree.centres_.end(), centres.col(k).begin(), centres.col(k).end());
      open.emplace_back(std::move(clusters[k]), level + 1);
      ++nodes;
    }
  }
  tree.first_child_.push_back(nodes);

  tree.weights_.assign(nodes, 1);
  std::vector<float> sightings(nodes, 0);
  for (const Features& features : places) {
    for (const WeightedWord& entry : tree.Transform(features)) sightings[entry.word] += 1;
  }
  for (uint32_t word = 0; word < nodes; ++word) {
    tree.weights_[word] =
        std::log(static_cast<float>(places.size() + 1) / std::max(sightings[word], 1.F));
  }
  return tree;
}

uint32_t Vocabulary::WordOf(const Eigen::Ref<const Eigen::VectorXf>& feature) const {
  uint32_t node = 0;
  while (const uint32_t children = first_child_[node + 1] - first_child_[node]) {
    const uint32_t first = first_child_[node];
    node = first + NearestColumn(Eigen::MatrixXf::Map(&centres_[first * feature.size()],
                                                      feature.size(), children),
                                 feature);
  }
  return node;
}

BagOfWords Vocabulary::Transform(const Features& features) const {
  std::map<uint32_t, float> weights;
  float total = 0;
  for (Eigen::Index i = 0; i < features.cols(); ++i) {
    const uint32_t word = WordOf(features.col(i));
    weights[word] += weights_[word];
    total += weights_[word];
  }
  BagOfWords bag;
  for (const auto& [word, weight] : weights) bag.push_back({word, weight / total});
  return bag;
}

Vocabulary Vocabulary::Parse(std::string_view bytes) {
  SealedReader reader(bytes, kSeal);
  Vocabulary tree;
  tree.first_child_ = reader.TakeList<std::vector<uint32_t>>();
  tree.centres_ = reader.TakeList<std::vector<float>>();
  tree.weights_ = reader.TakeList<std::vector<float>>();
  bool sound = tree.size() > 0 && tree.first_child_.size() == tree.size() + 1 &&
               tree.centres_.size() % tree.size() == 0 && tree.first_child_.back() == tree.size();
  for (size_t node = 0; sound && node < tree.size(); ++node) {
    sound = node < tree.first_child_[node] &&
            tree.first_child_[node] <= tree.first_child_[node + 1] && tree.weights_[node] > 0 &&
            std::isfinite(tree.weights_[node]);
  }
  if (!sound) throw Error("the vocabulary is damaged: it is no tree");
  return tree;
}

std::string Vocabulary::Serialize() const {
  SealedWriter writer;
  writer.PutList(first_child_);
  writer.PutList(centres_);
  writer.PutList(weights_);
  return writer.Sealed(kSeal);
}

}  // namespace cairn
