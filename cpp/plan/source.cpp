#include "plan/source.hpp"

#include "features/pose.hpp"

namespace akic {
namespace {

using namespace simd;

// Beside descriptors of norm 1, these let k-means and EM use scale and contrast without being led
// by them.
constexpr float kPerOctave = 0.2f, kPerLogContrast = 0.1f, kLeastContrast = 1e-3f;

float position(float coordinate, Index side) { return (coordinate + 0.5f) / float(side); }

}  // namespace

std::vector<Lattice> DenseSampling::lattices(Index height, Index width) const {
  std::vector<Lattice> found;
  for (const double zoom : zooms) {
    const Index tall = Pyramid::zoomed(height, zoom), wide = Pyramid::zoomed(width, zoom);
    const double spacing = max_points ? std::sqrt(double(tall * wide) / double(max_points)) : 0;
    const Index own = std::max(step, Index(std::ceil(spacing)));
    const auto positions = [&](Index side) {
      std::vector<float> along(side < extent ? 0 : (side - extent) / own + 1);
      for (Index i = 0; i < std::ssize(along); ++i) {
        along[i] = position(float(i * own) + 0.5f * float(extent - 1), side);
      }
      return along;
    };
    const double weight = std::pow(zoom, -2 * balance) * std::pow(double(own) / double(step), 2);
    const auto xs = positions(wide), ys = positions(tall);
    found.push_back({zoom, {std::ssize(ys), std::ssize(xs), own, 0}, weight, xs, ys});
  }
  return found;
}

// Gathers runs of descriptors into tiles.
class Source::Stream final : public GridOutput {
 public:
  Stream(const Source& source, Index raw_width, Scratch& scratch,
         const std::function<void(const Tile&)>& consume)
      : source_(source),
        pass_(scratch.pass),
        consume_(consume),
        raw_width_(raw_width),
        width_(source.projection_ ? source.projection_->width() : raw_width),
        raw_(scratch.raw.room(Room::kMost, round_up(raw_width, kLanes))),
        rows_(scratch.rows.room(kCapacity, round_up(width_ + source.tags_, kLanes))) {
    std::fill_n(facing_, Room::kMost, 1.0f);
  }

  void sample(const DenseSampling& sampling, Pyramid& pyramid, const Lattice& lattice) {
    if (lattice.grid.size() == 0) return;
    const double zoom = lattice.zoom;
    lattice_ = &lattice;
    std::fill_n(scales_, Room::kMost, kPerOctave * std::log2(sampling.scale / float(zoom)));
    fresh_ = true;
    sampling.descriptor->describe(pyramid.level(sampling.view, zoom), lattice.grid, *this, {});
    reduce_taken();
  }

  void cover(const SurfaceSampling& sampling, const Image& image, const CellLine& down,
             const CellLine& across) {
    const Index height = image.height(), width = image.width(), count = down.count * across.count;
    Matrix<float> descriptors(count, raw_width_), frames(count, 3);
    surface_cells(image, down, across, descriptors);
    Vector<float> weights(count);
    const auto centre = [](Index i, Index cells, Index side) {
      return float((double(i) + 0.5) * (double(side) / double(cells)) - 0.5);
    };
    for (Index i = 0; i < count; ++i) {
      const Index y = down.place(i / across.count), x = across.place(i % across.count);
      frames.row(i) << centre(x, across.window, width), centre(y, down.window, height), 1;
      weights[i] = (x + 1) % across.window > 1 && (y + 1) % down.window > 1 ? 1 : sampling.rim;
    }
    const Vector<float> none;
    pass_on({descriptors, frames, none, none}, height, width, weights.data());
  }

  void pass_on(const Given& given, Index height, Index width, const float* weights = nullptr) {
    for (Index first = 0; first < given.descriptors.rows(); first += Room::kMost) {
      const Index count = std::min(Room::kMost, given.descriptors.rows() - first);
      for (Index n = 0, i = first; n < count; ++n, ++i) {
        x_[filled_ + n] = position(given.frames(i, 0), width);
        y_[filled_ + n] = position(given.frames(i, 1), height);
        weights_[filled_ + n] = weights ? weights[i] : 1;
        scales_[n] = kPerOctave * std::log2(given.frames(i, 2));
        if (given.contrast.size()) contrast_[n] = given.contrast[i];
        if (given.facing.size()) facing_[n] = given.facing[i];
      }
      reduce(given.descriptors.middleRows(first, count));
    }
  }

