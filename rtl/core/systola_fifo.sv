// A queue in LUT RAM with a registered output: an item pushed in cycle t is offered from t + 2.
//
// A push may come up to Slack cycles after room_o was high, so a pipeline that cannot stall can feed it. Every output
// is a register. Full throughput needs Depth >= 2 * Slack + 4.
module systola_fifo #(
    parameter int Width = 8,
    parameter int Depth = 4,  // a power of two
    parameter int Slack = 0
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

  (* ram_style = "distributed" *) logic [Width-1:0] items[Depth];
  count_t write_q, read_q, stored;
  logic load;

  assign stored = write_q - read_q;
  assign load   = write_q != read_q && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    if (load) begin
      item_o <= items[read_q[Bits-1:0]];
      read_q <= read_q + 1'b1;
    end
    if (push_i) begin
      items[write_q[Bits-1:0]] <= item_i;
      write_q <= write_q + 1'b1;
    end
    valid_o <= load || (valid_o && !ready_i);
    room_o  <= push_i ? stored < count_t'(Depth - Slack - 1) : stored < count_t'(Depth - Slack);
    if (rst_i) {write_q, read_q, valid_o, room_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && push_i) never_overflows : assert (stored < count_t'(Depth));
`endif
endmodule
