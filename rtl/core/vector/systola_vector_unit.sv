// Runs everything between local memory and the accumulators that is not a MatMul: SIMD, DataMove and Identify, and
// Load, Drain and LoadParameters if the core has them. One step a cycle, in order, with no gap between instructions.
module systola_vector_unit
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  unit_control_t        control_i,
    input  vector_command_t      command_i,
    output unit_status_t         status_o,
    output logic                 issued_o,  // no MatMul that wakes now can overtake it at the accumulators
    output local_request_t       local_read_o,
    input  logic                 local_free_i,
    input  vector_t              local_data_i,
    output local_request_t       local_write_o,  // always granted
    output vector_t              local_data_o,
    input  reservations_t        reservations_i,
    output accumulator_request_t read_o,
    input  sums_t                operand_i,
    output accumulator_request_t write_o,
    output sums_t                sums_o
);
  localparam int ReadStage = VectorOperandStage - AccumulatorReadCycles;
  localparam int AluStage = VectorOperandStage + (WideSums ? 1 : 0);  // wide sums are narrowed first
  localparam int RetireStage = VectorStoreStage + 1 - WakeCycles;
  localparam int IdentityIndexBits = $clog2(IdentityBytes);

  if (WideSums != HasDrain || (HasScaledLoad && !WideSums)) begin : g_bad_capabilities
    $error("Wide sums leave only through the drain, and the drain and Load work only on them.");
  end
  if (VectorOperandStage != LocalReadCycles + (WideSums ? 1 : 0)) begin : g_bad_operand_stage
    $error("The operand comes with local memory's data, or with wide sums a cycle later, after Load's multiplier.");
  end
  if (VectorStoreStage != VectorOperandStage + (HasDrain ? DrainCycles : 1)) begin : g_bad_store_stage
    $error("A vector is stored as it leaves the drain, or without one the ALU.");
  end
  if (AluDelay != (WideSums ? 2 : 0) || MultiplyDelay != AluDelay + ProductCycles) begin : g_bad_delays
    $error("Narrowing and the wide adder delay a SIMD result by two cycles, and a product takes ProductCycles more.");
  end

  vector_command_t command;
  logic offered, ready, step_ready;
  step_t step;
  step_t stages[IssuedStage:VectorStoreStage];
  write_slot_t slot;
  register_t destination;

  systola_queue #(
      .Width($bits(vector_command_t)),
      .Depth(queue_depth(UnitVector)),
      .Direct(1'b1)
  ) u_queue (
      .clk_i,
      .rst_i,
      .control_i,
      .command_i,
      .retired_i(stages[RetireStage].last),
      .status_o,
      .valid_o(offered),
      .ready_i(ready),
      .command_o(command)
  );

  systola_steps u_steps (
      .clk_i,
      .rst_i,
      .valid_i(offered),
      .ready_o(ready),
      .command_i(command),
      .step_o(step),
      .ready_i(step_ready)
  );

  systola_step_issue u_issue (
      .clk_i,
      .rst_i,
      .step_i(step),
      .ready_o(step_ready),
      .reservations_i,
      .local_read_o,
      .local_free_i,
      .stages_o(stages),
      .slot_o(slot),
      .destination_o(destination)
  );

  // Controls are registered, so they come from the step in the stage before.
  step_t reading, storing, before_local, before_operand, before_alu;
  assign reading = stages[ReadStage];
  assign storing = stages[VectorStoreStage];
  assign before_local = stages[LocalReadCycles-1];
  assign before_operand = stages[VectorOperandStage-1];
  assign before_alu = stages[AluStage-1];

  assign issued_o = stages[IssuedStage].last;
  assign read_o = '{valid: reading.reads_accumulator, address: accumulator_address_t'(reading.index)};
  assign write_o = slot.request;
  assign local_write_o = '{valid: storing.writes_local, address: storing.local_address};

  // Identify reads nothing, so its byte can join the zeros that local memory then gives.
  logic [7:0] identity_q;
  logic [IdentityIndexBits-1:0] identity_index;
  vector_t local_data;

  assign identity_index = before_local.index[IdentityIndexBits-1:0];
  always_ff @(posedge clk_i) begin
    identity_q <= '0;
    if (before_local.action == ActionIdentify && int'(identity_index) < IdentityBytes) begin
      identity_q <= Identity[identity_index];
    end
  end
  assign local_data = local_data_i | vector_t'(identity_q);

  alu_control_t alu_q;
  logic [ProductCycles:0] multiplies_q;  // bit k: the ALUs took factors k cycles ago
  logic computes, multiplies;

  assign computes = before_alu.valid && (!WideSums || before_alu.action == ActionSimd);
  assign multiplies = computes && before_alu.delay == delay_t'(MultiplyDelay);

  always_ff @(posedge clk_i) begin
    alu_q <= alu_control(computes && !multiplies, before_alu.action, before_alu.simd);
    multiplies_q <= {multiplies_q[ProductCycles-1:0], multiplies};
  end

  if (WideSums) begin : g_controls
    drain_control_t drain;
    wide_control_t wide;
    logic [1:0] sets_multiplier_q;
    logic narrows_q;

    systola_drain_control u_drain (
        .clk_i,
        .stages_i(stages),
        .control_o(drain)
    );

    always_ff @(posedge clk_i) begin
      sets_multiplier_q <= '0;
      if (loads_parameters(before_local, SetLoad)) sets_multiplier_q <= 2'b01 << before_local.index[0];
      narrows_q <= before_operand.valid
          && (before_operand.action == ActionSimd || before_operand.action == ActionCopyOut);
    end

    assign wide = '{
            sets_multiplier_low: sets_multiplier_q[0],
            sets_multiplier_high: sets_multiplier_q[1],
            narrows: narrows_q,
            writes: slot.request.valid,
            adds: slot.adds,
            addend: slot.addend
        };
  end

  for (genvar j = 0; j < ArraySize; j++) begin : g_lane
    scalar_t operand, result;

    systola_alu u_alu (
        .clk_i,
        .control_i(alu_q),
        .product_due_i(multiplies_q[ProductCycles]),
        .destination_i(destination),
        .operand_i(operand),
        .local_i(local_data[j]),
        .result_o(result)
    );

    if (WideSums) begin : g_wide
      scalar_t late_local;

      systola_wide_lane u_wide (
          .clk_i,
          .control_i(g_controls.wide),
          .local_i(local_data[j]),
          .operand_i(operand_i[j]),
          .result_i(result),
          .late_local_o(late_local),
          .narrowed_o(operand),
          .sum_o(sums_o[j])
      );

      systola_drain_lane u_drain (
          .clk_i,
          .control_i(g_controls.drain),
          .operand_i(operand_i[j]),
          .companion_i(late_local),
          .narrowed_i(operand),
          .data_o(local_data_o[j])
      );
    end else begin : g_narrow
      assign operand = operand_i[j];
      assign sums_o[j] = result;
      assign local_data_o[j] = result;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{slot, reading, storing, before_local, before_operand, before_alu};
endmodule
