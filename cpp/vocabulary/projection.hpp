// Descriptors reduced by PCA, with their tags.
//
// Each row and each column of the basis is scaled to a norm of 32,000 and rounded to 16 bits, where
// a processor multiplies twice as many values a cycle as in float. For 128 values that adds an
// error of about 1e-5 of the row's norm: far below the 8 bits that encoded vectors are stored in.
#pragma once

#include "support/matrix.hpp"

namespace akic {

// out = rows * basis, and then its last columns are replaced by the rows of `tags`.
void project(In<float> rows, In<float> basis, In<float> tags, Out<float> out);

}  // namespace akic
