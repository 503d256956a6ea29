# tenon_add_plugin(NAME SOURCE...)
#
# Builds libtenon_NAME.so as the target tenon_NAME. It exports the entry point and nothing else,
# and the link fails if the plugin would need a symbol from its host.
function(tenon_add_plugin name)
  set(target tenon_${name})
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE Tenon::plugin_api)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,defs")
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    LINK_DEPENDS "${exports}")
endfunction()
