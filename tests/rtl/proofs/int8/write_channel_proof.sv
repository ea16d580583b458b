// Each burst on the write data channel has as many beats as its address announced, and only the last is marked.
// To keep the state small, the lengths follow a pattern that the solver starts.
module write_channel_proof
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input logic       clk_i,
    input logic       rst_i,
    input logic       push_i,
    input logic       valid_i,
    input logic       axi_ready_i,
    input logic [7:0] first_length_i
);
  localparam int Depth = 4;

  logic room_o, ready_o, axi_valid_o, axi_last_o;
  logic [BeatBytes-1:0] axi_strobes_o;
  logic [AxiBits-1:0] axi_data_o;
  logic [7:0] pushed_q, length_q, beat_q;

  systola_write_channel #(
      .Bursts(Depth),
      .Direct(1'b1)
  ) dut (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .length_i(pushed_q),
      .margins_i('0),
      .valid_i,
      .ready_o,
      .data_i('0),
      .axi_valid_o,
      .axi_ready_i,
      .axi_last_o,
      .axi_strobes_o,
      .axi_data_o
  );

  logic was_reset_q = 1'b0;

  // What the memory expects after a beat: each burst is one longer than the last.
  function automatic logic [15:0] after(logic [7:0] length, logic [7:0] beat);
    return beat == length ? {length + 1'b1, 8'b0} : {length, beat + 1'b1};
  endfunction

  always_ff @(posedge clk_i) begin
    if (push_i) pushed_q <= pushed_q + 1'b1;
    if (axi_valid_o && axi_ready_i) {length_q, beat_q} <= after(length_q, beat_q);
    if (rst_i) {was_reset_q, pushed_q, length_q, beat_q} <= {1'b1, first_length_i, first_length_i, 8'b0};
  end

  logic [7:0] length, beat;

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    if (push_i) assume (room_o);
    {length, beat} = axi_valid_o ? after(length_q, beat_q) : {length_q, beat_q};

    if (was_reset_q) begin
      if (axi_valid_o) assert (axi_last_o == (beat_q == length_q));

      // What makes it inductive.
      assert (beat_q <= length_q && dut.u_channel.stored <= Depth && dut.u_bursts.stored <= Depth);
      assert (dut.has_burst == (dut.u_bursts.stored != '0));
      for (int k = 0; k < Depth; k++) begin
        if (k < dut.u_channel.stored) begin
          assert (dut.u_channel.items[2'(dut.u_channel.read_q+k)][BeatGrains+AxiBits] == (beat == length));
          {length, beat} = after(length, beat);
        end
      end
      assert (dut.sent_q == beat && pushed_q == length + 8'(dut.u_bursts.stored));
      for (int k = 0; k < Depth; k++) begin
        if (k < dut.u_bursts.stored) begin
          assert (dut.u_bursts.items[2'(dut.u_bursts.read_q+k)][$bits(margins_t)+:8] == length + 8'(k));
        end
      end
    end
  end
endmodule
