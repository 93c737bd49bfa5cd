#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "apps/arguments.h"
#include "descriptors/word_recognizer.h"
#include "eval/report.h"

namespace cairn {

// The command line of `cairn similarity`, which the camera's program shares.
struct SimilarityArguments {
  void AddTo(CLI::App& command);

  InputArguments input;
  OutputArguments output;
  std::string method;
  std::string vocabulary;
  size_t stride = 1;
  size_t sequence = 1;
  std::optional<size_t> exclude;
};

// Compares all places with all, and writes the results of `cairn similarity`.
class SimilarityJob {
 public:
  // Fails at once if the results cannot be written, or the matrix would not fit the disk.
  SimilarityJob(const SimilarityArguments& arguments, size_t scans);

  // Place i is scan i * stride. `candidates_of(place)` is how many of the first places may match
  // it. `reference` has a pose for every scan, or none.
  void Run(const PlaceIndex& index, const std::string& method,
           const std::function<size_t(size_t)>& candidates_of, std::span<const Pose> reference,
           int threads);

  // The matches that come with a pose, of those that score at least this.
  std::vector<Loop> Loops(float least_score) const;

  // Run gives it the matrix and the figures, and WriteReport saves it.
  Report& report() { return report_; }
  void WriteReport() { report_.Write(folder_ / "report.html"); }

  void SaveVocabulary(const WordRecognizer& words) const;

 private:
  const SimilarityArguments& arguments_;
  Path folder_;
  size_t scans_;
  Report report_;
  std::vector<std::pair<float, Loop>> posed_;
};

}  // namespace cairn
