// Carries a step beside its data: step_o is step_i of Cycles cycles ago. A step of zeros does nothing, and a reset fills
// the pipe with them.
module systola_int8_pipe #(
    parameter type step_t = logic,
    parameter int  Cycles = 1
) (
    input  logic  clk_i,
    input  logic  rst_i,
    input  step_t step_i,
    output step_t step_o
);
  for (genvar k = 0; k < Cycles; k++) begin : g_cycle
    step_t step_q;
    if (k == 0) begin : g_first
      always_ff @(posedge clk_i) step_q <= rst_i ? '0 : step_i;
    end else begin : g_later
      always_ff @(posedge clk_i) step_q <= rst_i ? '0 : g_cycle[k-1].step_q;
    end
  end

  assign step_o = g_cycle[Cycles-1].step_q;
endmodule
