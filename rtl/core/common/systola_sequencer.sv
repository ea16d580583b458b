// Turns a command of size + 1 elements into that many beats, each with the command's tag, and with no gap between
// commands. One cycle of latency. ready_o is combinational.
module systola_sequencer #(
    parameter int SizeBits = 8,
    parameter int TagBits  = 1
) (
    input  logic                clk_i,
    input  logic                rst_i,
    input  logic                valid_i,
    output logic                ready_o,
    input  logic [SizeBits-1:0] size_i,
    input  logic [TagBits-1:0]  tag_i,
    output logic                valid_o,
    input  logic                ready_i,
    output logic                last_o,
    output logic [TagBits-1:0]  tag_o
);
  logic [SizeBits-1:0] left_q;

  assign ready_o = !valid_o || (ready_i && last_o);

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      valid_o <= valid_i;
      last_o  <= size_i == '0;
      left_q  <= size_i;
      tag_o   <= tag_i;
    end else if (ready_i) begin
      last_o <= left_q == SizeBits'(1);
      left_q <= left_q - 1'b1;
    end
    if (rst_i) valid_o <= 1'b0;
  end

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width(1 + TagBits)
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i({last_o, tag_o})
  );
`endif
endmodule
