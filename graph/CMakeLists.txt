cairn_library(graph
  SOURCES graph_solver.cc pose_graph.cc
  PUBLIC cairn_submaps
  PRIVATE Ceres::ceres)
