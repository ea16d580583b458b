// Asserts the rule of every ready/valid channel: a beat that is offered stays, unchanged, until it is taken.
// It drives nothing, and is instantiated only for simulation and proofs.
module systola_handshake_check #(
    parameter int Width = 1
) (
    input logic             clk_i,
    input logic             rst_i,
    input logic             valid_i,
    input logic             ready_i,
    input logic [Width-1:0] item_i
);
`ifndef SYNTHESIS
  logic stalled_q;
  logic [Width-1:0] item_q;

  always_ff @(posedge clk_i) begin
    // An idle or flowing channel costs the simulator only the two tests.
    if (stalled_q) begin
      if (!rst_i) holds_until_taken : assert (valid_i && item_i == item_q);
      if (ready_i || rst_i) stalled_q <= 1'b0;
    end else if (valid_i && !ready_i && !rst_i) begin
      stalled_q <= 1'b1;
      item_q <= item_i;
    end
  end
`endif
endmodule
