// What the core shows of its work: the status and sample streams, and the trace word that rtl/trace.h describes.
// None of it affects a program, and synthesis drops whatever the top leaves unconnected.
module systola_monitor
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                                  clk_i,
    input  logic                                  rst_i,
    input  logic                                  fetched_i,
    input  logic                                  decoder_ready_i,
    input  logic         [8*InstructionBytes-1:0] bits_i,
    input  logic                                  dispatched_i,
    input  logic         [             Units-1:0] dispatched_to_i,
    input  unit_status_t [             Units-1:0] units_i,
    input  logic                                  array_busy_i,
    input  logic                                  tile_ready_i,
    input  logic         [             Units-1:0] array_waits_for_i,
    input  logic         [                   1:0] array_port_i,       // ready, valid
    input  logic         [                   1:0] dram_port_i,
    input  halt_e                                 halt_i,
    input  logic                                  timed_out_i,
    input  logic                                  at_tracepoint_i,
    input  logic         [                  27:0] sample_interval_i,
    input  logic         [                  31:0] program_counter_i,
    output logic                                  status_valid_o,
    input  logic                                  status_ready_i,
    output logic         [8*InstructionBytes-1:0] status_data_o,
    output logic                                  sample_valid_o,
    input  logic                                  sample_ready_i,
    output logic         [                  63:0] sample_data_o,
    output logic                                  sample_last_o,
    output logic         [                  31:0] trace_o
);
  logic status_room;

  // The core never waits for its observers: an echo that finds no room is dropped.
  systola_fifo #(
      .Width(8 * InstructionBytes),
      .Depth(16)
  ) u_status (
      .room_o (status_room),
      .push_i (EnableStatus && fetched_i && decoder_ready_i && status_room),
      .item_i (bits_i),
      .valid_o(status_valid_o),
      .ready_i(status_ready_i),
      .item_o (status_data_o),
      .*
  );

  logic [Units-1:0] offered, started, retired;
  logic [15:0] handshakes;

  always_comb begin
    for (int u = 0; u < Units; u++) begin
      {offered[u], started[u], retired[u]} = {units_i[u].offered, units_i[u].started, units_i[u].retired};
    end
  end

  // Ready above valid, for the queues of one or two units.
  function automatic logic [1:0] handshake(unit_e first, unit_e second);
    return {offered[first] == started[first] && offered[second] == started[second], offered[first] || offered[second]};
  endfunction

  always_comb begin
    handshakes[1:0]   = handshake(UnitArray, UnitArray);
    handshakes[3:2]   = handshake(UnitVector, UnitVector);
    handshakes[5:4]   = handshake(UnitWeights, UnitWeights);
    handshakes[7:6]   = handshake(UnitDram1Read, UnitDram1Write);
    handshakes[9:8]   = handshake(UnitDram0Read, UnitDram0Write);
    handshakes[15:10] = {decoder_ready_i, fetched_i, array_port_i, dram_port_i};
  end

  systola_sampler u_sampler (
      .interval_i(sample_interval_i),
      .handshakes_i(handshakes),
      .valid_o(sample_valid_o),
      .ready_i(sample_ready_i),
      .data_o(sample_data_o),
      .last_o(sample_last_o),
      .*
  );

  // A wait keeps its name over the cycles that the array takes to wake from it.
  array_state_e reason_q;

  always_ff @(posedge clk_i) begin
    if (array_busy_i) reason_q <= ArrayHasNoInstruction;
    if (offered[UnitArray] && !tile_ready_i) reason_q <= ArrayWaitsForWeights;
    else begin
      if (array_waits_for_i[UnitWeights]) reason_q <= ArrayWaitsForWeights;
      if (array_waits_for_i[UnitVector]) reason_q <= ArrayWaitsForVector;
      if (array_waits_for_i[UnitDram1Read]) reason_q <= ArrayWaitsForDram1Read;
      if (array_waits_for_i[UnitDram0Read]) reason_q <= ArrayWaitsForDram0Read;
    end
    if (rst_i) reason_q <= ArrayHasNoInstruction;
  end

  assign trace_o = 32'({
        at_tracepoint_i,
        timed_out_i,
        halt_i,
        array_busy_i ? ArrayBusy : reason_q,
        dispatched_i,
        retired,
        dispatched_i && dispatched_to_i == '0,
        started
      });

  logic unused_inputs;
  assign unused_inputs = ^{units_i, array_waits_for_i};
endmodule
