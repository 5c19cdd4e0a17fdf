// The table itself: its families, each filled by a file rows_FAMILY.cpp.
#pragma once

#include <string>
#include <vector>

#include "tests/ops/table/row.h"

namespace table {

// Operations that belong together and share a reference file.
struct Family {
  std::string name;
  std::vector<Row> rows;
};

// Every family, built on first use.
const std::vector<Family>& families();

void add_creation_rows(Rows& rows);
void add_random_rows(Rows& rows);
void add_convert_rows(Rows& rows);
void add_views_rows(Rows& rows);
void add_methods_rows(Rows& rows);
void add_join_rows(Rows& rows);
void add_indexing_rows(Rows& rows);
void add_unary_rows(Rows& rows);
void add_binary_rows(Rows& rows);
void add_reduce_rows(Rows& rows);
void add_sort_rows(Rows& rows);
void add_softmax_rows(Rows& rows);
void add_activation_rows(Rows& rows);
void add_norm_rows(Rows& rows);
void add_matrix_rows(Rows& rows);
void add_convolution_rows(Rows& rows);
void add_pooling_rows(Rows& rows);
void add_resize_rows(Rows& rows);
void add_attention_rows(Rows& rows);
void add_modules_rows(Rows& rows);
void add_recurrent_rows(Rows& rows);
void add_pointwise_losses_rows(Rows& rows);
void add_losses_rows(Rows& rows);
void add_special_rows(Rows& rows);
void add_sampling_rows(Rows& rows);
void add_statistics_rows(Rows& rows);
void add_search_rows(Rows& rows);
void add_arrange_rows(Rows& rows);
void add_linalg_rows(Rows& rows);
void add_volumes_rows(Rows& rows);
void add_warping_rows(Rows& rows);
void add_rare_activation_rows(Rows& rows);
void add_rare_losses_rows(Rows& rows);
void add_sequences_rows(Rows& rows);
void add_fft_rows(Rows& rows);
void add_aliases_rows(Rows& rows);

}  // namespace table
