#include "compiler/int8/reference/blas.h"

#include <cblas.h>

#include <algorithm>

// LAPACK's Cholesky factorisation, which OpenBLAS holds and declares in no header.
extern "C" int spotrf_(const char* triangle, const blasint* size, float* matrix, const blasint* stride, blasint* fault);

namespace systola::int8 {

void multiply(const MatrixView& left, const MatrixView& right, float* result, float kept) {
  const auto order = [](const MatrixView& matrix) { return matrix.is_transposed ? CblasTrans : CblasNoTrans; };
  cblas_sgemm(CblasRowMajor, order(left), order(right), left.rows, right.columns, left.columns, 1, left.data,
              std::max(left.stride, 1), right.data, std::max(right.stride, 1), kept, result, right.columns);
}

void add_weighted_rows(const MatrixView& matrix, const float* factors, float* sums) {
  cblas_sgemv(CblasRowMajor, CblasTrans, matrix.rows, matrix.columns, 1, matrix.data, matrix.stride, factors, 1, 1,
              sums, 1);
}

void add_column_products(const MatrixView& matrix, float* square) {
  cblas_ssyrk(CblasRowMajor, CblasUpper, CblasTrans, matrix.columns, matrix.rows, 1, matrix.data, matrix.stride, 1,
              square, matrix.columns);
}

bool factorise(float* square, int size) {
  const blasint order = size;
  blasint fault = 0;
  // LAPACK counts by columns, so its lower triangle is our upper one.
  spotrf_("L", &order, square, &order, &fault);
  return fault == 0;
}

}  // namespace systola::int8
