#include "features/sift.hpp"

#include "features/gradient.hpp"
#include "features/sift_run.hpp"

namespace akic {
namespace {

using namespace simd;

class SiftDescriber final : public CellDescriber {
 public:
  SiftDescriber(const Image& image, const SiftOptions& options, const SiftWindow& window)
      : gradient_(image), run_(options, window) {}

  void pixels(Index y, float* out) override {
    gradient_.compute(y);
    gradient_.spread(8, 1, 8, out);
  }

  void describe(const CellRun& run, const Room& room) override {
    for (Index first = 0; first < run.count; first += kLanes) {
      const auto reader = [&](int n) {
        return [&run, columns = run.columns(first + n)](int d) {
          const float* row = run.cells + run.rows[d / 32];
          return load_octets(row + columns[d / 8 % 4], row + columns[(d / 8 + 1) % 4]);
        };
      };
      run_.describe(int(std::min<Index>(kLanes, run.count - first)), reader, room.from(first));
    }
  }

 private:
  GradientRow gradient_;
  SiftRun run_;
};

class Sift final : public Descriptor {
 public:
  explicit Sift(const SiftOptions& options)
      : options_(options), window_(options.bin_size, options.flat) {}

  Index dimension(int) const override { return 128; }
  bool notes_contrast() const override { return true; }
  bool notes_facing() const override { return options_.mirror || options_.canonical; }

 private:
  void describe_grid(const Image& image, const Grid& grid, GridOutput& out,
                     const Workers& workers) const override {
    require(image.channels == 1, "the image must be grey");
    pool_cells<SiftDescriber>(image, grid, window_.window, 8, out, workers, options_, window_);
  }

  SiftOptions options_;
  SiftWindow window_;
};

}  // namespace

SiftWindow::SiftWindow(Index bin, bool flat) {
  using Taps = Eigen::Array<float, 1, Eigen::Dynamic>;
  const Taps offsets = Taps::LinSpaced(2 * bin - 1, float(1 - bin), float(bin - 1)) / float(bin);
  const Taps triangle = 1 - offsets.abs();
  window = {4, bin, 1 - bin, Matrix<float>(flat ? 1 : 4, offsets.size())};
  float weights[4], total = 0;
  for (int c = 0; c < 4; ++c) {
    const Taps gaussian = ((offsets + (float(c) - 1.5f)).square() / -8).exp();
    const int row = flat ? 0 : c;
    window.taps.row(row) = flat ? triangle : Taps(triangle * gaussian);
    weights[c] = flat ? gaussian.mean() : 1;
    total += weights[c] * window.taps.row(row).sum();
  }
  for (int i = 0; i < 128; ++i) weights_of_bins[i] = weights[i / 32] * weights[i / 8 % 4];
  total_weight = total * total;
}

std::shared_ptr<Descriptor> sift(const SiftOptions& options) {
  require(options.bin_size > 0, "the bin size must be positive");
  return std::make_shared<Sift>(options);
}

}  // namespace akic
