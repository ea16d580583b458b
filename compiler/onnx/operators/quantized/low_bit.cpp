// onnxruntime's operators for weights of a few bits, which have a scale for each block of a row.

#include <array>

#include "compiler/onnx/operators/quantized/parameters.h"
#include "compiler/onnx/weights.h"
#include "support/integers.h"

namespace systola::onnx_import {
namespace {

int read_bits(NodeReader& node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("'bits' is {}, but must be 2, 4 or 8", bits);
  return static_cast<int>(bits);
}

/// An input of bytes as real numbers of this shape. Each row starts at a byte, and may end in padding.
ValueId unpacked(NodeReader& node, size_t index, std::string_view role, Shape shape, int bits) {
  GraphBuilder& builder = node.builder();
  const Tensor& bytes = node.constant(index, role);
  check_shape(shape);
  const int64_t wanted = shape.back();
  const int64_t rows = element_count({shape.begin(), shape.end() - 1});
  if (bytes.element != ElementType::Uint8 || rows == 0 || bytes.size() % rows != 0 ||
      bytes.size() / rows * 8 / bits < wanted) {
    refuse("its input '{}' is {} {}, and does not pack {} numbers of {} bits into bytes", role,
           to_string(bytes.element), to_string(bytes.shape), to_string(shape), bits);
  }
  builder.reserve(bytes.size() * 8 / bits, sizeof(float));
  const std::vector<int64_t> values = unpack_bits(bytes.integers, bits);
  shape.back() = std::ssize(values) / rows;
  const auto last = static_cast<int>(shape.size()) - 1;
  return slice(builder, builder.constant(shape, std::vector<float>(values.begin(), values.end())), last, 0, wanted);
}

/// The zero points of blocks of this shape. Packed weights that have none are centred in their range.
ValueId packed_zeros(NodeReader& node, size_t index, const Shape& blocks, int bits) {
  GraphBuilder& builder = node.builder();
  if (!node.has_input(index)) return expand(builder, scalar(builder, 1 << (bits - 1), ElementType::Float32), blocks);
  if (is_floating(builder.element(node.input(index)))) return builder.reshape(node.input(index), blocks);
  return unpacked(node, index, "zero_points", blocks, bits);
}

Operand matmul_n_bits(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.accept({"accuracy_level"});  // permits coarser arithmetic
  if (node.integer("weight_prepacked", 0) != 0) {
    refuse("its weights are laid out for a GPU; quantize the model with 'weight_prepacked' 0");
  }
  const int bits = read_bits(node);
  const int64_t depth = node.count("K");
  const int64_t block = node.count("block_size");
  const Shape blocks = {node.count("N"), ceil_div(depth, block)};
  const ValueId integers = unpacked(node, 1, "B", {blocks[0], depth}, bits);
  // GPTQ may name the block of each row of the weights.
  const ValueId block_of =
      node.has_input(4)
          ? slice(builder, builder.reshape(node.input(4), {element_count(node.shape(4))}), 0, 0, depth)
          : with_scalar(builder, BinaryFunction::Div, positions(builder, depth), static_cast<double>(block));
  const ValueId zeros = gather(builder, packed_zeros(node, 3, blocks, bits), 1, block_of);
  const ValueId scales = gather(builder, builder.reshape(node.input(2), blocks), 1, block_of);
  const ValueId weights =
      builder.binary(BinaryFunction::Mul, builder.binary(BinaryFunction::Sub, integers, zeros), scales);
  const ValueId product = multiply_matrices(builder, node.input(0), builder.transpose(weights, {1, 0}));
  return node.has_input(5) ? builder.binary(BinaryFunction::Add, product, node.input(5)) : product;
}

Operand gather_block_quantized(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int bits = read_bits(node);
  const int axis = node.axis("quantize_axis", 1, node.rank(0));
  const int64_t block = node.count("block_size", 128);
  if (node.rank(2) != node.rank(0))
    refuse("scales {} do not suit the data {}", to_string(node.shape(2)), to_string(node.shape(0)));
  const bool packed = builder.element(node.input(0)) == ElementType::Uint8;
  Shape shape = node.shape(0);
  shape.back() *= 8 / bits;
  ValueId table = packed ? unpacked(node, 0, "data", shape, bits) : as_real(builder, node.input(0));
  const ValueId scales = spread(builder, node.input(2), table, axis, block);
  if (packed || node.has_input(3)) {
    const ValueId zeros = packed ? packed_zeros(node, 3, node.shape(2), bits) : as_real(builder, node.input(3));
    table = builder.binary(BinaryFunction::Sub, table, spread(builder, zeros, table, axis, block));
  }
  const int gathered = node.axis("gather_axis", 0, node.rank(0));
  return gather(builder, builder.binary(BinaryFunction::Mul, table, scales), gathered, node.input(1));
}

}  // namespace

std::span<const Operator> low_bit_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"com.microsoft.GatherBlockQuantized", gather_block_quantized, Place::Host},
      {"com.microsoft.MatMulNBits", matmul_n_bits, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
