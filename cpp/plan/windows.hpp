// The moments of overlapping windows, from an image that is described and assigned only once.
//
// A window must not see what lies outside it, which may be another class. So on each level it takes
// only the n x m descriptors of the image's grid that it holds whole, with the margin that they
// read. Their weight makes up for their being fewer than in an image of the window's size.
//
// A descriptor can be assigned only once if it has the same tags in every window. So the positions
// that such an image has are repeated every n rows and m columns. Each window has all of them, and
// the cells that go with them, but rolled round: what is lost is where in the window a thing lies.
#pragma once

#include "plan/source.hpp"
#include "vocabulary/moments.hpp"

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

// A source's lattices on the whole image, and the windows down and across that hold each of their
// descriptors.
struct SharedLattices {
  std::vector<Lattice> lattices;
  std::vector<std::pair<Holders, Holders>> holders;

  SharedLattices(const DenseSampling& sampling, const Pyramid& pyramid, const Windows& down,
                 const Windows& across);
};

// All descriptors' shares in one vocabulary's words, from which a row of windows is summed at a
// time.
class WindowSums {
 public:
  WindowSums(const Vocabulary& vocabulary, Index cells, int order, const SharedLattices& shared);

  // Takes the next descriptors, which were loaded without cells.
  void add(const Assignment& assignment, const std::int32_t* cells);
  // Follows the last `add`.
  void sort(Index window_rows);
  // Fills the moments of each window of a row. `rows` has the descriptors, padded with zeros.
  void sum(In<float> rows, Index window_row, std::vector<Moments>& windows);

 private:
  struct Share {
    std::uint32_t row;
    float weight;
    std::uint32_t word : 24, cell : 8;
    Holders down, across;
  };

  template <int order, int vectors>
  void add_shares(const float* rows, std::span<const Share> shares, Index word, Index d);

  const Vocabulary& vocabulary_;
  const SharedLattices& shared_;
  const Index cells_, size_;
  const int order_;
  Index added_ = 0, window_rows_ = 0, tallest_ = 0;
  std::vector<Share> shares_, held_;
  std::vector<Index> firsts_;      // In `shares_`, of each word and first row of windows.
  Vector<float> masses_, powers_;  // Of one word, in each cell of each window of a row.
};

}  // namespace akic
