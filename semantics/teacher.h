#pragma once

#include <array>

#include "semantics/pointnet.h"

namespace cairn {

// The large network from which PointNet++ learns: a residual U-Net of sparse convolutions (Graham,
// Engelcke and van der Maaten, 2018) on the same pyramid. Only LibTorch runs it.
//
// Beside the operations of pointnet.h, its backend has:
//   Convolve(x, level, outputs)    the next layer, on the 3x3x3 samples around each, and a ReLU
//   Normalize(x), Add(x, y)        each row to a mean of 0 and a variance of 1; the sum
//   Within(positions, voxels)      where each lies in its cube of that many voxels, from -1 to 1
template <class Backend, class Input>
typename Backend::Tensor Teacher(Backend& net, const Input& input, int classes) {
  using Tensor = typename Backend::Tensor;
  constexpr int kLevels = Pyramid::kLevels;
  constexpr std::array<int, kLevels> kChannels = {32, 64, 96, 112, 96, 96};
  const auto features = [&](int l) {
    return net.Input(input.features[l], NetworkInput::kFeatures);
  };
  const auto within = [&](int l, int voxels) {
    return net.Within(net.Input(input.positions[l], 3), voxels);
  };
  const auto block = [&](const Tensor& x, int l) {
    const Tensor around = net.Convolve(net.Normalize(x), l, kChannels[l]);
    return net.Add(x, net.Dense({around}, kChannels[l], Activation::kNone));
  };

  std::array<Tensor, kLevels> encoded;
  Tensor x = net.Dense({features(0), within(0, 1)}, 2 * kChannels[0], Activation::kRelu);
  encoded[0] = net.Normalize(block(net.Dense({x}, kChannels[0], Activation::kNone), 0));
  for (int l = 1; l < kLevels; ++l) {
    x = net.Max(net.Dense({encoded[l - 1], within(l - 1, 2)}, kChannels[l], Activation::kRelu),
                input.pyramid[l].children);
    x = net.Dense({x, features(l), within(l, 1)}, kChannels[l], Activation::kNone);
    encoded[l] = net.Normalize(block(block(x, l), l));
  }
  x = encoded.back();
  for (int l = kLevels - 2; l >= 0; --l) {
    x = net.Dense({net.Interpolate(x, input.pyramid[l].coarser), encoded[l]}, kChannels[l],
                  Activation::kNone);
    x = net.Normalize(block(x, l));
  }
  return net.Dense({x}, classes, Activation::kNone);
}

}  // namespace cairn
