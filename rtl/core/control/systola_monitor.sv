// What the core shows of its work: the status and sample streams, and the trace word that rtl/trace.h describes.
// None of it affects a program, and synthesis drops whatever the top leaves unconnected.
module systola_monitor
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          fetched_i,
    input  logic                          decoder_ready_i,
    input  logic [8*InstructionBytes-1:0] bits_i,
    input  logic                          dispatched_i,
    input  logic [Units-1:0]              dispatched_to_i,
    input  unit_status_t [Units-1:0]      units_i,
    input  activity_t                     activity_i,
    input  logic [Units-1:0]              array_waits_for_i,
    input  halt_e                         halt_i,
    input  progress_t                     progress_i,
    output logic                          status_valid_o,
    input  logic                          status_ready_i,
    output logic [8*InstructionBytes-1:0] status_data_o,
    output logic                          sample_valid_o,
    input  logic                          sample_ready_i,
    output logic [63:0]                   sample_data_o,
    output logic                          sample_last_o,
    output logic [31:0]                   trace_o
);
  logic status_room;

  // The core never waits for its observers: an echo that finds no room is dropped.
  systola_fifo #(
      .Width(8 * InstructionBytes),
      .Depth(16)
  ) u_status (
      .clk_i,
      .rst_i,
      .room_o(status_room),
      .push_i(EnableStatus && fetched_i && decoder_ready_i && status_room),
      .item_i(bits_i),
      .valid_o(status_valid_o),
      .ready_i(status_ready_i),
      .item_o(status_data_o)
  );

  // Of the queues of one or two units.
  function automatic handshake_t handshake(unit_e first, unit_e second);
    return '{
        ready: units_i[first].offered == units_i[first].started && units_i[second].offered == units_i[second].started,
        valid: units_i[first].offered || units_i[second].offered
    };
  endfunction

  // In the order of a sample's bits.
  handshake_t [7:0] handshakes;
  always_comb begin
    handshakes[0] = handshake(UnitArray, UnitArray);
    handshakes[1] = handshake(UnitVector, UnitVector);
    handshakes[2] = handshake(UnitWeights, UnitWeights);
    handshakes[3] = handshake(UnitDram1Read, UnitDram1Write);
    handshakes[4] = handshake(UnitDram0Read, UnitDram0Write);
    handshakes[5] = activity_i.dram_ports;
    handshakes[6] = activity_i.array_port;
    handshakes[7] = '{ready: decoder_ready_i, valid: fetched_i};
  end

  systola_sampler u_sampler (
      .clk_i,
      .rst_i,
      .interval_i(progress_i.sample_interval),
      .program_counter_i(progress_i.program_counter),
      .handshakes_i(handshakes),
      .valid_o(sample_valid_o),
      .ready_i(sample_ready_i),
      .data_o(sample_data_o),
      .last_o(sample_last_o)
  );

  // A wait keeps its name over the cycles that the array takes to wake from it.
  array_state_e reason_q;

  always_ff @(posedge clk_i) begin
    if (activity_i.array_busy) reason_q <= ArrayHasNoInstruction;
    if (units_i[UnitArray].offered && !activity_i.tile_ready) reason_q <= ArrayWaitsForWeights;
    else begin
      if (array_waits_for_i[UnitWeights]) reason_q <= ArrayWaitsForWeights;
      if (array_waits_for_i[UnitVector]) reason_q <= ArrayWaitsForVector;
      if (array_waits_for_i[UnitDram1Read]) reason_q <= ArrayWaitsForDram1Read;
      if (array_waits_for_i[UnitDram0Read]) reason_q <= ArrayWaitsForDram0Read;
    end
    if (rst_i) reason_q <= ArrayHasNoInstruction;
  end

  // Each unit's pulses in their places.
  logic [31:0] pulses[Units+1];
  for (genvar u = 0; u <= Units; u++) begin : g_pulses
    localparam int StartedBit = trace_started_bit(unit_e'(u)), RetiredBit = trace_retired_bit(unit_e'(u));
    if (unit_e'(u) == UnitDecoder) begin : g_decoder
      assign pulses[u] = 32'(dispatched_i && dispatched_to_i == '0) << StartedBit | 32'(dispatched_i) << RetiredBit;
    end else begin : g_queued
      assign pulses[u] = 32'(units_i[u].started) << StartedBit | 32'(units_i[u].retired) << RetiredBit;
    end
  end

  always_comb begin
    trace_o = '0;
    for (int u = 0; u <= Units; u++) trace_o |= pulses[u];
    trace_o[TraceArrayStateBit+:$bits(array_state_e)] = activity_i.array_busy ? ArrayBusy : reason_q;
    trace_o[TraceHaltBit+:$bits(halt_e)] = halt_i;
    trace_o[TraceTimedOutBit] = progress_i.timed_out;
    trace_o[TraceTracepointBit] = progress_i.at_tracepoint;
  end

  logic unused_inputs;
  assign unused_inputs = ^{units_i, array_waits_for_i};
endmodule
