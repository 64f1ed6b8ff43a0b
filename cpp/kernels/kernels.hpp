// The border between portable code and the code compiled once per instruction set.
// Only pointers and lengths cross it.
//
// A tile holds a few hundred rows, column by column. Its `depth` is its row count rounded up to
// kRowBlock, the extra rows being zero. A `lo` pointer, where there is one, holds the low halves
// of double-double values; null means zeros.
#pragma once

#include <cstdint>

#include "numeric/index.hpp"

namespace ols {

constexpr Index kRowBlock = 32;
// The lanes of the widest vector.
constexpr Index kWidestVector = 8;

enum class Type : std::uint8_t { f64, f32, i8, i16, i32, i64, u8, u16, u32, u64 };

// A column in the caller's memory, of any stride and alignment.
struct Column {
  const char* data;
  Index stride;
  Type type;
};

// Columns of one array, `step` bytes apart. If they are the neighbours in a row-major array, `end`
// is one past the last byte that may be read; otherwise it is null.
struct Strip {
  Column first;
  Index count;
  Index step;
  const char* end;
};

template <class T>
struct Split {
  T* hi;
  T* lo;
};
using Values = Split<const double>;
using Output = Split<double>;

struct Panel {
  const double* hi;
  const double* lo;
  Index pitch;
  Index count;
};

struct Sums {
  double* hi;
  double* lo;
  Index pitch;
};

// A place in the memory that the next tile will read: a line, the end of its span, and the spans
// that follow.
struct Span {
  const char* at;
  const char* end;
};
struct Cursor {
  Span span;
  const Span* next;
};

// Cache lines to prefetch while computing.
struct Lookahead {
  Cursor* cursor;
  Index lines;
};

// The nonzero entries of a tile's rows of the model matrix: the dense columns, then for each
// factor term the column that each row falls in, and the value there (null `hi` for 1).
struct SparseRows {
  Panel dense;
  Index terms;
  const std::int32_t* const* columns;
  const Values* values;
  Index depth;
};

// Some rows of a sparse matrix. `values` begins with the first of these rows' entries.
struct CompressedRows {
  const std::int32_t* starts;
  const std::int32_t* indices;
  const double* values;
  Index columns;
  Index rows;
};

// The function (x * scale - shift) . coefficient of a strip's rows. Each array is followed by a
// vector's worth of zeros.
struct Projection {
  const double* scale;
  const double* shift;
  const double* coefficient;
};

struct WeightScan {
  double log_sum;
  bool valid;  // finite and not negative
  bool whole;
};

// A leverage this close to 1 leaves a residual that is all rounding.
constexpr double kSaturated = 1e-10;

// Where to write each measure of some rows.
struct Influence {
  double* fitted;
  double* residuals;
  double* leverage;
  double* cooks;
  double* internal;
  double* external;
};

struct Studentizing {
  double per_sigma;
  double rank;
  double df_resid;
};

struct Kernels {
  const char* name;

  double (*value)(Column cell);
  // out = x * scale - shift, per column; `magnitude` gets each column's sum of |out|.
  // Meanwhile, the `early_rows` rows that follow are prefetched.
  void (*load)(const Strip& source, Index first, Index rows, const double* scale,
               const double* shift, double* out, Index pitch, double* magnitude, Index early_rows);
  // Adds to `out`, with no tile in between.
  void (*project)(Strip source, Index rows, Projection by, double* out);
  // Writes 1 for each nonzero byte, else 0.
  void (*load_flags)(Column source, Index rows, std::int32_t* out);
  // Clears `keep` where a code is not in [0, levels), and counts such rows that are in `scope`.
  Index (*load_codes)(Column source, Index rows, std::int32_t levels, const std::int32_t* scope,
                      std::int32_t* keep, std::int32_t* out);
  // Likewise for NaN. Returns -1 if a row in scope is infinite.
  Index (*find_missing)(const double* values, Index depth, const std::int32_t* scope,
                        std::int32_t* keep);
  // Clears `keep` where a value is zero, and returns how many rows that removed.
  Index (*keep_nonzero)(const double* values, Index rows, std::int32_t* keep);
  // Writes `keep` as doubles, and returns its sum.
  Index (*indicate)(const std::int32_t* keep, Index depth, double* out);
  // Zeroes the rows where `keep` is zero, and returns the sum of magnitudes.
  double (*mask)(const std::int32_t* keep, Index depth, double* values);
  WeightScan (*scan_weights)(const double* weights, Index depth);
  // out = in - shift * indicator, exactly. Returns whether any low half is nonzero.
  bool (*centre)(Values in, const double* indicator, double shift, Index depth, Output out);
  // In double-double if `out.lo` is given.
  void (*multiply)(Values a, Values b, Index depth, Output out);

  // sums(i, j) += a_i . b_j, in double-double if `sums.lo` is given. With `lower`, only
  // j <= i is meaningful.
  // Unless a and b are the same panel, `depth` need only be a multiple of kWidestVector.
  void (*dots)(Panel a, Panel b, Index depth, bool lower, Sums sums, Lookahead ahead);

  // out = offset + sum of codes[f] * strides[f] + row % copies; `copies` is a power of two.
  void (*combine)(const std::int32_t* const* codes, const std::int32_t* strides, Index count,
                  std::int32_t offset, std::int32_t copies, Index depth, std::int32_t* out);
  // Columns to rows. `width` is 1, 2, 4 or a multiple of kWidestVector.
  void (*interleave)(const double* const* columns, Index width, Index depth, double* out);
  // table[cell] += row of values, in double-double if `table.lo` is given.
  void (*scatter)(const std::int32_t* cells, Values values, Index width, Index rows, Output table,
                  Lookahead ahead);
  // table[cell][v][r] += values[v][row] * replicates[row][r]
  void (*scatter_replicates)(const std::int32_t* cells, const double* const* values, Index count,
                             const double* replicates, Index width, Index rows, double* table);
  // Adds to the packed lower triangle of the products of [1 x response], halves side by side.
  // A null response is left out.
  void (*sparse_products)(CompressedRows x, Values response, const double* weights, double* sums);
  // target += factor * source, where all are double-doubles with their halves side by side.
  void (*add_multiple)(const double* factor, const double* source, Index count, double* target);
  // total += part, in double-double; `part` is cleared.
  void (*drain)(Output part, Index count, Output total);

  // Row by row, in double-double if `out.lo` is given: x . coefficients, and x' form x.
  // A whole vector must be readable from the start of each row of `form`.
  void (*linear)(SparseRows x, Values coefficients, Output out, Lookahead ahead);
  void (*quadratic)(SparseRows x, Panel form, Output out);
  // Completes `out`, whose leverages are not yet weighted.
  void (*studentize)(const double* weights, Index rows, Studentizing fit, Influence out);
  // totals[group] += weight * x, except that the last dense column counts rows.
  void (*group_totals)(SparseRows x, const std::int32_t* groups, Values weights, Sums totals,
                       Lookahead ahead);

  // The number of records in delimited text that ends with a newline, or -1 unless each has exactly
  // `fields` fields, none is empty, and quotes stand only around whole fields. A reader that skips
  // unwanted fields checks none of this, and would shift or merge rows in silence.
  Index (*regular_records)(const char* text, Index size, char separator, Index fields);
};

}  // namespace ols
