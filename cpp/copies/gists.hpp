// How alike the outlines of images are, at their best crop and pose.
//
// A gist is 8 x 8 cosine terms. A flip changes the sign of the odd terms along one axis, so four
// partial sums, by whether a term is odd down and odd across, give the products of all four flips.
#pragma once

#include "support/matrix.hpp"

namespace akic {

// An image's row has the gist of the whole, and then those of its crops.
inline constexpr int kGistSide = 8, kGistTerms = kGistSide * kGistSide, kGistCrops = 6;

// Each gist has a length of 1.
Matrix<float> gists(In<std::uint8_t> thumbnails);

// out(i, j) is the largest product of the whole of second j with any gist of first i, in any pose.
void likenesses(In<float> first, In<float> second, Out<float> out);

// The pose of the first image in which it, or a crop of one of the two, is most like the other.
int best_pose(const float* first, const float* second);

}  // namespace akic
