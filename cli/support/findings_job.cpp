#include "cli/support/findings_job.h"

#include <utility>

#include "cli/support/command.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {

void FindingsRequest::declare(Options& options) {
  options.real("--score", "PART", reading.score, 0, 1, "An object must score more than this; by default 0.25");
  options.real(
      "--iou", "PART", reading.iou, 0, 1,
      "Drop a box that overlaps a better one by more than this; by default 0.7 for yolov8, and 0.45 for yolov5 "
      "and yolox");
  options.path("--draw", "FILE", draw, "Draw the boxes or masks on the picture, or save an output that is a picture");
  options.choice<DrawAs>("--draw-as", reading.draw_as, draw_as_names(),
                         "What an output with rows and columns is; by default its values tell");
  options.path("--results", "FILE", results, "Write each picture's objects or classes as JSON");
}

FindingsJob::FindingsJob(FindingsRequest request, const Metadata& metadata, const ImageOptions& image,
                         InputFiles inputs)
    : request_(std::move(request)),
      reader_(metadata, image, request_.reading),
      inputs_(std::move(inputs)),
      entries_(inputs_.samples().size()),
      listings_(entries_.size()) {
  if (!request_.results.empty()) reader_.check_has_findings();
  if (request_.draw.empty()) return;
  check_picture_name(request_.draw);
  reader_.check_can_draw();
}

/// out.png becomes out.0.png and so on, where there are several pictures.
std::filesystem::path FindingsJob::drawing_of(size_t sample) const {
  std::filesystem::path path = request_.draw;
  if (entries_.size() > 1) path.replace_extension(fmt::format("{}{}", sample, path.extension().string()));
  return path;
}

std::vector<std::filesystem::path> FindingsJob::files() const {
  std::vector<std::filesystem::path> paths = {request_.results};
  for (size_t sample = 0; !request_.draw.empty() && sample < entries_.size(); ++sample) {
    paths.push_back(drawing_of(sample));
  }
  return paths;
}

void FindingsJob::take(int64_t run, const std::vector<Tensor>& outputs) {
  const SampleStream runs = inputs_.runs();
  const int64_t batch = std::ssize(entries_) / std::ssize(runs);
  const bool needs_framing = detects() || !request_.draw.empty();
  for (int64_t place = 0; place < batch; ++place) {
    const size_t sample = run * batch + place;
    const SampleFile& file = inputs_.samples()[sample];
    FrameOutputs own{reader_.outputs_of_picture(outputs, place)};
    if (needs_framing) own.framing = file.is_picture ? inputs_.framing(sample) : reader_.framing_of_array();
    const Findings findings = reader_.read(own);
    if (!request_.results.empty()) entries_[sample] = reader_.to_json(file.path, findings);
    const std::string title = file.is_picture ? file.path.string() : fmt::format("sample {}", sample);
    if (detects()) listings_[sample] = print_objects(title, findings.objects);
    if (request_.draw.empty()) continue;
    const Picture picture =
        file.is_picture ? read_picture(file.path, 3) : reader_.picture_of_array(runs[run][0], place);
    write_file(drawing_of(sample), encode_picture(reader_.draw(picture.view(), own, findings), request_.draw));
  }
}

void FindingsJob::finish() const {
  if (!request_.results.empty()) write_file(request_.results, fmt::format("[\n  {}\n]\n", join(entries_, ",\n  ")));
  say("{}", join(listings_, ""));
  if (!request_.draw.empty()) {
    const std::string last = entries_.size() > 1 ? " to " + drawing_of(entries_.size() - 1).string() : "";
    say("Wrote {}\n", escaped(drawing_of(0).string() + last));
  }
  if (!request_.results.empty()) say("Wrote {}\n", escaped(request_.results.string()));
}

}  // namespace systola
