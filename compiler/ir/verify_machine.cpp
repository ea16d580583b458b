#include <llvm/ADT/BitVector.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "arch/extended.h"
#include "compiler/ir/layer_taps.h"
#include "compiler/ir/machine_network.h"
#include "support/error.h"

namespace systola {
namespace {

bool fits_type(const std::vector<Scalar>& values, const NumberFormat& format) {
  if (format.bits == 32) return true;
  const uint32_t half = uint32_t{1} << (format.bits - 1);
  uint32_t beyond = 0;
  for (const Scalar value : values) beyond |= (static_cast<uint32_t>(value) + half) >> format.bits;
  return beyond == 0;
}

class LayerVerifier {
 public:
  LayerVerifier(const MachineNetwork& network, const MachineLayer& layer, const Target& target,
                llvm::BitVector& is_filled)
      : network_(network), layer_(layer), outline_(layer.outline), target_(target), is_filled_(is_filled) {}

  void run() {
    require(layer_.planes >= 1 && layer_.planes < target_.accumulator_depth, "its planes do not fit the accumulators");
    has_plane_.resize(layer_.planes);
    has_register_.resize(target_.simd_registers_depth + 1);
    for (const Tap& tap : outline_.taps) {
      require(is_buffer(tap.source) && is_filled_[tap.source], "a tap reads a buffer that no earlier layer stores");
    }
    if (!layer_.contraction.empty()) check_contraction();
    require(!layer_.actions.empty() && std::holds_alternative<action::Store>(layer_.actions.back()),
            "it does not end with a Store");
    for (const Action& action : layer_.actions) std::visit([this](const auto& kind) { check(kind); }, action);
  }

 private:
  void require(bool holds, std::string_view fault) const {
    SYSTOLA_CHECK(holds, "{}:\n{}", fault, print_layer(layer_, target_));
  }

  bool is_buffer(BufferId id) const { return id >= 0 && id < std::ssize(network_.buffers); }

  void check_rows(const BlockRows& rows, int count) const {
    require(std::ssize(rows) == int64_t{outline_.blocks} * count * target_.array_size, "some rows have the wrong size");
    require(fits_type(rows, target_.types.activation), "some rows do not fit the data type");
  }

  void check_source(const Source& source) const {
    require(source.tap >= 0 && source.tap < std::ssize(outline_.taps), "a source has no tap");
    const int blocks = network_.buffers[outline_.taps[source.tap].source].blocks;
    require(source.block >= 0 && source.block < blocks, "a source's block is out of range");
  }

  void check_sources(const std::vector<Source>& sources, bool may_skip) const {
    require(std::ssize(sources) == outline_.blocks, "an action needs one source for each block");
    for (const Source& source : sources) {
      if (!may_skip || source.tap >= 0) check_source(source);
    }
  }

  void read_plane(int plane) const {
    require(plane >= 0 && plane < layer_.planes && has_plane_[plane], "a plane is read before it is written");
  }

  void write_plane(int plane, bool adds) {
    require(plane >= 0 && plane < layer_.planes, "a plane is out of range");
    if (adds) read_plane(plane);
    has_plane_[plane] = true;
  }

  void write_register(int index) {
    require(index >= 1 && index <= target_.simd_registers_depth, "a register is out of range");
    has_register_[index] = true;
  }

  void check_contraction() {
    const Contraction<Scalar>& contraction = layer_.contraction;
    check_rows(contraction.bias, 1);
    require(fits_type(contraction.tiles, target_.types.weight), "a weight does not fit the data type");
    require(std::ssize(contraction.products) == outline_.blocks, "it needs a list of products for each block");
    const int64_t tiles = std::ssize(contraction.tiles) / target_.array_size / target_.array_size;
    for (const std::vector<Product>& products : contraction.products) {
      for (const Product& product : products) {
        check_source(product.source);
        require(product.tile >= 0 && product.tile < tiles, "a product's tile is out of range");
      }
    }
    has_plane_[0] = true;
  }

