// How strongly each square cell of an image shows an edge, a line, a spot or a patch of other tone.
//
// All is measured on the logarithm of the image, so that the strength of the light matters little,
// and at six scales. With central differences x, y, xx, yy and xy of a level p, whose border pixels
// are repeated, and the eigenvalues a >= b of its Hessian, a pixel's responses are the positive
// parts of
//
//     sqrt(x^2 + y^2), a, b, -b, -a, |x|, |y|, xx, -xx, yy, -yy, |xy|,
//     p - near, near - p, p - far, far - p.
//
// So a answers to a dark line, and b to a dark spot. `near` and `far` are the levels two and four
// further on. A cell keeps the largest of each response, which a mean would drown for a hairline,
// and the mean. Shapes are measured in grey; each band adds how its tone differs from the grey.
#pragma once

#include "features/image.hpp"

namespace akic {

// The cells along one axis: `count` in all, and `window` in each part that is judged as an image of
// its own. A cell is then compared with the median tone round it, and not of the whole.
struct CellLine {
  Index count, window;

  // In a window. Where there are many, cells take the places inside its rim by turns.
  Index place(Index i) const {
    return window == count || window < 3 ? i % window : 1 + i % (window - 2);
  }
};

Index surface_dimension(int bands);

// Each cell, which is resampled to 16 pixels a side, gets a row of `out`: the
// logarithms of its responses, its tones, and how near it is to the image's edges.
void surface_cells(const Image& image, const CellLine& down, const CellLine& across,
                   Out<float> out);

}  // namespace akic
