// Runs moves from local memory to one DRAM, with up to BurstsInFlight bursts unanswered. A move retires on the response
// to its last burst.
module systola_dram_writer
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
#(
    parameter unit_e Unit = UnitDram0Write
) (
    input  logic            clk_i,
    input  logic            rst_i,
    input  unit_control_t   control_i,
    input  move_command_t   command_i,
    output unit_status_t    status_o,
    input  logic [15:0]     page_i,
    output logic            error_o,
    output local_request_t  read_o,
    input  logic            read_free_i,
    input  vector_t         data_i,
    output write_request_t  axi_o,
    input  write_response_t axi_i
);
  move_command_t command;
  logic source_room, bursts_room, responses_room, burst_push, retired_q, unused_address;
  burst_t burst;

  systola_move_queue #(
      .Unit(Unit)
  ) u_moves (
      .clk_i,
      .rst_i,
      .control_i,
      .command_i,
      .retired_i(retired_q),
      .status_o,
      .page_i,
      .move_room_i(source_room),
      .move_o(command),
      .burst_room_i(bursts_room && responses_room),
      .burst_push_o(burst_push),
      .burst_o(burst),
      .axi_valid_o(axi_o.awvalid),
      .axi_ready_i(axi_i.awready),
      .axi_o(axi_o.aw)
  );

  assign unused_address = ^{burst.address, command.dram_address};

  // Vectors become beats.

  vector_t vector;
  logic [ArraySize-1:0][8*StoredBytes-1:0] stored;
  margins_t vector_margins;
  logic [AxiBits-1:0] beat;
  logic vector_valid, vector_ready, beat_valid, beat_ready;

  systola_vector_source u_source (
      .clk_i,
      .rst_i,
      .room_o(source_room),
      .push_i(status_o.started),
      .run_i(command.run),
      .dram_address_i(GrainIndexBits'(command.dram_address)),
      .dram_stride_i(command.dram_stride),
      .read_o,
      .read_free_i,
      .data_i,
      .valid_o(vector_valid),
      .ready_i(vector_ready),
      .data_o(vector),
      .margins_o(vector_margins)
  );

  if (DataBits == 8 * StoredBytes) begin : g_dense
    assign stored = vector;
  end else begin : g_padded
    always_comb for (int j = 0; j < ArraySize; j++) stored[j] = (8 * StoredBytes)'(vector[j]);
  end

  systola_gearbox #(
      .InGrains(VectorGrains),
      .OutGrains(BeatGrains),
      .GrainBits(8 * GrainBytes),
      .Pads(1'b1)
  ) u_gearbox (
      .clk_i,
      .rst_i,
      .valid_i(vector_valid),
      .ready_o(vector_ready),
      .data_i(stored),
      .head_i(vector_margins.head),
      .tail_i(vector_margins.tail),
      .valid_o(beat_valid),
      .ready_i(beat_ready),
      .data_o(beat)
  );

  systola_write_channel u_channel (
      .clk_i,
      .rst_i,
      .room_o(bursts_room),
      .push_i(burst_push),
      .length_i(burst.length),
      .margins_i(burst.margins),
      .valid_i(beat_valid),
      .ready_o(beat_ready),
      .data_i(beat),
      .axi_valid_o(axi_o.wvalid),
      .axi_ready_i(axi_i.wready),
      .axi_last_o(axi_o.wlast),
      .axi_strobes_o(axi_o.wstrb),
      .axi_data_o(axi_o.wdata)
  );

  // Responses.

  logic answered_q, awaited, ends_move;

  systola_fifo #(
      .Width(1),
      .Depth(BurstsInFlight)
  ) u_responses (
      .clk_i,
      .rst_i,
      .room_o(responses_room),
      .push_i(burst_push),
      .item_i(burst.ends_move),
      .valid_o(awaited),
      .ready_i(answered_q),
      .item_o(ends_move)
  );

  always_ff @(posedge clk_i) begin
    if (axi_i.bvalid && axi_i.berror) error_o <= 1'b1;
    answered_q <= axi_i.bvalid;
    retired_q  <= answered_q && ends_move;
    if (rst_i) {error_o, answered_q, retired_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && answered_q) response_was_awaited : assert (awaited);
`endif
endmodule