  void check(const action::Fetch& fetch) {
    check_sources(fetch.sources, fetch.adds);
    write_plane(fetch.plane, fetch.adds);
    if (fetch.multipliers.empty()) return;
    require(target_.has(Capability::ScaledLoad), "stock hardware has no Load");
    check_rows(fetch.multipliers, kLoadParameterRows);
  }

  void check(const action::SetRegister& set) {
    write_register(set.target);
    if (set.sources.empty()) {
      check_rows(set.values, 1);
      return;
    }
    check_sources(set.sources, false);
    require(set.values.empty() && is_broadcast(set.sources, outline_), "a register is set from more than one vector");
  }

  void check(const action::SimdLoop& loop) {
    for (const action::PlaneOperation& step : loop.body) {
      const SimdOperation& operation = step.operation;
      require(operation.op != SimdOp::None, "a SIMD operation does nothing");
      for (const int field : {operation.left, operation.right}) {
        if (operation.op == SimdOp::Zero) break;
        if (field == 0) read_plane(step.read_plane);
        require(field == 0 || (field < std::ssize(has_register_) && has_register_[field]),
                "a register is read before it is set");
      }
      if (operation.destination == 0) {
        write_plane(step.write_plane, step.adds);
      } else {
        require(!step.adds, "a SIMD operation has both a register destination and a plane to add to");
        write_register(operation.destination);
      }
    }
  }

  void check(const action::Store& store) {
    read_plane(store.plane);
    require(is_buffer(store.buffer), "a Store's buffer is out of range");
    const MachineBuffer& buffer = network_.buffers[store.buffer];
    require(buffer.blocks == outline_.blocks && buffer.pixels == outline_.pixels, "a Store's buffer has another size");
    const bool is_maximum = store.drain && store.drain->maximum;
    require(is_maximum ? last_stored_ == store.buffer : !is_filled_[store.buffer],
            "a buffer is stored twice, or a maximum does not follow a Store to its buffer");
    is_filled_[store.buffer] = true;
    last_stored_ = store.buffer;
    if (!store.drain) return;
    require(target_.has(Capability::Drain), "stock hardware has no Drain");
    check_rows(store.drain->parameters, kDrainParameterRows);
    const int rows = store.drain->activation == DrainActivation::Table ? kTableParameterRows : 0;
    const int64_t size = int64_t{rows} * target_.array_size;
    const int64_t given = std::ssize(store.drain->table);
    require(given == size || given == size * layer_.outline.blocks, "a drain's table has the wrong size");
  }

  const MachineNetwork& network_;
  const MachineLayer& layer_;
  const LayerOutline& outline_;
  const Target& target_;
  llvm::BitVector& is_filled_;
  llvm::BitVector has_plane_;
  llvm::BitVector has_register_;
  BufferId last_stored_ = -1;
};

}  // namespace

void verify_machine(const MachineNetwork& network, const Target& target) {
  llvm::BitVector is_filled;
  for (const MachineBuffer& buffer : network.buffers) {
    const bool is_constant = buffer.kind == BufferKind::Constant;
    SYSTOLA_CHECK(std::ssize(buffer.values) == (is_constant ? buffer.vectors() * target.array_size : 0) &&
                      fits_type(buffer.values, target.types.activation),
                  "buffer {} has the wrong values", buffer.name);
    is_filled.push_back(is_constant || buffer.kind == BufferKind::Input);
  }
  for (const MachineLayer& layer : network.layers) LayerVerifier(network, layer, target, is_filled).run();
  for (const std::vector<BoundPort>* ports : {&network.inputs, &network.outputs}) {
    for (const BoundPort& bound : *ports) {
      SYSTOLA_CHECK(bound.buffer >= 0 && bound.buffer < std::ssize(network.buffers) && is_filled[bound.buffer],
                    "no layer stores port {}", bound.port.name);
      const auto is_usable = [](float scale) { return std::isnormal(scale) && scale > 0; };
      SYSTOLA_CHECK(std::ranges::all_of(bound.port.scales, is_usable), "port {} has a scale that is not positive",
                    bound.port.name);
    }
  }
}

}  // namespace systola
