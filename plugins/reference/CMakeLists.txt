file(GLOB reference_sources CONFIGURE_DEPENDS *.cc)
tenon_add_plugin(reference ${reference_sources})
target_link_libraries(tenon_reference PRIVATE tenon_internal)
install(TARGETS tenon_reference LIBRARY DESTINATION lib/tenon)
