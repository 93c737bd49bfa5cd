cairn_library(loop
  SOURCES atlas.cc loop_detector.cc pattern_search.cc place_search.cc places.cc recognizers.cc
          redundancy.cc same_place.cc submap.cc
  PUBLIC cairn_graph)
