#include "training/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cairn {

namespace fs = std::filesystem;

void Dataset::Add(const std::vector<Sequence>& sequences, std::optional<float> share) {
  const auto weight_of = [](const Sequence& sequence) {
    return std::sqrt(static_cast<float>(sequence.size()));
  };
  float total = 0;
  for (const Sequence& sequence : sequences) total += weight_of(sequence);
  for (const Sequence& sequence : sequences) {
    const float weight = weight_of(sequence) * share.value_or(total) / total;
    const Scan first = sequence.ReadOrThrow(0);
    const bool lit = std::any_of(first.intensities.begin(), first.intensities.end(),
                                 [](float intensity) { return intensity > 0; });
    weights_.push_back((empty() ? 0 : weights_.back()) + weight);
    lit_weights_.push_back((empty() ? 0 : lit_weights_.back()) + (lit ? weight : 0));
    sequences_.push_back(sequence);
  }
}

Scan Dataset::Draw(Random& random, bool lit) const {
  const std::vector<float>& sums = lit ? lit_weights_ : weights_;
  const auto drawn = std::upper_bound(sums.begin(), sums.end() - 1, random.Uniform(0, sums.back()));
  const Sequence& sequence = sequences_[drawn - sums.begin()];
  Scan scan = sequence.ReadOrThrow(random.Below(sequence.size()));
  targets_.Relabel(NameOf(sequence), scan.labels);
  return scan;
}

std::vector<float> Dataset::TargetShares() const {
  const ClassSet& classes = targets_.all();
  constexpr int kDraws = 100;
  std::vector<float> shares(classes.size(), 0);
  Random random(0);
  VoxelCloud cloud;
  for (int draw = 0; draw < kDraws; ++draw) {
    const Scan scan = Draw(random);
    cloud.Assign(scan);
    classes.LabelVoxels(scan, cloud);
    for (const Label label : cloud.labels) {
      if (label != kAnyClass) shares[label] += 1;
    }
  }
  const float total = std::accumulate(shares.begin(), shares.end(), 0.F);
  if (total == 0) throw FileError(sequences_.front().folder(), "no label is in the class map");
  for (float& share : shares) share /= total;
  return shares;
}

std::string NameOf(const Sequence& sequence) { return canonical(sequence.folder()).filename(); }

std::vector<Sequence> FindSequences(const Path& path) {
  std::error_code error;
  if (fs::exists(path / "velodyne", error)) return {Sequence(path, Sequence::Labels::kRead)};
  std::vector<Sequence> sequences;
  const Path parent = fs::exists(path / "sequences", error) ? path / "sequences" : path;
  for (const Path& folder : ListFiles(parent, {})) {
    // SemanticKITTI's test sequences have no labels.
    if (fs::exists(folder / "labels", error)) {
      sequences.emplace_back(folder, Sequence::Labels::kRead);
    }
  }
  if (sequences.empty()) throw FileError(path, "holds no sequence with velodyne/ and labels/");
  return sequences;
}

}  // namespace cairn
