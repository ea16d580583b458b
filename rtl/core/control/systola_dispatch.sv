// Hands decoded instructions to the units' queues and the scoreboard, a cycle after it takes them. It waits only for
// room in a queue, never for a hazard, except that a barrier waits for everything earlier. ready_o is combinational.
module systola_dispatch
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             valid_i,
    output logic             ready_o,
    input  decoded_t         decoded_i,
    input  logic [Units-1:0] room_i,
    input  logic             idle_i,
    input  logic             hold_i,
    input  logic [1:0]       dram_error_i,
    output halt_e            halt_o,
    output logic             dispatched_o,
    output footprint_t       footprint_o,
    output commands_t        commands_o,
    output logic             configures_o,
    output setting_t         setting_o
);
  instruction_t instruction, instruction_q;
  logic open_q, quiet_q, loaded_q, has_room, take, goes_to_unit;
  ring_position_t top_q;
  size_t weights_size_q;
  local_run_t run;

  assign instruction = decoded_i.instruction;
  assign has_room = (decoded_i.footprint.unit & ~room_i) == '0;
  assign ready_o = open_q
      && (instruction.legal ? has_room && (quiet_q || !decoded_i.is_barrier) : !ValidateInstructions);
  assign take = valid_i && ready_o;
  assign goes_to_unit = take && instruction.legal;

  always_ff @(posedge clk_i) begin
    open_q <= !hold_i && halt_o == HaltNone && dram_error_i == '0;
    quiet_q <= idle_i && footprint_o.unit == '0 && !(take && decoded_i.footprint.unit != '0);
    dispatched_o <= take;
    configures_o <= goes_to_unit && instruction.operation.opcode == OpConfigure;
    instruction_q <= instruction;
    footprint_o <= decoded_i.footprint;
    footprint_o.starts_tile <= decoded_i.footprint.unit[UnitArray] && (loaded_q || footprint_o.unit[UnitWeights])
        && !footprint_o.unit[UnitArray];
    if (!goes_to_unit) footprint_o.unit <= '0;

    // Rows beyond the array's N + 1 would fall off it at once, so they are never read.
    weights_size_q <= instruction.size > size_t'(ArraySize) ? size_t'(ArraySize) : instruction.size;
    if (footprint_o.unit[UnitWeights]) {loaded_q, top_q} <= {1'b1, commands_o.weights.top};
    if (footprint_o.unit[UnitArray]) loaded_q <= 1'b0;

    if (halt_o == HaltNone) begin
      if (ValidateInstructions && valid_i && !instruction.legal) halt_o <= HaltIllegalInstruction;
      if (dram_error_i[0]) halt_o <= HaltDram0Error;
      if (dram_error_i[1]) halt_o <= HaltDram1Error;
    end
    if (rst_i) begin
      {open_q, quiet_q, loaded_q, top_q, dispatched_o, configures_o, footprint_o.unit} <= '0;
      halt_o <= HaltNone;
    end
  end

  assign run = '{
          address: local_address_t'(instruction_q.address0),
          stride: instruction_q.stride0,
          size: instruction_q.size
      };
  assign setting_o = instruction_q.setting;

  assign commands_o.move = '{
          run: run,
          dram_address: DramBits'(instruction_q.address1),
          dram_stride: instruction_q.stride1
      };

  // Beside a MatMul, `top` is where its tile's bias lies.
  assign commands_o.weights = '{
          run: '{address: run.address, stride: run.stride, size: weights_size_q},
          zeros: !instruction_q.reads_local,
          top: footprint_o.unit[UnitWeights] ? top_q + ~ring_position_t'(weights_size_q) : top_q
      };

  assign commands_o.matmul = '{
          run: run,
          accumulator_address: accumulator_address_t'(instruction_q.address1),
          accumulator_stride: instruction_q.stride1,
          zeros: !instruction_q.reads_local,
          adds: (instruction_q.operation.flags & MatMulAccumulate) != '0,
          starts_tile: footprint_o.starts_tile
      };

  // LoadParameters counts its rows in operand 1. A SIMD instruction that adds takes a second step for that.
  logic counts_rows, adds_result;
  assign counts_rows = instruction_q.operation.opcode == OpLoadParameters;
  assign adds_result = instruction_q.writes_accumulator0 && (instruction_q.operation.flags & SimdAdds) != '0;
  assign commands_o.vector_unit = '{
          operation: instruction_q.operation,
          address0: instruction_q.address0,
          stride0: instruction_q.stride0,
          address1: counts_rows ? '0 : VectorAddressBits'(instruction_q.address1),
          stride1: counts_rows ? '0 : instruction_q.stride1,
          size: instruction_q.size | size_t'(adds_result)
      };

  logic unused_fields;
  assign unused_fields = ^{instruction_q.unit, instruction_q.legal, instruction_q.writes_local,
                           instruction_q.uses_accumulators};

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) goes_to_one_unit : assert ((footprint_o.unit & (footprint_o.unit - 1'b1)) == '0);
    if (!rst_i && configures_o) configures_an_idle_core : assert (idle_i);
  end
`endif
endmodule
