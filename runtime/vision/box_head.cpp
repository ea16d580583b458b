#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "runtime/vision/heads.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// Boxes that all end before this are in fractions of the input.
constexpr float kLargestFraction = 2;

/// One number for each box: a column of an output.
struct Column {
  size_t output = 0;
  int64_t index = 0;
  int64_t row_length = 1;

  int64_t rows(const std::vector<Tensor>& outputs) const { return outputs[output].size() / row_length; }

  float at(const std::vector<Tensor>& outputs, int64_t row, int64_t offset = 0) const {
    if (row < 0 || row >= rows(outputs)) {
      refuse("one of the model's outputs has nothing for box {}, so --detect boxes cannot read them", row);
    }
    return static_cast<float>(outputs[output].at(row * row_length + index + offset));
  }

  int64_t whole_at(const std::vector<Tensor>& outputs, int64_t row, int64_t offset = 0) const {
    const float value = at(outputs, row, offset);
    if (value >= -0.5F && value < 1e9F && std::abs(value - std::round(value)) < 0.05F) return std::lround(value);
    refuse(
        "--detect boxes finds {:g} where it expects a class or a count. A head with scores for each class needs "
        "--detect yolov5, yolov8 or yolox",
        value);
  }
};

struct BoxHead {
  std::vector<Candidate> operator()(const std::vector<Tensor>& outputs, float threshold) const {
    int64_t rows = (selection ? *selection : *corners).rows(outputs);
    if (count) rows = std::min(rows, count->whole_at(outputs, 0));
    std::vector<Candidate> candidates;
    for (int64_t row = 0; row < rows; ++row) {
      Candidate candidate;
      const int64_t box = selection ? selection->whole_at(outputs, row, 2) : row;
      if (selection) candidate.class_index = selection->whole_at(outputs, row, 1);
      candidate.score = scores->at(outputs, candidate.class_index * corners->rows(outputs) + box);
      if (!(candidate.score > threshold)) continue;
      if (classes) candidate.class_index = classes->whole_at(outputs, row);
      for (int side = 0; side < 4; ++side) candidate.box[side] = corners->at(outputs, box, side);
      for (int64_t i = 0; i < mask_weights; ++i) candidate.mask_weights.push_back(classes->at(outputs, row, 1 + i));
      candidates.push_back(std::move(candidate));
    }
    const auto is_fraction = [](const Candidate& found) { return std::ranges::max(found.box) < kLargestFraction; };
    if (!std::ranges::all_of(candidates, is_fraction)) return candidates;
    for (Candidate& candidate : candidates) {
      const auto [a, b, c, d] = candidate.box;
      candidate.box = fractions_have_y_first ? std::array{b, a, d, c} : candidate.box;
      for (int side = 0; side < 4; ++side) {
        candidate.box[side] *= static_cast<float>(side % 2 == 0 ? input.width : input.height);
      }
    }
    return candidates;
  }

  ImageSize input;
  std::optional<Column> corners;
  std::optional<Column> scores;
  std::optional<Column> classes;
  std::optional<Column> count;      ///< of the rows that are used
  std::optional<Column> selection;  ///< NonMaxSuppression's own result: a batch, a class and a box in each row
  int64_t mask_weights = 0;         ///< after the class
  bool fractions_have_y_first = false;
};

bool is_named(const TensorType& type, std::initializer_list<std::string_view> words) {
  const std::string name = to_lower(type.name);
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

/// Takes the output for the boxes if its rows have a known length.
void take_table(const TensorType& type, size_t output, int64_t planes, BoxHead& head) {
  if (!is_floating(type.element) || type.shape.size() < 2 || type.shape.size() > 3) return;
  const int64_t length = type.shape.back();
  const auto column = [&](int64_t index) { return Column{output, index, length}; };
  if (length == 6 + planes) {
    head = {head.input, column(0), column(4), column(5)};
    head.mask_weights = planes;
  } else if (length == 7) {
    head = {head.input, column(1), column(6), column(5)};
  } else if (length == 5) {
    head = {head.input, column(0), column(4)};
  } else if (length == 4) {
    head = {head.input, column(0)};
    head.fractions_have_y_first = is_named(type, {"detection_boxes"});  // as TensorFlow's models have them
  }
}

/// Names settle which list is which, and otherwise types and order do.
void take_list(const TensorType& type, size_t output, const Shape& table, BoxHead& head) {
  const int64_t rows = table[table.size() - 2];
  const bool is_integer = !is_floating(type.element);
  const Column whole{output};
  if (is_integer && type.shape.size() == 2 && type.shape[1] == 3 && type.shape != Shape{1, rows}) {
    head.selection = Column{output, 0, 3};
  } else if (std::ranges::all_of(type.shape, [](int64_t size) { return size == 1; }) &&
             (rows != 1 || is_named(type, {"num", "count"}))) {
    head.count = whole;
  } else if (std::ranges::count(type.shape, rows) == 0) {
    return;
  } else if (!is_integer && !head.scores &&
             (is_named(type, {"score", "conf"}) || !is_named(type, {"class", "label"}))) {
    head.scores = whole;
  } else if (!head.classes) {
    head.classes = whole;
  }
}

}  // namespace

Head box_head(const std::vector<TensorType>& outputs, ImageSize input) {
  const std::optional<size_t> prototypes = find_prototypes(outputs);
  BoxHead head{input};
  const int64_t planes = prototypes ? outputs[*prototypes].shape[1] : 0;
  // A list of four to seven scores looks like a table too, so an output that is named as boxes is tried first.
  for (const bool needs_name : {true, false}) {
    for (size_t output = 0; !head.corners && output < outputs.size(); ++output) {
      if (!needs_name || is_named(outputs[output], {"box"})) take_table(outputs[output], output, planes, head);
    }
  }
  const size_t table = head.corners.value_or(Column()).output;
  for (size_t output = 0; head.corners && output < outputs.size(); ++output) {
    if (output != table && output != prototypes) take_list(outputs[output], output, outputs[table].shape, head);
  }

  // Only a selection picks among scores for several classes.
  const auto is_list = [&](const Column& column) {
    const Shape& shape = outputs[column.output].shape;
    const auto is_long = [](int64_t size) { return size != 1; };
    return column.output == table ||
           std::count_if(shape.begin() + (shape.size() > 1 ? 1 : 0), shape.end(), is_long) < 2;
  };
  if (!head.scores || (head.selection ? head.scores->output == table : !is_list(*head.scores))) {
    refuse(
        "--detect boxes reads rows of a box, a score and a class, in one output or in several, but the model has {}; "
        "export it with its suppression, or try --detect yolov5, yolov8 or yolox",
        list_outputs(outputs));
  }
  return {head, std::nullopt, head.mask_weights > 0 ? prototypes : std::nullopt};
}

}  // namespace systola
