// String ops and lookup tables. The plugin adds no device, so its kernels belong to the host's.
#include "plugins/text/definitions.h"

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Registrar registrar(
        host,
        {.name = "text", .version = TENON_VERSION, .libraries = "RE2, FarmHash, libunistring"});
    tenon::text::add_character_ops(registrar);
    tenon::text::add_joining_ops(registrar);
    tenon::text::add_number_ops(registrar);
    tenon::text::add_pattern_ops(registrar);
    tenon::text::add_splitting_ops(registrar);
    tenon::text::add_table_ops(registrar);
  });
}
