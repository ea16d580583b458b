// The bursts of any range of bytes cover exactly that range, in order, and each is legal in AXI4.
module burst_splitter_proof
  import systola_config_types_pkg::*;
(
    input logic        clk_i,
    input logic        rst_i,
    input logic        valid_i,
    input logic [31:0] first_i,
    input logic [31:0] last_i,
    input logic        ends_move_i,
    input logic        ready_i
);
  logic ready_o, valid_o;
  burst_t burst_o;

  systola_burst_splitter dut (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .first_i,
      .last_i,
      .ends_move_i,
      .valid_o,
      .ready_i,
      .burst_o
  );

  logic was_reset_q = 1'b0;
  logic open_q, ends_move_q;
  logic [31:0] next_q, last_q, first_byte, last_beat, last_byte;

  assign first_byte = burst_o.address + burst_o.margins.head * GrainBytes;
  assign last_beat  = burst_o.address + burst_o.length * BeatBytes;
  assign last_byte  = last_beat + BeatBytes - 1 - burst_o.margins.tail * GrainBytes;

  always_ff @(posedge clk_i) begin
    if (valid_o && ready_i) {open_q, next_q} <= {last_byte != last_q, last_byte + 1'b1};
    if (valid_i && ready_o) {open_q, next_q, last_q, ends_move_q} <= {1'b1, first_i, last_i, ends_move_i};
    if (rst_i) {was_reset_q, open_q} <= 2'b10;
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    assume (first_i <= last_i && first_i % GrainBytes == 0 && last_i % GrainBytes == GrainBytes - 1);

    if (was_reset_q) assert (valid_o == open_q);
    if (was_reset_q && valid_o) begin
      assert (first_byte == next_q && first_byte <= last_byte && last_byte <= last_q);
      assert (burst_o.address % BeatBytes == 0 && burst_o.address[31:12] == last_beat[31:12]);
      assert (burst_o.ends_move == (ends_move_q && last_byte == last_q));
      assert (ready_o == (ready_i && last_byte == last_q));

      // What makes these inductive.
      assert (dut.first_q == next_q && dut.last_q == last_q && dut.ends_move_q == ends_move_q);
      assert (last_q % GrainBytes == GrainBytes - 1);
    end
  end
endmodule
