cairn_library(console
  SOURCES console.cc
  PUBLIC cairn_settings CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)

add_executable(cairn
  arguments.cc eval_command.cc main.cc run_command.cc run_output.cc segment_command.cc
  simulate_command.cc)
target_link_libraries(cairn PRIVATE cairn_console cairn_eval cairn_sim cairn_slam)
target_compile_definitions(cairn PRIVATE CAIRN_VERSION="${PROJECT_VERSION}")
install(TARGETS cairn)

if(Torch_FOUND)
  add_executable(cairn-train train_main.cc)
  target_link_libraries(cairn-train PRIVATE cairn_console cairn_training)
  install(TARGETS cairn-train)
endif()

# These only parse arguments, through large headers that are slow to optimise.
foreach(target cairn cairn_console)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
