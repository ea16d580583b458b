// Runs LoadWeights: copies rows from local memory into the ring, one a cycle, with no gap between instructions.
module systola_weight_loader
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_i,
    input  unit_control_t    control_i,
    input  weights_command_t command_i,
    output unit_status_t     status_o,
    output local_request_t   read_o,
    input  logic             read_free_i,
    input  ring_floor_t      floor_i,
    output ring_write_t      write_o  // the row is local memory's data, which may be zero
);
  // The array reads the ring as soon as it has woken.
  localparam int RetireStage = LocalReadCycles + 1 - WakeCycles;

  weights_command_t command;
  logic offered, ready, has_space, valid, last, zeros, advance;
  logic [RetireStage:1] retires_q;
  logic [RingBits-1:0] position;
  local_address_t address;

  systola_queue #(
      .Width($bits(weights_command_t)),
      .Depth(queue_depth(UnitWeights))
  ) u_queue (
      .clk_i,
      .rst_i,
      .control_i,
      .command_i,
      .retired_i(retires_q[RetireStage]),
      .status_o,
      .valid_o(offered),
      .ready_i(ready && has_space),
      .command_o(command)
  );

  assign has_space = !floor_i.valid || $signed(command.top - floor_i.position) >= $signed(ring_position_t'(0));
  assign advance = zeros || read_free_i;
  assign read_o = '{valid: valid && !zeros, address: address};

  systola_local_walk u_walk (
      .clk_i,
      .rst_i,
      .valid_i(offered && has_space),
      .ready_o(ready),
      .run_i(command.run),
      .tag_i(command.zeros),
      .valid_o(valid),
      .ready_i(advance),
      .last_o(last),
      .tag_o(zeros),
      .address_o(address)
  );

  systola_stepper #(
      .Bits(RingBits)
  ) u_position (
      .clk_i,
      .load_i(ready),
      .address_i(command.top[RingBits-1:0]),
      .stride_i('0),
      .step_i(advance),
      .address_o(position)
  );

  systola_delay #(
      .Width($bits(ring_write_t)),
      .Cycles(LocalReadCycles)
  ) u_write (
      .clk_i,
      .data_i({valid && advance, position}),
      .data_o(write_o)
  );

  always_ff @(posedge clk_i) retires_q <= rst_i ? '0 : RetireStage'({retires_q, valid && advance && last});
endmodule
