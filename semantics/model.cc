#include "semantics/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cairn/error.h"
#include "semantics/teacher.h"
#include "util/embedded.h"
#include "util/sealed_bytes.h"

CAIRN_EMBED(BuiltInModel)
CAIRN_EMBED(OpenModel)

namespace cairn {
namespace {

constexpr Seal kSeal = {"CAIRNNET", 1, "model"};

// A backend whose tensors are just their widths.
struct ShapeBackend {
  using Tensor = int;

  static int Input(const std::vector<float>& /*values*/, int columns) { return columns; }
  static int Keep(int width) { return width; }
  static int Max(int width, const Groups& /*groups*/) { return width; }
  static int Interpolate(int width, const Groups& /*groups*/) { return width; }
  static int Recentre(int width, int /*positions*/, float /*scale*/) { return width; }
  static int Normalize(int width) { return width; }
  static int Add(int width, int /*other*/) { return width; }
  static int Within(int width, int /*voxels*/) { return width; }
  int Convolve(int width, int /*level*/, int outputs) {
    return Dense({27 * width}, outputs, Activation::kRelu);
  }
  int Dense(std::initializer_list<int> parts, int outputs, Activation /*activation*/) {
    shapes.push_back({std::accumulate(parts.begin(), parts.end(), 0), outputs});
    return outputs;
  }

  std::vector<LayerShape> shapes;
};

ClassSet TakeClasses(SealedReader& reader) {
  std::vector<SemanticClass> classes;
  for (uint32_t left = reader.Take(); left > 0; --left) {
    auto name = reader.TakeList<std::string>();
    const uint32_t role = reader.Take();
    if (role > static_cast<uint32_t>(Role::kIgnored)) throw Error("the model has an unknown role");
    classes.push_back(
        {std::move(name), static_cast<Role>(role), reader.TakeList<std::vector<uint16_t>>()});
  }
  return ClassSet(std::move(classes));
}

}  // namespace

std::vector<LayerShape> LayerShapes(Architecture architecture, int classes) {
  ShapeBackend backend;
  if (architecture == Architecture::kTeacher) {
    Teacher(backend, NetworkInput(), classes);
  } else {
    PointNet(backend, NetworkInput(), classes);
  }
  return backend.shapes;
}

Model Model::BuiltIn() { return Parse(BuiltInModel()); }

Model Model::Open() { return Parse(OpenModel()); }

Model Model::Parse(std::string_view bytes) {
  SealedReader reader(bytes, kSeal);
  Model model{TakeClasses(reader), {}};
  const auto classes = static_cast<int>(model.classes.size());
  const size_t layers = reader.Take();
  if (layers == LayerShapes(Architecture::kTeacher, classes).size()) {
    model.architecture = Architecture::kTeacher;
  }
  const std::vector<LayerShape> shapes = LayerShapes(model.architecture, classes);
  if (layers != shapes.size()) {
    throw Error(
        fmt::format("the model has another shape: {} layers, not {}", layers, shapes.size()));
  }
  for (const LayerShape& expected : shapes) {
    const Layer layer{{static_cast<int>(reader.Take()), static_cast<int>(reader.Take())},
                      reader.TakeList<std::vector<float>>()};
    if (layer.shape != expected ||
        std::ssize(layer.weights) != ptrdiff_t{expected.inputs + 1} * expected.outputs) {
      throw Error(fmt::format("the model has another shape: layer {} is not {} by {}",
                              model.layers.size(), expected.inputs, expected.outputs));
    }
    if (!std::all_of(layer.weights.begin(), layer.weights.end(),
                     [](float weight) { return std::isfinite(weight); })) {
      throw Error("the model is damaged: a weight is not finite");
    }
    model.layers.push_back(layer);
  }
  return model;
}

std::string Model::Serialize() const {
  SealedWriter writer;
  writer.Put(classes.size());
  for (const SemanticClass& entry : classes.classes()) {
    writer.PutList(entry.name);
    writer.Put(static_cast<uint32_t>(entry.role));
    writer.PutList(entry.ids);
  }
  writer.Put(layers.size());
  for (const Layer& layer : layers) {
    writer.Put(layer.shape.inputs);
    writer.Put(layer.shape.outputs);
    writer.PutList(layer.weights);
  }
  return writer.Sealed(kSeal);
}

}  // namespace cairn
