#include "compiler/ir/evaluate_machine.h"

#include <algorithm>

#include "arch/extended.h"
#include "compiler/ir/tables.h"
#include "support/error.h"

namespace systola {
namespace {

/// The operations that the quantizer uses.
Scalar compute(SimdOp op, Scalar left, Scalar right, const NumberFormat& format) {
  switch (op) {
    case SimdOp::Zero: return 0;
    case SimdOp::Move: return left;
    case SimdOp::Add: return format.add(left, right);
    case SimdOp::Multiply: return format.mac(left, right, 0);
    case SimdOp::Min: return format.to_real(left) < format.to_real(right) ? left : right;
    case SimdOp::Max: return format.to_real(left) > format.to_real(right) ? left : right;
    default: bug("no layer uses SIMD operation {}", static_cast<int>(op));
  }
}

/// Runs one block of a layer, on all of its pixels.
class BlockEvaluator {
 public:
  BlockEvaluator(const MachineNetwork& network, const MachineLayer& layer, int block, const Target& target,
                 std::vector<MachineTable>& tables)
      : network_(network),
        layer_(layer),
        block_(block),
        target_(target),
        format_(target.types.activation),
        lanes_(target.array_size),
        size_(layer.outline.pixels * lanes_),
        tables_(tables),
        planes_(layer.planes, std::vector<int64_t>(size_)),
        registers_(target.simd_registers_depth + 1, std::vector<Scalar>(lanes_)),
        has_saturated_(size_) {}

  void run() {
    if (!layer_.contraction.empty()) contract();
    for (const Action& action : layer_.actions) std::visit([this](const auto& kind) { apply(kind); }, action);
  }

 private:
  int64_t widened(Scalar value) const { return target_.has(Capability::WideSums) ? widen(value, format_) : value; }
  Scalar narrowed(int64_t value) const {
    return target_.has(Capability::WideSums) ? narrow(value, format_) : static_cast<Scalar>(value);
  }

  void write(int plane, int64_t index, int64_t value, bool adds) {
    int64_t& sum = planes_[plane][index];
    if (target_.has(Capability::WideSums)) {
      sum = sign_extend((adds ? sum : 0) + value, target_.accumulator_bits);
    } else if (!adds) {
      sum = value;
    } else if (format_.is_float()) {
      sum = format_.add(static_cast<Scalar>(sum), static_cast<Scalar>(value));
    } else {
      const int64_t exact = sum + value;
      sum = saturate(exact, format_.bits);
      has_saturated_[index] |= sum != exact ? 1 : 0;
    }
  }

  const Scalar* first_vector(const Source& source) const {
    const BufferId buffer = layer_.outline.taps[source.tap].source;
    return &tables_[buffer].values[source.block * lanes_ * network_.buffers[buffer].pixels];
  }

  /// This block's lane of one of `count` rows.
  Scalar row_value(const BlockRows& rows, int count, int row, int64_t lane) const {
    return rows[(block_ * count + row) * lanes_ + lane];
  }

  void add_row(Scalar x, const Scalar* weights, int64_t* sums) const {
    const int64_t lanes = lanes_;
    const int bits = format_.bits;
    const int fraction = format_.fraction_bits;
    if (target_.has(Capability::WideSums)) {
      for (int64_t j = 0; j < lanes; ++j) sums[j] += int64_t{x} * weights[j];
    } else if (format_.is_float()) {
      for (int64_t j = 0; j < lanes; ++j) sums[j] = format_.mac(x, weights[j], static_cast<Scalar>(sums[j]));
    } else {
      for (int64_t j = 0; j < lanes; ++j) {
        sums[j] = saturate(shift_right_to_even(int64_t{x} * weights[j] + (sums[j] << fraction), fraction), bits);
      }
    }
  }

  void contract() {
    const Contraction<Scalar>& contraction = layer_.contraction;
    for (int64_t i = 0; i < size_; ++i) planes_[0][i] = widened(row_value(contraction.bias, 1, 0, i % lanes_));
    std::vector<int64_t> sums(lanes_);
    for (const Product& product : contraction.products[block_]) {
      const Scalar* tile = &contraction.tiles[product.tile * lanes_ * lanes_];
      const Scalar* first = first_vector(product.source);
      for_each_pixel_pair(layer_.outline.taps[product.source.tap], [&](int64_t in, int64_t out) {
        std::ranges::fill(sums, 0);
        for (int64_t i = 0; i < lanes_; ++i) {
          if (const Scalar x = first[in * lanes_ + i]; x != 0) add_row(x, tile + i * lanes_, sums.data());
        }
        for (int64_t j = 0; j < lanes_; ++j) write(0, out * lanes_ + j, sums[j], true);
      });
    }
  }

  void apply(const action::Fetch& fetch) {
    const Source& source = fetch.sources[block_];
    if (source.tap < 0) return;
    std::vector<int64_t> multipliers(lanes_, widened(1));
    for (int64_t j = 0; j < lanes_ && !fetch.multipliers.empty(); ++j) {
      multipliers[j] = join_long(row_value(fetch.multipliers, kLoadParameterRows, 0, j),
                                 row_value(fetch.multipliers, kLoadParameterRows, 1, j), format_.bits);
    }
    const Scalar* first = first_vector(source);
    for_each_pixel_pair(layer_.outline.taps[source.tap], [&](int64_t in, int64_t out) {
      for (int64_t j = 0; j < lanes_; ++j) {
        write(fetch.plane, out * lanes_ + j, first[in * lanes_ + j] * multipliers[j], fetch.adds);
      }
    });
  }

