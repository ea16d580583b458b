// Turns moves into the bursts of an AXI address channel: a contiguous move is one range of bytes, and a strided one a
// range for each vector. Each burst is also shown, as it is queued, to the logic that follows its data.
module systola_address_channel
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                clk_i,
    input  logic                rst_i,
    input  logic [15:0]         page_i,
    input  logic                valid_i,
    output logic                ready_o,
    input  logic [DramBits-1:0] address_i,
    input  stride_t             stride_i,
    input  size_t               size_i,
    input  logic                burst_room_i,
    output logic                burst_push_o,
    output burst_t              burst_o,
    output logic                axi_valid_o,
    input  logic                axi_ready_i,
    output axi_address_t        axi_o
);
  logic range_valid, range_last, advance, splitter_ready, burst_valid, room;
  logic [DramBits-1:0] address;
  size_t extent;

  systola_sequencer #(
      .SizeBits(SizeBits),
      .TagBits(SizeBits)
  ) u_ranges (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .size_i(stride_i == '0 ? '0 : size_i),
      .tag_i(stride_i == '0 ? size_i : '0),
      .valid_o(range_valid),
      .ready_i(advance),
      .last_o(range_last),
      .tag_o(extent)
  );

  systola_stepper #(
      .Bits(DramBits)
  ) u_address (
      .clk_i,
      .load_i(ready_o),
      .address_i,
      .stride_i,
      .step_i(advance),
      .address_o(address)
  );

  logic valid_q, last_q;
  logic [31:0] first_q, span_q;

  assign advance = !valid_q || splitter_ready;

  always_ff @(posedge clk_i) begin
    if (advance) {valid_q, last_q} <= {range_valid, range_last};
    if (advance && range_valid) begin
      first_q <= {page_i, 16'b0} + to_bytes(32'(address));
      span_q  <= to_bytes(32'(extent)) + 32'(VectorBytes - 1);
    end
    if (rst_i) valid_q <= 1'b0;
  end

  systola_burst_splitter u_splitter (
      .clk_i,
      .rst_i,
      .valid_i(valid_q),
      .ready_o(splitter_ready),
      .first_i(first_q),
      .last_i(first_q + span_q),
      .ends_move_i(last_q),
      .valid_o(burst_valid),
      .ready_i(room && burst_room_i),
      .burst_o
  );

  assign burst_push_o = burst_valid && room && burst_room_i;

  systola_fifo #(
      .Width($bits(axi_address_t))
  ) u_channel (
      .clk_i,
      .rst_i,
      .room_o(room),
      .push_i(burst_push_o),
      .item_i({burst_o.address, burst_o.length}),
      .valid_o(axi_valid_o),
      .ready_i(axi_ready_i),
      .item_o(axi_o)
  );

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width(1 + $bits(first_q) + $bits(span_q))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_q),
      .ready_i(splitter_ready),
      .item_i({last_q, first_q, span_q})
  );
`endif
endmodule
