// Cuts a ready path and adds no latency: ready_o is a register, and a beat that meets a stall waits here.
// valid_o and item_o are combinational.
module systola_skid #(
    parameter int Width = 8
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             valid_i,
    output logic             ready_o,
    input  logic [Width-1:0] item_i,
    output logic             valid_o,
    input  logic             ready_i,
    output logic [Width-1:0] item_o
);
  logic [Width-1:0] item_q;

  assign valid_o = valid_i || !ready_o;
  assign item_o  = ready_o ? item_i : item_q;

  always_ff @(posedge clk_i) begin
    if (ready_o) item_q <= item_i;
    ready_o <= rst_i || ready_i || !valid_o;
  end

`ifndef SYNTHESIS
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
