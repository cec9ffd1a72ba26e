#include "features/steered.hpp"

#include "features/cells.hpp"
#include "features/gradient.hpp"
#include "features/sift_run.hpp"

namespace akic {
namespace {

using namespace simd;

// A copy of an image with its border pixels repeated, and room for a vector after each row.
Matrix<float> bordered(const Image& image, Index border) {
  const Index bands = image.channels, length = image.values.cols();
  Matrix<float> out(image.height() + 2 * border, length + 2 * border * bands + kLanes);
  for (Index y = 0; y < out.rows(); ++y) {
    const float* row = image.row(y - border);
    float* target = row_of(out, y);
    for (Index i = 0; i < border; ++i) target = std::copy_n(row, bands, target);
    target = std::copy_n(row, length, target);
    for (Index i = 0; i < border; ++i) target = std::copy_n(row + length - bands, bands, target);
    std::fill_n(target, kLanes, 0.0f);
  }
  return out;
}

struct Directions {
  Floats cosines, sines, turns;
};

class SlopeFilter {
 public:
  SlopeFilter(Index side, Index bands)
      : side_(side), taps_(Matrix<float>::Zero(2 * side, round_up(side * bands, kLanes))) {
    const float middle = 0.5f * float(side - 1), radius = middle + 1;
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < side; ++x) {
        const float dx = float(x) - middle, dy = float(y) - middle;
        const float window = std::max(0.0f, 1 - (dx * dx + dy * dy) / (radius * radius));
        taps_.row(2 * y).segment(x * bands, bands).setConstant(dx * window);
        taps_.row(2 * y + 1).segment(x * bands, bands).setConstant(dy * window);
      }
    }
  }

  // Of `count` windows whose first values are `hop` apart, in rows that are `stride` apart.
  Directions apply(const float* corner, Index stride, Index hop, int count) const {
    constexpr int kAtOnce = 4;
    Floats xs[kLanes], ys[kLanes];
    for (int first = 0; first < kLanes; first += kAtOnce) {
      const float* corners[kAtOnce];
      for (int n = 0; n < kAtOnce; ++n) corners[n] = corner + std::min(first + n, count - 1) * hop;
      Floats x[kAtOnce] = {}, y[kAtOnce] = {};
      for (Index d = 0; first < count && d < taps_.cols(); d += kLanes) {
        for (Index row = 0; row < side_; ++row) {
#pragma GCC unroll 4
          for (int n = 0; n < kAtOnce; ++n) {
            // The taps sum to zero, but not exactly: a flat patch must have no slope.
            const Floats v = load(corners[n] + row * stride + d) - corners[n][0];
            x[n] += v * load(&taps_(2 * row, d)), y[n] += v * load(&taps_(2 * row + 1, d));
          }
        }
      }
#pragma GCC unroll 4
      for (int n = 0; n < kAtOnce; ++n) xs[first + n] = x[n], ys[first + n] = y[n];
    }
    const Floats gx = sums(xs) + 1e-12f, gy = sums(ys),
                 scale = 1 / sqrt(gx * gx + gy * gy + 1e-36f);
    return {gx * scale, gy * scale, turns(gx, gy)};
  }

 private:
  Index side_;
  Matrix<float> taps_;
};

// Reads a map of `depth` values a node at the points of a vector of turned squares, row by row.
class TurnedSquares {
 public:
  // Points stop at (right, bottom), and the map has a further node beyond each.
  TurnedSquares(Index side, float spacing, const float* map, Index stride, Index depth, float right,
                float bottom)
      : side_(side),
        stride_(stride),
        depth_(depth),
        spacing_(spacing),
        right_(right),
        bottom_(bottom),
        map_(map),
        points_(side * side) {}

