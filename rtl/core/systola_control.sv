// The front of the core: from the instruction stream to the units' commands and the moments at which each may start.
module systola_control
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                                      clk_i,
    input  logic                                      rst_i,
    input  logic                                      instruction_valid_i,
    output logic                                      instruction_ready_o,
    input  logic             [           AxiBits-1:0] instruction_data_i,
    output unit_control_t    [             Units-1:0] controls_o,
    output move_command_t                             move_o,
    output weights_command_t                          weights_o,
    output matmul_command_t                           matmul_o,
    output vector_command_t                           vector_o,
    output dram_settings_t   [                   1:0] dram_o,
    input  unit_status_t     [             Units-1:0] units_i,
    input  logic                                      vector_issued_i,
    input  logic             [                   1:0] dram_error_i,
    // For systola_monitor.
    input  logic                                      array_busy_i,
    input  logic                                      tile_ready_i,
    input  logic             [                   1:0] array_port_i,
    input  logic             [                   1:0] dram_port_i,
    output logic                                      status_valid_o,
    input  logic                                      status_ready_i,
    output logic             [8*InstructionBytes-1:0] status_data_o,
    output logic                                      sample_valid_o,
    input  logic                                      sample_ready_i,
    output logic             [                  63:0] sample_data_o,
    output logic                                      sample_last_o,
    output logic             [                  31:0] trace_o
);
  logic [8*InstructionBytes-1:0] bits;
  logic fetched, decoder_ready, decoded, dispatch_ready, is_barrier, dispatched, configures, idle, hold;
  logic timed_out, at_tracepoint, stopped_q;
  logic [Units-1:0] room, retired, released, array_waits_for;
  logic [3:0] target;
  logic [27:0] value, sample_interval;
  logic [31:0] program_counter;
  instruction_t instruction;
  footprint_t decoded_footprint, footprint;
  halt_e halt;

  // After an illegal instruction the earlier ones finish. After a bus error nothing more starts, since it might use
  // the bad data.
  always_ff @(posedge clk_i) stopped_q <= dram_error_i != '0;

  for (genvar u = 0; u < Units; u++) begin : g_unit
    assign room[u] = units_i[u].room;
    assign retired[u] = units_i[u].retired;
    assign controls_o[u] = '{push: footprint.unit[u], released: released[u], stopped: stopped_q};
  end

  systola_fetch u_fetch (
      .valid_i(instruction_valid_i),
      .ready_o(instruction_ready_o),
      .data_i (instruction_data_i),
      .valid_o(fetched),
      .ready_i(decoder_ready),
      .bits_o (bits),
      .*
  );

  systola_decoder u_decoder (
      .valid_i(fetched),
      .ready_o(decoder_ready),
      .bits_i(bits),
      .valid_o(decoded),
      .ready_i(dispatch_ready),
      .instruction_o(instruction),
      .footprint_o(decoded_footprint),
      .is_barrier_o(is_barrier),
      .*
  );

  systola_dispatch u_dispatch (
      .valid_i(decoded),
      .ready_o(dispatch_ready),
      .instruction_i(instruction),
      .footprint_i(decoded_footprint),
      .is_barrier_i(is_barrier),
      .room_i(room),
      .idle_i(idle),
      .hold_i(hold),
      .halt_o(halt),
      .dispatched_o(dispatched),
      .footprint_o(footprint),
      .configures_o(configures),
      .target_o(target),
      .value_o(value),
      .*
  );

  systola_scoreboard u_scoreboard (
      .footprint_i(footprint),
      .retired_i(retired),
      .released_o(released),
      .array_waits_for_o(array_waits_for),
      .idle_o(idle),
      .hold_o(hold),
      .*
  );

  systola_settings u_settings (
      .dispatched_i(dispatched),
      .stalled_i(decoded),
      .configures_i(configures),
      .target_i(target),
      .value_i(value),
      .sample_interval_o(sample_interval),
      .program_counter_o(program_counter),
      .timed_out_o(timed_out),
      .at_tracepoint_o(at_tracepoint),
      .*
  );

  systola_monitor u_monitor (
      .fetched_i(fetched),
      .decoder_ready_i(decoder_ready),
      .bits_i(bits),
      .dispatched_i(dispatched),
      .dispatched_to_i(footprint.unit),
      .array_waits_for_i(array_waits_for),
      .halt_i(halt),
      .timed_out_i(timed_out),
      .at_tracepoint_i(at_tracepoint),
      .sample_interval_i(sample_interval),
      .program_counter_i(program_counter),
      .*
  );
endmodule
