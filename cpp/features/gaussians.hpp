// A small mixture of Gaussians with full covariances, fitted to the pixels of one image.
#pragma once

#include "support/matrix.hpp"

namespace akic {

// `points` is D x n, a column for each pixel, with D up to 8. The start is k-means++, whose K draws
// come from the uniform numbers `draws`, and 5 k-means passes; at most `passes` of EM follow, with
// `ridge` added to each covariance's diagonal. Components with less than one pixel are dropped.
// Each row of the result is a component's weight, mean and covariance: 1 + D + D^2 values.
Matrix<float> fit_gaussians(In<float> points, InVector<float> draws, int passes, float ridge);

}  // namespace akic
