// Prints the class of a picture: classify MODEL.tmodel PICTURE

#include <algorithm>
#include <iostream>

#include "arch/artifact_files.h"
#include "runtime/session.h"
#include "runtime/tensor_files.h"
#ifdef ON_A_BOARD
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/zynq_device.h"
#else
#include "sim/emulator.h"
#endif

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify MODEL.tmodel PICTURE");
  const systola::Artifacts model = systola::read_artifacts(argv[1]);
  const systola::Metadata& metadata = model.metadata.value();
  const systola::InputTensors picture = systola::read_input_tensors({argv[2]}, metadata.inputs, metadata.image);

#ifdef ON_A_BOARD
  const systola::LinuxHost host = systola::open_linux_host();
  systola::ZynqDevice device(*host.registers, *host.memory);
#else
  systola::Emulator device;
#endif

  systola::Session session(model, device);
  const std::vector<float> scores = session.run(picture.tensors).front().floats;
  std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
