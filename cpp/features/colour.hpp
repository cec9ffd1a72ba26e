// Colour moments of adjacent square cells on a grid.
#pragma once

#include "features/cells.hpp"

namespace akic {

// For each cell, row by row: the three channels' means, their standard deviations and, if `third`,
// the cube roots of their third central moments. A grey image counts as three equal channels.
void colour_moments(const Image& image, const Grid& grid, int cells, Index cell_size, bool third,
                    Out<float> descriptors, const Workers& workers);

}  // namespace akic
