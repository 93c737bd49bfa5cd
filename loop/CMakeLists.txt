cairn_library(loop
  SOURCES loop_detector.cc pose_graph.cc validation.cc
  PUBLIC cairn_submaps
  PRIVATE Ceres::ceres)