  void place(Floats xs, float y, const Directions& found) {
    const int top = int(y);  // Nodes are counted from this row, so that 32 bits are enough.
    origin_ = map_ + top * stride_;
    const auto offset = [&](Index i) { return spacing_ * (float(i) - 0.5f * float(side_ - 1)); };
    Point* point = points_.data();
    for (Index row = 0; row < side_; ++row) {
      for (Index column = 0; column < side_; ++column, ++point) {
        const auto split = [](Floats at, float end, Floats& share) {
          at = min(max(at, Floats{}), splat(end));
          const Ints node = __builtin_convertvector(at, Ints);
          share = at - to_floats(node);
          return node;
        };
        const float u = offset(column), v = offset(row);
        const Ints x = split(xs + found.cosines * u - found.sines * v, right_, point->across);
        const Ints down = split(y + found.sines * u + found.cosines * v, bottom_, point->down);
        point->nodes = (down - top) * int(stride_) + x * int(depth_);
      }
    }
  }

  // Writes a Chunk for each point of the nth square, from value `first` of the nodes on.
  template <class Chunk>
  void read(int n, Index first, float* out) const {
    const float *upper = origin_ + first, *lower = upper + stride_;
    const Index depth = depth_;
#pragma GCC unroll 2
    for (const Point& point : points_) {
      const auto between = [&](const float* row) {
        const float* node = row + point.nodes[n];
        return load<Chunk>(node) +
               point.across[n] * (load<Chunk>(node + depth) - load<Chunk>(node));
      };
      const Chunk above = between(upper);
      store(out, above + point.down[n] * (between(lower) - above));
      out += sizeof(Chunk) / sizeof(float);
    }
  }

 private:
  struct Point {
    Floats across, down;
    Ints nodes;
  };

  Index side_, stride_, depth_;
  float spacing_, right_, bottom_;
  const float *map_, *origin_ = nullptr;
  std::vector<Point> points_;
};

// Finds each patch's direction, and has make() give every task a function that is called with a
// vector of patches' centres, their directions, their number and their room. The slope's windows
// start `inset` pixels into `pixels` from the grid's anchors.
template <class Make>
void steer(const Matrix<float>& pixels, Index bands, Index inset, Index window, Index extent,
           const Grid& grid, GridOutput& out, const Workers& workers, Make make) {
  const SlopeFilter filter(window, bands);
  const float middle = 0.5f * float(extent - 1);
  constexpr Index kPatchesPerTask = 8192;
  const Index rows = blocks_of(kPatchesPerTask, grid.columns);
  parallel_blocks(workers, grid.rows, rows, [&](Index begin, Index end) {
    auto describe = make();
    for (Index i = begin; i < end; ++i) {
      for (Index j = 0; j < grid.columns; j += kLanes) {
        const int count = int(std::min<Index>(kLanes, grid.columns - j));
        const Index top = grid.margin + i * grid.step, left = grid.margin + j * grid.step;
        const Directions found = filter.apply(&pixels(top + inset, (left + inset) * bands),
                                              pixels.cols(), grid.step * bands, count);
        const Room room = out.take(i, j, count);
        const Floats xs = float(left) + lane_numbers() * float(grid.step) + middle;
        describe(xs, float(top) + middle, found, count, room);
        store_within(room.facing, 0, count, kSteered + found.turns);
      }
    }
  });
}

class OrientationCells final : public CellDescriber {
 public:
  explicit OrientationCells(const Image& image) : gradient_(image) {}

  void pixels(Index y, float* out) override {
    gradient_.compute(y);
    gradient_.spread(8, 1, 8, out);
  }

  void describe(const CellRun& run, const Room& room) override {
    for (Index n = 0; n < run.count; ++n) store(room.descriptor(n), load<Octet>(run.cell(n, 0, 0)));
  }

 private:
  GradientRow gradient_;
};

// Reads a descriptor's entries with their orientations moved back by `shift` bins.
class Shifted {
 public:
  Shifted(const float* entries, float shift)
      : entries_(entries), whole_(int(shift) & 7), share_(shift - std::floor(shift)) {}

