cairn_library(eval
  SOURCES confusion.cc figure.cc report.cc revisits.cc trajectory.cc
  PUBLIC cairn_maps nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::cairo yaml-cpp ZLIB::ZLIB)

find_file(CAIRN_CHART_JS chart.min.js
  PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js nodejs/chart.js/dist)
if(NOT CAIRN_CHART_JS)
  message(STATUS "Chart.js 3 was not found (CAIRN_CHART_JS), so reports have no charts")
  set(CAIRN_CHART_JS ${CMAKE_CURRENT_BINARY_DIR}/no_charts.js)
  file(WRITE ${CAIRN_CHART_JS} "")
endif()
cairn_embed(report.cc ChartLibrary ${CAIRN_CHART_JS})
cairn_embed(report.cc Page ${CMAKE_CURRENT_SOURCE_DIR}/report.html)
