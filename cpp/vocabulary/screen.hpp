// An 8-bit first pass that finds, for each row, the few components worth scoring exactly.
//
// Nearest centres and mixture posteriors both look for the largest of K scores f . w_k + b_k. Here
// f and each w_k are scaled to a norm of at most 176 and rounded to bytes. By Cauchy-Schwarz their
// product then fits 16 bits, where a processor multiplies four times as many values a cycle as in
// float. Rounding adds an error with a standard deviation of at most 176 sqrt(2 / 12) = 72 units.
// A component is dropped only if its score plus a margin of several deviations is below what the
// others are sure to reach. The caller scores the rest in float.
#pragma once

#include <span>

#include "support/matrix.hpp"

namespace akic {

class Screen {
 public:
  static constexpr Index kRows = 4;  // Rows screened at once.

  struct Wanted {
    Index best = 1;           // The highest so many scores,
    float gap = 0;            // and all that are within this of them.
    float deviations = 3.5f;  // The margin on each score.
  };

  // `coefficients` is K x F and `offsets` has K entries.
  Screen(const Matrix<float>& coefficients, const Vector<float>& offsets, const Wanted& wanted);

  // One thread's buffers.
  class Pass {
   public:
    explicit Pass(const Screen& screen);
    // Where to write the F features of row r. Up to a whole vector of zeros may follow them.
    float* features(Index r) { return row_of(features_, r); }
    void multiply();
    // The components that may be wanted for row r, ascending.
    std::span<int> shortlist(Index r);

   private:
    struct Word {
      std::uint64_t bits;
      int first;
    };

    void quantise(Index r);

    const Screen& screen_;
    Matrix<float> features_;
    Matrix<std::int32_t> pairs_;  // Two bytes of features, twice.
    Matrix<std::int16_t> products_;
    float steps_[kRows];
    Vector<float> upper_;
    std::vector<Word> words_;
    Matrix<int> lists_;
  };

 private:
  Index count_, padded_count_, n_pairs_;
  Wanted wanted_;
  bool bypass_;
  float margin_;
  Vector<float> dither_, steps_, offsets_;
  Vector<std::uint16_t> panels_, starts_;
};

}  // namespace akic
