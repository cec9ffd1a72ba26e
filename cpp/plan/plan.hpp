// A fitted recipe, from an image to every channel's vector in one call.
//
// Channels share all that they can. Each source of descriptors feeds some pools, which sum them
// against a vocabulary in the cells of a grid, and each pool's sums make some channels' vectors.
#pragma once

#include "encoding/encoding.hpp"
#include "encoding/oddness.hpp"
#include "plan/window_sums.hpp"

namespace akic {

// The rectangles between cuts in the unit square, numbered row by row. A cut belongs to the cell
// after it. The first of `tops` and of `lefts` is the edge.
struct Cuts {
  std::vector<float> tops, lefts;

  Index size() const { return Index(tops.size() * lefts.size()); }
  void containing(const float* x, const float* y, Index count, std::int32_t* cells) const;
};

struct Output {
  Encoding encoding;
  std::vector<std::vector<Index>> regions;  // The cells of each.
  float step;                               // Of a stored byte, or 0 for floats.
};

struct Pool {
  std::shared_ptr<const OddWeighting> weighting;  // If there is one, its rows are summed.
  std::shared_ptr<const Vocabulary> vocabulary;
  Cuts cuts;
  std::vector<Output> outputs;
};

class Plan {
 public:
  using Branch = std::pair<std::shared_ptr<const Source>, std::vector<Pool>>;

  explicit Plan(std::vector<Branch> branches);

  // `given` has an entry for each source. `outputs` has a matrix for each output, in order, whose
  // `row` gets the bytes of its regions' vectors. Threads take a source each, and may share a plan.
  void encode(const Image& image, const std::vector<std::optional<Given>>& given,
              std::vector<Out<std::uint8_t>>& outputs, Index row, const Workers& workers);

  // The same for overlapping windows of an image, row by row. No source's descriptors may be given.
  void encode_windows(const Image& image, const Windows& down, const Windows& across,
                      std::vector<Out<std::uint8_t>>& outputs, const Workers& workers);

 private:
  struct Scratch {
    Source::Scratch source;
    Assignment assignment;
    std::vector<Moments> moments;
    std::vector<WindowSums> windows;
    OddWeighting::Scratch weighting;
    Buffer<float> weighted, vector;
  };

  std::unique_ptr<Scratch> borrow();
  void give_back(std::unique_ptr<Scratch> scratch);
  static void assign(const Pool& pool, const Tile& tile, const std::int32_t* cells,
                     Scratch& scratch);
  static void sum(const Branch& branch, Pyramid& pyramid, const std::optional<Given>& given,
                  Scratch& scratch, Poller poll);
  static void finish(const Output& output, const Moments& moments, Buffer<float>& buffer,
                     std::uint8_t* target);

  const std::vector<Branch> branches_;
  std::vector<std::size_t> first_outputs_;
  std::vector<Index> bytes_;
  std::vector<std::unique_ptr<Scratch>> idle_;
  std::mutex lock_;
};

}  // namespace akic
