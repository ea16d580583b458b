// The same promises, with the output straight from the RAM.
module direct_fifo_proof (
    input logic       clk_i,
    input logic       rst_i,
    input logic       push_i,
    input logic [3:0] item_i,
    input logic       ready_i,
    input logic       follows_i
);
  fifo_proof #(.Direct(1'b1)) u_proof (
      .clk_i,
      .rst_i,
      .push_i,
      .item_i,
      .ready_i,
      .follows_i
  );
endmodule
