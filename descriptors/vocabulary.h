#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

// A place's local features, one in each column. With ORB's bits as zeros and ones, the squared
// distance is Hamming's, so lidar and camera share all that follows.
using Features = Eigen::MatrixXf;

struct WeightedWord {
  uint32_t word = 0;
  float weight = 0;
};

// TF-IDF weights in the order of their words. They sum to 1.
using BagOfWords = std::vector<WeightedWord>;

// A k-means vocabulary tree (Nistér and Stewénius, 2006).
class Vocabulary {
 public:
  static constexpr size_t kMaxFileBytes = size_t{64} << 20;

  // Ten branches and up to four levels. The same places always give the same tree.
  static Vocabulary Train(std::span<const Features> places);

  static Vocabulary Parse(std::string_view bytes);
  std::string Serialize() const;

  size_t dimensions() const { return centres_.size() / size(); }
  size_t size() const { return weights_.size(); }  // Words are numbered below this.

  BagOfWords Transform(const Features& features) const;

 private:
  uint32_t WordOf(const Eigen::Ref<const Eigen::VectorXf>& feature) const;

  // Per node, the root first. The leaves are the words.
  std::vector<uint32_t> first_child_;  // With one more entry, so that the next one ends the range.
  std::vector<float> centres_;
  std::vector<float> weights_;  // Inverse document frequencies.
};

}  // namespace cairn