  Octets operator()(int d) const {
    const Octets upright = load<Octets>(entries_ + d);
    return (1 - share_) * permuted(upright, kBins[whole_].data()) +
           share_ * permuted(upright, kBins[whole_ + 1].data());
  }

 private:
  alignas(64) static constexpr auto kBins = [] {
    std::array<std::array<std::int32_t, kOctetLanes>, 9> bins{};
    for (int shift = 0; shift < 9; ++shift) {
      for (int i = 0; i < kOctetLanes; ++i) bins[shift][i] = (i & 8) + ((i + shift) & 7);
    }
    return bins;
  }();

  const float* entries_;
  int whole_;
  float share_;
};

class SteeredSift final : public Descriptor {
 public:
  SteeredSift(Index bin, bool root) : bin_(bin), root_(root), window_(bin, true) {}

  Index dimension(int) const override { return 128; }
  bool notes_contrast() const override { return true; }
  bool notes_facing() const override { return true; }

 private:
  void describe_grid(const Image& image, const Grid& grid, GridOutput& out,
                     const Workers& workers) const override {
    require(image.channels == 1, "the image must be grey");
    const Index extent = 3 * bin_ + 1, border = bin_ / 4, hop = std::max<Index>(1, bin_ / 2);
    require_inside(grid, extent, image.height(), image.width());
    const Grid nodes{(image.height() - 1) / hop + 2, (image.width() - 1) / hop + 2, hop, 0};
    Matrix<float> cells(nodes.size(), 8), unused(2, nodes.size());
    ArrayOutput pooled(nodes, cells, unused);
    CellWindow cell = window_.window;
    cell.cells = 1;
    pool_cells<OrientationCells>(image, nodes, cell, 8, pooled, workers);

    const float unit = 1 / float(hop);
    const float right = unit * float(image.width() - 1), bottom = unit * float(image.height() - 1);
    steer(bordered(image, border), 1, 0, extent + 2 * border, extent, grid, out, workers, [&] {
      return [&, run = SiftRun({bin_, true, root_, false}, window_),
              squares = TurnedSquares(4, unit * float(bin_), cells.data(), 8 * nodes.columns, 8,
                                      right, bottom)](Floats xs, float y, const Directions& found,
                                                      int count, const Room& room) mutable {
        squares.place(unit * xs, unit * y, found);
        for (int n = 0; n < count; ++n) squares.read<Octet>(n, 0, run.entries(n));
        run.describe(
            count, [&](int n) { return Shifted(run.entries(n), 8 * found.turns[n]); }, room);
      };
    });
  }

  Index bin_;
  bool root_;
  SiftWindow window_;
};

// Each lane gets the sum of the lanes that are a multiple of `width` away.
template <int width, int... lane>
Floats repeated_sums(Floats v, std::integer_sequence<int, lane...> lanes) {
  if constexpr (width == kLanes) {
    return v;
  } else {
    return repeated_sums<2 * width>(v + __builtin_shufflevector(v, v, (lane ^ width)...), lanes);
  }
}

// A `Chunk` holds one band or four. It may reach past a pixel, but by no more than a pixel's bands.
template <class Chunk>
class PatchReader {
 public:
  PatchReader(const Matrix<float>& pixels, const Image& image, Index size, float floor)
      : bands_(image.channels),
        chunks_(blocks_of(bands_, kWidth)),
        cells_(size * size),
        floor_(floor),
        squares_(size, 1, &pixels(1, bands_), pixels.cols(), bands_, float(image.width() - 1),
                 float(image.height() - 1)),
        values_(Matrix<float>::Zero(kLanes * chunks_, round_up(cells_ * kWidth, kLanes))),
        means_(kLanes, chunks_ * kWidth) {}

