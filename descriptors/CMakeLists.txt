cairn_library(descriptors
  SOURCES alignment.cc histogram.cc
  PUBLIC cairn_ndt)
