#include "python/pictures.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/io/folders.h"
#include "runtime/io/npy.h"
#include "runtime/session/classes.h"
#include "support/error.h"

namespace systola {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;

/// The pixels, and their shape.
py::tuple describe(const Picture& picture) {
  return py::make_tuple(to_python(picture.pixels), py::make_tuple(picture.height, picture.width, picture.channels));
}

py::list describe(const std::vector<Sighting>& sightings) {
  py::list list;
  for (const Sighting& seen : sightings) {
    list.append(py::make_tuple(seen.class_index, seen.name, seen.score, seen.box, !seen.mask_scores.floats.empty()));
  }
  return list;
}

ImageRequest make_image_request(const std::vector<int>& size, std::vector<double> mean, std::vector<double> scale,
                                std::optional<bool> bgr, const std::optional<std::string>& detect) {
  for (const std::vector<double>* values : {&mean, &scale}) {
    if (std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) continue;
    refuse("image_mean and image_scale must be finite numbers");
  }
  ImageRequest request{{}, std::move(mean), std::move(scale), bgr};
  if (size.size() > 2 || std::ranges::any_of(size, [](int side) { return side < 1; })) {
    refuse("image_size must be (width, height) or the shorter side, each above 0");
  }
  if (!size.empty()) request.size = {size[0], size.size() == 2 ? size[1] : 0};
  if (detect) request.detector = choose("detect", *detect, detector_names());
  return request;
}

FindingOptions make_finding_options(std::optional<double> score, std::optional<double> iou, int top,
                                    std::vector<std::string> class_names, const std::string& draw_as) {
  for (const double part : {score.value_or(0), iou.value_or(0)}) {
    if (!(part >= 0 && part <= 1)) refuse("score and iou must be from 0 to 1, not {:g}", part);
  }
  if (top < 1) refuse("top is {}, but must be at least 1", top);
  return {score, iou, top, std::move(class_names), choose("draw_as", draw_as, draw_as_names())};
}

/// Gives the files and the warnings.
std::pair<std::vector<fs::path>, std::vector<std::string>> list_pictures(const fs::path& path) {
  std::vector<fs::path> paths;
  std::vector<std::string> warnings;
  for (const SampleFile& file : list_sample_files({path}, warnings)) paths.push_back(file.path);
  return {paths, warnings};
}

void bind_shot(py::module_& module) {
  const auto outputs = [](const Shot& shot) {
    py::list arrays;
    for (const Tensor& tensor : shot.outputs.tensors) arrays.append(to_python(encode_npy(tensor)));
    return arrays;
  };
  const auto mask = [](const Shot& shot, size_t object) {
    return describe(mask_of(shot.findings.objects.at(object), shot.outputs.framing));
  };
  const auto draw = [](const Shot& shot, const py::buffer& picture, bool bgr) {
    return describe(shot.reader.draw(view_of(picture.request(), bgr), shot.outputs, shot.findings));
  };
  py::class_<Shot>(module, "Shot")
      .def("outputs", outputs)
      .def("objects", [](const Shot& shot) { return describe(shot.findings.objects); })
      .def("classes", [](const Shot& shot) { return describe(shot.findings.classes); })
      .def("mask", mask)
      .def("draw", draw);
}

}  // namespace

FrameView view_of(const py::buffer_info& array, bool bgr) {
  SYSTOLA_CHECK(array.ndim == 3 && array.itemsize == 1 && PyBuffer_IsContiguous(array.view(), 'C') != 0,
                "a frame must be contiguous bytes with three axes");
  const auto size = [&](int axis) { return static_cast<int>(array.shape[axis]); };
  return {static_cast<const uint8_t*>(array.ptr), size(1), size(0), size(2), 0, bgr};
}

void bind_pictures(py::module_& module) {
  py::class_<ImageRequest>(module, "ImageRequest").def(py::init(&make_image_request));
  py::class_<FindingOptions>(module, "FindingOptions").def(py::init(&make_finding_options));
  bind_shot(module);
  module.def("list_pictures", list_pictures);
  module.def("read_class_names", [](const fs::path& path) { return read_class_names(path); });
  module.def("read_picture", [](const fs::path& path, int channels) { return describe(read_picture(path, channels)); });
  module.def("encode_picture", [](const py::buffer& picture, const fs::path& name) {
    return to_python(encode_picture(copy_frame(view_of(picture.request(), false), 3), name));
  });
}

}  // namespace systola
