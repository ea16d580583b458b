// Tells logic on the double clock where it is: half_o[0] is high in the first half of each cycle of clk_i, and half_o[1]
// in the second. Both are right from the third cycle after a reset.
module systola_int8_halves (
    input  logic       clk_i,
    input  logic       double_clk_i,
    input  logic       rst_i,
    output logic [1:0] half_o
);
  logic toggle_q, seen_q;

  always_ff @(posedge clk_i) toggle_q <= !rst_i && !toggle_q;

  always_ff @(posedge double_clk_i) begin
    seen_q <= toggle_q;
    half_o <= {toggle_q != seen_q, half_o[1]};
  end
endmodule
