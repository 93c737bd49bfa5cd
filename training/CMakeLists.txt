cairn_library(training
  SOURCES augmentation.cc dataset.cc initial_model.cc losses.cc optimizer.cc semantic3d.cc
          torch_network.cc trainer.cc
  PUBLIC cairn_eval torch)
