#include "frontends/tensorflow/importer.h"
#include "tests/fuzz/use.h"

void tenon::fuzz::try_input(std::string_view bytes) {
  if (!tensorflow::is_graph_def(bytes)) load_and_run(bytes);
}