  void apply(const action::SetRegister& set) {
    const Scalar* vector = nullptr;
    if (set.sources.empty()) {
      vector = &set.values[block_ * lanes_];
    } else {
      const Source& source = set.sources[block_];
      vector = first_vector(source) + layer_.outline.taps[source.tap].runs[0].in * lanes_;
    }
    registers_[set.target].assign(vector, vector + lanes_);
  }

  void apply(const action::SimdLoop& loop) {
    for (int64_t first = 0; first < size_; first += lanes_) {
      for (const action::PlaneOperation& step : loop.body) {
        const SimdOperation& operation = step.operation;
        for (int64_t j = 0; j < lanes_; ++j) {
          registers_[0][j] = narrowed(planes_[step.read_plane][first + j]);
          const Scalar result =
              compute(operation.op, registers_[operation.left][j], registers_[operation.right][j], format_);
          registers_[operation.destination][j] = result;
          if (operation.destination == 0) write(step.write_plane, first + j, widened(result), step.adds);
        }
      }
    }
  }

  Scalar drained(int64_t sum, const action::DrainSettings& settings, int64_t lane) const {
    const auto row = [&](int index) { return row_value(settings.parameters, kDrainParameterRows, index, lane); };
    const DrainParameters parameters = drain_parameters(row, format_.bits);
    return drain(
        sum, parameters, settings.activation, [&](int index) { return settings.table[index * lanes_ + lane]; },
        format_.bits);
  }

  void apply(const action::Store& store) {
    MachineTable& table = tables_[store.buffer];
    table.values.resize(size_ * layer_.outline.blocks);
    for (int64_t i = 0; i < size_; ++i) {
      const int64_t sum = planes_[store.plane][i];
      const Scalar value = store.drain ? drained(sum, *store.drain, i % lanes_) : narrowed(sum);
      Scalar& stored = table.values[block_ * size_ + i];
      stored = store.drain && store.drain->maximum ? std::max(stored, value) : value;
      table.saturated_sums += has_saturated_[i];
    }
  }

  const MachineNetwork& network_;
  const MachineLayer& layer_;
  int64_t block_;
  const Target& target_;
  NumberFormat format_;
  int64_t lanes_;
  int64_t size_;
  std::vector<MachineTable>& tables_;
  std::vector<std::vector<int64_t>> planes_;
  std::vector<std::vector<Scalar>> registers_;  ///< the first is the vector read
  std::vector<uint8_t> has_saturated_;
};

/// The scale of a value in a port's table.
double scale_at(const BoundPort& bound, const MachineNetwork& network, int64_t lanes, int64_t index) {
  if (bound.port.scales.empty()) return 1;
  return bound.port.scales[index / (network.buffers[bound.buffer].pixels * lanes) * lanes + index % lanes];
}

}  // namespace

std::vector<Tensor> evaluate_machine(const MachineNetwork& network, const Target& target,
                                     const std::vector<Tensor>& inputs, const MachineObserver& observer) {
  const NumberFormat& format = target.types.activation;
  const int lanes = target.array_size;
  std::vector<MachineTable> tables;
  tables.reserve(network.buffers.size());
  for (const MachineBuffer& buffer : network.buffers) tables.push_back({buffer.values});
  for (size_t i = 0; i < network.inputs.size(); ++i) {
    const BoundPort& input = network.inputs[i];
    std::vector<Scalar>& values = tables[input.buffer].values;
    values.resize(network.buffers[input.buffer].vectors() * lanes);
    for_each_element(input.port, lanes, [&](int64_t from, int64_t to) {
      values[to] = format.from_real(inputs.at(i).at(from) / scale_at(input, network, lanes, to));
    });
    if (observer) observer(-1, input.buffer, tables[input.buffer]);
  }
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    const MachineLayer& layer = network.layers[index];
    for (int block = 0; block < layer.outline.blocks; ++block)
      BlockEvaluator(network, layer, block, target, tables).run();
    for (const Action& action : layer.actions) {
      const auto* store = std::get_if<action::Store>(&action);
      const bool is_first = store != nullptr && !(store->drain && store->drain->maximum);
      if (is_first && observer) observer(index, store->buffer, tables[store->buffer]);
    }
  }
  std::vector<Tensor> outputs;
  for (const BoundPort& output : network.outputs) {
    Tensor& tensor = outputs.emplace_back(Tensor{.shape = output.port.shape});
    tensor.floats.resize(tensor.size());
    for_each_element(output.port, lanes, [&](int64_t to, int64_t from) {
      tensor.floats[to] = static_cast<float>(format.to_real(tables[output.buffer].values[from]) *
                                             scale_at(output, network, lanes, from));
    });
  }
  return outputs;
}

}  // namespace systola
