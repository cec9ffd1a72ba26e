// SIFT (Lowe, 2004) on a grid: 4 x 4 cells of 8 orientations, index = orientation + 8 (column + 4
// row), with linear interpolation in angle and position under a Gaussian of sigma = 2 bins; then
// L2, clipping at 0.2, and L2 again. A descriptor's anchor is the centre of its first cell.
#pragma once

#include <memory>

#include "features/cells.hpp"

namespace akic {

struct SiftWindow {
  CellWindow window;
  float weights_of_bins[128];
  float total_weight;

  SiftWindow(Index bin, bool flat);
};

struct SiftOptions {
  Index bin_size;
  bool flat;    // Replace the Gaussian by its mean over each cell, so that cells can be shared.
  bool root;    // RootSIFT: L1, then the square root.
  bool mirror;  // Flip each descriptor whose mean gradient points left.
  bool canonical = false;  // Flip and turn each so that its mean gradient is in the first octant.
};

// Of a grey image. The contrast is a patch's mean gradient magnitude; without any, it gives zeros.
std::shared_ptr<Descriptor> sift(const SiftOptions& options);

}  // namespace akic
