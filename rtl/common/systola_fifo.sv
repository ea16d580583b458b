// A queue in LUT RAM. An item pushed in cycle t is offered from t + 2, and every output is a register.
//
// A push may come up to Slack cycles after room_o was high, so a pipeline that cannot stall can feed it. Full
// throughput needs Depth >= 2 * Slack + 4.
//
// With Direct, item_o comes straight from the RAM, from t + 1: that suits a consumer who registers it anyway,
// and whose ready_i is too late to enable a wide register.
module systola_fifo #(
    parameter int Width = 8,
    parameter int Depth = 4,  // a power of two
    parameter int Slack = 0,
    parameter bit Direct = 1'b0
) (
    input  logic             clk_i,
    input  logic             rst_i,
    output logic             room_o,
    input  logic             push_i,
    input  logic [Width-1:0] item_i,
    output logic             valid_o,
    input  logic             ready_i,
    output logic [Width-1:0] item_o
);
  localparam int Bits = $clog2(Depth);
  typedef logic [Bits:0] count_t;

  if (Depth != 2 ** Bits) begin : g_bad_depth
    $error("The depth of a FIFO must be a power of two.");
  end

  (* ram_style = "distributed" *) logic [Width-1:0] items[Depth];
  count_t write_q, read_q, stored;
  logic reads, valid_d;

  assign stored = write_q - read_q;

  if (Direct) begin : g_direct
    assign reads = valid_o && ready_i;
    assign valid_d = push_i || stored > count_t'(1) || (valid_o && !ready_i);
    assign item_o = items[read_q[Bits-1:0]];
  end else begin : g_registered
    assign reads = write_q != read_q && (!valid_o || ready_i);
    assign valid_d = reads || (valid_o && !ready_i);
    always_ff @(posedge clk_i) if (reads) item_o <= items[read_q[Bits-1:0]];
  end

  always_ff @(posedge clk_i) begin
    if (reads) read_q <= read_q + 1'b1;
    if (push_i) begin
      items[write_q[Bits-1:0]] <= item_i;
      write_q <= write_q + 1'b1;
    end
    valid_o <= valid_d;
    room_o  <= push_i ? stored < count_t'(Depth - Slack - 1) : stored < count_t'(Depth - Slack);
    if (rst_i) {write_q, read_q, valid_o, room_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && push_i) never_overflows : assert (stored < count_t'(Depth));

  systola_handshake_check #(
      .Width(Width)
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i(item_o)
  );
`endif
endmodule
