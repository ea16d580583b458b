// Einsum, as products of two operands at a time. A constant operand becomes the weights of a MatMul.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <array>
#include <cmath>
#include <map>

#include "compiler/onnx/operators/compose.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

/// A letter, or for an axis under the ellipsis its negative position from the ellipsis's end.
using Labels = std::vector<int>;

/// Choosing the order of the products takes time that grows with a power of this.
constexpr size_t kMaxOperands = 64;

/// A tensor with one label for each axis. No label repeats, and no axis has size 1, so nothing broadcasts.
struct Term {
  ValueId value = 0;
  Labels labels;
};

Labels joined(Labels first, const Labels& second) {
  for (const int label : second) {
    if (!llvm::is_contained(first, label)) first.push_back(label);
  }
  return first;
}

Labels within(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return !llvm::is_contained(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return llvm::is_contained(others, label); });
  return labels;
}

/// An ellipsis stands for `hidden` axes.
Labels parse_labels(llvm::StringRef text, int hidden) {
  Labels labels;
  for (bool ellipsis = false; !text.empty();) {
    if (!ellipsis && text.consume_front("...")) {
      ellipsis = true;
      for (int label = -hidden; label < 0; ++label) labels.push_back(label);
    } else if (llvm::isAlpha(text.front())) {
      labels.push_back(text.front());
      text = text.drop_front();
    } else {
      refuse("its equation has '{}' where letters or one ellipsis must be", printable(text.str()));
    }
  }
  return labels;
}

class Contraction {
 public:
  explicit Contraction(GraphBuilder& builder) : builder_(builder) {}

