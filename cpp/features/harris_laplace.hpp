// Harris-Laplace corners (Mikolajczyk and Schmid, 2004).
//
// At each integration scale si, with derivatives at sd = si / sqrt 2,
//   M = sd^2 G(si) * [Lx^2, Lx Ly; Lx Ly, Ly^2],   response = det M - 0.05 (tr M)^2.
// A local maximum of the response is kept where s^2 |Lxx + Lyy| peaks over scale. If it does not,
// the point may move to the best scale within 0.7 to 1.4 times its own and climb to the response's
// maximum there, up to `moves` times. Points that arrive at one place are merged.
#pragma once

#include "features/image.hpp"

namespace akic {

// Rows of x, y, si and the response, the strongest first.
Matrix<float> harris_laplace(In<float> grey, float threshold, int moves, const Workers& workers);

}  // namespace akic
