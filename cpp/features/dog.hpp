// Difference-of-Gaussians keypoints with orientations (Lowe, 2004).
//
// Extrema over 26 neighbours are refined by a quadratic fit, and dropped if their contrast is low
// or their principal curvatures differ by more than `edge_ratio`. Each peak above 80% of the
// highest in a 36-bin histogram of nearby gradients gives one keypoint.
#pragma once

#include "features/image.hpp"

namespace akic {

struct DogOptions {
  float contrast;  // Least |difference| times the 3 levels of an octave, for pixels in 0..1.
  float edge_ratio;
  bool enlarge;  // Start from the image at twice its size, which finds the smallest blobs.
};

// Rows of x, y, sigma and the angle in radians (y down).
Matrix<float> dog_keypoints(In<float> grey, const DogOptions& options, const Workers& workers);

}  // namespace akic
