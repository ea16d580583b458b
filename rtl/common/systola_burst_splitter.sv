// Cuts a range of bytes into AXI bursts, one a cycle, none longer than 256 beats or across a 4 KiB boundary.
// One cycle of latency. ready_o is combinational.
module systola_burst_splitter
  import systola_config_types_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_i,
    input  logic        valid_i,
    output logic        ready_o,
    input  logic [31:0] first_i,
    input  logic [31:0] last_i,
    input  logic        ends_move_i,
    output logic        valid_o,
    input  logic        ready_i,
    output burst_t      burst_o
);
  // Bursts stay within aligned blocks, which meets both limits at once.
  localparam int BlockBits = $clog2(smaller(4096, 256 * BeatBytes));
  localparam int BeatBits = $clog2(BeatBytes);

  logic [31:0] first_q, last_q, next_block;
  logic [BlockBits-1:0] stop;
  logic ends_move_q, final_q;

  assign next_block = {first_q[31:BlockBits] + 1'b1, BlockBits'(0)};
  assign stop = final_q ? last_q[BlockBits-1:0] : '1;
  assign ready_o = !valid_o || (ready_i && final_q);

  always_comb begin
    burst_o.address = {first_q[31:BeatBits], BeatBits'(0)};
    burst_o.length = 8'(stop[BlockBits-1:BeatBits]) - 8'(first_q[BlockBits-1:BeatBits]);
    burst_o.margins.head = GrainIndexBits'(first_q[BeatBits-1:0] >> $clog2(GrainBytes));
    burst_o.margins.tail = GrainIndexBits'(BeatBits'(~stop[BeatBits-1:0]) >> $clog2(GrainBytes));
    burst_o.ends_move = final_q && ends_move_q;
  end

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      {valid_o, first_q, last_q, ends_move_q} <= {valid_i, first_i, last_i, ends_move_i};
      final_q <= first_i[31:BlockBits] == last_i[31:BlockBits];
    end else if (ready_i) begin
      first_q <= next_block;
      final_q <= next_block[31:BlockBits] == last_q[31:BlockBits];
    end
    if (rst_i) valid_o <= 1'b0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i)
    if (!rst_i && valid_o)
      stays_in_its_page : assert (int'(burst_o.address[11:0]) + int'(burst_o.length) * BeatBytes < 4096);

  systola_handshake_check #(
      .Width($bits(burst_o))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i(burst_o)
  );
`endif
endmodule
