#include "descriptors/histogram_recognizer.h"

namespace cairn {

void HistogramRecognizer::Hold(const PlaceView& view) {
  pending_ = pooled_ ? Describe(view.map_cells, classes_) : Describe(view.scan.points, classes_);
}

void HistogramRecognizer::Row(size_t query, std::span<float> row) const {
  for (size_t place = 0; place < row.size(); ++place) {
    row[place] = -places_[place].Compare(places_[query]).distance;
  }
}

std::vector<PlaceCandidate> HistogramRecognizer::Query(size_t query,
                                                       std::span<const float> row) const {
  std::vector<PlaceCandidate> matches = PlaceIndex::Query(query, row);
  for (PlaceCandidate& match : matches) {
    match.place_from_query =
        Pose(places_[match.place].Compare(places_[query]).map_from_local.cast<double>());
  }
  return matches;
}

}  // namespace cairn
