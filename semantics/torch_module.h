#pragma once

#include <memory>

#include "semantics/model.h"

namespace cairn {

// Inference in LibTorch, on a GPU where it has one. LibTorch takes long to load, so it lives in a
// module of its own, which is opened only on request.
class TorchScorer {
 public:
  virtual ~TorchScorer() = default;

  // Writes each voxel's class scores into rows of `width` values. Threads may call it at once.
  virtual void Score(const NetworkInput& input, float* scores, size_t width) const = 0;
};

// Throws if the module was not built.
std::unique_ptr<TorchScorer> LoadTorchScorer(const Model& model);

}  // namespace cairn

// The module's one entry point. The caller owns the result.
extern "C" cairn::TorchScorer* CairnNewTorchScorer(const cairn::Model& model);
