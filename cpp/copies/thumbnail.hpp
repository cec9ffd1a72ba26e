// The small grey picture by which copies of an image are known.
//
// Stored models hold hashes of these, so every step, with its rounding, is part of their format.
#pragma once

#include <array>

#include "support/matrix.hpp"

namespace akic {

inline constexpr int kThumbnailSide = 48;

// `values` has 1 or 3 interleaved channels. Blocks of `factor` x `factor` pixels are averaged to
// bytes and turned grey. The part of that up to `bottom` and `right` is resampled with a triangle
// filter, and stretched to 0..255, but by no more than 8 times.
//
// Returns the mean grey before the stretch, and how far the mean red and blue exceed the green.
std::array<double, 3> thumbnail(In<std::uint8_t> values, int channels, Index factor, double bottom,
                                double right, Out<std::uint8_t> out);

}  // namespace akic
