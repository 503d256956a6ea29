#include "plugins/reference/numbers.h"

namespace tenon::reference {

template <typename Wide>
std::vector<Wide> read(const Operand& operand) {
  std::vector<Wide> values(operand.size());
  plugin::visit_element_type(operand.dtype(), [&]<typename T>(T) {
    const void* data = operand.data();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = plugin::convert_element<Wide>(plugin::load_element<T>(data, i));
    }
  });
  return values;
}

template <typename Wide>
void write(const Operand& operand, const std::vector<Wide>& values) {
  plugin::visit_element_type(operand.dtype(), [&]<typename T>(T) {
    void* data = operand.data();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      plugin::store_element(data, i, plugin::convert_element<T>(values[i]));
    }
  });
  plugin::clear_padding(operand.data(), operand.size(), plugin::bit_width(operand.dtype()));
}

template std::vector<double> read(const Operand&);
template std::vector<int64_t> read(const Operand&);
template std::vector<uint64_t> read(const Operand&);
template std::vector<Complex> read(const Operand&);
template void write(const Operand&, const std::vector<double>&);
template void write(const Operand&, const std::vector<int64_t>&);
template void write(const Operand&, const std::vector<uint64_t>&);
template void write(const Operand&, const std::vector<Complex>&);

}  // namespace tenon::reference
