#include "plan/plan.hpp"

namespace akic {

void Cuts::containing(const float* x, const float* y, Index count, std::int32_t* cells) const {
  std::fill_n(cells, count, 0);
  const auto pass = [&](const std::vector<float>& cuts, const float* at,
                        std::int32_t cells_passed) {
    for (std::size_t c = 1; c < cuts.size(); ++c) {
      const float cut = cuts[c];
      for (Index i = 0; i < count; ++i) cells[i] += at[i] >= cut ? cells_passed : 0;
    }
  };
  pass(tops, y, std::int32_t(lefts.size()));
  pass(lefts, x, 1);
}

Plan::Plan(std::vector<Branch> branches) : branches_(std::move(branches)) {
  for (const auto& [source, pools] : branches_) {
    first_outputs_.push_back(bytes_.size());
    for (const Pool& pool : pools) {
      require(source && pool.vocabulary && pool.cuts.size() > 0 && !pool.outputs.empty(),
              "a pool needs a source, a vocabulary, a cell and an output");
      for (const auto& [encoding, regions, step] : pool.outputs) {
        require(encoding.components() == pool.vocabulary->size() && step >= 0 &&
                    encoding.order() == pool.outputs[0].encoding.order() &&
                    (encoding.order() == 0 || encoding.dimension() == pool.vocabulary->dimension),
                "a pool's encodings must fit its vocabulary and one another");
        for (const auto& cells : regions) {
          for (const Index cell : cells) require(cell < pool.cuts.size(), "a cell does not exist");
        }
        bytes_.push_back(Index(regions.size()) * encoding.length() * (step ? 1 : 4));
      }
    }
  }
}

std::unique_ptr<Plan::Scratch> Plan::borrow() {
  const std::lock_guard guard(lock_);
  if (idle_.empty()) return std::make_unique<Scratch>();
  auto scratch = std::move(idle_.back());
  idle_.pop_back();
  return scratch;
}

void Plan::give_back(std::unique_ptr<Scratch> scratch) {
  const std::lock_guard guard(lock_);
  idle_.push_back(std::move(scratch));
}

void Plan::assign(const Pool& pool, const Tile& tile, const std::int32_t* cells, Scratch& scratch) {
  const Index count = tile.rows.rows();
  const Index width = pool.weighting ? pool.weighting->width() : tile.rows.cols();
  require(pool.vocabulary->dimension == width, "descriptors must have the vocabulary's dimension");
  if (pool.weighting) {
    Eigen::Map<Matrix<float>> rows = scratch.weighted.room(count, width);
    Vector<float> weights = Eigen::Map<const Vector<float>>(tile.weights, count);
    pool.weighting->apply(tile.rows, scratch.weighting, rows, weights);
    scratch.assignment.load(rows, {cells, weights.data()});
  } else {
    scratch.assignment.load(tile.rows, {cells, tile.weights});
  }
  scratch.assignment.assign(*pool.vocabulary);
}

void Plan::sum(const Branch& branch, Pyramid& pyramid, const std::optional<Given>& given,
               Scratch& scratch, Poller poll) {
  const std::vector<Pool>& pools = branch.second;
  scratch.moments.resize(std::max(scratch.moments.size(), pools.size()));
  for (std::size_t p = 0; p < pools.size(); ++p) {
    const Vocabulary& vocabulary = *pools[p].vocabulary;
    scratch.moments[p].reset(pools[p].cuts.size() * vocabulary.size(), vocabulary.dimension,
                             pools[p].outputs[0].encoding.order());
  }
  branch.first->run(pyramid, given, scratch.source, [&](const Tile& tile) {
    poll();
    for (std::size_t p = 0; p < pools.size(); ++p) {
      std::int32_t cells[kTileRows];
      pools[p].cuts.containing(tile.x, tile.y, tile.rows.rows(), cells);
      assign(pools[p], tile, cells, scratch);
      scratch.moments[p].add(*pools[p].vocabulary, scratch.assignment);
    }
  });
}

void Plan::finish(const Output& output, const Moments& moments, Buffer<float>& buffer,
                  std::uint8_t* target) {
  const Index length = output.encoding.length();
  Eigen::Map<Matrix<float>> vector = buffer.room(1, length);
  for (const auto& cells : output.regions) {
    const float scale = output.encoding.unscaled(moments, cells, vector.data());
    if (output.step) {
      Eigen::Map<Matrix<std::int8_t>> bytes(reinterpret_cast<std::int8_t*>(target), 1, length);
      quantise(vector, scale > 0 ? output.step / scale : output.step, bytes);
      target += length;
    } else {
      vector *= scale;
      target = std::copy_n(reinterpret_cast<std::uint8_t*>(vector.data()), 4 * length, target);
    }
  }
}

void Plan::encode(const Image& image, const std::vector<std::optional<Given>>& given,
                  std::vector<Out<std::uint8_t>>& outputs, Index row, const Workers& workers) {
  require(given.size() == branches_.size() && outputs.size() == bytes_.size(),
          "each source needs an entry, and each output a matrix");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    require(row >= 0 && row < outputs[i].rows() && outputs[i].cols() == bytes_[i],
            "each output must have room for its vector");
  }
  Pyramid pyramid(image);
  parallel_for(workers, Index(branches_.size()), [&](Index b, int thread) {
    std::unique_ptr<Scratch> scratch = borrow();
    sum(branches_[b], pyramid, given[b], *scratch, Poller(thread == 0 ? workers.poll : nullptr));
    std::size_t next = first_outputs_[b];
    const Moments* moments = scratch->moments.data();
    for (const Pool& pool : branches_[b].second) {
      for (const Output& output : pool.outputs) {
        finish(output, *moments, scratch->vector, row_of(outputs[next++], row));
      }
      ++moments;
    }
    give_back(std::move(scratch));
  });
}

}  // namespace akic
