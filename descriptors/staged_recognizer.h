#pragma once

#include <deque>
#include <vector>

#include "descriptors/projection_histogram.h"

namespace cairn {

// The method `best`. Histograms give a shortlist and yaws, a class-wise view from above re-ranks
// it and gives the translation, and a geometric check gives the score.
class StagedRecognizer : public PlaceRecognizer {
 public:
  // How many go on from each stage.
  struct Breadth {
    size_t places = 80;
    size_t rotations = 20;
    size_t checks = 3;
  };

  explicit StagedRecognizer(double pool_m) : pool_(pool_m) {}

  size_t size() const override { return places_.size(); }
  void Row(size_t query, std::span<float> row) const override;
  std::vector<PlaceCandidate> Query(size_t query, std::span<const float> row) const override;

  void Observe(const PlaceView& view) override { pool_.Observe(view); }
  void Hold(const PlaceView& view) override;
  void Commit() override;
  void Add(const PlaceView& view) override;
  void RemoveLast() override;
  float least_score() const override;

  // Makes the view that was observed last the next place.
  void AddCurrent() { Add(pool_.Current()); }
  void set_breadth(const Breadth& breadth) { breadth_ = breadth; }
  // Makes stored landmarks the next place.
  void Add(Landmarks landmarks);
  // Frees a place's landmarks. It keeps its number.
  void Forget(size_t place) { places_[place].landmarks = {}; }
  const Landmarks& landmarks(size_t place) const { return places_[place].landmarks; }

 private:
  struct Place {
    Landmarks landmarks;
    ProjectionHistogram histogram;
  };

  Breadth breadth_;
  LandmarkPool pool_;
  Landmarks pending_;
  std::deque<Place> places_;
  std::vector<ProjectionHistogram::Key> keys_;
};

}  // namespace cairn
