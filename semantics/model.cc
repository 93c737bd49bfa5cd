#include "semantics/model.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "cairn/error.h"

// With the weights in the library, no installation can lose them.
asm(".pushsection .rodata\n"
    "cairn_model_begin: .incbin \"" CAIRN_MODEL_FILE
    "\"\n"
    "cairn_model_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char cairn_model_begin[], cairn_model_end[];

namespace cairn {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "CAIRNNET";
constexpr uint32_t kVersion = 1;

// A PointNet backend whose tensors are just their widths.
struct ShapeBackend {
  using Tensor = int;

  static int Input(const std::vector<float>& /*values*/, int columns) { return columns; }
  static int Max(int width, const Groups& /*groups*/) { return width; }
  static int Interpolate(int width, const Groups& /*groups*/) { return width; }
  static int Recentre(int width, int /*positions*/, float /*scale*/) { return width; }
  int Dense(std::initializer_list<int> parts, int outputs, Activation /*activation*/) {
    shapes.push_back({std::accumulate(parts.begin(), parts.end(), 0), outputs});
    return outputs;
  }

  std::vector<LayerShape> shapes;
};

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void Put(std::string& bytes, uint32_t value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class List>
void PutList(std::string& bytes, const List& list) {
  Put(bytes, list.size());
  bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
}

std::string_view TakeBytes(std::string_view& bytes, size_t size) {
  if (size > bytes.size()) throw Error("the model is damaged: it is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

uint32_t Take(std::string_view& bytes) {
  uint32_t value = 0;
  std::memcpy(&value, TakeBytes(bytes, sizeof value).data(), sizeof value);
  return value;
}

template <class List>
List TakeList(std::string_view& bytes) {
  const size_t size = Take(bytes);
  const std::string_view content = TakeBytes(bytes, size * sizeof(typename List::value_type));
  List list(size, 0);
  std::copy(content.begin(), content.end(), reinterpret_cast<char*>(list.data()));
  return list;
}

ClassSet TakeClasses(std::string_view& bytes) {
  std::vector<SemanticClass> classes;
  for (uint32_t left = Take(bytes); left > 0; --left) {
    auto name = TakeList<std::string>(bytes);
    const uint32_t role = Take(bytes);
    if (role > static_cast<uint32_t>(Role::kIgnored)) throw Error("the model has an unknown role");
    classes.push_back(
        {std::move(name), static_cast<Role>(role), TakeList<std::vector<uint16_t>>(bytes)});
  }
  return ClassSet(std::move(classes));
}

}  // namespace

std::vector<LayerShape> LayerShapes(int classes) {
  ShapeBackend backend;
  PointNet(backend, NetworkInput(), classes);
  return backend.shapes;
}

Model Model::BuiltIn() { return Parse({&cairn_model_begin[0], &cairn_model_end[0]}); }

Model Model::Parse(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) throw Error("is not a Cairn model");
  bytes.remove_prefix(kMagic.size());
  if (const uint32_t version = Take(bytes); version != kVersion) {
    throw Error(fmt::format("the model has version {}; this Cairn reads {}", version, kVersion));
  }
  if (const uint32_t checksum = Take(bytes); checksum != Checksum(bytes)) {
    throw Error("the model is damaged: its checksum is wrong");
  }
  Model model{TakeClasses(bytes), {}};
  const std::vector<LayerShape> shapes = LayerShapes(static_cast<int>(model.classes.size()));
  if (const size_t layers = Take(bytes); layers != shapes.size()) {
    throw Error(
        fmt::format("the model has another shape: {} layers, not {}", layers, shapes.size()));
  }
  for (const LayerShape& expected : shapes) {
    const Layer layer{{static_cast<int>(Take(bytes)), static_cast<int>(Take(bytes))},
                      TakeList<std::vector<float>>(bytes)};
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
  std::string body;
  Put(body, classes.size());
  for (const SemanticClass& entry : classes.classes()) {
    PutList(body, entry.name);
    Put(body, static_cast<uint32_t>(entry.role));
    PutList(body, entry.ids);
  }
  Put(body, layers.size());
  for (const Layer& layer : layers) {
    Put(body, layer.shape.inputs);
    Put(body, layer.shape.outputs);
    PutList(body, layer.weights);
  }
  std::string bytes(kMagic);
  Put(bytes, kVersion);
  Put(bytes, Checksum(body));
  return bytes + body;
}

}  // namespace cairn
