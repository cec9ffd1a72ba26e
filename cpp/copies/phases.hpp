// The fine detail of a thumbnail, by which copies are known.
//
// Images of one class or one layout share their outlines, lines and shading, which lie in a few
// strong frequencies. Only copies also share all the weak ones. So detail is compared by its phase,
// with every frequency counting alike, as in phase correlation (Kuglin and Hines, 1975).
#pragma once

#include "copies/squares.hpp"
#include "copies/thumbnail.hpp"

namespace akic {

using Thumbnail = Square<kThumbnailSide>;

// A pose is a sum of steps, in turn: 4 swaps the axes, 2 flips down and 1 flips across.
Thumbnail posed(const std::uint8_t* pixels, int pose);

// Frequencies count from `least` cycles along each axis, which leaves out shading, frames and lines
// of text, to `most` in all.
class Phases {
 public:
  Phases(int least, int most);

  // A real and an imaginary part for each frequency, row by row as an FFT orders them. The dot
  // product of two is their agreement. The length is 1, or less for a picture with no detail.
  Vector<float> operator()(const Thumbnail& picture, const Thumbnail& window) const;
  Index size() const { return 2 * std::ssize(frequencies_); }

 private:
  std::vector<std::pair<int, int>> frequencies_;  // Down, with its sign, and across.
};

// A row of `Phases` for each row of `thumbnails`, in a pose and tapered at the edges.
Matrix<float> phases(In<std::uint8_t> thumbnails, int pose, int least, int most);

}  // namespace akic
