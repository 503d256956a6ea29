tenon_add_plugin(suspect ../frontends/suspect_plugin.cc)
add_dependencies(tenon_tests tenon_suspect)

# The tests compile these themselves, in several ways. They are here for the linter and editors.
add_library(abi_frozen_sources OBJECT
  failing_plugin.c frozen/v1/c_plugin.c frozen/v1/cxx_plugin.cc frozen/v1/host.c resized_plugin.c)
target_include_directories(abi_frozen_sources PRIVATE frozen/v1)
add_library(abi_kit_sources OBJECT kit_plugin.cc)
target_link_libraries(abi_kit_sources PRIVATE Tenon::plugin_api)
add_library(abi_core_sources OBJECT list_ops.cc)
target_link_libraries(abi_core_sources PRIVATE tenon_core_headers tenon_internal)
