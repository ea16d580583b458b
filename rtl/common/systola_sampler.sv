// The sample stream: the program counter and the units' handshakes, every so many cycles. A sample that finds the last
// one still waiting is dropped.
module systola_sampler
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_i,
    input  logic [27:0] interval_i,  // 0 is off
    input  logic [31:0] program_counter_i,
    input  logic [15:0] handshakes_i,
    output logic        valid_o,
    input  logic        ready_i,
    output logic [63:0] data_o,
    output logic        last_o
);
  typedef logic [index_bits(SampleBlockSize)-1:0] count_t;

  logic [27:0] elapsed_q;
  logic [15:0] handshakes_q;
  count_t sent_q;
  logic due, ends_block;

  assign due = SampleBlockSize > 0 && interval_i != '0 && elapsed_q >= interval_i;
  assign ends_block = sent_q == count_t'(SampleBlockSize - 1);

  always_ff @(posedge clk_i) begin
    if (ready_i) valid_o <= 1'b0;
    if (due && (!valid_o || ready_i)) begin
      {valid_o, last_o, data_o} <= {1'b1, ends_block, 16'b0, handshakes_q, program_counter_i};
      sent_q <= ends_block ? '0 : sent_q + 1'b1;
    end
    elapsed_q <= due || interval_i == '0 ? 28'd1 : elapsed_q + 1'b1;
    handshakes_q <= handshakes_i;
    if (rst_i) {valid_o, sent_q} <= '0;
  end

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width(1 + $bits(data_o))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i({last_o, data_o})
  );
`endif
endmodule
