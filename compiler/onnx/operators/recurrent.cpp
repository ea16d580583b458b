// RNN, GRU and LSTM, unrolled over their sequence. Each gate has products of its own, so that no step slices channels.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

enum Input : uint8_t { X, Weights, Recurrence, Biases, Lengths, InitialHidden, InitialCell, Peepholes };

/// What passes from step to step, each of shape [1, batch, hidden]: the hidden state and, in an LSTM, the cell.
using State = std::vector<ValueId>;

/// The activations of all directions, one after another.
std::vector<op::Unary> read_activations(NodeReader& node, const std::vector<std::string>& defaults, size_t directions) {
  const auto* given = node.attribute<std::vector<std::string>>("activations");
  const size_t count = defaults.size() * directions;
  if (given != nullptr && given->size() < count) refuse("it names {} activations, but needs {}", given->size(), count);
  const std::vector<float> alphas = node.reals("activation_alpha", SIZE_MAX);
  const std::vector<float> betas = node.reals("activation_beta", SIZE_MAX);
  std::vector<op::Unary> activations;
  for (size_t i = 0, used = 0; i < count; ++i) {
    const std::string name = to_lower(given != nullptr ? (*given)[i] : defaults[i % defaults.size()]);
    if (name == "sigmoid" || name == "tanh") {
      activations.push_back({name == "tanh" ? UnaryFunction::Tanh : UnaryFunction::Sigmoid});
    } else if (name == "relu") {
      activations.push_back({UnaryFunction::Clip, 0, INFINITY});
    } else if (name == "hardsigmoid" && used < std::min(alphas.size(), betas.size())) {
      activations.push_back({UnaryFunction::HardSigmoid, alphas[used], betas[used]});
      ++used;
    } else {
      refuse("the activation '{}' must be Sigmoid, Tanh, Relu, or HardSigmoid with its alpha and beta",
             printable(name));
    }
  }
  return activations;
}

/// One direction of a recurrent node, whose input x is [steps, batch, features].
class Cell {
 public:
  Cell(NodeReader& node, ValueId x, int64_t direction, int gates, std::span<const op::Unary> activations)
      : node_(node),
        builder_(node.builder()),
        direction_(direction),
        hidden_(node.shape(Recurrence)[2]),
        activations_(activations),
        limit_(node.real("clip", INFINITY)) {
    if (limit_ <= 0) refuse("'clip' is {}, but must be positive", limit_);
    for (int gate = 0; gate < gates; ++gate) {
      const ValueId product = multiply_matrices(builder_, x, builder_.transpose(part(Weights, gate), {0, 2, 1}));
      from_input_.push_back(node.has_input(Biases) ? builder_.binary(Add, product, part(Biases, gate)) : product);
      recurrence_.push_back(builder_.transpose(part(Recurrence, gate), {0, 2, 1}));
      if (node.has_input(Biases)) recurrence_bias_.push_back(part(Biases, gates + gate));
    }
  }

  State rnn(int64_t step, const State& state) const { return {activate(0, sum(0, step, state[0]))}; }

  State gru(int64_t step, const State& state) const {
    const ValueId update = activate(0, sum(0, step, state[0]));
    const ValueId reset = activate(0, sum(1, step, state[0]));
    const ValueId recalled = node_.flag("linear_before_reset") ? builder_.binary(Mul, reset, recur(2, state[0]))
                                                               : recur(2, builder_.binary(Mul, reset, state[0]));
    const ValueId fresh = activate(1, builder_.binary(Add, recalled, slice(builder_, from_input_[2], 0, step, 1)));
    const ValueId kept = builder_.binary(Mul, update, builder_.binary(Sub, state[0], fresh));
    return {builder_.binary(Add, kept, fresh)};
  }

