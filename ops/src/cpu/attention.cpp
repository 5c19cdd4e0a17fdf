#include <algorithm>
#include <cstdint>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/attention_tile.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/divide_up.h"

namespace spoolgrad::cpu {
namespace {

int64_t query_tiles(const Attention& job) { return divide_up(job.queries, Attention::kTile); }

/// Into how many parts the backward pass cuts a head, so that few heads keep all threads busy.
int64_t parts_of_a_head(const Attention& job) {
  // In matrix products. A part makes the weights of the tiles in its rows or its columns, which
  // takes two products and the softmax, and then takes three more for its share of the gradients.
  const auto time = [&](int64_t parts) {
    const double share = 1.0 / parts;
    return divide_up(job.all_heads() * parts, job.workers) * (3 * share * (2 - share) + 3 * share);
  };
  int64_t best = 1;
  for (int64_t parts = 2; parts <= std::min(job.workers, query_tiles(job)); ++parts) {
    if (time(parts) < time(best)) best = parts;
  }
  return best;
}

/// An online softmax, as in FlashAttention. A query's maximum score is known only after the last
/// key, so weights are relative to the maximum so far, and the sums are rescaled when that rises.
template <class T>
class Forward {
 public:
  Forward(const Attention& job, Pointers data, int64_t worker) : tile_(job, data, worker) {}

  /// The results of one tile of queries.
  void compute(int64_t piece) {
    const Attention& job = tile_.job;
    tile_.load_queries(piece / query_tiles(job), piece % query_tiles(job) * Attention::kTile);
    std::fill_n(peaks_, tile_.width, -kernels::kInfinity<T>);
    tile_.for_each_key_tile([&] {
      for (int64_t query = 0; query < tile_.width; query += V::kLanes) weigh(query);
      if (tile_.seed != nullptr) drop();
      const Matrix<T> sums = tile_.by_query(sums_);
      multiply<T>({job.value_width, tile_.width, tile_.keys, sums,
                   tile_.transposed(tile_.value_matrix(), job.value_width, value_rows_),
                   tile_.by_query(tile_.scores).read_only(), tile_.after_first(sums)},
                  kByTiles);
    });
    for (int64_t query = 0; query < tile_.width; query += V::kLanes) normalise(query);
    tile_.write_rows(sums_, job.value_width,
                     tile_.output(Attention::kResult, job.result, tile_.first_query));
  }

 private:
  using V = Vec<T>;

  /// A query that has seen no key yet has weights of exp(-inf - 0), not exp(-inf + inf).
  static V finite(V peak) { return where(peak == -kernels::kInfinity<T>, 0, peak); }

  /// Turns the scores of one register's queries into weights, which do not yet sum to 1.
  void weigh(int64_t query) {
    T* const column = tile_.scores + query;
    const int64_t step = tile_.width;
    const int64_t end = tile_.keys * step;
    const V old_peak = V::load(peaks_ + query);
    V peak = old_peak;
    for (int64_t at = 0; at < end; at += step) {
      const V score = V::load(column + at);
      peak = where(score > peak, score, peak);  // passes over a NaN, which spreads through the sum
    }
    peak.store(peaks_ + query);

    const V base = finite(peak);
    V total = 0;
    for (int64_t at = 0; at < end; at += step) {
      const V weight = exp_of_gap(V::load(column + at) - base);
      weight.store(column + at);
      total += weight;
    }
    if (tile_.first_key > 0) {
      const V shrink = exp_of_gap(old_peak - base);
      total = fma(V::load(totals_ + query), shrink, total);
      scale_sums(query, shrink);
    }
    total.store(totals_ + query);
  }

  void drop() {
    T* const weights = tile_.scores;
    const T* const factors = tile_.factors;
    for (int64_t at = 0, end = tile_.keys * tile_.width; at < end; at += V::kLanes) {
      (V::load(weights + at) * V::load(factors + at)).store(weights + at);
    }
  }

  void normalise(int64_t query) {
    const V total = V::load(totals_ + query);
    const V reciprocal = where(total == 0, 0, 1 / total);
    scale_sums(query, reciprocal);
    T* const statistics = tile_.statistics() + query;
    store_lanes(finite(V::load(peaks_ + query)), statistics, tile_.queries - query);
    store_lanes(reciprocal, statistics + tile_.job.queries, tile_.queries - query);
  }

