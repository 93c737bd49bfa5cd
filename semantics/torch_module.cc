#include "semantics/torch_module.h"

#include <dlfcn.h>

#include <string>

#include "cairn/error.h"

namespace cairn {

std::unique_ptr<TorchScorer> LoadTorchScorer(const Model& model) {
  void* module = dlopen("libcairn-torch.so", RTLD_NOW);  // LibTorch cannot be unloaded.
  void* entry = module == nullptr ? nullptr : dlsym(module, "CairnNewTorchScorer");
  if (entry == nullptr) {
    throw Error(
        std::string(
            "inference 'libtorch' and teachers need the module that scripts/build builds: ") +
        dlerror());
  }
  return std::unique_ptr<TorchScorer>(
      reinterpret_cast<decltype(&CairnNewTorchScorer)>(entry)(model));
}

}  // namespace cairn
