#pragma once

// The matrix routines of OpenBLAS that the compiler uses.

namespace systola::int8 {

/// A row-major matrix that lies elsewhere.
struct MatrixView {
  const float* data = nullptr;
  int rows = 0;
  int columns = 0;
  int stride = columns;  ///< from one stored row to the next
  bool is_transposed = false;

  MatrixView transposed() const { return {data, columns, rows, stride, !is_transposed}; }
};

/// result = left * right + kept * result, where the result's rows follow each other.
void multiply(const MatrixView& left, const MatrixView& right, float* result, float kept = 0);

/// Adds each row, times its own factor, to one row of sums.
void add_weighted_rows(const MatrixView& matrix, const float* factors, float* sums);

/// Adds the products of each pair of columns to the upper triangle of a square matrix.
void add_column_products(const MatrixView& matrix, float* square);

/// Replaces the upper triangle of a symmetric matrix by that of U, where the matrix is Uᵀ * U. False if it is not
/// positive definite.
bool factorise(float* square, int size);

}  // namespace systola::int8
