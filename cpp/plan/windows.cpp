#include "plan/windows.hpp"

#include "plan/plan.hpp"

namespace akic {
namespace {

// On a coarse level, whole margins would leave too few descriptors. They get at most this share of
// the room that a descriptor has to move in.
constexpr double kMostForMargins = 0.6;
constexpr Index kOuterCells = 4;  // Of a surface, at both ends of a window's side together.

// Each window takes the n points that are nearest its centre. The first of all `points` lies at
// `origin`, and the others follow a `step` apart, in the image's pixels.
std::vector<Holders> nearest(const Windows& windows, Index n, Index points, double origin,
                             double step) {
  std::vector<Holders> found(points);
  for (Index w = 0; w < windows.count(); ++w) {
    const double middle = (windows.starts[w] + double(windows.size) / 2 - origin) / step;
    const Index first = std::clamp<Index>(std::lround(middle - double(n - 1) / 2), 0, points - n);
    for (Holders& holders : std::span(found).subspan(first, n)) {
      holders = {holders.end ? holders.first : std::uint8_t(w), std::uint8_t(w + 1)};
    }
  }
  return found;
}

// One axis of a lattice.
struct Line {
  std::vector<float> positions;
  std::vector<Holders> holders;
  double thinning;  // An image's descriptors for each one of a window's.
};

// `own` has the positions in an image of a window's size. `side` is that of the whole image.
Line dense_line(const DenseSampling& sampling, const Lattice& lattice,
                const std::vector<float>& own, const Windows& windows, Index side) {
  const Index step = lattice.grid.step, level = Pyramid::zoomed(side, lattice.zoom);
  const Index points = (level - sampling.extent) / step + 1;
  const double room = double(Pyramid::zoomed(windows.size, lattice.zoom) - sampling.extent);
  const double inside = room - std::min(2.0 * double(sampling.margin), kMostForMargins * room);
  const Index n = std::clamp<Index>(std::lround((inside + 1) / double(step)), 1, std::ssize(own));
  std::vector<float> positions(points);
  for (Index i = 0; i < points; ++i) {
    positions[i] = std::lerp(own.front(), own.back(), n > 1 ? float(i % n) / float(n - 1) : 0.5f);
  }
  const double pixel = double(side) / double(level), origin = pixel * double(sampling.extent) / 2;
  return {positions, nearest(windows, n, points, origin, pixel * double(step)),
          double(own.size()) / double(n)};
}

CellLine cell_line(const SurfaceSampling& sampling, const Windows& windows, Index side) {
  const Index window = sampling.cells_along(windows.size);
  return {std::lround(double(window * side) / double(windows.size)), window};
}

std::vector<Holders> inner_cells(const CellLine& line, const Windows& windows, Index side) {
  const double cell = double(side) / double(line.count);
  const Index n = std::max(line.window - kOuterCells, (line.window + 1) / 2);
  return nearest(windows, n, line.count, cell / 2, cell);
}

}  // namespace

SharedDescriptors::SharedDescriptors(const Source& source, Pyramid& pyramid, const Windows& down,
                                     const Windows& across)
    : source_(source), pyramid_(pyramid) {
  const Index height = pyramid.height(1), width = pyramid.width(1);
  if (const auto& surface = source.surface()) {
    down_ = cell_line(*surface, down, height), across_ = cell_line(*surface, across, width);
    add_holders(inner_cells(down_, down, height), inner_cells(across_, across, width));
    return;
  }
  require(source.dense().has_value(), "given descriptors cannot be shared");
  for (const Lattice& own : source.dense()->lattices(down.size, across.size)) {
    if (own.grid.size() == 0) continue;
    const Line y = dense_line(*source.dense(), own, own.ys, down, height);
    const Line x = dense_line(*source.dense(), own, own.xs, across, width);
    const Grid grid{std::ssize(y.positions), std::ssize(x.positions), own.grid.step, 0};
    const double weight = own.weight * y.thinning * x.thinning;
    lattices_.push_back({own.zoom, grid, weight, x.positions, y.positions});
    add_holders(y.holders, x.holders);
  }
}

void SharedDescriptors::add_holders(const std::vector<Holders>& rows,
                                    const std::vector<Holders>& columns) {
  for (const Holders row : rows) {
    for (const Holders column : columns) holders_.emplace_back(row, column);
  }
}

void SharedDescriptors::run(Source::Scratch& scratch,
                            const std::function<void(const Tile&)>& consume) const {
  if (source_.surface()) return source_.run(pyramid_, down_, across_, scratch, consume);
  source_.run(pyramid_, lattices_, scratch, consume);
}

void Plan::encode_windows(const Image& image, const Windows& down, const Windows& across,
                          std::vector<Out<std::uint8_t>>& outputs, const Workers& workers) {
  for (const auto& [windows, side] : {std::pair(down, image.height()), {across, image.width()}}) {
    require(windows.size > 0 && windows.size <= side && windows.count() <= Holders::kMostWindows &&
                std::is_sorted(windows.starts.begin(), windows.starts.end()),
            "there may be 255 windows along a side, in order and no larger than the image");
  }
  require(outputs.size() == bytes_.size(), "each output needs a matrix");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    require(outputs[i].rows() == down.count() * across.count() && outputs[i].cols() == bytes_[i],
            "each output must have room for each window's vector");
  }
  Pyramid pyramid(image);
  std::unique_ptr<Scratch> borrowed = borrow();
  Scratch& scratch = *borrowed;
  std::vector<WindowSums>& sums = scratch.windows;
  Poller poll(workers.poll);
  scratch.moments.resize(across.count());
  std::size_t next = 0;
  for (const Branch& branch : branches_) {
    const std::vector<Pool>& pools = branch.second;
    const SharedDescriptors shared(*branch.first, pyramid, down, across);
    sums.resize(std::max(sums.size(), pools.size()));
    for (std::size_t p = 0; p < pools.size(); ++p) {
      sums[p].reset(*pools[p].vocabulary, pools[p].cuts.size(),
                    pools[p].outputs[0].encoding.order(), shared.holders());
    }
    shared.run(scratch.source, [&](const Tile& tile) {
      poll();
      for (std::size_t p = 0; p < pools.size(); ++p) {
        std::int32_t cells[kTileRows];
        pools[p].cuts.containing(tile.x, tile.y, tile.rows.rows(), cells);
        assign(pools[p], tile, nullptr, scratch);
        sums[p].add(scratch.assignment, cells);
      }
    });
    for (std::size_t p = 0; p < pools.size(); next += pools[p++].outputs.size()) {
      sums[p].sort();
      for (Index i = 0; i < down.count(); ++i) {
        poll();
        sums[p].sum(i, scratch.moments);
        for (Index j = 0; j < across.count(); ++j) {
          for (std::size_t o = 0; o < pools[p].outputs.size(); ++o) {
            finish(pools[p].outputs[o], scratch.moments[j], scratch.vector,
                   row_of(outputs[next + o], i * across.count() + j));
          }
        }
      }
    }
  }
  give_back(std::move(borrowed));
}

}  // namespace akic
