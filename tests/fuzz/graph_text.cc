#include "core/error.h"
#include "core/graph/text.h"
#include "tests/fuzz/use.h"

// What parses must also print, as text that parses again.
void tenon::fuzz::try_input(std::string_view bytes) {
  const auto graph = catching([&] { return parse_graph(bytes); });
  expect_no_internal_error(graph.status());
  if (!graph.ok()) return;
  parse_graph(to_text(**graph));
  load_and_run(bytes);
}
