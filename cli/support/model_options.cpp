#include "cli/support/model_options.h"

#include "cli/support/command.h"
#include "compiler/import.h"
#include "compiler/onnx/import.h"
#include "compiler/option_names.h"
#include "runtime/batch.h"
#include "runtime/input_files.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {

void ModelOptions::declare(Options& options, bool has_short_shapes) {
  options.path("-m,--model", "FILE", model, "The ONNX model, or TensorFlow frozen graph").required();
  bus.declare_board(options);
  declare_all_but_model_and_board(options, has_short_shapes);
}

void ModelOptions::declare_all_but_model_and_board(Options& options, bool has_short_shapes) {
  has_short_shapes_ = has_short_shapes;
  options.texts("-o,--output", "NAME,...", compile.import.outputs,
                "The tensors to compute, which cut the graph there; by default its outputs");
  options.add(has_short_shapes ? "-i,--input-shapes" : "--input-shapes", "SHAPES",
              R"(Such as "image [1,224,224,3], other [1,8]", or "[4]" for a batch of four)",
              [this](const std::string& value) { compile.import.input_shapes = parse_input_shapes(value); });
  const auto pin = [this](const std::string& value) {
    const auto [pinned, is_new] = compile.import.pinned_inputs.insert(parse_pinned_input(value));
    if (!is_new) refuse("'{}' is pinned twice", printable(pinned->first));
  };
  options.add("--pin", "NAME=VALUE", "Makes an input a constant: a number, a list such as [2,3], or a .npy file", pin)
      .repeats = true;
  options.paths("--calibration", calibration,
                "Sample inputs to choose scales from: .npy or .npz files, pictures or folders");
  options.flag("--host-ops", compile.host_ops, kHostOpsAtEnds, compile.host_ops_only_at_ends,
               "Let the host run operators that the array lacks: anywhere, which is the default, or only at the ends");
  options.choice<Precision>("--precision", compile.precision, precision_names(),
                            "The bits of each tensor on an 8-bit core; by default auto, which widens the fewest "
                            "tensors that meet --max-error");
  options.real("--max-error", "PART", compile.max_error, 0, 1e6,
               "The relative RMS error on the samples to stay under; by default 0.05 on an 8-bit core, and otherwise "
               "0.02");

  if (options.invoked_as_tensil()) compile.schedule.tune = Tune::Tensil;
  options.choice<Tune>("--tune", compile.schedule.tune, tune_names(),
                       "Whose hardware to schedule for; by default the name that the program is invoked by");
  options.choice<Strategy>("--strategy", compile.schedule.strategy, strategy_names(),
                           "What stays in local memory; by default local-vars");
  bus.declare_all_but_board(options);
  declare_image_options(options, image);
}

Graph ModelOptions::import() const {
  try {
    return import_model(model, compile);
  } catch (const UserError& error) {
    // The importer advises the short name, which this command has given to its inputs.
    constexpr std::string_view kAdvice = " in -i ";
    std::string message = error.what();
    const size_t place = message.rfind(kAdvice);
    if (has_short_shapes_ || place == std::string::npos) throw;
    throw UserError(message.replace(place, kAdvice.size(), " in --input-shapes "));
  }
}

LoadedModel ModelOptions::load(const Bus& chosen_bus) const {
  LoadedModel loaded{import(), {}, compile};
  loaded.inputs = types_of(loaded.graph, loaded.graph.inputs);
  loaded.options.schedule.bus = chosen_bus;
  loaded.options.image = image.over({});
  if (!calibration.empty()) {
    const InputFiles samples(calibration, loaded.inputs, loaded.options.image);
    for (const std::string& warning : samples.warnings()) warn(warning);
    loaded.options.streamed_calibration = samples.runs();
  }
  return loaded;
}

}  // namespace systola
