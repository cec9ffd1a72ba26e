// Additive classifiers as tables (Maji, Berg and Malik, 2008).
//
// A class's score is sum_d h_d(x_d) over the bytes of a vector, with each h_d piecewise linear.
// Tables are laid out (dimension, knot, class), one row for each dimension. h_d is 0 at one further
// knot, which is not stored. Byte values index arrays of 256 by their unsigned bit pattern.
#pragma once

#include "support/parallel.hpp"

namespace akic {

// table(d, knot, c) = sum over i of basis(knot, x(i, d)) * coefficients(i, c).
void build_table(In<std::uint8_t> x, In<float> coefficients, In<float> basis, Out<float> table,
                 const Workers& workers);

// scores(i, c) = sum over d and knots of hats(knot, x(i, d)) * table(d, knot, c). A column of
// `hats` has at most two entries other than 0.
template <class Entry>  // int8 or float
void score_table(In<std::uint8_t> x, In<Entry> table, In<float> hats, Out<double> scores,
                 const Workers& workers);

}  // namespace akic