  Room take(Index i, Index j, Index count) override {
    reduce_taken();
    taken_ = count;
    for (Index n = 0; n < Room::kMost; n += kLanes) {
      store(x_ + filled_ + n, load_within(lattice_->xs.data() + j, n, count));
    }
    std::fill_n(y_ + filled_, Room::kMost, lattice_->ys[i]);
    std::fill_n(weights_ + filled_, Room::kMost, float(lattice_->weight));
    return {raw_.data(), raw_.cols(), contrast_, facing_};
  }

  // Hands on a tile, or what there is of one.
  void hand_on() {
    const Index count = std::min(filled_, kTileRows);
    if (count) consume_({rows_.topLeftCorner(count, width_ + source_.tags_), x_, y_, weights_});
    filled_ -= count;
    std::copy_n(row_of(rows_, count), filled_ * rows_.cols(), rows_.data());
    for (float* values : {x_, y_, weights_}) std::copy_n(values + count, filled_, values);
  }

 private:
  static constexpr Index kCapacity = kTileRows + Room::kMost;

  void reduce_taken() {
    if (taken_) reduce(raw_.topLeftCorner(std::exchange(taken_, 0), raw_width_));
  }

  void reduce(In<float> descriptors) {
    const Index count = descriptors.rows();
    if (const auto& projection = source_.projection_) {
      if (std::exchange(fresh_, false)) projection->set_origin(descriptors.data(), pass_);
      projection->apply(descriptors, pass_, rows_.middleRows(filled_, count));
    } else {
      for (Index n = 0; n < count; ++n) {
        for (Index d = 0; d < width_; d += kLanes) {
          store(&rows_(filled_ + n, d), load_within(row_of(descriptors, n), d, width_));
        }
      }
    }
    if (source_.tags_) tag(count);
    if ((filled_ += count) >= kTileRows) hand_on();
  }

  void tag(Index count) {
    using Run = Eigen::Array<float, Room::kMost, 1>;
    const auto [of_place, of_scale, of_contrast] = source_.tag_weights_;
    const Run contrast =
        of_contrast * kPerLogContrast * (kLeastContrast + Eigen::Map<Run>(contrast_)).log();
    float xs[Room::kMost], ys[Room::kMost];
    for (Index n = 0; n < count; n += kLanes) {
      Floats x = load(x_ + filled_ + n) - 0.5f, y = load(y_ + filled_ + n) - 0.5f;
      pose_points(load(facing_ + n), x, y);
      store(xs + n, of_place * x), store(ys + n, of_place * y);
    }
    for (Index n = 0; n < count; ++n) {
      float* tags = &rows_(filled_ + n, width_);
      tags[0] = xs[n], tags[1] = ys[n], tags[2] = of_scale * scales_[n];
      if (source_.tags_ > 3) tags[3] = contrast[n];
    }
  }

