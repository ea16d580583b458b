// data_o is data_i of Cycles cycles ago. Cycles is at least 1.
module systola_delay #(
    parameter int Width  = 8,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  for (genvar k = 0; k < Cycles; k++) begin : g_cycle
    logic [Width-1:0] data_q;
    if (k == 0) begin : g_first
      always_ff @(posedge clk_i) data_q <= data_i;
    end else begin : g_later
      always_ff @(posedge clk_i) data_q <= g_cycle[k-1].data_q;
    end
  end

  assign data_o = g_cycle[Cycles-1].data_q;
endmodule
