#include "core/graph/text.h"

#include "tests/support/tensors.h"

namespace tenon::test {
namespace {

TEST(GraphText, PrintsWhatItParsed) {
  const std::string text = R"(tenon_graph 1
input %x: float32[n, "odd name", 4]
input %"the/sizes": int64[1]
guard min(n, 512) - n == 0
guard $s >= 0
guard div(n + 1, 2) fixed
ReadSizes(%"the/sizes") {symbols = [$s]}
%0 = Iota() {size = [$s]} : int64[$s]
%1 = LayerNorm(%x, _, float32[4]{0.1, -inf, nan, 1e-45}) {epsilon = 1e-05} : float32[n, "odd name", 4]
%2 = Reduce(%1) {kind = "max", axes = [0, 2]} : float32[1, "odd name", 1]
%3 = ArgSort(%2) {axis = 1, descending = true} : int64[1, "odd name", 1]
%4 = Cast(%3) {to = bfloat16} : bfloat16[1, "odd name", 1]
%5 = Constant() {value = complex64[1]"\000\000\200?\000\000\000@"} : complex64[1]
return %0, %4, %5, int64[]{-9223372036854775808}
)";
  EXPECT_EQ(to_text(*parse_graph(text)), text);
}

TEST(GraphText, KeepsOrElidesWeights) {
  std::mt19937 random(0);
  const Tensor weights = random_tensor(DType::float32, {100}, random);
  Graph graph;
  graph.add_output(graph.add_constant(weights));
  EXPECT_TRUE(
      is_close(parse_graph(to_text(graph))->outputs()[0].node().attr<Tensor>("value"), weights));
  EXPECT_NE(to_text(graph, true).find("float32[100]{...}"), std::string::npos);
}

TEST(GraphText, NamesTheLineAndTheMistake) {
  const std::map<std::string, std::string> mistakes = {
      {"\n# a comment\n%y = Neg(%x)\nreturn %y", "line 3: %x is not defined"},
      {"input %x: float32[2]\n%y = Neg(%x) : float32[3]\nreturn %y",
       "line 2: the result is float32[2], not float32[3]"},
      {"input %x: float33[2] return %x", "no type named 'float33'"},
      {"input %x: float32[n + 1] return %x", "one symbol"},
      {"return int8[2]{1}", "too few values"},
      {"return int8[1]{300}", "'300' is not a value of type int8"},
      {"%y = Iota() {size = [k]} return %y", "undefined dimension 'k'"},
      {"input %x: float32[2]", "got the end of the text"},
  };
  for (const auto& mistake : mistakes)
    EXPECT_TRUE(is_invalid([&] { graph_of(mistake.first); }, mistake.second));
  EXPECT_TRUE(is_error(catching([] { parse_graph("tenon_graph 2 return"); }),
                       StatusCode::kUnimplemented, "version 2"));
}

}  // namespace
}  // namespace tenon::test