  void operator()(Floats xs, float y, const Directions& found, int count, const Room& room) {
    squares_.place(xs, y, found);
    for (int n = 0; n < count; ++n) {
      for (Index c = 0; c < chunks_; ++c)
        squares_.template read<Chunk>(n, c * kWidth, values(n, c));
    }
    Floats squares[kLanes];
    for (int n = 0; n < kLanes; ++n) {
      Floats total{};
      for (Index c = 0; n < count && c < chunks_; ++c) total += centre(n, c);
      squares[n] = total;
    }
    const Floats contrast = sqrt(sums(squares) / float(cells_ * bands_)),
                 scales = 1 / (contrast + floor_);
    store_within(room.contrast, 0, count, contrast);
    for (int n = 0; n < count; ++n) write(n, scales[n], room.descriptor(n));
  }

 private:
  static constexpr int kWidth = sizeof(Chunk) / sizeof(float);

  float* values(int n, Index chunk) { return row_of(values_, n * chunks_ + chunk); }

  // Takes away the means of a chunk's bands, and returns lanes that sum to their squares.
  Floats centre(int n, Index chunk) {
    float* own = values(n, chunk);
    const Index last = values_.cols() - kLanes;
    const Ints lanes = round(lane_numbers());
    Floats total{}, squares{};
    for (Index d = 0; d <= last; d += kLanes) total += load(own + d);
    const Floats means = repeated_sums<kWidth>(total, std::make_integer_sequence<int, kLanes>()) *
                         (1 / float(cells_));
    store(&means_(n, chunk * kWidth), load<Chunk>(&means));
    for (Index d = 0; d <= last; d += kLanes) {
      const Floats v = lanes < int(cells_ * kWidth - d) ? load(own + d) - means : Floats{};
      store(own + d, v);
      squares += v * v;
    }
    return (lanes & (kWidth - 1)) < int(bands_ - chunk * kWidth) ? squares : Floats{};
  }

  void write(int n, float scale, float* out) {
    const Index bands = bands_, cells = cells_;
    // The last chunk goes first, so that what it writes past a pixel is overwritten.
    for (Index c = chunks_ - 1; c >= 0; --c) {
      const float* own = values(n, c);
      if constexpr (kWidth == 1) {
        for (Index d = 0; d < cells; d += kLanes)
          store_within(out, d, cells, scale * load(own + d));
      } else {
#pragma GCC unroll 4
        for (Index i = 0; i < cells; ++i)
          store(out + i * bands + c * kWidth, scale * load<Chunk>(own + i * kWidth));
      }
    }
    for (Index b = 0; b < bands; b += kLanes)
      store_within(out + cells * bands, b, bands, load_within(row_of(means_, n), b, bands));
  }

  Index bands_, chunks_, cells_;
  float floor_;
  TurnedSquares squares_;
  Matrix<float> values_, means_;
};

class SteeredPatches final : public Descriptor {
 public:
  SteeredPatches(Index size, float floor) : size_(size), floor_(floor) {}

  Index dimension(int bands) const override { return (size_ * size_ + 1) * bands; }
  bool notes_contrast() const override { return true; }
  bool notes_facing() const override { return true; }

 private:
  void describe_grid(const Image& image, const Grid& grid, GridOutput& out,
                     const Workers& workers) const override {
    require_inside(grid, size_, image.height(), image.width());
    const Matrix<float> pixels = bordered(image, 1);
    const auto in_chunks = [&]<class Chunk>(Chunk) {
      steer(pixels, image.channels, 1, size_, size_, grid, out, workers,
            [&] { return PatchReader<Chunk>(pixels, image, size_, floor_); });
    };
    image.channels == 1 ? in_chunks(0.0f) : in_chunks(Quad{});
  }

  Index size_;
  float floor_;
};

}  // namespace

std::shared_ptr<Descriptor> steered_sift(Index bin_size, bool root) {
  require(bin_size > 0, "the bin size must be positive");
  return std::make_shared<SteeredSift>(bin_size, root);
}

std::shared_ptr<Descriptor> steered_patches(Index size, float floor) {
  require(size > 0 && floor > 0, "the size and the floor must be positive");
  return std::make_shared<SteeredPatches>(size, floor);
}

}  // namespace akic
