#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "semantics/classes.h"
#include "semantics/pointnet.h"

namespace cairn {

enum class Architecture { kPointNet, kTeacher };

struct LayerShape {
  int inputs = 0;
  int outputs = 0;

  bool operator==(const LayerShape&) const = default;
};

// The layers that a network asks for, in order.
std::vector<LayerShape> LayerShapes(Architecture architecture, int classes);

struct Layer {
  LayerShape shape;
  std::vector<float> weights;  // A row of outputs for each input, then one for the bias.
};

// A trained network and the classes that it tells apart. docs/formats.md describes the file.
struct Model {
  static constexpr size_t kMaxFileBytes = size_t{16} << 20;

  ClassSet classes;
  std::vector<Layer> layers;
  Architecture architecture = Architecture::kPointNet;

  // The models in models/, which are compiled into the library: the default, and that for any use.
  static Model BuiltIn();
  static Model Open();

  // Throws if the bytes are damaged, of another version, or for another shape of network.
  static Model Parse(std::string_view bytes);
  std::string Serialize() const;
};

}  // namespace cairn
