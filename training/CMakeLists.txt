cairn_library(training
  SOURCES augmentation.cc dataset.cc initial_model.cc losses.cc optimizer.cc torch_network.cc
          trainer.cc
  PUBLIC cairn_eval torch)
