#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "descriptors/word_recognizer.h"

namespace cairn {

// What is kept of an image to recognise its place by.
struct ImagePlace {
  static constexpr int kBits = 256;

  // Of a grey image. The default, or a tiny one, is alike to nothing.
  static ImagePlace Of(const cv::Mat& grey);

  Features Bits() const;

  std::vector<cv::Point2f> corners;  // In widths of the image.
  cv::Mat descriptors;               // ORB's, a row for each corner.
  // Histograms of gradients on a coarse grid, column by column. They serve where corners are few.
  Eigen::VectorXf layout;
};

// The method `camera`: words and layouts shortlist, and the corners' geometry has the last word.
class ImagePlaces : public PlaceIndex {
 public:
  // Without a vocabulary, it learns one from the images.
  ImagePlaces(std::vector<ImagePlace> places, std::optional<Vocabulary> vocabulary);

  const WordRecognizer& words() const { return words_; }

  size_t size() const override { return places_.size(); }
  // It needs the whole row.
  void Row(size_t query, std::span<float> row) const override;
  std::vector<PlaceCandidate> Query(size_t query, std::span<const float> row) const override;

 private:
  std::vector<ImagePlace> places_;
  WordRecognizer words_;
};

}  // namespace cairn
