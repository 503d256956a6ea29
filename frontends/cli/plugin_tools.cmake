target_sources(tenon_cli PRIVATE cli/compare_command.cc cli/new_plugin_command.cc)
