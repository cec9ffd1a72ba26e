// Which descriptors each of an image's overlapping windows takes, so that it is described only
// once.
//
// A window must not see what lies outside it, which may be another class. So on each level it takes
// only the n x m descriptors of the image's grid that it holds whole, with the margin that they
// read. Their weight makes up for their being fewer than in an image of the window's size. Of a
// surface's cells, which are compared with their surroundings, it takes only the inner ones.
//
// A descriptor can be assigned only once if it has the same tags in every window. So the positions
// that such an image has are repeated every n rows and m columns. Each window has all of them, and
// the cells that go with them, but rolled round: what is lost is where in the window a thing lies.
#pragma once

#include "plan/source.hpp"

namespace akic {

// Along one axis of an image, in its pixels.
struct Windows {
  std::vector<double> starts;  // Ascending.
  Index size;

  Index count() const { return std::ssize(starts); }
};

// The windows along an axis that hold a descriptor.
struct Holders {
  std::uint8_t first, end;

  static constexpr Index kMostWindows = 255;
};

// The descriptors that a source takes of the whole image. They must not be given ones.
class SharedDescriptors {
 public:
  SharedDescriptors(const Source& source, Pyramid& pyramid, const Windows& down,
                    const Windows& across);

  void run(Source::Scratch& scratch, const std::function<void(const Tile&)>& consume) const;
  // For each in turn, the windows down and across.
  const std::vector<std::pair<Holders, Holders>>& holders() const { return holders_; }

 private:
  void add_holders(const std::vector<Holders>& rows, const std::vector<Holders>& columns);

  const Source& source_;
  Pyramid& pyramid_;
  std::vector<Lattice> lattices_;
  CellLine down_{}, across_{};
  std::vector<std::pair<Holders, Holders>> holders_;
};

}  // namespace akic
