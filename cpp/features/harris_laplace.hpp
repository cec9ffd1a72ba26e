// Harris-Laplace corners (Mikolajczyk and Schmid, 2004).
//
// At each integration scale si, with derivatives at sd = si / sqrt 2,
//   M = sd^2 G(si) * [Lx^2, Lx Ly; Lx Ly, Ly^2],   response = det M - 0.05 (tr M)^2.
// A local maximum of the response is kept if s^2 |Lxx + Lyy| is higher at si than at si / sqrt 2
// and si sqrt 2, so that it peaks between them.
//
// The paper instead moves each point between scale and position until both are maxima. On a grid of
// scales, every point at which that stops is a local maximum that passes this test already.
#pragma once

#include "features/image.hpp"

namespace akic {

// Rows of x, y, si and the response, the strongest first.
Matrix<float> harris_laplace(In<float> grey, float threshold, const Workers& workers);

}  // namespace akic
