// Runs moves from one DRAM to local memory. Addresses go out as far ahead of the data as BurstsInFlight allows, and a
// move retires as its last vector is written.
module systola_dram_reader
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
#(
    parameter unit_e Unit = UnitDram0Read
) (
    input  logic           clk_i,
    input  logic           rst_i,
    input  unit_control_t  control_i,
    input  move_command_t  command_i,
    output unit_status_t   status_o,
    input  logic [15:0]    page_i,
    output logic           error_o,
    output local_request_t write_o,
    input  logic           write_free_i,
    output vector_t        data_o,
    output read_request_t  axi_o,
    input  read_response_t axi_i
);
  move_command_t command;
  logic runs_room, burst_room, burst_push, retired_q;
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
      .move_room_i(runs_room),
      .move_o(command),
      .burst_room_i(burst_room),
      .burst_push_o(burst_push),
      .burst_o(burst),
      .axi_valid_o(axi_o.arvalid),
      .axi_ready_i(axi_i.arready),
      .axi_o(axi_o.ar)
  );

  // Beats, with the margins that their burst has.

  logic [AxiBits-1:0] beat;
  logic beat_valid, beat_ready, beat_last, beat_first_q, has_burst, unused_fields;
  margins_t margins;

  assign unused_fields = ^{burst.address, burst.length, burst.ends_move, command.dram_address, command.dram_stride};

  systola_fifo #(
      .Width($bits(margins_t)),
      .Depth(BurstsInFlight)
  ) u_bursts (
      .clk_i,
      .rst_i,
      .room_o(burst_room),
      .push_i(burst_push),
      .item_i(burst.margins),
      .valid_o(has_burst),
      .ready_i(beat_valid && beat_ready && beat_last),
      .item_o(margins)
  );

  systola_fifo #(
      .Width(1 + AxiBits),
      .Depth(16)
  ) u_beats (
      .clk_i,
      .rst_i,
      .room_o(axi_o.rready),
      .push_i(axi_i.rvalid && axi_o.rready),
      .item_i({axi_i.rlast, axi_i.rdata}),
      .valid_o(beat_valid),
      .ready_i(beat_ready),
      .item_o({beat_last, beat})
  );

  // Vectors, with the addresses that their move has.

  logic [ArraySize-1:0][8*StoredBytes-1:0] stored;
  logic vector_valid, run_valid, run_ready, has_address, last, unused_tag;
  local_run_t run;
  local_address_t address;

  systola_gearbox #(
      .InGrains(BeatGrains),
      .OutGrains(VectorGrains),
      .GrainBits(8 * GrainBytes)
  ) u_gearbox (
      .clk_i,
      .rst_i,
      .valid_i(beat_valid),
      .ready_o(beat_ready),
      .data_i(beat),
      .head_i(beat_first_q ? margins.head : '0),
      .tail_i(beat_last ? margins.tail : '0),
      .valid_o(vector_valid),
      .ready_i(write_free_i),
      .data_o(stored)
  );

  systola_fifo #(
      .Width($bits(local_run_t)),
      .Depth(BurstsInFlight),
      .Direct(1'b1)
  ) u_runs (
      .clk_i,
      .rst_i,
      .room_o(runs_room),
      .push_i(status_o.started),
      .item_i(command.run),
      .valid_o(run_valid),
      .ready_i(run_ready),
      .item_o(run)
  );

  systola_local_walk u_walk (
      .clk_i,
      .rst_i,
      .valid_i(run_valid),
      .ready_o(run_ready),
      .run_i(run),
      .tag_i(1'b0),
      .valid_o(has_address),
      .ready_i(vector_valid && write_free_i),
      .last_o(last),
      .tag_o(unused_tag),
      .address_o(address)
  );

  assign write_o = '{valid: vector_valid, address: address};

  if (DataBits == 8 * StoredBytes) begin : g_dense
    assign data_o = stored;
  end else begin : g_padded
    always_comb for (int j = 0; j < ArraySize; j++) data_o[j] = DataBits'(stored[j]);
  end

  always_ff @(posedge clk_i) begin
    if (beat_valid && beat_ready) beat_first_q <= beat_last;
    if (axi_i.rvalid && axi_i.rerror) error_o <= 1'b1;
    retired_q <= vector_valid && write_free_i && last;
    if (rst_i) {beat_first_q, error_o, retired_q} <= 3'b100;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && beat_valid) data_was_asked_for : assert (has_burst);
    if (!rst_i && vector_valid) data_has_a_place : assert (has_address);
  end
`endif
endmodule