  void scale_sums(int64_t query, V factor) {
    T* const column = sums_ + query;
    const int64_t step = tile_.width;
    for (int64_t at = 0, end = tile_.job.value_width * step; at < end; at += step) {
      (V::load(column + at) * factor).store(column + at);
    }
  }

  AttentionTile<T> tile_;
  T* const sums_ = tile_.reserve(tile_.job.value_width);
  T* const value_rows_ = tile_.reserve(tile_.job.value_width);
  T peaks_[Attention::kTile];
  T totals_[Attention::kTile];
};

/// With weights P, result O = P V and its gradient G:
///
///   dV = Pᵀ G,   dS = scale P * (G Vᵀ - rowsum(G * O)),   dQ = dS K,   dK = dSᵀ Q
template <class T>
class Backward {
 public:
  Backward(const kernels::AttentionBackward& kernel, Pointers data, int64_t worker)
      : kernel_(kernel), job_(kernel.forward), tile_(job_, data, worker) {}

  /// One part of a head: the gradients of every `parts_`-th tile of queries, and likewise of keys.
  /// Each is summed by one thread and in one order, however many parts there are.
  void compute(int64_t piece) {
    const int64_t part = piece % parts_;
    const auto owns = [&](int64_t first) { return first / Attention::kTile % parts_ == part; };
    for (int64_t first = 0; first < job_.queries; first += Attention::kTile) {
      tile_.load_queries(piece / parts_, first);
      load_grads();
      const auto add_gradients = [&] {
        differentiate_scores();
        if (owns(tile_.first_key)) add_to_keys();
        if (owns(first)) add_to_queries();
      };
      tile_.for_each_key_tile(add_gradients, owns(first) ? 0 : part, owns(first) ? 1 : parts_);
      if (!owns(first)) continue;
      tile_.write_rows(grad_queries_, job_.key_width,
                       tile_.output(Attention::kGradQuery, kernel_.grad_query, first));
    }
    if (part == 0) clear_unseen_keys();
  }

 private:
  using V = Vec<T>;

  Matrix<T> grad_keys(int64_t first) const {
    return tile_.output(Attention::kGradKey, kernel_.grad_key, first);
  }
  Matrix<T> grad_values(int64_t first) const {
    return tile_.output(Attention::kGradValue, kernel_.grad_value, first);
  }

  void clear_unseen_keys() const {
    for (int64_t key = job_.keys_seen_by(job_.queries); key < job_.keys; ++key) {
      std::fill_n(grad_keys(key).data, job_.key_width, 0);
      std::fill_n(grad_values(key).data, job_.value_width, 0);
    }
  }

  void load_grads() {
    const int64_t first = tile_.first_query;
    const Matrix<const T> grads = tile_.input(Attention::kGradResult, kernel_.grad_result, first);
    grads_ = close_rows(grads, tile_.queries, job_.value_width, grad_rows_);
    queries_ = close_rows(tile_.input(Attention::kQuery, job_.query, first), tile_.queries,
                          job_.key_width, query_rows_);
    tile_.read_columns(grads, job_.value_width, grad_columns_);

    const Matrix<const T> results = tile_.input(Attention::kResult, job_.result, first);
    const Matrix<T> columns = tile_.by_query(grad_columns_);
    // The terms are added in the order of G Vᵀ, so that dS is exactly 0 where one key has all
    // weight.
    for (int64_t query = 0; query < tile_.queries; query += V::kLanes) {
      V mean = 0;
      alignas(V) T square[V::kLanes * V::kLanes];
      for (int64_t d = 0; d < job_.value_width; ++d) {
        if (d % V::kLanes == 0) {
          transpose_block<T, T>(results.from(query, d).transposed(), job_.value_width - d,
                                tile_.queries - query, {square, V::kLanes, 1});
        }
        mean =
            fma(V::load(square + d % V::kLanes * V::kLanes), V::load(columns.at(d, query)), mean);
      }
      mean.store(means_ + query);
    }
  }

  void differentiate_scores() {
    multiply<T>({tile_.keys, tile_.width, job_.value_width, tile_.by_query(grad_scores_),
                 tile_.value_matrix(), tile_.by_query(grad_columns_).read_only()},
                kByTiles);
    for (int64_t query = 0; query < tile_.width; query += V::kLanes) through_softmax(query);
  }

