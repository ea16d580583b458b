// What the core shows of its work: the status and sample streams, and the trace word that rtl/trace.h describes.
// None of it affects a program, and synthesis drops whatever the top leaves unconnected.
module systola_int8_monitor
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                      clk_i,
    input  logic                      rst_i,
    input  handshake_t                decoder_i,
    input  instruction_t              instruction_i,
    input  logic                      dispatched_i,
    input  logic                      queued_i,
    input  queue_status_t [Units-1:0] units_i,
    input  logic                      array_busy_i,
    input  handshake_t                array_port_i,
    input  handshake_t                mover_ports_i,
    input  halt_e                     halt_i,
    input  progress_t                 progress_i,
    output logic                      status_valid_o,
    input  logic                      status_ready_i,
    output instruction_t              status_data_o,
    output logic                      sample_valid_o,
    input  logic                      sample_ready_i,
    output logic [63:0]               sample_data_o,
    output logic                      sample_last_o,
    output logic [31:0]               trace_o
);
  logic status_room;

  // The core never waits for its observers: an echo that finds no room is dropped.
  systola_fifo #(
      .Width($bits(instruction_t)),
      .Depth(16)
  ) u_status (
      .clk_i,
      .rst_i,
      .room_o(status_room),
      .push_i(EnableStatus && decoder_i.valid && decoder_i.ready && status_room),
      .item_i(instruction_i),
      .valid_o(status_valid_o),
      .ready_i(status_ready_i),
      .item_o(status_data_o)
  );

  handshake_t [Units-1:0] queues;
  for (genvar u = 0; u < Units; u++) begin : g_queue
    assign queues[u] = '{ready: !units_i[u].offered || units_i[u].started, valid: units_i[u].offered};
  end

  systola_sampler u_sampler (
      .clk_i,
      .rst_i,
      .interval_i(progress_i.sample_interval),
      .program_counter_i(progress_i.program_counter),
      .handshakes_i({
        decoder_i,
        array_port_i,
        mover_ports_i,
        queues[UnitReader],
        queues[UnitWriter],
        queues[UnitWindow],
        queues[UnitDrain],
        queues[UnitArray]
      }),
      .valid_o(sample_valid_o),
      .ready_i(sample_ready_i),
      .data_o(sample_data_o),
      .last_o(sample_last_o)
  );

  array_state_e array_state;

  always_comb begin
    array_state = units_i[UnitArray].in_flight ? ArrayWaitsForWeights : ArrayHasNoInstruction;
    if (units_i[UnitArray].blocked && !units_i[UnitArray].offered) begin
      case (units_i[UnitArray].blocker)
        UnitReader: array_state = ArrayWaitsForDram0Read;
        UnitWriter: array_state = ArrayWaitsForDram0Write;
        UnitWindow, UnitDrain: array_state = ArrayWaitsForVector;
        default: ;
      endcase
    end
    if (array_busy_i) array_state = ArrayBusy;
  end

  // The decoder reports a cycle late, which is still before the instruction can start.
  always_comb begin
    trace_o = '0;
    for (int u = 0; u < Units; u++) begin
      trace_o[TraceStartedBits[u]] = units_i[u].started;
      trace_o[TraceRetiredBits[u]] = units_i[u].retired;
    end
    trace_o[TraceStartedBits[Units]] = dispatched_i && !queued_i;
    trace_o[TraceRetiredBits[Units]] = dispatched_i;
    trace_o[TraceArrayStateBit+:$bits(array_state_e)] = array_state;
    trace_o[TraceHaltBit+:$bits(halt_e)] = halt_i;
    trace_o[TraceTimedOutBit] = progress_i.timed_out;
    trace_o[TraceTracepointBit] = progress_i.at_tracepoint;
  end

  logic unused_inputs;
  assign unused_inputs = ^units_i;
endmodule
