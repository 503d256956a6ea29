// Runs one loaded model on several sets of inputs, for the tests of real models. Each set is run
// twice, and the number of tensors that the second run allocated is printed.
//
//   run_many MODEL DEVICE [INPUTS.npz OUTPUTS.npz]...
#include <iostream>

#include "core/error.h"
#include "tenon/tenon.h"

int main(int argc, char** argv) {
  using tenon::unwrap;
  if (argc < 3 || argc % 2 == 0) return 2;
  const tenon::Status status = tenon::catching([&] {
    const tenon::Model model = unwrap(tenon::load(argv[1], {.device = argv[2]}));
    for (int i = 3; i < argc; i += 2) {
      const tenon::NamedTensors inputs = unwrap(tenon::read_tensors(argv[i]));
      tenon::check(model.run(inputs).status());
      const int64_t before = tenon::config::get_memory_info("CPU")->allocations;
      const tenon::NamedTensors outputs = unwrap(model.run(inputs));
      std::cout << tenon::config::get_memory_info("CPU")->allocations - before << '\n';
      tenon::check(tenon::write_npz(argv[i + 1], outputs));
    }
  });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
