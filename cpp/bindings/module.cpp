#include "bindings/convert.hpp"
#include "kernels/dispatch.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace ols::python;  // NOLINT(google-build-using-namespace)
  bind_rows(module);
  bind_encoders(module);
  bind_keys(module);
  bind_moments(module);
  bind_solution(module);
  bind_scores(module);
  bind_algebra(module);
  module.def("instruction_sets", ols::instruction_sets);
  module.def("instruction_set", [] { return ols::kernels().name; });
  module.def("use_instruction_set", ols::use_instruction_set);
  module.def("default_threads", ols::default_threads);
  module.attr("COMPILER") = OLS_COMPILER;
}
