cairn_library(loop
  SOURCES atlas.cc graph_solver.cc loop_detector.cc pose_graph.cc validation.cc
  PUBLIC cairn_submaps
  PRIVATE Ceres::ceres)
