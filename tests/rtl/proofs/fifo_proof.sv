// The FIFO never overflows, loses, invents or reorders an item, and offers each within two cycles of its turn.
// The proof follows one item, which the solver chooses.
module fifo_proof #(
    parameter bit Direct = 1'b0
) (
    input logic       clk_i,
    input logic       rst_i,
    input logic       push_i,
    input logic [3:0] item_i,
    input logic       ready_i,
    input logic       follows_i
);
  localparam int Depth = 8, Slack = 2;

  logic room_o, valid_o, pop;
  logic [3:0] item_o;

  systola_fifo #(
      .Width(4),
      .Depth(Depth),
      .Slack(Slack),
      .Direct(Direct)
  ) dut (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .item_i,
      .valid_o,
      .ready_i,
      .item_o
  );

  logic was_reset_q = 1'b0;
  logic following_q, pushed_q;
  logic [Slack-1:0] rooms_q;
  logic [3:0] count_q, ahead_q, followed_q, held;

  assign pop = valid_o && ready_i;
  assign held = 4'(valid_o && !Direct);

  always_ff @(posedge clk_i) begin
    rooms_q  <= {rooms_q[Slack-2:0], room_o};
    pushed_q <= push_i;
    count_q  <= count_q + 4'(push_i) - 4'(pop);
    if (following_q && pop) {following_q, ahead_q} <= {ahead_q != '0, ahead_q - 1'b1};
    if (!following_q && push_i && follows_i) {following_q, ahead_q, followed_q} <= {1'b1, count_q - 4'(pop), item_i};
    if (rst_i) {was_reset_q, following_q, pushed_q, rooms_q, count_q} <= {1'b1, (Slack + 6)'(0)};
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    if (push_i) assume (room_o || rooms_q != '0);

    if (was_reset_q) begin
      if (valid_o) assert (count_q != '0);
      if (count_q > 4'(pushed_q)) assert (valid_o);
      if (following_q && ahead_q == '0 && valid_o) assert (item_o == followed_q);

      // What makes these inductive.
      assert (dut.stored <= Depth && count_q == dut.stored + held);
      if (following_q) assert (ahead_q < count_q);
      if (following_q && ahead_q >= held) assert (dut.items[3'(dut.read_q+ahead_q-held)] == followed_q);
    end
  end
endmodule
