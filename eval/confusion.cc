#include "eval/confusion.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cairn/error.h"

namespace cairn {

Confusion::Confusion(ClassSet classes) : classes_(std::move(classes)) {
  counts_.setZero(std::ssize(classes_.classes()), std::ssize(classes_.classes()) + 1);
}

void Confusion::Add(std::span<const uint16_t> truth, std::span<const uint16_t> predicted) {
  if (truth.size() != predicted.size()) {
    throw Error(fmt::format("has {} labels for {} points", predicted.size(), truth.size()));
  }
  for (size_t i = 0; i < truth.size(); ++i) {
    if (const Label label = classes_.LabelOf(truth[i]); IsScored(label)) {
      counts_(label, std::min<Eigen::Index>(classes_.LabelOf(predicted[i]), counts_.rows())) += 1;
    }
  }
}

double Confusion::IoU(Label label) const {
  const double hits = counts_(label, label);
  return hits / std::max(counts_.row(label).sum() + counts_.col(label).sum() - hits, 1.0);
}

double Confusion::MeanIoU() const {
  double sum = 0;
  int scored = 0;
  for (size_t label = 0; label < classes_.size(); ++label) {
    if (!IsScored(label)) continue;
    sum += IoU(label);
    ++scored;
  }
  return sum / std::max(scored, 1);
}

nlohmann::ordered_json Confusion::Figures() const {
  nlohmann::ordered_json figures = {
      {"miou", MeanIoU()}, {"accuracy", counts_.diagonal().sum() / std::max(counts_.sum(), 1.0)}};
  for (size_t label = 0; label < classes_.size(); ++label) {
    if (IsScored(label)) figures[classes_[label].name] = IoU(label);
  }
  return figures;
}

}  // namespace cairn