  void add_to_keys() const {
    const bool seen_before = tile_.first_query > (job_.causal ? tile_.first_key : 0);
    const auto add = [&](Matrix<T> sums, T* by_query, const Matrix<const T>& b, int64_t length) {
      multiply<T>({tile_.keys, length, tile_.queries, sums, tile_.by_query(by_query).read_only(), b,
                   seen_before ? sums.read_only() : Matrix<const T>()},
                  kByTiles);
    };
    add(grad_values(tile_.first_key), tile_.scores, grads_, job_.value_width);
    add(grad_keys(tile_.first_key), grad_scores_, queries_, job_.key_width);
  }

  void add_to_queries() const {
    const Matrix<T> sums = tile_.by_query(grad_queries_);
    multiply<T>({job_.key_width, tile_.width, tile_.keys, sums,
                 tile_.transposed(tile_.key_matrix(), job_.key_width, key_rows_),
                 tile_.by_query(grad_scores_).read_only(), tile_.after_first(sums)},
                kByTiles);
  }

  /// For one register's queries, turns scores into weights, and the weights' gradient into theirs.
  void through_softmax(int64_t query) {
    const T* const statistics = tile_.statistics() + query;
    const V peak = load_lanes(statistics, tile_.queries - query);
    const V reciprocal = load_lanes(statistics + job_.queries, tile_.queries - query);
    const V mean = V::load(means_ + query);
    const V scale = static_cast<T>(job_.scale);
    T* const scores = tile_.scores;
    T* const grads = grad_scores_;
    const T* const factors = tile_.seed != nullptr ? tile_.factors : nullptr;
    const int64_t step = tile_.width;
    for (int64_t at = query, end = tile_.keys * step; at < end; at += step) {
      const V weight = exp_of_gap(V::load(scores + at) - peak) * reciprocal;
      const V kept = factors != nullptr ? weight * V::load(factors + at) : weight;
      kept.store(scores + at);
      (fma(kept, V::load(grads + at), -(weight * mean)) * scale).store(grads + at);
    }
  }

  const kernels::AttentionBackward& kernel_;
  const Attention& job_;
  const int64_t parts_ = parts_of_a_head(job_);
  AttentionTile<T> tile_;
  T* const grad_scores_ = tile_.reserve(Attention::kTile);
  T* const key_rows_ = tile_.reserve(job_.key_width);
  T* const query_rows_ = tile_.reserve(job_.key_width);
  T* const grad_queries_ = tile_.reserve(job_.key_width);
  T* const grad_rows_ = tile_.reserve(job_.value_width);
  T* const grad_columns_ = tile_.reserve(job_.value_width);
  Matrix<const T> grads_, queries_;  // the present rows of G and Q
  T means_[Attention::kTile];        // rowsum(G * O): the weighted mean of the weights' gradient
};

/// Shares `count` pieces of work among threads, each with a `Pass` on its own part of the scratch.
template <template <class> class Pass, class Kernel>
void run_pass(const Kernel& kernel, const Attention& job, Pointers data, int64_t count) {
  constexpr double kMaxWork = 1e15;
  const int64_t workers = std::min(job.workers, count);
  const double scores = static_cast<double>(job.all_heads() * job.queries) * job.keys;
  const double work = std::min(scores * (job.key_width + job.value_width) / 4, kMaxWork);
  detail::dispatch<float, double>("attention", job.dtype, [&]<class T>(std::type_identity<T>) {
    detail::parallel_for(workers, work / workers + 1, [&](int64_t begin, int64_t end) {
      Pass<T> pass(kernel, data, begin);
      for (int64_t i = count * begin / workers; i < count * end / workers; ++i) pass.compute(i);
    });
  });
}

}  // namespace

template <>
void run(const Attention& kernel, Pointers data) {
  run_pass<Forward>(kernel, kernel, data, kernel.all_heads() * query_tiles(kernel));
}

template <>
void run(const kernels::AttentionBackward& kernel, Pointers data) {
  const Attention& job = kernel.forward;
  run_pass<Backward>(kernel, job, data, job.all_heads() * parts_of_a_head(job));
}

template <>
void run(const kernels::AttentionDropoutFactors& kernel, Pointers data) {
  const uint64_t seed = *data.get<uint64_t>(1);
  detail::dispatch<float, double>("attention", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    parallel_for_each(kernel.queries, kernel.keys, [&](int64_t query) {
      T* const row = data.get<T>(0) + query * kernel.keys;
      const uint32_t word = kernel.dropout.word_of(seed, query);
      for (int64_t j = 0; j < kernel.keys; ++j) row[j] = kernel.dropout.factor<T>(word, j);
    });
  });
}

}  // namespace spoolgrad::cpu
