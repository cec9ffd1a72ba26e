// Matrices of L1 and chi-squared distances between the rows of x and the rows of y.
//
// `out` is x.rows() by y.rows(). If x and y are the same view, only half is computed. The longer
// matrix should be x: it is streamed past blocks of y that stay in the cache.
#pragma once

#include "support/parallel.hpp"

namespace akic {

// sum |x - y|. A value that is not finite makes its row's or column's distances not finite.
void l1_distances(In<float> x, In<float> y, Out<float> out, const Workers& workers);

// The same for bytes, exactly. `is_signed` says that they hold int8 values.
void l1_byte_distances(In<std::uint8_t> x, In<std::uint8_t> y, bool is_signed, Out<double> out,
                       const Workers& workers);

// sum (x - y)^2 / ((x + y) / 2), where 0 / 0 counts as 0, for values in [0, largest].
void chi2_distances(In<float> x, In<float> y, float largest, Out<float> out,
                    const Workers& workers);

}  // namespace akic