  State lstm(int64_t step, const State& state) const {
    if (node_.flag("input_forget")) refuse("'input_forget' is 1; only 0 is supported");
    const auto gate = [&](int index, ValueId cell) {
      const ValueId total = sum(index, step, state[0]);
      if (!node_.has_input(Peepholes)) return activate(0, total);
      return activate(0, builder_.binary(Add, total, builder_.binary(Mul, cell, part(Peepholes, index))));
    };
    const ValueId kept = builder_.binary(Mul, gate(2, state[1]), state[1]);
    const ValueId fresh = activate(1, sum(3, step, state[0]));
    const ValueId cell = builder_.binary(Add, builder_.binary(Mul, gate(0, state[1]), fresh), kept);
    const ValueId shown = builder_.add(activations_[2], {cell});
    return {builder_.binary(Mul, gate(1, cell), shown), cell};
  }

 private:
  /// This direction's share of an input, for one gate.
  ValueId part(Input input, int gate) const {
    return slice(builder_, slice(builder_, node_.input(input), 0, direction_, 1), 1, gate * hidden_, hidden_);
  }

  ValueId recur(int gate, ValueId hidden) const {
    const ValueId product = builder_.add(op::MatMul{}, {hidden, recurrence_[gate]});
    return recurrence_bias_.empty() ? product : builder_.binary(Add, product, recurrence_bias_[gate]);
  }

  ValueId sum(int gate, int64_t step, ValueId hidden) const {
    const ValueId recalled = recur(gate, hidden);
    return builder_.binary(Add, recalled, slice(builder_, from_input_[gate], 0, step, 1));
  }

  ValueId activate(int index, ValueId x) const {
    return builder_.add(activations_[index], {builder_.unary(UnaryFunction::Clip, x, -limit_, limit_)});
  }

  NodeReader& node_;
  GraphBuilder& builder_;
  int64_t direction_;
  int64_t hidden_;
  std::span<const op::Unary> activations_;
  float limit_;
  std::vector<ValueId> from_input_;  ///< for each gate, at all steps
  std::vector<ValueId> recurrence_;
  std::vector<ValueId> recurrence_bias_;
};

struct Kind {
  int gates = 1;
  size_t states = 1;
  std::vector<std::string> activations;
  State (Cell::*step)(int64_t, const State&) const = nullptr;
};

/// The node's sizes, with the sequence first whatever its layout.
struct Sizes {
  int64_t steps = 0;
  int64_t directions = 1;
  int64_t batch = 0;
  int64_t hidden = 0;
};

ValueId sequence_first(NodeReader& node, ValueId x) {
  return node.flag("layout") ? node.builder().transpose(x, {1, 0, 2}) : x;
}

Sizes check_sizes(NodeReader& node, const Kind& kind, const Shape& x, int64_t directions) {
  if (x.size() != 3 || element_count(x) == 0 || node.rank(Recurrence) != 3 || x[0] > kMaxNodes / 32) {
    refuse("X {} and R {} must have 3 axes, and from 1 to {} steps", to_string(x), to_string(node.shape(Recurrence)),
           kMaxNodes / 32);
  }
  const int64_t hidden = node.count("hidden_size", node.shape(Recurrence)[2]);
  const auto expect = [&](Input input, const Shape& shape) {
    if (node.has_input(input) && node.shape(input) != shape) {
      refuse("its input {} has shape {}, not {}", int{input}, to_string(node.shape(input)), to_string(shape));
    }
  };
  expect(Weights, {directions, kind.gates * hidden, x[2]});
  expect(Recurrence, {directions, kind.gates * hidden, hidden});
  expect(Biases, {directions, 2 * hidden * kind.gates});
  const Shape state = node.flag("layout") ? Shape{x[1], directions, hidden} : Shape{directions, x[1], hidden};
  expect(InitialHidden, state);
  if (kind.states > 1) {
    expect(InitialCell, state);
    expect(Peepholes, {directions, 3 * hidden});
  }
  expect(Lengths, {x[1]});
  return {x[0], directions, x[1], hidden};
}

ValueId initial_state(NodeReader& node, size_t input, const Sizes& sizes, int64_t direction) {
  GraphBuilder& builder = node.builder();
  if (node.has_input(input)) return slice(builder, sequence_first(node, node.input(input)), 0, direction, 1);
  return expand(builder, scalar(builder, 0, builder.element(node.input(X))), {1, sizes.batch, sizes.hidden});
}

