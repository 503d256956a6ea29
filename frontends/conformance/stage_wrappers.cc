#include <array>
#include <utility>

#include "frontends/conformance/interposer.h"

namespace tenon::conformance {
namespace {

template <size_t kPosition>
TenonCode accept(const TenonCall* call, TenonError* error) {
  return interposer().accept(kPosition, call, error);
}

template <size_t kPosition>
TenonCode prepare(const TenonCall* call, TenonPrepared* prepared, TenonError* error) {
  return interposer().prepare(kPosition, call, prepared, error);
}

template <size_t kPosition>
TenonCode bind(const TenonCall* call, TenonBound* bound, TenonError* error) {
  return interposer().bind(kPosition, call, bound, error);
}

template <size_t kPosition>
TenonCode run(const TenonCall* call, TenonError* error) {
  return interposer().run(kPosition, call, error);
}

struct Stages {
  decltype(TenonKernel::accept) accept;
  decltype(TenonKernel::prepare) prepare;
  decltype(TenonKernel::bind) bind;
  decltype(TenonKernel::run) run;
};

template <size_t... kPositions>
constexpr std::array<Stages, kMaxKernels> all_stages(std::index_sequence<kPositions...> /*all*/) {
  return {Stages{accept<kPositions>, prepare<kPositions>, bind<kPositions>, run<kPositions>}...};
}

}  // namespace

void wrap_stages(size_t position, TenonKernel& kernel) {
  static constexpr auto kStages = all_stages(std::make_index_sequence<kMaxKernels>());
  const Stages& stages = kStages.at(position);
  kernel.accept = stages.accept;
  // The core is to see what is missing.
  if (kernel.prepare != nullptr) kernel.prepare = stages.prepare;
  if (kernel.bind != nullptr) kernel.bind = stages.bind;
  if (kernel.run != nullptr) kernel.run = stages.run;
}

}  // namespace tenon::conformance
