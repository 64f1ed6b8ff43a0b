// x'Bx for each row x of the model matrix, and the measures of influence that follow from it.
#pragma once

#include "kernels/rowwise.hpp"

namespace ols {
inline namespace OLS_TARGET {

// Adds rows [first, first + Height) of the form's dense block to `totals`.
template <class Real, Index Height>
OLS_INLINE void quadratic_band(const SparseRows& x, Panel form, Index first, Index row,
                               Real* totals) {
  const auto value = [&](Index j, Index c) {
    return rows_at<Real>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row + c * kLanes);
  };
  Real inner[Height][kChains] = {};
  for (Index j = 0; j < first + Height; ++j) {
    OLS_UNROLL
    for (Index i = 0; i < Height; ++i) {
      const Real entry = repeated<Real>({form.hi, form.lo}, (first + i) * form.pitch + j);
      OLS_UNROLL
      for (Index c = 0; c < kChains; ++c)
        inner[i][c] = multiply_add(entry, value(j, c), inner[i][c]);
    }
  }
  OLS_UNROLL
  for (Index i = 0; i < Height; ++i) {
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      totals[c] = multiply_add(inner[i][c], value(first + i, c), totals[c]);
    }
  }
}

// What the factor terms add, in double-double.
OLS_INLINE ExtendedVec quadratic_terms(const SparseRows& x, Panel form, Index row,
                                       ExtendedVec total) {
  using Codes = VectorOf<std::int32_t, kLanes>::type;
  const auto entries = [&](Codes at) {
    std::int32_t lanes[kLanes];
    store(lanes, at);
    return gathered<ExtendedVec>({form.hi, form.lo}, lanes);
  };
  for (Index t = 0; t < x.terms; ++t) {
    const Codes start = fetch<Codes>(x.columns[t] + row) * static_cast<std::int32_t>(form.pitch);
    ExtendedVec inner{};
    for (std::int32_t j = 0; j < x.dense.count; ++j) {
      inner += entries(start + j) *
               rows_at<ExtendedVec>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row);
    }
    for (Index other = 0; other <= t; ++other) {
      inner += entries(start + fetch<Codes>(x.columns[other] + row)) *
               term_value<ExtendedVec>(x, other, row);
    }
    total += inner * term_value<ExtendedVec>(x, t, row);
  }
  return total;
}

// Factor terms with dense columns. A row's entries lie side by side in the form, so they are added
// up over the terms first, and transposed once.
OLS_INLINE Vec quadratic_terms(const SparseRows& x, Panel form, Index row, Vec total) {
  for (Index first = 0; first < x.dense.count && x.terms > 0; first += kLanes) {
    Vec block[kLanes] = {};
    for (Index t = 0; t < x.terms; ++t) {
      const double* values = values_of_term(x, t).hi + row;
      OLS_UNROLL
      for (Index i = 0; i < kLanes; ++i) {
        const Vec entries = fetch(form.hi + x.columns[t][row + i] * form.pitch + first);
        block[i] = multiply_add(entries, splat(values[i]), block[i]);
      }
    }
    transpose(block);
    OLS_UNROLL
    for (Index j = 0; j < kLanes; ++j) {
      if (first + j >= x.dense.count) break;
      total = multiply_add(block[j], fetch(x.dense.hi + (first + j) * x.dense.pitch + row), total);
    }
  }
  return total;
}

template <class Real>
void quadratic_as(const SparseRows& x, Panel form, Output out) {
  constexpr Index kPlainHeight = kManyRegisters ? 4 : 2;
  constexpr Index kHeight = kIsExtended<Real> ? 1 : kPlainHeight;
  for (Index row = 0; row < x.depth; row += kChains * kLanes) {
    Real totals[kChains] = {};
    Index first = 0;
    for (; first < x.dense.count % kHeight; ++first) {
      quadratic_band<Real, 1>(x, form, first, row, totals);
    }
    for (; first < x.dense.count; first += kHeight) {
      quadratic_band<Real, kHeight>(x, form, first, row, totals);
    }
    for (Index c = 0; c < kChains; ++c) {
      const Index at = row + c * kLanes;
      const Real total = quadratic_terms(x, form, at, totals[c]);
      if constexpr (kIsExtended<Real>) {
        store(out.hi + at, total.hi);
        store(out.lo + at, total.lo);
      } else {
        store(out.hi + at, total);
      }
    }
  }
}

// `form` is lower triangular, with its off-diagonal entries doubled.
inline void quadratic(SparseRows x, Panel form, Output out) {
  if (out.lo != nullptr) {
    quadratic_as<ExtendedVec>(x, form, out);
  } else {
    quadratic_as<Vec>(x, form, out);
    for (Index t = 0; t < x.terms; ++t) {
      const auto entries = [own = x.columns[t], form](Index row) {
        return form.hi + own[row] * form.pitch;
      };
      add_term_entries(x, t + 1, entries, values_of_term(x, t).hi, out.hi, {});
    }
  }
}

inline void studentize(const double* weights, Index rows, Studentizing fit, Influence out) {
  // One output to a loop lets the compiler vectorize each.
  const auto each_row = [rows](double* target, auto value) {
    for (Index row = 0; row < rows; ++row) target[row] = value(row);
  };
  const double* leverage = out.leverage;
  const double* internal = out.internal;
  each_row(out.leverage, [=](Index row) { return leverage[row] * weights[row]; });
  each_row(out.internal, [=](Index row) {
    const double weight = weights[row];
    return 1 - leverage[row] < kSaturated ? __builtin_nan("") : weight;
  });
  each_row(out.internal, [=](Index row) {
    return out.residuals[row] * fit.per_sigma * __builtin_sqrt(internal[row] / (1 - leverage[row]));
  });
  each_row(out.cooks, [=](Index row) {
    return internal[row] * internal[row] * leverage[row] / (fit.rank * (1 - leverage[row]));
  });
  each_row(out.external, [=](Index row) {
    const double rest = fit.df_resid - internal[row] * internal[row];
    return internal[row] * __builtin_sqrt((fit.df_resid - 1) / rest);
  });
}

}  // namespace OLS_TARGET
}  // namespace ols
