#pragma once

#include <vector>

#include "descriptors/alignment.h"
#include "descriptors/place_index.h"

namespace cairn {

// The methods `ndt`, with one class, and `semantic-ndt`. A score is minus the distance.
class HistogramRecognizer : public PlaceRecognizer {
 public:
  // With `pooled`, a histogram counts the local map's cells in view; otherwise the scan's own.
  HistogramRecognizer(int classes, bool pooled) : classes_(classes), pooled_(pooled) {}

  size_t size() const override { return places_.size(); }
  void Row(size_t query, std::span<float> row) const override;
  std::vector<PlaceCandidate> Query(size_t query, std::span<const float> row) const override;

  void Hold(const PlaceView& view) override;
  void Commit() override { places_.emplace_back(pending_, DivergenceFor(classes_)); }
  float least_score() const override { return classes_ == 1 ? -0.25F : -1.5F; }

 private:
  int classes_;
  bool pooled_;
  Histogram pending_;
  std::vector<AlignedHistogram> places_;
};

}  // namespace cairn
