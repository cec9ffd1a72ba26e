// The moments of overlapping windows, from descriptors that are assigned only once.
//
// The descriptors' shares in the words are kept, and summed for a row of windows and one word at a
// time, which fits the cache. A share is first added to a bucket for the run of windows across that
// hold it, and each bucket then to those windows. Nothing is subtracted, as running sums would
// need: one odd descriptor would leave its rounding error in all the windows after it.
#pragma once

#include "plan/windows.hpp"
#include "vocabulary/moments.hpp"

namespace akic {

class WindowSums {
 public:
  // `holders` has the windows down and across of each descriptor that will be added.
  void reset(const Vocabulary& vocabulary, Index cells, int order,
             std::span<const std::pair<Holders, Holders>> holders);
  // Takes the next descriptors, which were loaded without their cells and so are in order.
  void add(const Assignment& assignment, const std::int32_t* cells);
  // Follows the last `add`.
  void sort();
  // Fills the moments of each window of a row.
  void sum(Index window_row, std::vector<Moments>& windows);

 private:
  struct Share {
    std::uint32_t row, bucket;
    float weight;
  };

  template <int order, int vectors>
  void add_to_buckets(std::span<const Share> shares, Index word, Index d);
  void empty_buckets(Index word, std::vector<Moments>& windows);

  const Vocabulary* vocabulary_ = nullptr;
  std::span<const std::pair<Holders, Holders>> holders_;
  Index cells_ = 0, size_ = 0, added_ = 0;
  int order_ = 0;
  Index window_rows_ = 0, window_columns_ = 0, tallest_ = 0, widest_ = 0;
  Buffer<float> rows_;
  std::vector<Share> shares_, sorted_;
  // A share's key is its word, its first row of windows, and the number of those.
  std::vector<std::uint32_t> keys_, firsts_;
  // A bucket's number is its first window across, the number of those, and its cell.
  Vector<float> masses_, powers_;
  std::vector<const float*> parts_;
};

}  // namespace akic
