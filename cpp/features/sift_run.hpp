// Weights, poses and normalises the cells of a vector of SIFT descriptors.
//
// All go through each step in turn, so that what must be summed over each is summed for all at
// once, and no step waits for the one before.
#pragma once

#include "features/pose.hpp"
#include "features/sift.hpp"

namespace akic {

// Where a posed descriptor finds its cells and their bins.
struct Posing {
  std::int32_t cells[16], bins[simd::kOctetLanes];

  constexpr explicit Posing(int pose) : cells{}, bins{} {
    for (int i = 0; i < 16; ++i) {
      const int row = pose & kTranspose ? i % 4 : i / 4, column = pose & kTranspose ? i / 4 : i % 4;
      cells[i] = 32 * (pose & kFlipY ? 3 - row : row) + 8 * (pose & kFlipX ? 3 - column : column);
    }
    for (int lane = 0; lane < simd::kOctetLanes; ++lane) {
      int bin = pose & kTranspose ? 2 - lane : lane;
      if (pose & kFlipY) bin = -bin;
      bins[lane] = (lane & 8) + ((pose & kFlipX ? 4 - bin : bin) & 7);
    }
  }
};

class SiftRun {
  using Floats = simd::Floats;
  using Octets = simd::Octets;
  static constexpr int kLanes = simd::kLanes, kOctetLanes = simd::kOctetLanes;

 public:
  SiftRun(const SiftOptions& options, const SiftWindow& window)
      : options_(options), window_(window) {}

  // Where a caller may keep the nth descriptor's entries until `describe` reads them.
  float* entries(int n) { return entries_[n]; }

  // Writes `count` descriptors and their notes. reader(n) gives a function from d to the nth one's
  // Octets of entries from d on.
  template <class Reader>
  void describe(int count, Reader reader, const Room& room) {
    using namespace simd;
    constexpr float r = 0.70710678f;
    static constexpr float kSines[] = {0, r, 1, r, 0, -r, -1, -r, 0, r, 1, r, 0, -r, -1, -r, 0, r};
    const float* weights = window_.weights_of_bins;  // They are the same in every pose.
    Floats totals[kLanes], squares[kLanes], xs[kLanes], ys[kLanes];
    for (int n = 0; n < kLanes; ++n) {
      Octets total[2] = {}, square[2] = {};
      if (n < count) {
        const auto read = reader(n);
#pragma GCC unroll 16
        for (int d = 0; d < 128; d += kOctetLanes) {
          const Octets v = read(d) * load<Octets>(weights + d);
          total[d / 64] += v;
          square[d / 64] += v * v;
          put(entries_[n] + d, v);
        }
      }
      const Octets orientations = total[0] + total[1];
      totals[n] = folded(orientations), squares[n] = folded(square[0] + square[1]);
      xs[n] = folded(orientations * load<Octets>(kSines + 2));
      ys[n] = folded(orientations * load<Octets>(kSines));
    }
    Ints poses{};
    if (options_.canonical) {
      poses = canonical_poses(sums(xs), sums(ys));
    } else if (options_.mirror) {
      poses = (sums(xs) < 0) & kFlipX;
    }
    // Clipping at 0.2 of the norm saves dividing by it: the second normalisation does both.
    const Floats contrast = sums(totals) / window_.total_weight,
                 limits = kClip * sqrt(sums(squares));
    options_.root ? write<true>(count, contrast, limits, poses, room)
                  : write<false>(count, contrast, limits, poses, room);
  }

 private:
  // Resampling a flat image leaves gradients near 1e-8, which normalising would turn into a
  // pattern. One grey level in 65,535 across a patch is still above this.
  static constexpr float kLeastContrast = 2e-7f, kClip = 0.2f;
  static constexpr Posing kPosings[kPoses] = {Posing(0), Posing(1), Posing(2), Posing(3),
                                              Posing(4), Posing(5), Posing(6), Posing(7)};

  // Unlike `store`, this tells the compiler that no pointer or index changes.
  static void put(float* target, Octets v) { *reinterpret_cast<Octets*>(target) = v; }

  template <bool root>
  void write(int count, Floats contrast, Floats limits, simd::Ints poses, const Room room) const {
    using namespace simd;
    Floats totals[kLanes];
    for (int n = 0; n < kLanes; ++n) {
      Octets total[2] = {};
      if (n < count) {
#pragma GCC unroll 16
        for (int d = 0; d < 128; d += kOctetLanes) {
          const Octets v = min(load<Octets>(entries_[n] + d), splat<Octets>(limits[n]));
          total[d / 64] += root ? v : v * v;
        }
      }
      totals[n] = folded(total[0] + total[1]);
    }
    const Floats scales = contrast < kLeastContrast ? Floats{} : 1 / sqrt(sums(totals));
    const bool posed = options_.mirror || options_.canonical;
    for (int n = 0; n < count; ++n) {
      const auto write_all = [out = room.descriptor(n), limit = splat<Octets>(limits[n]),
                              scale = scales[n]](auto read) {
#pragma GCC unroll 16
        for (int d = 0; d < 128; d += kOctetLanes) {
          const Octets v = min(read(d), limit);
          store(out + d, scale * (root ? sqrt(v) : v));
        }
      };
      const float* own = entries_[n];
      const Posing& posing = kPosings[poses[n]];
      const auto in_pose = [&](int d) {
        const int c = d / 8;
        return permuted(load_octets(own + posing.cells[c], own + posing.cells[(c + 1) % 16]),
                        posing.bins);
      };
      posed ? write_all(in_pose) : write_all([=](int d) { return load<Octets>(own + d); });
      room.contrast[n] = contrast[n];
      room.facing[n] = facing_of(poses[n]);
    }
  }

  const SiftOptions options_;
  const SiftWindow& window_;
  alignas(64) float entries_[kLanes][128];
};

}  // namespace akic
