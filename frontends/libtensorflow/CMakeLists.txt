# The release of TensorFlow whose C API this follows.
set(api_version 2.22.0)
# A prefix of its own, so that it never shadows a real libtensorflow by accident.
set(tree "${PROJECT_BINARY_DIR}/libtensorflow")

add_library(tensorflow SHARED
  attributes.cc
  devices.cc
  eager_handles.cc
  eager_ops.cc
  graph.cc
  import.cc
  op_outputs.cc
  operations.cc
  session.cc
  shapes.cc
  status.cc
  strings.cc
  tensor.cc
  unsupported.cc)
target_include_directories(tensorflow PUBLIC include)
target_include_directories(tensorflow SYSTEM PRIVATE "${TENON_PROTOZERO_INCLUDE_DIR}")
target_link_libraries(tensorflow PRIVATE tenon_frontends tenon_internal)
target_link_options(tensorflow PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:-Bsymbolic-functions LINKER:-z,defs)
set_source_files_properties(status.cc PROPERTIES
  COMPILE_DEFINITIONS "TENON_TF_VERSION=\"${api_version}+tenon.${PROJECT_VERSION}\"")
set_target_properties(tensorflow PROPERTIES
  SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY "${tree}/lib"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

configure_file(tensorflow.pc.in "${tree}/lib/pkgconfig/tensorflow.pc" @ONLY)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" include/*.h)
foreach(header ${headers})
  configure_file(${header} "${tree}/${header}" COPYONLY)
endforeach()

set(on_request COMPONENT libtensorflow EXCLUDE_FROM_ALL)
install(TARGETS tensorflow tenon_frontends tenon LIBRARY DESTINATION lib ${on_request})
install(DIRECTORY include/ DESTINATION include ${on_request})
install(FILES "${tree}/lib/pkgconfig/tensorflow.pc" DESTINATION lib/pkgconfig ${on_request})
get_property(plugin_folders DIRECTORY "${PROJECT_SOURCE_DIR}/plugins" PROPERTY SUBDIRECTORIES)
foreach(folder ${plugin_folders})
  cmake_path(GET folder FILENAME plugin)
  add_dependencies(tensorflow tenon_${plugin})
  install(TARGETS tenon_${plugin} LIBRARY DESTINATION lib/tenon ${on_request})
endforeach()
