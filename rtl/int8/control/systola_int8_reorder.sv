// Puts work back in order. Each item is dealt to a lane, and each lane finishes its own items in order, with a pulse of
// done_i. Items leave in the order in which they came, one a cycle: at the earliest in the cycle of their pulse, and in
// the one after their push. valid_o is combinational.
module systola_int8_reorder #(
    parameter int Lanes = 2,
    parameter int Depth = 64,
    parameter int TagBits = 1,
    localparam int LaneBits = Lanes > 1 ? $clog2(Lanes) : 1
) (
    input  logic                clk_i,
    input  logic                rst_i,
    output logic                room_o,
    input  logic                push_i,
    input  logic [LaneBits-1:0] lane_i,
    input  logic [TagBits-1:0]  tag_i,
    input  logic [Lanes-1:0]    done_i,
    output logic                holds_items_o,
    output logic                valid_o,
    output logic [TagBits-1:0]  tag_o
);
  typedef logic [$clog2(Depth):0] count_t;

  logic [LaneBits-1:0] lane;
  logic [Lanes-1:0] leaves;

  systola_fifo #(
      .Width(LaneBits + TagBits),
      .Depth(Depth),
      .Direct(1'b1)
  ) u_order (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .item_i({lane_i, tag_i}),
      .valid_o(holds_items_o),
      .ready_i(valid_o),
      .item_o({lane, tag_o})
  );

  assign valid_o = leaves != '0;

  for (genvar k = 0; k < Lanes; k++) begin : g_lane
    count_t done_q;  // and yet to leave

    assign leaves[k] = holds_items_o && lane == LaneBits'(k) && (done_i[k] || done_q != '0);

    always_ff @(posedge clk_i) begin
      if (done_i[k] != leaves[k]) done_q <= done_q + {{($bits(count_t) - 1) {!done_i[k]}}, 1'b1};
      if (rst_i) done_q <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && done_i != '0) finishes_only_what_it_holds : assert (holds_items_o);
`endif
endmodule
