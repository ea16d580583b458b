#include <algorithm>
#include <cmath>

#include "runtime/vision/heads.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/text.h"

namespace systola {
namespace {

/// Rounding may lift a probability a little above 1, but not to this.
constexpr float kHighestProbability = 1.5F;

/// An undecoded centre counts cells from its own, and an undecoded size is a logarithm. Neither comes near this, and
/// pixels pass it.
constexpr float kLargestUndecoded = 10;

struct Cell {
  float x = 0;
  float y = 0;
  float stride = 1;
};

/// The cells of the grids that have `count` in all. Each grid's stride is twice the last one's. Empty if there are
/// none.
std::vector<Cell> find_cells(int64_t count, ImageSize input) {
  for (const int finest : {8, 4, 16}) {
    std::vector<Cell> cells;
    for (int stride = finest; stride <= 64 && std::ssize(cells) < count; stride *= 2) {
      for (int y = 0; y < ceil_div(input.height, stride); ++y) {
        for (int x = 0; x < ceil_div(input.width, stride); ++x) {
          cells.push_back({static_cast<float>(x), static_cast<float>(y), static_cast<float>(stride)});
        }
      }
    }
    if (std::ssize(cells) == count) return cells;
  }
  return {};
}

/// The head's outputs for one picture, as columns side by side. YOLOv8 has its rows along the last axis.
class Table {
 public:
  Table(const std::vector<Tensor>& outputs, const std::vector<size_t>& parts, bool has_rows_last) {
    for (const size_t part : parts) {
      const Tensor& tensor = outputs[part];
      const int64_t length = tensor.shape[2];
      for (int64_t column = 0; column < tensor.shape[has_rows_last ? 1 : 2]; ++column) {
        columns_.push_back({&tensor.floats[has_rows_last ? column * length : column], has_rows_last ? 1 : length});
      }
    }
  }

  float at(int64_t row, int64_t column) const { return columns_[column].first[row * columns_[column].step]; }

 private:
  struct Values {
    const float* first = nullptr;
    int64_t step = 1;
  };

  std::vector<Values> columns_;
};

/// A row has a box's centre and size, perhaps a score for there being any object, the classes' scores, and perhaps the
/// weights of a mask.
struct GridHead {
  int64_t first_class() const { return detector == Detector::Yolov8 ? 4 : 5; }

  std::array<float, 4> box_of(const Table& table, int64_t row) const {
    auto [x, y, width, height] = std::array{table.at(row, 0), table.at(row, 1), table.at(row, 2), table.at(row, 3)};
    if (detector == Detector::Yolox) {
      if (std::max(width, height) > kLargestUndecoded) {
        refuse("the model decodes its boxes itself, so it needs --detect yolov5 in place of yolox");
      }
      const Cell& cell = cells[row];
      x = (x + cell.x) * cell.stride;
      y = (y + cell.y) * cell.stride;
      width = std::exp(width) * cell.stride;
      height = std::exp(height) * cell.stride;
    }
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  /// Boxes in pixels lie all over the input.
  void check_is_decoded(const Table& table) const {
    if (detector == Detector::Yolox || static_cast<float>(input.width) < 3 * kLargestUndecoded) return;
    for (int64_t row = 0; row < rows; ++row) {
      if (std::max(table.at(row, 0), table.at(row, 2)) > kLargestUndecoded) return;
    }
    refuse("the model's boxes are not in pixels; {}", detector == Detector::Yolov5
                                                          ? "a head whose grid is not decoded needs --detect yolox"
                                                          : "export it to ONNX with its own decoding");
  }

  std::vector<Candidate> operator()(const std::vector<Tensor>& outputs, float threshold) const {
    const Table table(outputs, parts, detector == Detector::Yolov8);
    const int64_t end_class = first_class() + classes;
    std::vector<Candidate> candidates;
    for (int64_t row = 0; row < rows; ++row) {
      const float presence = detector == Detector::Yolov8 ? 1 : table.at(row, 4);
      if (!(presence > threshold)) continue;
      int64_t best = first_class();
      for (int64_t column = best + 1; column < end_class; ++column) {
        if (table.at(row, column) > table.at(row, best)) best = column;
      }
      const float highest = std::max(presence, table.at(row, best));
      if (highest > kHighestProbability) {
        refuse("the model gives a score of {:g}, which is no probability; export it with the sigmoid of its head",
               highest);
      }
      const float score = std::min(presence * table.at(row, best), 1.0F);
      if (!(score > threshold)) continue;
      candidates.push_back({box_of(table, row), score, best - first_class()});
      for (int64_t column = end_class; column < columns; ++column) {
        candidates.back().mask_weights.push_back(table.at(row, column));
      }
    }
    if (!candidates.empty()) check_is_decoded(table);
    return candidates;
  }

  Detector detector = Detector::None;
  ImageSize input;
  std::vector<size_t> parts;  ///< the outputs that hold the columns
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t classes = 0;
  std::vector<Cell> cells;
};

bool is_table(const TensorType& type) { return is_filled_array(type, 3); }

[[noreturn]] void refuse_shapes(Detector detector, const std::vector<TensorType>& outputs, const Shape& table) {
  std::string remedy = "a model that ends in its own suppression needs --detect boxes";
  if (!table.empty() && detector != Detector::Yolov8 && table[1] < table[2]) remedy = "try --detect yolov8";
  if (!table.empty() && detector != Detector::Yolov5 && table[1] > table[2]) {
    remedy = "try --detect yolov5, yolox or boxes, and check the input's size";
  }
  refuse("--detect {} reads an output of shape {}, but the model has {}; {}", to_string(detector),
         detector == Detector::Yolov8 ? "[1, 4 + classes, cells]" : "[1, cells, 5 + classes]", list_outputs(outputs),
         remedy);
}

}  // namespace

Head grid_head(Detector detector, const std::vector<TensorType>& outputs, ImageSize input) {
  const size_t row_axis = detector == Detector::Yolov8 ? 2 : 1;
  const size_t column_axis = 3 - row_axis;
  const auto is_only_boxes = [&](const TensorType& type) { return is_table(type) && type.shape[column_axis] == 4; };
  auto table = std::ranges::find_if(outputs, is_only_boxes);
  if (table == outputs.end()) table = std::ranges::find_if(outputs, is_table);
  if (table == outputs.end()) refuse_shapes(detector, outputs, {});
  GridHead head{detector,
                input,
                {static_cast<size_t>(table - outputs.begin())},
                table->shape[row_axis],
                table->shape[column_axis]};
  // An export for quantizing often keeps the scores apart from the boxes.
  for (size_t i = 0; is_only_boxes(*table) && i < outputs.size(); ++i) {
    if (i == head.parts[0] || !is_table(outputs[i]) || outputs[i].shape[row_axis] != head.rows) continue;
    head.parts.push_back(i);
    head.columns += outputs[i].shape[column_axis];
  }
  head.cells = find_cells(head.rows, input);

  const std::optional<size_t> prototypes = find_prototypes(outputs);
  head.classes = head.columns - head.first_class() - (prototypes ? outputs[*prototypes].shape[1] : 0);
  // YOLOv5 has several anchors in each cell, as a rule three.
  const bool has_grid = !head.cells.empty() || (detector == Detector::Yolov5 && head.rows % 3 == 0 &&
                                                !find_cells(head.rows / 3, input).empty());
  const bool has_rows = has_grid || (detector != Detector::Yolox && head.rows > head.columns);
  if (head.classes < 1 || !has_rows) refuse_shapes(detector, outputs, table->shape);
  return {head, head.classes, prototypes};
}

}  // namespace systola
