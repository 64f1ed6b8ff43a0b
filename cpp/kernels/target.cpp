// Compiled once per instruction set, with OLS_TARGET naming it.
#include "kernels/dots.hpp"
#include "kernels/pack.hpp"
#include "kernels/project.hpp"
#include "kernels/quadratic.hpp"
#include "kernels/records.hpp"
#include "kernels/rowwise.hpp"
#include "kernels/scatter.hpp"
#include "kernels/sparse.hpp"

#define OLS_PASTE(target) target##_kernels
#define OLS_TABLE(target) OLS_PASTE(target)
#define OLS_QUOTE(target) #target
#define OLS_NAME(target) OLS_QUOTE(target)

namespace ols {

extern const Kernels OLS_TABLE(OLS_TARGET);
const Kernels OLS_TABLE(OLS_TARGET) = {
    .name = OLS_NAME(OLS_TARGET),
    .value = value,
    .load = load,
    .project = project,
    .load_flags = load_flags,
    .load_codes = load_codes,
    .find_missing = find_missing,
    .keep_nonzero = keep_nonzero,
    .indicate = indicate,
    .mask = mask,
    .scan_weights = scan_weights,
    .centre = centre,
    .multiply = multiply,
    .dots = dots,
    .combine = combine,
    .interleave = interleave,
    .scatter = scatter,
    .scatter_replicates = scatter_replicates,
    .sparse_products = sparse_products,
    .add_multiple = add_multiple,
    .drain = drain,
    .linear = linear,
    .quadratic = quadratic,
    .studentize = studentize,
    .group_totals = group_totals,
    .regular_records = regular_records,
};

}  // namespace ols
