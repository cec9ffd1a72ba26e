// Square patches around keypoints, resampled to one size and laid side by side.
//
// Any dense descriptor, run over this mosaic with the patch size as its step, describes the points.
#pragma once

#include "features/image.hpp"

namespace akic {

// Each row of `frames` is x, y, the distance in image pixels between the patch's samples, and the
// angle of its x axis in radians. Patches fill `mosaic` row by row; spare places are left alone.
// Samples are interpolated linearly in a copy of the image shrunk to about their spacing.
void sample_patches(const Image& image, In<float> frames, Index size, Out<float> mosaic,
                    const Workers& workers);

}  // namespace akic