  void add_operand(ValueId x, llvm::StringRef text) {
    const Shape shape = builder_.shape(x);
    const Labels labels =
        parse_labels(text, rank_of(builder_, x) - static_cast<int>(llvm::count_if(text, llvm::isAlpha)));
    if (labels.size() != shape.size()) {
      refuse("'{}' in its equation does not suit an operand of shape {}", printable(text.str()), to_string(shape));
    }
    Term term{x, {}};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = sizes_.try_emplace(labels[axis], 1).first->second;
      size = broadcast_shapes({size}, {shape[axis]})[0];
      ++uses_[labels[axis]];
      if (shape[axis] != 1) term.labels.push_back(labels[axis]);
    }
    term.value = builder_.reshape(x, shape_of(term.labels));
    terms_.push_back(diagonal(std::move(term)));
  }

  /// Without an arrow, the result has the ellipsis and then, in alphabetical order, the letters that occur once.
  Labels implicit_output() const {
    Labels labels;
    for (const auto& [label, count] : uses_) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }

  Labels explicit_output(llvm::StringRef text) const {
    Labels labels = parse_labels(text, sizes_.empty() ? 0 : -sizes_.begin()->first);
    if (joined({}, labels) != labels || !llvm::all_of(labels, [&](int label) { return sizes_.contains(label); })) {
      refuse("each letter of the result '{}' must occur there once, and in an operand", printable(text.str()));
    }
    return labels;
  }

  ValueId contract(const Labels& output) {
    while (terms_.size() > 1) {
      const auto [first, second] = cheapest_pair(output);
      terms_[first] = multiply(terms_[first], terms_[second], still_needed(output, first, second));
      terms_.erase(terms_.begin() + second);
    }
    return arrange(sum_to(terms_[0], output), output);
  }

 private:
  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.push_back(sizes_.at(label));
    check_shape(shape);
    return shape;
  }

  /// Takes the diagonal of each pair of axes that have the same label.
  Term diagonal(Term term) const {
    for (const int label : joined({}, term.labels)) {
      while (llvm::count(term.labels, label) > 1) {
        for (int moved = 0; moved < 2; ++moved) {
          const auto found = llvm::find(term.labels, label);
          term.value = move_axis(builder_, term.value, found - term.labels.begin(), -1);
          term.labels.erase(found);
        }
        const int64_t size = sizes_.at(label);
        Shape shape = shape_of(term.labels);
        shape.push_back(size * size);
        term.value = slice(builder_, builder_.reshape(term.value, shape), static_cast<int>(term.labels.size()), 0, size,
                           size + 1);
        term.labels.push_back(label);
      }
    }
    return term;
  }

  /// Gives the term an axis for each label of `order`, of size 1 for those that it lacks.
  ValueId arrange(const Term& term, const Labels& order) const {
    std::vector<int> permutation;
    Shape shape;
    for (const int label : order) {
      const auto found = llvm::find(term.labels, label);
      if (found != term.labels.end()) permutation.push_back(static_cast<int>(found - term.labels.begin()));
      shape.push_back(found != term.labels.end() ? sizes_.at(label) : 1);
    }
    return builder_.reshape(builder_.transpose(term.value, permutation), shape);
  }

  Term sum_to(const Term& term, const Labels& kept) const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (!llvm::is_contained(kept, term.labels[axis])) axes.push_back(axis);
    }
    return {squeeze(builder_, reduce(builder_, op::Reduction::Sum, term.value, axes), axes), within(term.labels, kept)};
  }

  /// The labels of the output, and of the terms other than these two.
  Labels still_needed(Labels output, int64_t first, int64_t second) const {
    for (int64_t i = 0; i < std::ssize(terms_); ++i) {
      if (i != first && i != second) output = joined(std::move(output), terms_[i].labels);
    }
    return output;
  }

  /// The two terms whose product is smallest.
  std::pair<int64_t, int64_t> cheapest_pair(const Labels& output) const {
    std::pair<int64_t, int64_t> best{0, 1};
    double least = INFINITY;
    for (int64_t second = 1; second < std::ssize(terms_); ++second) {
      for (int64_t first = 0; first < second; ++first) {
        double size = 1;
        for (const int label :
             within(joined(terms_[first].labels, terms_[second].labels), still_needed(output, first, second))) {
          size *= static_cast<double>(sizes_.at(label));
        }
        if (size < least) best = {first, second};
        least = std::min(least, size);
      }
    }
    return best;
  }

  Term multiply(Term a, Term b, const Labels& needed) const {
    if (is_constant(builder_, a.value)) std::swap(a, b);
    a = sum_to(a, joined(needed, b.labels));
    b = sum_to(b, joined(needed, a.labels));
    const Labels inner = without(a.labels, needed);
    const Labels batch = within(within(a.labels, b.labels), needed);
    const Labels rows = without(a.labels, b.labels);
    const Labels columns = without(b.labels, a.labels);
    // The array can multiply two activations element by element, and where one has all the labels that is no more work.
    const bool by_elements = !is_constant(builder_, b.value) && (rows.empty() || columns.empty());
    if (inner.empty() || by_elements || !is_floating(builder_.element(a.value))) {
      const Labels all = rows.empty() ? joined(b.labels, a.labels) : joined(a.labels, b.labels);
      const ValueId left = arrange(a, all);
      return sum_to({builder_.binary(BinaryFunction::Mul, left, arrange(b, all)), all}, needed);
    }
    // The rows keep their own axes, and b is broadcast over all but the last of them.
    const Labels outer = joined(batch, rows);
    Shape left = shape_of(outer);
    if (rows.empty()) left.push_back(1);
    left.push_back(element_count(shape_of(inner)));
    Shape right = shape_of(batch);
    right.resize(left.size() - 2, 1);
    right.insert(right.end(), {left.back(), element_count(shape_of(columns))});
    const ValueId matrix = builder_.reshape(arrange(a, joined(outer, inner)), left);
    const ValueId weights = builder_.reshape(arrange(b, joined(joined(batch, inner), columns)), right);
    const Labels labels = joined(outer, columns);
    return {builder_.reshape(builder_.add(op::MatMul{}, {matrix, weights}), shape_of(labels)), labels};
  }

  GraphBuilder& builder_;
  std::map<int, int64_t> sizes_;
  std::map<int, int> uses_;
  std::vector<Term> terms_;
};

Operand einsum(NodeReader& node) {
  const auto* given = node.attribute<std::string>("equation");
  if (given == nullptr) refuse("it needs the attribute 'equation'");
  if (node.input_count() > kMaxOperands)
    refuse("it has {} operands; the limit is {}", node.input_count(), kMaxOperands);
  std::string text = *given;
  std::erase(text, ' ');
  const llvm::StringRef equation = text;
  const auto [left, right] = equation.split("->");
  llvm::SmallVector<llvm::StringRef> operands;
  left.split(operands, ',');
  if (operands.size() != node.input_count()) {
    refuse("its equation '{}' has {} operands, but it has {} inputs", printable(text), operands.size(),
           node.input_count());
  }
  Contraction contraction(node.builder());
  for (size_t i = 0; i < operands.size(); ++i) contraction.add_operand(node.input(i), operands[i]);
  return contraction.contract(equation.contains("->") ? contraction.explicit_output(right)
                                                      : contraction.implicit_output());
}

}  // namespace

std::span<const Operator> einsum_operators() {
  static constexpr auto table = std::to_array<Operator>({{"Einsum", einsum, Place::Array, "as MatMul"}});
  return table;
}

}  // namespace systola::onnx_import
