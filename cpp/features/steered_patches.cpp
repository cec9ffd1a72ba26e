#include "features/steered.hpp"
#include "features/steering.hpp"

namespace akic {
namespace {

using namespace steering;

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

std::shared_ptr<Descriptor> steered_patches(Index size, float floor) {
  require(size > 0 && floor > 0, "the size and the floor must be positive");
  return std::make_shared<SteeredPatches>(size, floor);
}

}  // namespace akic
