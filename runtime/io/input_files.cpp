#include "runtime/input_files.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/batch.h"
#include "runtime/image.h"
#include "runtime/io/npy.h"
#include "runtime/io/npz.h"
#include "runtime/io/picture_input.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

bool is_archive(const fs::path& path) { return extension_of(path) == ".npz"; }

int64_t samples_in_a_run(const TensorType& type) {
  return type.shape.empty() ? 1 : std::max<int64_t>(type.shape[0], 1);
}

/// One of the model's inputs, in every run.
struct Source {
  TensorType type;
  std::vector<SampleFile> samples;
  std::optional<PictureInput> pictures;
  std::vector<Tensor> arrays;  ///< one for each run, if the samples are not pictures

  int64_t runs() const { return std::ssize(samples) / samples_in_a_run(type); }

  void add_array(const SampleFile& file) {
    const auto fits = [&](const Tensor& array) { return runs_in(array.shape, type.shape) > 0; };
    std::vector<Tensor> given;
    given.push_back(is_archive(file.path) ? read_npz(file.path, {type.name}, fits) : read_npy(file.path));
    try {
      for (std::vector<Tensor>& run : split_runs(given, {type})) arrays.push_back(std::move(run[0]));
    } catch (const UserError& error) {
      refuse("{}: {}", escaped(file.path.string()), error.what());
    }
    samples.resize(arrays.size() * samples_in_a_run(type), file);
  }
};

Source open_source(const std::vector<SampleFile>& files, const TensorType& type, const ImageOptions& image_options) {
  Source source{type};
  if (!files[0].is_picture) {
    for (const SampleFile& file : files) source.add_array(file);
    return source;
  }
  source.samples = files;
  source.pictures.emplace(type, image_options);
  if (std::ssize(files) % samples_in_a_run(type) != 0) {
    refuse("input \"{}\" takes pictures in batches of {}, but got {}", printable(type.name), type.shape[0],
           files.size());
  }
  return source;
}

/// For each input.
std::vector<std::vector<fs::path>> share_out(const std::vector<fs::path>& paths, const std::vector<TensorType>& types) {
  // Where all are arrays, the second is more likely meant for a second input that the model lacks.
  const auto may_repeat = [](const fs::path& path) {
    std::error_code error;
    return holds_picture(path) || is_directory(path, error);
  };
  if (types.size() == 1 && std::ranges::any_of(paths, may_repeat)) return {paths};
  if (types.size() == 1 && paths.size() > 1) {
    refuse("the model has 1 input ({}), but got {} files; put its arrays in a folder, and name that",
           printable(types[0].name), paths.size());
  }
  if (types.size() > 1 && paths.size() == 1 && is_archive(paths[0])) {
    const std::vector<std::string> names = npz_names(paths[0]);
    for (const TensorType& type : types) {
      if (std::ranges::find(names, type.name) != names.end()) continue;
      refuse("{} has no array \"{}\"; save an array under each input's name, or give a file for each input",
             escaped(paths[0].string()), printable(type.name));
    }
    return {types.size(), paths};
  }
  check_count(paths.size(), types, "input");
  std::vector<std::vector<fs::path>> shares;
  shares.reserve(paths.size());
  for (const fs::path& path : paths) shares.push_back({path});
  return shares;
}

}  // namespace

struct InputFiles::Contents {
  Tensor read_pictures(const Source& source, size_t run) {
    const size_t count = samples_in_a_run(source.type);
    std::vector<Tensor> batch(1);
    Picture fitted;
    for (size_t sample = run * count; sample < (run + 1) * count; ++sample) {
      const Picture picture = read_picture(source.samples[sample].path, source.pictures->channels());
      const Framing framing = source.pictures->fit(picture.view(), fitted);
      append_run(batch[0], source.pictures->to_tensor(fitted));
      const std::scoped_lock lock(mutex);
      if (&source == sources.data()) framings[sample] = framing;
    }
    count_runs(batch, {source.type});  // an input of integers may not hold the values
    return conform(std::move(batch[0]), source.type);
  }

  std::vector<Source> sources;
  std::vector<fs::path> files;
  std::vector<std::string> warnings;
  std::vector<Framing> framings;
  std::mutex mutex;  ///< guards the framings
};

InputFiles::InputFiles(const std::vector<fs::path>& paths, const std::vector<TensorType>& types,
                       const ImageOptions& image_options)
    : contents_(std::make_shared<Contents>()) {
  std::vector<Source>& sources = contents_->sources;
  for (const std::vector<fs::path>& share : share_out(paths, types)) {
    const std::vector<SampleFile> files = list_sample_files(share, contents_->warnings);
    for (const SampleFile& file : files) contents_->files.push_back(file.path);
    sources.push_back(open_source(files, types[sources.size()], image_options));
    if (sources.back().runs() == sources[0].runs()) continue;
    refuse("input \"{}\" holds {} and \"{}\" holds {}; give every input the same number", printable(types[0].name),
           counted(sources[0].runs(), "run"), printable(sources.back().type.name), sources.back().runs());
  }
  contents_->framings.resize(samples().size());
  // Most faults of pictures show in the first, and are best told before any slow work.
  runs()[0];
}

SampleStream InputFiles::runs() const {
  const size_t count = contents_->sources.empty() ? 1 : contents_->sources[0].runs();
  return {count, [contents = contents_](size_t run) {
            std::vector<Tensor> inputs;
            inputs.reserve(contents->sources.size());
            for (const Source& source : contents->sources) {
              inputs.push_back(source.pictures ? contents->read_pictures(source, run) : source.arrays[run]);
            }
            return inputs;
          }};
}

const std::vector<SampleFile>& InputFiles::samples() const {
  static const std::vector<SampleFile> none;
  return contents_->sources.empty() ? none : contents_->sources[0].samples;
}

std::vector<std::string> InputFiles::picture_names() const {
  std::vector<std::string> names;
  for (const SampleFile& sample : samples()) {
    if (sample.is_picture) names.push_back(sample.path);
  }
  return names;
}

Framing InputFiles::framing(size_t sample) const {
  const std::scoped_lock lock(contents_->mutex);
  return contents_->framings.at(sample);
}

const std::vector<fs::path>& InputFiles::files() const { return contents_->files; }

const std::vector<std::string>& InputFiles::warnings() const { return contents_->warnings; }

}  // namespace systola
