cairn_library(loop
  SOURCES atlas.cc loop_detector.cc validation.cc
  PUBLIC cairn_graph)
