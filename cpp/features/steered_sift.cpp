#include "features/cells.hpp"
#include "features/sift_run.hpp"
#include "features/steered.hpp"
#include "features/steering.hpp"

namespace akic {
namespace {

using namespace steering;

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

}  // namespace

std::shared_ptr<Descriptor> steered_sift(Index bin_size, bool root) {
  require(bin_size > 0, "the bin size must be positive");
  return std::make_shared<SteeredSift>(bin_size, root);
}

}  // namespace akic