/// Sequences that end early. Beyond its length a sequence keeps its state and gives zeros, so a reverse pass starts at
/// the sequence's own end.
class Ends {
 public:
  Ends(NodeReader& node, const Sizes& sizes) : builder_(node.builder()) {
    if (!node.has_input(Lengths)) return;
    const ValueId lengths = builder_.reshape(builder_.cast(node.input(Lengths), ElementType::Int64), {sizes.batch, 1});
    const ValueId within = builder_.binary(Less, positions(builder_, sizes.steps, 0, 3), lengths);
    running_ = as_real(builder_, expand(builder_, within, {sizes.hidden}));
  }

  /// Gives x for the sequences that reach this step, and for the others `earlier`, or zeros.
  ValueId mask(int64_t step, ValueId x, std::optional<ValueId> earlier = {}) const {
    if (!running_) return x;
    const ValueId running = slice(builder_, *running_, 0, step, 1);
    const Tensor* known = builder_.graph().constant(running);
    if (known != nullptr && std::ranges::count(known->floats, 0.0F) == 0) return x;
    if (!earlier) return builder_.binary(Mul, x, running);
    return builder_.binary(Add, builder_.binary(Mul, builder_.binary(Sub, x, *earlier), running), *earlier);
  }

 private:
  GraphBuilder& builder_;
  std::optional<ValueId> running_;  ///< [steps, batch, hidden]: 1 within a sequence, and 0 beyond it
};

ValueId unroll(NodeReader& node, const Kind& kind) {
  GraphBuilder& builder = node.builder();
  const std::string_view way = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const ValueId x = sequence_first(node, node.input(X));
  const Sizes sizes = check_sizes(node, kind, builder.shape(x), way == "bidirectional" ? 2 : 1);
  const std::vector<op::Unary> activations = read_activations(node, kind.activations, sizes.directions);
  const Ends ends(node, sizes);

  std::vector<ValueId> outputs(sizes.steps * sizes.directions);
  std::vector<std::vector<ValueId>> finals(kind.states);
  for (int64_t direction = 0; direction < sizes.directions; ++direction) {
    const Cell cell(node, x, direction, kind.gates,
                    std::span(activations).subspan(direction * kind.activations.size()));
    State state;
    for (size_t i = 0; i < kind.states; ++i) state.push_back(initial_state(node, InitialHidden + i, sizes, direction));
    for (int64_t i = 0; i < sizes.steps; ++i) {
      const int64_t step = way == "reverse" || direction == 1 ? sizes.steps - 1 - i : i;
      const State next = (cell.*kind.step)(step, state);
      for (size_t s = 0; s < kind.states; ++s) state[s] = ends.mask(step, next[s], state[s]);
      outputs[step * sizes.directions + direction] = ends.mask(step, next[0]);
    }
    // As in onnxruntime, an empty sequence ends in zeros.
    for (size_t i = 0; i < kind.states; ++i) finals[i].push_back(ends.mask(0, state[i]));
  }
  for (size_t i = 0; i < kind.states; ++i)
    node.set_output(i + 1, sequence_first(node, builder.add(op::Concat{0}, finals[i])));
  const ValueId y =
      builder.reshape(builder.add(op::Concat{0}, outputs), {sizes.steps, sizes.directions, sizes.batch, sizes.hidden});
  return node.flag("layout") ? builder.transpose(y, {2, 0, 1, 3}) : y;
}

Operand rnn(NodeReader& node) { return unroll(node, {1, 1, {"Tanh"}, &Cell::rnn}); }
Operand gru(NodeReader& node) { return unroll(node, {3, 1, {"Sigmoid", "Tanh"}, &Cell::gru}); }
Operand lstm(NodeReader& node) { return unroll(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, &Cell::lstm}); }

}  // namespace

std::span<const Operator> recurrent_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"GRU", gru, Place::Array, "as RNN"},
      {"LSTM", lstm, Place::Array, "as RNN; no `input_forget`"},
      {"RNN", rnn, Place::Array, "unrolled; Sigmoid, Tanh, Relu or HardSigmoid"},
  });
  return table;
}

}  // namespace systola::onnx_import
