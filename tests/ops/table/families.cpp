#include "tests/ops/table/families.h"

namespace table {
namespace {

Family family(const char* name, void (*add_rows)(Rows&)) {
  Rows rows;
  add_rows(rows);
  return {name, rows.all()};
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> kAll = {
      family("creation", add_creation_rows),
      family("random", add_random_rows),
      family("convert", add_convert_rows),
      family("views", add_views_rows),
      family("methods", add_methods_rows),
      family("join", add_join_rows),
      family("indexing", add_indexing_rows),
      family("unary", add_unary_rows),
      family("binary", add_binary_rows),
      family("reduce", add_reduce_rows),
      family("sort", add_sort_rows),
      family("activation", add_activation_rows),
      family("norm", add_norm_rows),
      family("softmax", add_softmax_rows),
      family("matrix", add_matrix_rows),
      family("attention", add_attention_rows),
      family("convolution", add_convolution_rows),
      family("pooling", add_pooling_rows),
      family("resize", add_resize_rows),
      family("modules", add_modules_rows),
      family("pointwise_losses", add_pointwise_losses_rows),
      family("recurrent", add_recurrent_rows),
      family("losses", add_losses_rows),
      family("special", add_special_rows),
      family("sampling", add_sampling_rows),
      family("statistics", add_statistics_rows),
      family("search", add_search_rows),
      family("arrange", add_arrange_rows),
      family("linalg", add_linalg_rows),
      family("volumes", add_volumes_rows),
      family("warping", add_warping_rows),
      family("rare_activation", add_rare_activation_rows),
      family("rare_losses", add_rare_losses_rows),
      family("sequences", add_sequences_rows),
      family("fft", add_fft_rows),
      family("aliases", add_aliases_rows),
  };
  return kAll;
}

}  // namespace table
