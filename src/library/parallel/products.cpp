// Records the launches of the matrix product: product_tiles.lk on a GPU, product_panels.lk and
// product_vectors.lk on a CPU, and products.lk on both.
#include <algorithm>

#include "library/parallel/product_shapes.h"

namespace lockstep::parallel {
namespace {

/// The blocks' sums may take this many elements, or a quarter as many as the factors have.
constexpr u64 least_room_for_sums = 1 << 22;

struct Shape {
  u32 rows;
  u32 columns;
  u32 terms;
  u32 parts;
  u32 splits;
  u32 last_extent;
  AnyBuffer outer_axes;
  LOCKSTEP_FIELDS(rows, columns, terms, parts, splits, last_extent, outer_axes)
};

struct Tiling {
  u32 height;
  u32 width;
  u32 each = 1;
  LOCKSTEP_FIELDS(height, width, each)
};

/// The least multiple of `unit` that covers `length` in this many pieces.
u32 piece_of(u32 length, u32 pieces, u32 unit) { return tiles_for(length, u64{pieces} * unit) * unit; }

/// A result that is one row or column lies as its transpose does, so the factors may change sides. A CPU
/// copies fastest from rows on the left, and from adjacent columns on the right.
void follow_memory(Product& product) {
  const bool has_columns_on_the_left = product.columns == 1 && product.a.line_stride == 1;
  const bool has_rows_on_the_right = product.rows == 1 && product.b.term_stride == 1;
  if (!has_columns_on_the_left && !has_rows_on_the_right) return;
  std::swap(product.a, product.b);
  std::swap(product.rows, product.columns);
  for (std::size_t i = 0; i < product.outer_axes.size(); i += 3)
    std::swap(product.outer_axes[i + 1], product.outer_axes[i + 2]);
}

class Multiplier {
 public:
  Multiplier(Engine& engine, CommandList& list, const Product& product, AnyBuffer result)
      : engine_(engine),
        tuning_(engine.tuning),
        list_(list),
        type_(result.type()),
        a_(product.a),
        b_(product.b),
        shape_{product.rows,
               product.columns,
               product.terms,
               product.matrices,
               1,
               product.last_extent,
               engine.scratch.take(Scratch::NarrowerColumn, Type::U32, product.outer_axes.size())},
        result_(std::move(result)) {
    if (!product.outer_axes.empty()) list.upload(shape_.outer_axes, std::vector(product.outer_axes));
  }

  void record() {
    const u32 blocks = tiles_for(shape_.terms, product_block);
    if (!gains_from_splitting(blocks)) {
      multiply(result_);
      return;
    }
    shape_.splits = blocks;
    shape_.parts *= blocks;
    const AnyBuffer sums = engine_.scratch.take(Scratch::Column, type_, result_.size() * blocks);
    multiply(sums);
    Launch(engine_.kernels.get("products.lk", "add_blocks", {type_, 2 * tuning_.product_burst}),
           {{"sums", sums}, {"splits", blocks}, {"area", shape_.rows * shape_.columns}, {"c", result_}})
        .record(list_);
  }

 private:
  /// A small result cannot keep the device busy, unless each of its blocks is a product of its own.
  bool gains_from_splitting(u32 blocks) const {
    const u64 room = std::max(least_room_for_sums, (a_.elements.size() + b_.elements.size()) / 4);
    return blocks > 1 && tuning_.compute_units > 1 && result_.size() < tuning_.busy_product &&
           result_.size() * blocks <= room;
  }

  void multiply(const AnyBuffer& c) { tuning_.is_for_gpu ? multiply_on_gpu(c) : multiply_on_cpu(c); }

  u64 area() const { return u64{shape_.rows} * shape_.columns; }
  u32 vector_length() const { return tuning_.vector_bytes / size_of(type_); }

  void multiply_on_cpu(const AnyBuffer& c) {
    if (area() * std::min(shape_.terms, 16U) <= 32) {
      multiply_elements(c);
    } else if (shape_.columns == 1 && a_.term_stride == 1) {
      multiply_rows(c);
    } else if (shape_.rows == 1 && b_.line_stride == 1 && shape_.columns >= 8 * vector_length()) {
      multiply_columns(c);
    } else {
      multiply_panels(c);
    }
  }

  void multiply_on_gpu(const AnyBuffer& c) {
    // There the invocations of a subgroup read adjacent elements without the help of shared memory.
    const bool is_coalesced =
        (shape_.rows <= 2 && b_.line_stride == 1) || (shape_.columns == 1 && a_.line_stride == 1);
    const ProductTile tile = fastest_tile();
    const bool fits_launch = tiles_of(tile.height(), tile.width()) * tile.down * tile.across <= max_length;
    area() <= 128 || is_coalesced || !fits_launch ? multiply_elements(c) : multiply_tiles(tile, c);
  }

  /// In one matrix.
  u64 tiles_of(u32 height, u32 width) const {
    return u64{tiles_for(shape_.rows, height)} * tiles_for(shape_.columns, width);
  }

  void multiply_elements(const AnyBuffer& c) {
    Launch(engine_.kernels.get("products.lk", "multiply_elements", {type_, tuning_.product_burst}),
           {{"a", a_}, {"b", b_}, {"shape", shape_}, {"c", c}})
        .record(list_);
  }

