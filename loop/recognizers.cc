#include "loop/recognizers.h"

#include "descriptors/histogram_recognizer.h"
#include "descriptors/netvlad_recognizer.h"
#include "descriptors/staged_recognizer.h"
#include "descriptors/word_recognizer.h"
#include "io/model_files.h"

namespace cairn {

std::unique_ptr<PlaceRecognizer> MakeRecognizer(const Options& all, int classes) {
  const PlaceOptions& options = all.places;
  if (options.method == PlaceMethod::kNetVlad) {
    return std::make_unique<NetVladRecognizer>(ReadModel(options.weights.empty() ? "" : all.model),
                                               ReadNetVlad(options.weights), options.pool_m);
  }
  if (options.method == PlaceMethod::kBest) {
    return std::make_unique<StagedRecognizer>(options.pool_m);
  }
  if (options.method == PlaceMethod::kWords) {
    return std::make_unique<WordRecognizer>(
        ReadVocabulary(options.vocabulary, WordRecognizer::kLidarDimensions));
  }
  if (options.method == PlaceMethod::kNdt) classes = 1;
  Divergence divergence = DivergenceFor(classes);
  if (options.distance == PlaceDistance::kL2) divergence = Divergence::kL2;
  if (options.distance == PlaceDistance::kKl) divergence = Divergence::kKullbackLeibler;
  return std::make_unique<HistogramRecognizer>(classes, options.pool_m > 0, divergence);
}

std::unique_ptr<PlaceRecognizer> MakeLoopRecognizer(const Options& options, int classes) {
  if (options.places.method == PlaceMethod::kWords && options.places.vocabulary.empty()) {
    throw Error("places.method is 'words'; it needs a places.vocabulary from `cairn similarity`");
  }
  return MakeRecognizer(options, classes);
}

}  // namespace cairn
