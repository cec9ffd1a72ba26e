// A channel's descriptors: sampled, reduced by PCA, and tagged with their place.
//
// Each run of descriptors is reduced as soon as it is made, and the rows are handed on a tile at a
// time, so none of them leaves the cache.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <variant>

#include "features/descriptor.hpp"
#include "features/surface.hpp"
#include "plan/pyramid.hpp"
#include "vocabulary/assignment.hpp"
#include "vocabulary/projection.hpp"

namespace akic {

// The descriptors of one level: their grid, their weight, and the position in 0..1 that each column
// and each row is tagged with.
struct Lattice {
  double zoom;
  Grid grid;
  double weight;
  std::vector<float> xs, ys;
};

// A grid on each level of a pyramid.
struct DenseSampling {
  std::shared_ptr<const Descriptor> descriptor;
  View view;
  Index extent;  // The side of the part of a patch that must lie in the image.
  Index margin;  // How far beyond that part a descriptor reads.
  float scale;   // Of a patch's frame.
  std::vector<double> zooms;
  Index step;
  // Unless this is 0, a level takes a longer step if it would have more descriptors, each of which
  // then counts for more.
  Index max_points;
  double balance;  // A descriptor counts zoom^(-2 balance) times.

  // Of an image of this size. Levels that are too small for a descriptor have an empty grid.
  std::vector<Lattice> lattices(Index height, Index width) const;
};

// The `surface_cells` of a grid that covers the image, with cells of about this side.
struct SurfaceSampling {
  View view;
  double cell;
  float rim;  // The weight of the outermost cells.

  Index cells_along(Index side) const {
    return std::max<Index>(1, Index(std::nearbyint(double(side) / cell)));
  }
};

using Sampling = std::variant<std::monostate, DenseSampling, SurfaceSampling>;

// Descriptors that were made elsewhere. A frame is x, y and scale in the whole image. `contrast`
// and `facing` may be empty.
struct Given {
  In<float> descriptors, frames;
  InVector<float> contrast, facing;
};

// Up to kTileRows rows, each with its position in 0..1 and its weight.
struct Tile {
  In<float> rows;
  const float *x, *y, *weights;
};

// Factors of the tags of position, scale and contrast.
using TagWeights = std::array<float, 3>;

class Source {
 public:
  // One thread's buffers.
  struct Scratch {
    Buffer<float> raw, rows;
    Projection::Pass pass;
  };

  // Without `sampling`, the descriptors are given. Without columns in `basis` they are not reduced,
  // and without rows in it either they may have any length. Then follow `tags` values, 0, 3 or 4:
  // x and y about the centre and posed like the descriptor, the scale, and the contrast.
  Source(Sampling sampling, In<float> basis, Index tags, TagWeights tag_weights);

  // The number and the weight of the descriptors of each level.
  std::vector<std::pair<Index, double>> levels(const Pyramid&, const std::optional<Given>&) const;
  Index width(const Pyramid&, const std::optional<Given>&) const;

  void run(Pyramid& pyramid, const std::optional<Given>& given, Scratch& scratch,
           const std::function<void(const Tile&)>& consume) const;

  // The same on any lattices or, for a surface, any cells. The rows come in order, row by row.
  void run(Pyramid& pyramid, const std::vector<Lattice>& lattices, Scratch& scratch,
           const std::function<void(const Tile&)>& consume) const;
  void run(Pyramid& pyramid, const CellLine& down, const CellLine& across, Scratch& scratch,
           const std::function<void(const Tile&)>& consume) const;
  const std::optional<DenseSampling>& dense() const { return dense_; }
  const std::optional<SurfaceSampling>& surface() const { return surface_; }

  // Keeps the rows with the `chosen` numbers, in that order, and their x, y and weight.
  void keep(Pyramid& pyramid, const std::optional<Given>& given, InVector<std::int64_t> chosen,
            Out<float> rows, Out<float> places) const;

 private:
  class Stream;

  Index raw_width(const Pyramid&, const std::optional<Given>&) const;

  std::optional<DenseSampling> dense_;
  std::optional<SurfaceSampling> surface_;
  std::optional<Projection> projection_;
  Index depth_, tags_;
  TagWeights tag_weights_;
};

}  // namespace akic
