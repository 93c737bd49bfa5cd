#include "training/initial_model.h"

#include <algorithm>
#include <cmath>

#include "util/random.h"

namespace cairn {

Model InitialModel(const ClassSet& classes, uint64_t seed, Architecture architecture) {
  Random random(seed);
  Model model{classes, {}, architecture};
  for (const LayerShape& shape : LayerShapes(architecture, static_cast<int>(classes.size()))) {
    Layer& layer = model.layers.emplace_back(Layer{shape, {}});
    const float sigma = 1 / std::sqrt(static_cast<float>(shape.inputs));
    for (int i = 0; i < shape.inputs * shape.outputs; ++i) {
      layer.weights.push_back(random.Normal(sigma));
    }
    layer.weights.resize(layer.weights.size() + shape.outputs, 0);
  }
  return model;
}

Model AdaptModel(const Model& start, const ClassSet& classes, uint64_t seed) {
  Model model = InitialModel(classes, seed, start.architecture);
  std::copy(start.layers.begin(), start.layers.end() - 1, model.layers.begin());
  Layer& head = model.layers.back();
  for (size_t to = 0; to < classes.size(); ++to) {
    for (size_t from = 0; from < start.classes.size(); ++from) {
      if (classes[to].name != start.classes[from].name) continue;
      for (int row = 0; row <= head.shape.inputs; ++row) {
        head.weights[row * classes.size() + to] =
            start.layers.back().weights[row * start.classes.size() + from];
      }
    }
  }
  return model;
}

}  // namespace cairn
