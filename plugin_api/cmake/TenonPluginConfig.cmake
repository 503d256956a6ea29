# find_package(TenonPlugin) gives:
#
#   Tenon::plugin_api   the headers: tenon/plugin.h is C99, and those in tenon/plugin/ are C++20
#   tenon_add_plugin    see TenonAddPlugin.cmake
if(TARGET Tenon::plugin_api)
  return()
endif()

get_filename_component(_tenon_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" REALPATH)
add_library(Tenon::plugin_api INTERFACE IMPORTED)
set_target_properties(Tenon::plugin_api PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_tenon_include}")
unset(_tenon_include)

include("${CMAKE_CURRENT_LIST_DIR}/TenonAddPlugin.cmake")
