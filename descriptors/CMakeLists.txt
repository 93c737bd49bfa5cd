cairn_library(descriptors
  SOURCES alignment.cc birds_eye.cc correlation.cc histogram.cc histogram_recognizer.cc kernels.cc
          landmarks.cc netvlad.cc netvlad_recognizer.cc place_index.cc projection_histogram.cc
          sequence_matcher.cc staged_recognizer.cc view_pool.cc vocabulary.cc word_recognizer.cc
  PUBLIC cairn_semantics
  PRIVATE nanoflann::nanoflann)
cairn_embed(netvlad.cc BuiltInNetVlad ${PROJECT_SOURCE_DIR}/models/netvlad.bin)
cairn_kernels(kernels.cc)
