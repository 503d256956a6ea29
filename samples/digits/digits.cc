// Reads handwritten digits with a small convolutional network.
//
//   digits MODEL EXAMPLES [DEVICE]
#include <tenon/tenon.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <span>

namespace {

constexpr size_t kSide = 8;
constexpr size_t kClasses = 10;

// Draws the images side by side.
void draw(std::span<const float> pixels) {
  constexpr std::string_view kShades = " .+#";
  for (size_t row = 0; row < kSide; ++row) {
    for (size_t image = 0; image < pixels.size(); image += kSide * kSide) {
      for (const float ink : pixels.subspan(image + row * kSide, kSide)) {
        std::cout << kShades[static_cast<size_t>(std::clamp(ink * 4, 0.0F, 3.0F))];
      }
    }
    std::cout << '\n';
  }
}

tenon::Status read_digits(const char* model_path, const char* examples_path, const char* device) {
  const tenon::StatusOr<tenon::Model> model = tenon::load(model_path, {.device = device});
  if (!model.ok()) return model.status();
  const tenon::StatusOr<tenon::NamedTensors> inputs = tenon::read_tensors(examples_path);
  if (!inputs.ok()) return inputs.status();
  const tenon::StatusOr<tenon::NamedTensors> outputs = model->run(*inputs);
  if (!outputs.ok()) return outputs.status();

  draw(inputs->at("images").values<float>());
  const std::span<const float> probabilities = outputs->at("probabilities").values<float>();
  for (size_t start = 0; start < probabilities.size(); start += kClasses) {
    const std::span<const float> row = probabilities.subspan(start, kClasses);
    std::cout << std::setw(start == 0 ? kSide / 2 : kSide)
              << std::ranges::max_element(row) - row.begin();
  }
  std::cout << "\nRead on " << model->device() << ".\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || argc > 4) {
    std::cerr << "usage: digits MODEL EXAMPLES [DEVICE]\n";
    return 2;
  }
  const tenon::Status status = read_digits(argv[1], argv[2], argc == 4 ? argv[3] : "auto");
  if (!status.ok()) std::cerr << "error: " << status << '\n';
  return status.ok() ? 0 : 1;
}
