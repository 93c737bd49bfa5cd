cairn_library(descriptors
  SOURCES alignment.cc birds_eye.cc histogram.cc histogram_recognizer.cc kernels.cc landmarks.cc
          place_index.cc projection_histogram.cc sequence_matcher.cc staged_recognizer.cc
          vocabulary.cc word_recognizer.cc
  PUBLIC cairn_ndt
  PRIVATE hwy::hwy)
cairn_kernels(kernels.cc)
