// An item leaves, with its tag, in exactly the first cycle in which all earlier ones have left and its lane has
// finished it. The solver chooses the item.
module reorder_proof (
    input logic       clk_i,
    input logic       rst_i,
    input logic       push_i,
    input logic [1:0] lane_i,
    input logic [1:0] tag_i,
    input logic [2:0] done_i,
    input logic       follows_i
);
  localparam int Lanes = 3, Depth = 4;

  logic room_o, holds_items_o, valid_o;
  logic [1:0] tag_o;

  systola_int8_reorder #(
      .Lanes(Lanes),
      .Depth(Depth),
      .TagBits(2)
  ) dut (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .lane_i,
      .tag_i,
      .done_i,
      .holds_items_o,
      .valid_o,
      .tag_o
  );

  logic was_reset_q = 1'b0;
  logic following_q;
  logic [1:0] lane_q, tag_q;
  logic [2:0] ahead_q, needs_q;  // the items before it, and the pulses that it still needs
  logic [Lanes-1:0][2:0] unfinished_q, done;

  for (genvar k = 0; k < Lanes; k++) assign done[k] = dut.g_lane[k].done_q;

  always_ff @(posedge clk_i) begin
    for (int k = 0; k < Lanes; k++) unfinished_q[k] <= unfinished_q[k] + 3'(push_i && lane_i == k) - 3'(done_i[k]);
    if (following_q && valid_o) {following_q, ahead_q} <= {ahead_q != '0, ahead_q - 1'b1};
    if (following_q && done_i[lane_q] && needs_q != '0) needs_q <= needs_q - 1'b1;
    if (!following_q && push_i && follows_i) begin
      {following_q, lane_q, tag_q} <= {1'b1, lane_i, tag_i};
      ahead_q <= dut.u_order.stored - 3'(valid_o);
      needs_q <= unfinished_q[lane_i] + 1'b1 - 3'(done_i[lane_i]);
    end
    if (rst_i) {was_reset_q, following_q, unfinished_q} <= {2'b10, 9'b0};
  end

  logic [Depth-1:0][3:0] items;
  for (genvar k = 0; k < Depth; k++) assign items[k] = dut.u_order.items[2'(dut.u_order.read_q+k)];

  // How many of the oldest items belong to a lane.
  function automatic int in_lane(logic [1:0] lane, logic [2:0] oldest);
    logic [2:0] count;
    count = '0;
    for (int k = 0; k < Depth; k++) count += 3'(k < oldest && items[k][3:2] == lane);
    return int'(count);
  endfunction

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    if (push_i) assume (room_o && lane_i < Lanes);
    for (int k = 0; k < Lanes; k++) if (done_i[k]) assume (unfinished_q[k] != '0);

    if (was_reset_q) begin
      if (following_q && ahead_q == '0) assert (valid_o == (needs_q <= 3'(done_i[lane_q])) && tag_o == tag_q);

      // What makes it inductive.
      assert (dut.u_order.stored <= Depth && holds_items_o == (dut.u_order.stored != '0));
      for (int k = 0; k < Lanes; k++) assert (in_lane(2'(k), dut.u_order.stored) == unfinished_q[k] + done[k]);
      if (following_q) begin
        assert (ahead_q < dut.u_order.stored && items[ahead_q] == {lane_q, tag_q} && lane_q < Lanes);
        if (needs_q == '0) assert (in_lane(lane_q, ahead_q + 1'b1) <= done[lane_q]);
        else assert (in_lane(lane_q, ahead_q + 1'b1) == done[lane_q] + needs_q);
      end
    end
  end
endmodule