  const Source& source_;
  Projection::Pass& pass_;
  const std::function<void(const Tile&)>& consume_;
  const Index raw_width_, width_;
  Eigen::Map<Matrix<float>> raw_, rows_;
  const Lattice* lattice_ = nullptr;
  bool fresh_ = true;
  Index taken_ = 0, filled_ = 0;
  float x_[kCapacity] = {}, y_[kCapacity] = {}, weights_[kCapacity];
  float scales_[Room::kMost], contrast_[Room::kMost] = {}, facing_[Room::kMost];
};

Source::Source(Sampling sampling, In<float> basis, Index tags, TagWeights tag_weights)
    : depth_(basis.rows()), tags_(tags), tag_weights_(tag_weights) {
  if (const auto* dense = std::get_if<DenseSampling>(&sampling)) dense_ = *dense;
  if (const auto* surface = std::get_if<SurfaceSampling>(&sampling)) surface_ = *surface;
  require(!surface_ || (surface_->cell >= 1 && tags < 4),
          "cells need a size, and have no contrast");
  require(tags == 0 || tags == 3 || tags == 4, "there are 0, 3 or 4 tags");
  require(!dense_ || (dense_->descriptor && dense_->step > 0 && dense_->extent > 0),
          "a grid needs a descriptor and a positive step");
  if (basis.size()) projection_.emplace(basis);
}

Index Source::raw_width(const Pyramid& pyramid, const std::optional<Given>& given) const {
  require((dense_ || surface_) != given.has_value(), "descriptors are either sampled or given");
  const Index n = given ? given->descriptors.rows() : 0;
  require(!given || (given->frames.rows() == n && given->frames.cols() >= 3 &&
                     (given->contrast.size() == n || (given->contrast.size() == 0 && tags_ < 4)) &&
                     (given->facing.size() == n || given->facing.size() == 0)),
          "each descriptor needs its frame and its notes");
  const Index width = given      ? given->descriptors.cols()
                      : surface_ ? surface_dimension(pyramid.channels(surface_->view))
                                 : dense_->descriptor->dimension(pyramid.channels(dense_->view));
  require(width > 0 && (depth_ == 0 || width == depth_), "descriptors must fit the basis");
  return width;
}

Index Source::width(const Pyramid& pyramid, const std::optional<Given>& given) const {
  return (projection_ ? projection_->width() : raw_width(pyramid, given)) + tags_;
}

std::vector<std::pair<Index, double>> Source::levels(const Pyramid& pyramid,
                                                     const std::optional<Given>& given) const {
  if (surface_) {
    return {
        {surface_->cells_along(pyramid.height(1)) * surface_->cells_along(pyramid.width(1)), 1}};
  }
  if (!dense_) return {{given.value().descriptors.rows(), 1}};
  std::vector<std::pair<Index, double>> levels;
  for (const Lattice& lattice : dense_->lattices(pyramid.height(1), pyramid.width(1))) {
    levels.emplace_back(lattice.grid.size(), lattice.weight);
  }
  return levels;
}

void Source::run(Pyramid& pyramid, const std::optional<Given>& given, Scratch& scratch,
                 const std::function<void(const Tile&)>& consume) const {
  if (dense_ && !given) {
    return run(pyramid, dense_->lattices(pyramid.height(1), pyramid.width(1)), scratch, consume);
  }
  if (surface_ && !given) {
    const Index rows = surface_->cells_along(pyramid.height(1));
    const Index columns = surface_->cells_along(pyramid.width(1));
    return run(pyramid, {rows, rows}, {columns, columns}, scratch, consume);
  }
  Stream stream(*this, raw_width(pyramid, given), scratch, consume);
  stream.pass_on(*given, pyramid.height(1), pyramid.width(1));
  stream.hand_on();
}

void Source::run(Pyramid& pyramid, const CellLine& down, const CellLine& across, Scratch& scratch,
                 const std::function<void(const Tile&)>& consume) const {
  Stream stream(*this, raw_width(pyramid, std::nullopt), scratch, consume);
  stream.cover(surface_.value(), pyramid.level(surface_->view, 1), down, across);
  stream.hand_on();
}

void Source::run(Pyramid& pyramid, const std::vector<Lattice>& lattices, Scratch& scratch,
                 const std::function<void(const Tile&)>& consume) const {
  Stream stream(*this, raw_width(pyramid, std::nullopt), scratch, consume);
  for (const Lattice& lattice : lattices) stream.sample(dense_.value(), pyramid, lattice);
  stream.hand_on();
}

void Source::keep(Pyramid& pyramid, const std::optional<Given>& given,
                  InVector<std::int64_t> chosen, Out<float> rows, Out<float> places) const {
  Index total = 0;
  for (const auto& level : levels(pyramid, given)) total += level.first;
  require(chosen.size() == 0 || (chosen.minCoeff() >= 0 && chosen.maxCoeff() < total),
          "only descriptors that exist can be chosen");
  require(rows.rows() == chosen.size() && rows.cols() == width(pyramid, given) &&
              places.rows() == chosen.size() && places.cols() == 3,
          "the outputs must have a row for each chosen descriptor");
  std::vector<Index> targets(total, -1);
  for (Index i = 0; i < chosen.size(); ++i) targets[chosen[i]] = i;
  const Index* target = targets.data();
  Scratch scratch;
  run(pyramid, given, scratch, [&](const Tile& tile) {
    for (Index r = 0; r < tile.rows.rows(); ++r, ++target) {
      if (*target < 0) continue;
      std::copy_n(row_of(tile.rows, r), rows.cols(), row_of(rows, *target));
      float* place = row_of(places, *target);
      place[0] = tile.x[r], place[1] = tile.y[r], place[2] = tile.weights[r];
    }
  });
}

}  // namespace akic