  ProductTile fastest_tile() const {
    const auto time_with = [&](const ProductTile& tile) {
      const u64 rounds =
          ceil_divide(tiles_of(tile.height(), tile.width()) * shape_.parts, tuning_.compute_units);
      return rounds * tile.height() * tile.width() * 100 / tile.speed;
    };
    return std::ranges::min(type_ == Type::F32 ? tuning_.f32_tiles : tuning_.f64_tiles, {}, time_with);
  }

  void multiply_tiles(const ProductTile& tile, const AnyBuffer& c) {
    Launch(engine_.kernels.get("product_tiles.lk", "multiply_tiles",
                               {type_, tile.down, tile.across, tile.rows, tile.columns, tile.slices}),
           {{"a", a_}, {"b", b_}, {"shape", shape_}, {"c", c}})
        .record(list_);
  }

  void multiply_rows(const AnyBuffer& c) {
    const u32 each = tiles_for(tuning_.least_share / 4, shape_.terms / shape_.splits);
    Launch(engine_.kernels.get("product_vectors.lk", "multiply_rows", {type_}),
           {{"a", a_}, {"b", b_}, {"shape", shape_}, {"each", each}, {"c", c}})
        .record(list_);
  }

  void multiply_columns(const AnyBuffer& c) {
    const u32 widest = 8192 / size_of(type_);
    const u32 pieces =
        std::max(tiles_for(shape_.columns, widest), tiles_for(tuning_.compute_units, shape_.parts));
    const u32 width = piece_of(shape_.columns, pieces, 8 * vector_length());
    Launch(engine_.kernels.get("product_vectors.lk", "multiply_columns", {type_, vector_length(), widest}),
           {{"a", a_}, {"b", b_}, {"shape", shape_}, {"width", width}, {"c", c}})
        .record(list_);
  }

  /// Tiles as large as the cache allows, and then smaller until each thread has a few.
  Tiling choose_tiling(u32 threads, u32 strip, u32 panel) const {
    const u32 widest = std::max(tuning_.panel_bytes / product_block / size_of(type_) / panel, 1U) * panel;
    Tiling tiling{piece_of(shape_.rows, 1, strip),
                  piece_of(shape_.columns, tiles_for(shape_.columns, widest), panel)};
    const u64 wanted = threads == 1 ? 1 : 4 * threads;
    const auto tiles = [&] { return tiles_of(tiling.height, tiling.width) * shape_.parts; };
    while (tiles() < wanted && (tiling.height > strip || tiling.width > panel)) {
      if (tiling.width == panel || tiling.height >= tiling.width) {
        tiling.height = piece_of(tiling.height, 2, strip);
      } else {
        tiling.width = piece_of(tiling.width, 2, panel);
      }
    }
    tiling.each = tiles_for(tiles(), u64{16} * threads);
    return tiling;
  }

  void multiply_panels(const AnyBuffer& c) {
    const u32 vector = vector_length();
    // The sums take three quarters of the registers, of which the wider vectors have twice as many. A single
    // vector has as many rows as fit into shared memory.
    const bool is_narrow = shape_.columns <= vector;
    const u32 vectors = is_narrow ? 1 : tuning_.vector_bytes == 64 && shape_.columns > 2 * vector ? 4 : 2;
    const u32 strip = !is_narrow ? 6 : type_ == Type::F32 ? 12 : 7;
    const u32 panel = vectors * vector;

    const u64 padded_area =
        u64{std::max(shape_.rows, strip)} * std::max(shape_.columns, panel) * shape_.parts;
    const f64 work = static_cast<f64>(padded_area) * std::max(shape_.terms / shape_.splits, 16U);
    const auto threads =
        static_cast<u32>(std::clamp<f64>(work / tuning_.least_product_work, 1, tuning_.compute_units));
    const Tiling tiling = choose_tiling(threads, strip, panel);
    const u64 copies = u64{threads} * product_block * (tiling.width + panel);
    Launch(engine_.kernels.get("product_panels.lk", "multiply_panels", {type_, vector, strip, vectors}),
           {{"a", a_},
            {"b", b_},
            {"shape", shape_},
            {"tiling", tiling},
            {"c", c},
            {"copies", engine_.scratch.take(Scratch::Status, type_, copies)},
            {"tickets", engine_.scratch.take(Scratch::Small, Type::U32, 1)}})
        .on(Grid{threads})
        .record(list_);
  }

  Engine& engine_;
  const Tuning& tuning_;
  CommandList& list_;
  Type type_;
  Factor a_;
  Factor b_;
  Shape shape_;
  AnyBuffer result_;
};

}  // namespace

void Algorithms::matmul(CommandList& list, const AnyBuffer& a, const Layout& a_layout, const AnyBuffer& b,
                        const Layout& b_layout, const AnyBuffer& product) {
  require_elements({"the left factor", a}, a.type() == Type::F32 || a.type() == Type::F64, "f32 or f64");
  kit::require_type({"the right factor", b}, a.type());
  kit::require_type({"the product", product}, a.type());
  Product described = describe_product(a, a_layout, b, b_layout, product);
  engine_->check_buffers(list, {{"the left factor", a}, {"the right factor", b}}, {{"the product", product}});
  if (product.empty()) return;
  if (described.terms == 0) {
    list.fill(product, Scalar{product.type(), 0});
    return;
  }
  if (!engine_->tuning.is_for_gpu) follow_memory(described);
  Multiplier(*engine_, list, described, product).record();
}

}  // namespace lockstep::parallel
