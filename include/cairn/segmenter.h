#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cairn/options.h"
#include "cairn/scan.h"

namespace cairn {

// One entry for each point of a scan. An invalid point has id 0 and confidence 0.
struct Segmentation {
  std::vector<uint16_t> ids;       // The first id of each class in the model.
  std::vector<float> confidences;  // The network's probability for that class.
};

// Labels scans with PointNet++. Threads may share a Segmenter.
class Segmenter {
 public:
  // Of the options, `model` and `inference` count.
  explicit Segmenter(const Options& options = {});
  ~Segmenter();

  Segmentation Segment(const Scan& scan) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cairn
