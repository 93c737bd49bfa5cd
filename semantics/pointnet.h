#pragma once

#include <array>
#include <utility>

#include "semantics/features.h"

namespace cairn {

enum class Activation { kNone, kRelu };

// PointNet++, written once for every backend: Cairn's kernels, LibTorch, and the one that lists
// the layers' shapes. The input is a NetworkInput, or its like in the backend's own tensors.
//
// A backend has a Tensor type, a matrix with a row per sample, and these operations:
//   Input(values, columns)
//   Dense({parts...}, outputs, activation)   the next layer, on the parts side by side
//   Max(x, groups), Interpolate(x, groups)   per group: the maximum, or the weighted sum
//   Recentre(x, positions, scale)            subtracts what the last layer would have added, had
//                                            its last part been scale * positions
//   Keep(x)                                  says that x is used twice, and is worth storing
inline constexpr std::array<int, Pyramid::kLevels> kWidths = {16, 32, 48, 64, 96, 96};

// Its first half: a row of features for each sample of each level.
template <class Backend, class Input>
auto PointNetEncoder(Backend& net, const Input& input) {
  using Tensor = typename Backend::Tensor;
  constexpr int kLevels = Pyramid::kLevels;
  const auto features = [&](int l) {
    return net.Input(input.features[l], NetworkInput::kFeatures);
  };
  const auto positions = [&](int l) { return net.Input(input.positions[l], 3); };

  std::array<Tensor, kLevels> encoded;
  encoded[0] = net.Dense({features(0)}, kWidths[0], Activation::kRelu);

  // Set abstraction at two scales: a sample's own voxel, and the 3x3x3 voxels around it. The first
  // layer is linear, so max_j W [f_j, p_j - c] = max_j W [f_j, p_j] - W_p c. It therefore runs once
  // per point and not once per group, and the wide group is a maximum over the narrow ones.
  for (int l = 1; l < kLevels; ++l) {
    const auto& level = input.pyramid[l];
    Tensor narrow =
        net.Max(net.Dense({encoded[l - 1], positions(l - 1)}, kWidths[l], Activation::kNone),
                level.children);
    Tensor wide = net.Max(narrow, level.neighbours);
    narrow = net.Recentre(narrow, positions(l), 2);  // This level's voxels are twice as large.
    wide = net.Recentre(wide, positions(l), 2);
    encoded[l] = net.Dense({narrow, wide, features(l)}, kWidths[l], Activation::kRelu);
    if (l > 1) encoded[l] = net.Dense({encoded[l]}, kWidths[l], Activation::kRelu);
    encoded[l] = net.Keep(encoded[l]);
  }
  return encoded;
}

// The whole: a row of class scores for each voxel of level 0.
template <class Backend, class Input>
typename Backend::Tensor PointNet(Backend& net, const Input& input, int classes) {
  auto encoded = PointNetEncoder(net, input);
  // Feature propagation: interpolate from the coarser level, and join the skip link, whose memory
  // is then free.
  typename Backend::Tensor decoded = std::exchange(encoded.back(), {});
  for (int l = Pyramid::kLevels - 2; l >= 0; --l) {
    decoded = net.Dense(
        {net.Interpolate(decoded, input.pyramid[l].coarser), std::exchange(encoded[l], {})},
        kWidths[std::max(l, 1)], Activation::kRelu);
  }
  return net.Dense({decoded}, classes, Activation::kNone);
}

}  // namespace cairn
