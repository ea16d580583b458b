// Runs MatMul: a vector a cycle through the array and into the accumulators, with no gap between instructions.
// It has priority at every bank, so once a vector has started nothing stalls it.
module systola_array_unit
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  unit_control_t        control_i,
    input  matmul_command_t      command_i,
    output unit_status_t         status_o,
    output logic                 busy_o,
    input  logic                 tile_ready_i,
    output logic                 starts_tile_o,
    input  weights_t             row_i,
    output local_request_t       local_read_o,
    input  vector_t              local_data_i,
    output reservations_t        reservations_o,
    output accumulator_request_t read_o,
    input  sums_t                operand_i,
    output accumulator_request_t write_o,
    output sums_t                sums_o
);
  // A vector's stage is the number of cycles since it was asked from local memory.
  localparam int StartStage = 0;
  localparam int ReadStage = ArrayAddStage - AccumulatorReadCycles;
  // A step that the vector unit issues now meets this stage at the accumulators.
  localparam int MeetingStage = ArrayAddStage - VectorOperandStage;
  // Retiring here, a step that waited still reads after the write: it wakes, passes one register, and issues.
  localparam int RetireStage = ArrayAddStage + 2 - (WakeCycles + 1 + VectorOperandStage - AccumulatorReadCycles);

  typedef struct packed {
    logic valid;
    logic last;
    logic adds;
    accumulator_address_t address;
  } stage_t;

  matmul_command_t command;
  logic offered, ready, has_weights, last, adds, zeros, load_q;
  local_address_t local_address;
  accumulator_address_t address;
  stage_t stages[ArrayAddStage+1];

  systola_queue #(
      .Width($bits(matmul_command_t)),
      .Depth(queue_depth(UnitArray))
  ) u_queue (
      .clk_i,
      .rst_i,
      .control_i,
      .command_i,
      .retired_i(stages[RetireStage].valid && stages[RetireStage].last),
      .status_o,
      .valid_o(offered),
      .ready_i(ready && has_weights),
      .command_o(command)
  );

  assign has_weights = !command.starts_tile || tile_ready_i;
  assign starts_tile_o = offered && ready && command.starts_tile && tile_ready_i;
  assign local_read_o = '{valid: busy_o && !zeros, address: local_address};

  systola_local_walk #(
      .TagBits(2)
  ) u_walk (
      .clk_i,
      .rst_i,
      .valid_i(offered && has_weights),
      .ready_o(ready),
      .run_i(command.run),
      .tag_i({command.zeros, command.adds}),
      .valid_o(busy_o),
      .ready_i(1'b1),
      .last_o(last),
      .tag_o({zeros, adds}),
      .address_o(local_address)
  );

  systola_stepper #(
      .Bits(AccumulatorAddressBits)
  ) u_address (
      .clk_i,
      .load_i(ready),
      .address_i(command.accumulator_address),
      .stride_i(command.accumulator_stride),
      .step_i(1'b1),
      .address_o(address)
  );

  assign stages[StartStage] = '{valid: busy_o, last: last, adds: adds, address: address};
  for (genvar k = StartStage + 1; k <= ArrayAddStage; k++) begin : g_stage
    stage_t stage_q;
    always_ff @(posedge clk_i) begin
      stage_q <= stages[k-1];
      if (rst_i) stage_q.valid <= 1'b0;
    end
    assign stages[k] = stage_q;
  end

  assign read_o = '{valid: stages[ReadStage].valid && stages[ReadStage].adds, address: stages[ReadStage].address};
  assign write_o = '{valid: stages[ArrayAddStage].valid, address: stages[ArrayAddStage].address};

  always_comb begin
    reservations_o.read = {stages[MeetingStage].valid && stages[MeetingStage].adds, stages[MeetingStage].address};
    for (int delay = 0; delay <= MultiplyDelay; delay++) begin
      reservations_o.writes[delay] = {stages[MeetingStage-delay].valid, stages[MeetingStage-delay].address};
    end
  end

  partial_sum_t products[ArraySize];
  always_ff @(posedge clk_i) load_q <= starts_tile_o;

  systola_array u_array (
      .clk_i,
      .load_i(load_q),
      .row_i,
      .x_i(local_data_i),
      .sums_o(products)
  );

  for (genvar j = 0; j < ArraySize; j++) begin : g_lane
    logic signed [AccumulatorBits:0] sum;
    assign sum = $bits(sum)'(products[j]) + $bits(sum)'($signed(operand_i[j]));
    always_ff @(posedge clk_i) sums_o[j] <= WideSums ? sum_t'(sum) : sum_t'(saturate(wide_t'(sum)));
  end
endmodule
